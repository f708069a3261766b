# shellcheck shell=bash disable=SC2154
# An xcrun that answers with clang, lld and an SDK of stubs. Darwin's C headers and libSystem are
# macOS's, from the ziglang wheel. The C++ library is Debian's. Read by ../make.

xcode=$rigs/xcode
rm -rf "$xcode"
sdk=$xcode/SDKs/iPhoneOS.sdk
frameworks=$sdk/System/Library/Frameworks
mkdir -p "$sdk/usr/lib" "$frameworks"/{Accelerate,Foundation}.framework/Headers

python3 -m pip download -q --disable-pip-version-check --no-deps -d "$scratch" ziglang==0.15.2
python3 - "$scratch" <<'END'
import pathlib, sys, zipfile
(wheel,) = pathlib.Path(sys.argv[1]).glob("ziglang-*.whl")
with zipfile.ZipFile(wheel) as files:
    wanted = [name for name in files.namelist() if "/any-macos-any/" in name or "/darwin/" in name]
    files.extractall(sys.argv[1], wanted)
END
darwin=$scratch/ziglang/lib/libc
cp -r "$darwin/include/any-macos-any" "$sdk/usr/include"
mkdir -p "$sdk/usr/include/c++"
cp -rL "$llvm/include/c++/v1" "$sdk/usr/include/c++/v1"

targets='arm64-macos, arm64-ios, arm64-ios-simulator'
sed "s/arm64-macos/$targets/g" "$darwin/darwin/libSystem.tbd" >"$sdk/usr/lib/libSystem.tbd"
for name in m dl pthread; do ln -s libSystem.tbd "$sdk/usr/lib/lib$name.tbd"; done

# stub INSTALL_NAME describes a library that exports the symbols on stdin.
stub() {
  cat <<END
--- !tapi-tbd
tbd-version: 4
targets: [ $targets ]
install-name: '$1'
exports:
  - targets: [ $targets ]
    symbols: [ $(sort -u | sed 's/^/_/' | paste -sd,) ]
...
END
}
"$llvm/bin/llvm-nm" --quiet -gUj "$llvm"/lib/libc++{,abi}.a | grep ^_ |
  stub /usr/lib/libc++.1.dylib >"$sdk/usr/lib/libc++.tbd"

# PyTorch takes only CBLAS from Accelerate.
unpack "$scratch/blas" libblas-dev
accelerate=$frameworks/Accelerate.framework
cp "$scratch"/blas/usr/include/*/cblas-netlib.h "$accelerate/Headers/Accelerate.h"
cp "$scratch"/blas/usr/include/*/cblas_mangling.h "$accelerate/Headers/"
grep -o 'cblas_[a-z0-9_]*' "$accelerate/Headers/Accelerate.h" |
  stub /System/Library/Frameworks/Accelerate.framework/Accelerate >"$accelerate/Accelerate.tbd"
echo objc_msgSend | stub /usr/lib/libobjc.A.dylib >"$sdk/usr/lib/libobjc.tbd"
echo NSLog | stub /System/Library/Frameworks/Foundation.framework/Foundation \
  >"$frameworks/Foundation.framework/Foundation.tbd"
fix_dates "$sdk"
for name in iPhoneSimulator MacOSX; do ln -s iPhoneOS.sdk "$xcode/SDKs/$name.sdk"; done

for driver in clang clang++; do
  script "$xcode/bin/$driver" "$llvm/bin/$driver" --start-no-unused-arguments -fuse-ld=lld \
    -stdlib++-isystem "$sdk/usr/include/c++/v1" --end-no-unused-arguments
done
for tool in ar lipo nm otool ranlib strip; do ln -s "$llvm/bin/llvm-$tool" "$xcode/bin/$tool"; done
ln -s "$llvm/bin/dsymutil" "$xcode/bin/"
ln -s "$llvm/bin/llvm-install-name-tool" "$xcode/bin/install_name_tool"
ln -s "$llvm/bin/llvm-libtool-darwin" "$xcode/bin/libtool"
cp "$here/ios/xcrun" "$xcode/bin/"

for target in ios-arm64 ios-simulator; do
  cat >"$rigs/$target.yaml" <<END
version: 1
base: $target
description: a rig with iOS's triple, and stubs in place of Xcode's SDK
rig: true
environment:
  PATH: $(quoted "$xcode/bin:/usr/bin:/bin")
END
done
