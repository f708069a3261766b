version: 1
base: android-arm64
description: Android on x86-64, as in its emulator, through the NDK
cmake:
  ANDROID_ABI: x86_64
trace_with: host
