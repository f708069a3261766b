version: 1
base: android-arm64
description: Android on 32-bit Arm with NEON, through the NDK
cmake:
  ANDROID_ABI: armeabi-v7a
  ANDROID_ARM_NEON: "ON"
trace_with: null
