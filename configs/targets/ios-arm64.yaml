version: 1
description: iPhones and iPads, through Xcode
tested: false
xcode_sdk: iphoneos
triple: arm64-apple-ios14.0
# As in PyTorch's scripts/build_ios.sh.
cmake:
  CMAKE_HAVE_THREADS_LIBRARY: "1"
  CMAKE_THREAD_LIBS_INIT: -lpthread
  CMAKE_USE_PTHREADS_INIT: "1"
  IOS_ARCH: arm64
  IOS_PLATFORM: OS
flags: [-fobjc-arc]
link_flags: [-framework, Accelerate, -framework, Foundation]
