"""iOS's triples, compiled and linked to Mach-O against stubs. Nothing here can run the result."""

import re

import pytest

pytestmark = pytest.mark.rigs


def test_the_library_is_for_its_own_platform(ios, llvm):
    is_simulator = ios.manifest["target"] == "ios-simulator"
    assert ios.manifest["platform"].get("is_simulator", False) == is_simulator
    assert ios.manifest["verified"] is False
    headers = llvm("objdump", "--macho", "--private-headers", ios.library)
    version = re.search(r"platform (\w+)\s+sdk .*\s+minos (\S+)", headers).groups()
    assert version == ("iossimulator" if is_simulator else "ios", "14.0")
    assert llvm("lipo", "-archs", ios.library).split() == ["arm64"]


def test_it_exports_only_the_c_api_and_needs_only_the_system(ios, llvm):
    exported = llvm("nm", "-gUj", ios.library).split()
    assert exported and all(name.startswith("_selective_") for name in exported)
    own, *needed = re.findall(r"^\t(\S+)", llvm("otool", "-L", ios.library), re.M)
    assert own == "@rpath/libselective_runtime.dylib"
    assert all(name.startswith(("/usr/lib/", "/System/Library/")) for name in needed)


def test_its_dsym_has_its_uuid_and_the_names_of_its_functions(ios, llvm):
    (symbols,) = ios.folder.glob("debug/*.dSYM/Contents/Resources/DWARF/*")
    own, its = (llvm("dwarfdump", "--uuid", each).split()[1] for each in (ios.library, symbols))
    assert own == its
    assert "_load_for_mobile" in llvm("nm", "-U", symbols)
    assert "_load_for_mobile" not in llvm("nm", "-U", ios.library)


def test_sizes_are_measured(ios):
    ios.assert_sizes_add_up(most_unattributed=0.25)
