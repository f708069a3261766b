# shellcheck shell=bash disable=SC2154
# Debian's C library and libc++ for Arm, laid out so that clang compiles and links for Android's
# own triple. Read by ../make.

ndk=$rigs/ndk
rm -rf "$ndk"
mkdir -p "$ndk/build/cmake" "$ndk/clang/lib/linux"
cp "$here/android/android.toolchain.cmake" "$ndk/build/cmake/"
ln -s "$llvm/lib/clang/19/include" "$ndk/clang/include"
# Debian's libc++ asks for libpthread, which Android lacks.
script "$ndk/bin/ld.lld" "$llvm/bin/ld.lld" --no-dependent-libraries
for driver in clang clang++; do
  script "$ndk/bin/$driver" "$llvm/bin/$driver" -resource-dir "$ndk/clang" \
    --start-no-unused-arguments -fuse-ld=lld --ld-path="$ndk/bin/ld.lld" --rtlib=compiler-rt \
    --unwindlib=libunwind --end-no-unused-arguments
done
cp "$llvm/../../share/doc/libc++-19-dev/copyright" "$ndk/NOTICE.toolchain"
unpack "$scratch/jni" android-libnativehelper-dev

# android_rig TARGET ABI DEBIAN_ARCHITECTURE DEBIAN_TRIPLE ANDROID_TRIPLE LOADER
android_rig() {
  local target=$1 root=$ndk/sysroot/$2 debian=$4 android=$5 loader=$6 processor=${4%%-*}
  local names=(libc6 libc6-dev linux-libc-dev libgcc-12-dev libgcc-s1)
  names+=(libc++-19-dev libc++abi-19-dev)
  unpack "$root" "${names[@]/%/:$3}"
  find "$root" -type l -lname '/*' | while read -r link; do
    ln -sfr "$root$(readlink "$link")" "$link"
  done

  # Searched before the C library's headers, so that ours can add to those.
  local include=$root/usr/local/include
  mkdir -p "$include" "$root/usr/include/c++"
  cp -r "$here/android/include/." "$include"
  cp "$(find "$scratch/jni" -type f -name jni.h)" "$include"
  ln -s "$debian" "$root/usr/include/$android"
  ln -sfn ../../lib/llvm-19/include/c++/v1 "$root/usr/include/c++/v1"
  fix_dates "$include"

  local lib=$root/usr/lib/$android/21 own=$root$llvm/lib gcc=$root/usr/lib/gcc/$debian/12
  local libc=$root/usr/lib/$debian
  mkdir -p "$lib" "$root/system/bin"
  ln -sr "$libc"/{libc.so,libm.so,libdl.a} "$gcc/libatomic.a" "$lib"
  ln -sr "$root/lib/$debian"/ld-linux*.so.? "$root/system/bin/$loader"
  # A linker script, whose paths start at the sysroot.
  inputs() { printf 'INPUT(%s)\n' "${*#"$root"}"; }
  # Debian's stripping left these tables out of date, and on armel lld crashes on them.
  "$llvm/bin/llvm-objcopy" --remove-section .llvm_addrsig "$own/libc++.a" "$lib/libc++.a"
  # Debian has no LLVM unwinder for armel, so gcc's support libraries take these places.
  ln -sr "$gcc/libgcc_eh.a" "$lib/libunwind.a"
  ln -sr "$gcc/libgcc.a" "$ndk/clang/lib/linux/libclang_rt.builtins-$processor-android.a"

  local cc=("$llvm/bin/clang" "--target=$debian" "--sysroot=$root" -fPIC -Os -c)
  "${cc[@]}" "$here/android/log.c" -o "$scratch/log.o"
  "$llvm/bin/llvm-ar" rcD "$lib/liblog.a" "$scratch/log.o"
  "${cc[@]}" "$here/android/slots.c" -o "$lib/slots.o"
  if [ "$processor" = arm ]; then
    local objects=("$scratch/cxa_personality.cpp.o" "$scratch/personality.o")
    "$llvm/bin/llvm-ar" p "$lib/libc++.a" cxa_personality.cpp.o >"${objects[0]}"
    "$llvm/bin/llvm-objcopy" --redefine-sym __gxx_personality_v0=debian_personality "${objects[0]}"
    "${cc[@]}" "$here/android/personality.c" -o "${objects[1]}"
    "$llvm/bin/llvm-ar" rD "$lib/libc++.a" "${objects[@]}"
  fi
  inputs "$libc/crti.o" "$gcc/crtbeginS.o" >"$lib/crtbegin_so.o"
  inputs "$libc/Scrt1.o" "$lib/crtbegin_so.o" "$lib/slots.o" >"$lib/crtbegin_dynamic.o"
  inputs "$gcc/crtendS.o" "$libc/crtn.o" | tee "$lib/crtend_so.o" >"$lib/crtend_android.o"

  cat >"$rigs/$target.yaml" <<END
version: 1
base: $target
description: a rig with Android's triple, and Debian's C library in place of the NDK's
rig: true
toolchain_file: ndk/build/cmake/android.toolchain.cmake
device: null
emulator: [qemu-$processor, -L, $(quoted "$root")]
END
}

android_rig android-arm64 arm64-v8a arm64 aarch64-linux-gnu aarch64-linux-android linker64
# Not armhf: like Android, armel passes floats in integer registers.
android_rig android-armv7 armeabi-v7a armel arm-linux-gnueabi arm-linux-androideabi linker
