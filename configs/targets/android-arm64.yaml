version: 1
description: Android on 64-bit Arm, through the NDK
tested: false
toolchain_file: ${ANDROID_NDK_HOME}/build/cmake/android.toolchain.cmake
# As in PyTorch's scripts/build_android.sh.
cmake:
  ANDROID_ABI: arm64-v8a
  ANDROID_CPP_FEATURES: rtti exceptions
  ANDROID_NATIVE_API_LEVEL: "21"
  ANDROID_STL: c++_static
  ANDROID_TOOLCHAIN: clang
link_flags: [-llog]
device: adb
trace_with: linux-aarch64
package_formats: [aar, cmake]
