version: 1
base: host
description: 64-bit Arm Linux, through Debian's cross toolchain and qemu-user
triple: aarch64-linux-gnu
emulator: [qemu-aarch64, -L, /usr/aarch64-linux-gnu]
packages: [clang, lld, g++-aarch64-linux-gnu, qemu-user]
