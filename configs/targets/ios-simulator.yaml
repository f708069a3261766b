version: 1
base: ios-arm64
description: the iOS simulator on Apple silicon, through Xcode
xcode_sdk: iphonesimulator
triple: arm64-apple-ios14.0-simulator
cmake:
  IOS_PLATFORM: SIMULATOR
