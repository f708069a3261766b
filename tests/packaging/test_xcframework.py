"""XCFrameworks of tiny libraries with iOS's triples. LLVM's tools say what is in them."""

import hashlib
import json
import os
import plistlib
import re
import shutil
import struct
import subprocess
from importlib import metadata
from pathlib import Path

import pytest

import selective
from selective.builds.folder import open_build, open_builds
from selective.builds.names import API_HEADER, API_SOURCES
from selective.core.platforms import platform_of
from selective.lite.package.headers import with_includes
from selective.lite.package.ios import with_definitions
from selective.packaging.apple_manifests import static_podspec
from selective.packaging.carried import Carried, render_carried
from selective.packaging.package_folder import write_package
from selective.packaging.xcframework import StaticParts, slices_of, static_xcframework
from selective.system.programs import newest_program
from selective.system.reporter import Reporter
from selective.toolchain.linker import LibraryLink, linker_for
from selective.toolchain.probe import Toolchain

DEVICE, SIMULATOR = "arm64-apple-ios14.0", "arm64-apple-ios15.2-simulator"
FRAMEWORK = "SelectiveRuntime.xcframework/{}/SelectiveRuntime.framework"
PODSPEC_READER = Path(__file__).with_name("podspec.rb")
SOURCE = "int fstat(); const char* selective_last_error(void) { return fstat() ? 0 : __func__; }"


@pytest.fixture(scope="module")
def llvm(unavailable):
    def run(tool, *arguments, **options):
        program = newest_program(tool) or unavailable(f"{tool} is not installed")
        return subprocess.check_output([program, *arguments], text=True, **options)

    return run


@pytest.fixture(scope="module")
def link(llvm, unavailable):
    lld = newest_program("ld.lld") or unavailable("lld is not installed")
    flags = (f"-B{lld.resolve().parent}", "-fuse-ld=lld", "-nostdlib", "-Wl,-U,dyld_stub_binder")
    return lambda triple, source, *more: llvm(
        "clang", f"--target={triple}", *flags, *more, "-x", "c", "-", input=source
    )


@pytest.fixture(scope="module")
def dylib(link, tmp_path_factory):
    made = {}

    def make(triple):
        if triple not in made:
            path = tmp_path_factory.mktemp("dylib") / "library"
            name = "-Wl,-install_name,@rpath/libselective_runtime.dylib"
            link(triple, SOURCE, "-dynamiclib", "-Wl,-U,_fstat,-headerpad,0x100", name, "-o", path)
            made[triple] = path.read_bytes()
        return made[triple]

    return make


@pytest.fixture
def ios_build(dylib, write, complete_manifest, cache):
    """A folder as a CI job downloads it: with no executable bit, and unknown to the cache."""

    def make(triple, name=None, content=None, **fields):
        name, content = name or triple, content or dylib(triple)
        platform = {"system": "ios", "architecture": "aarch64"}
        manifest = {
            "target": name,
            "platform": platform | {"android_abi": None, "android_api_level": None},
            "optimize": "speed",
            "library": {"size": len(content), "sha256": hashlib.sha256(content).hexdigest()},
            "verified": False,
        }
        write(f"out/{name}/lib/libselective_runtime.dylib", content)
        write(f"out/{name}/{API_HEADER}", (API_SOURCES / API_HEADER).read_bytes())
        folder = write(
            f"out/{name}/manifest.json", json.dumps(complete_manifest(manifest | fields))
        )
        carried = render_carried(open_build(folder.parent), Carried({name: f"terms of {name}"}))
        for path, part in carried.items():
            write(f"out/{name}/{path}", part)
        return folder.parent

    return make


@pytest.fixture
def package(ios_build, tmp_path):
    builds = [ios_build(SIMULATOR), ios_build(DEVICE, rig=True)]
    return selective.package_xcframework(builds, tmp_path / "package", static=False).path


def plist(path):
    return plistlib.loads(path.read_bytes())


def test_the_index_lists_a_framework_for_devices_and_one_for_the_simulator(package):
    common = {
        "LibraryPath": "SelectiveRuntime.framework",
        "BinaryPath": "SelectiveRuntime.framework/SelectiveRuntime",
        "SupportedArchitectures": ["arm64"],
        "SupportedPlatform": "ios",
    }
    simulator = {
        "LibraryIdentifier": "ios-arm64-simulator",
        "SupportedPlatformVariant": "simulator",
    }
    assert plist(package / "SelectiveRuntime.xcframework/Info.plist") == {
        "AvailableLibraries": [common | {"LibraryIdentifier": "ios-arm64"}, common | simulator],
        "CFBundlePackageType": "XFWK",
        "XCFrameworkFormatVersion": "1.0",
    }


@pytest.mark.parametrize(
    ("identifier", "triple", "platform", "version"),
    [
        ("ios-arm64", DEVICE, "iPhoneOS", "14.0"),
        ("ios-arm64-simulator", SIMULATOR, "iPhoneSimulator", "15.2"),
    ],
)
def test_each_framework_describes_its_binary_and_an_app_links_it(
    package, llvm, link, tmp_path, identifier, triple, platform, version
):
    framework = package / FRAMEWORK.format(identifier)
    info = plist(framework / "Info.plist")
    binary = framework / info["CFBundleExecutable"]
    assert os.access(binary, os.X_OK)
    assert (info["CFBundleSupportedPlatforms"], info["MinimumOSVersion"]) == ([platform], version)
    assert f"minos {version}\n" in llvm("llvm-objdump", "--macho", "--private-headers", binary)
    assert re.fullmatch(r"[A-Za-z0-9.-]+", info["CFBundleIdentifier"])
    for key in ("CFBundleVersion", "CFBundleShortVersionString"):
        assert info[key] == metadata.version("selective")
    assert f"terms of {triple}" in (framework / "NOTICES.txt").read_text()
    (reason,) = plist(framework / "PrivacyInfo.xcprivacy")["NSPrivacyAccessedAPITypes"]
    assert reason["NSPrivacyAccessedAPIType"] == "NSPrivacyAccessedAPICategoryFileTimestamp"

    app = "#pragma clang module import SelectiveRuntime\n"
    app += "int main(void) { return !selective_last_error(); }"
    flags = ("-ffreestanding", "-fmodules", f"-fmodules-cache-path={tmp_path}", "-Werror")
    link(triple, app, *flags, "-F", framework.parent, "-o", tmp_path / "app")
    needed = llvm("llvm-otool", "-L", tmp_path / "app")
    assert "\t@rpath/SelectiveRuntime.framework/SelectiveRuntime " in needed


def test_the_manifests_name_what_is_there_and_never_call_a_rig_verified(package, require_tool):
    command = [require_tool("ruby"), PODSPEC_READER]
    pod = json.loads(subprocess.check_output([*command, package / "SelectiveRuntime.podspec"]))
    assert (package / pod["vendored_frameworks"] / "Info.plist").exists()
    assert (package / pod["license"]["file"]).exists()
    assert pod["platform"] == ["ios", "15.2"]
    assert pod["version"] == metadata.version("selective")
    assert pod["user_target_xcconfig"] == {"EXCLUDED_ARCHS[sdk=iphonesimulator*]": "x86_64"}
    swift = (package / "Package.swift").read_text()
    assert swift.startswith("// swift-tools-version:") and '.iOS("15.2")' in swift
    assert f'path: "{pod["vendored_frameworks"]}"' in swift
    assert "on a rig" in swift and "on a rig" in pod["description"]


def test_the_static_pod_links_what_registers_itself_and_drops_what_is_unused(
    ios_build, link, llvm, write, tmp_path, require_tool
):
    slices = slices_of(open_builds([ios_build(DEVICE), ios_build(SIMULATOR)]))
    source = "int used; __attribute__((constructor)) static void registers(void) { used = 1; }"
    source += "int pruned(void); int unused(void) { return pruned(); }"
    parts = {}
    for triple in (DEVICE, SIMULATOR):
        member = write(f"{triple}/member.o", b"")
        llvm("clang", f"--target={triple}", "-c", "-xc", "-", "-o", member, input=source)
        clang, platform = newest_program("clang"), platform_of(triple)
        tools = Toolchain(c=clang, cxx=clang, is_clang=True, description="", platform=platform)
        linker_for(tools).archive([("member.c", member)], archive := member.with_name("a.a"))
        parts[triple] = StaticParts(archive.read_bytes(), {}, [])
    files = static_xcframework("Mine", slices, parts, b"") | static_podspec(
        slices, ["-Wl,-dead_strip"]
    )
    package = tmp_path / "my app/my pod"
    write_package(files, package)

    ruby = [require_tool("ruby"), PODSPEC_READER, package / "LibTorch-Lite.podspec", package.parent]
    for triple, platform in ((DEVICE, "iphoneos"), (SIMULATOR, "iphonesimulator")):
        pod = json.loads(subprocess.check_output([*ruby, platform]))
        assert all((package / p).exists() for p in (pod["source_files"], pod["license"]["file"]))
        (headers,), (*flags, cpp) = pod["app"]["HEADER_SEARCH_PATHS"], pod["app"]["OTHER_LDFLAGS"]
        assert cpp == "-lc++" and Path(headers, "LibTorch-Lite/LibTorch-Lite.h").exists()
        app = "#pragma clang module import Mine\nint main(void) { return SELECTIVE_UINT8; }"
        modules = ("-ffreestanding", "-fmodules", f"-fmodules-cache-path={tmp_path}")
        # Xcode's debug builds put the app's code in a library.
        link(triple, app, *modules, "-dynamiclib", "-I", headers, *flags, "-o", tmp_path / "a.out")
        assert " _registers" in llvm("llvm-nm", tmp_path / "a.out")


@pytest.mark.parametrize(
    ("version", "requirements"),
    [([], ["~> 1.12", "~> 1.13", "~> 1.13.0", "~> 1.13.0.1"]), (["1.12.0"], ["~> 1.12.0"])],
)
def test_the_static_pod_has_a_version_that_other_pods_ask_for(
    ios_build, write, require_tool, version, requirements
):
    ((name, content),) = static_podspec(
        slices_of(open_builds([ios_build(DEVICE)])), [], *version
    ).items()
    ruby = require_tool("ruby")
    pod = json.loads(subprocess.check_output([ruby, PODSPEC_READER, write(name, content)]))
    # CocoaPods matches versions with RubyGems' classes.
    matches = "exit Gem::Requirement.new(ARGV[1..]).satisfied_by?(Gem::Version.new(ARGV[0]))"
    subprocess.check_call([ruby, "-e", matches, pod["version"], *requirements])
    assert "PyTorch 2.6.0" in pod["summary"]


def test_a_pods_version_is_only_numbers(ios_build, run_cli, tmp_path):
    output = tmp_path / "A.xcframework"
    result = run_cli("package", ios_build(DEVICE), "--pod-version", "1'+'2", "-o", output)
    assert result.code == 2 and "is not a pod's version" in result.err


@pytest.fixture
def linked_build(ios_build, llvm, tmp_path):
    """One that our own linker made, with a function that it does not export."""

    def make(triple):
        folder, clang = tmp_path / triple, newest_program("clang")
        (folder / "lib").mkdir(parents=True)
        source = "static int inner(void) { return 1; } int entry(void) { return inner(); }"
        llvm("clang", f"--target={triple}", "-c", "-xc", "-", "-o", folder / "a.o", input=source)
        tools = Toolchain(
            c=clang,
            cxx=clang,
            is_clang=True,
            description="",
            platform=platform_of(triple),
            flags=(f"--target={triple}",),
            link_flags=("-fuse-ld=lld", "-nostdlib"),
        )
        link = LibraryLink(inputs=["a.o"], exports=["entry"])
        linker_for(tools).link_library(link, folder, Reporter())
        build = ios_build(triple, content=(folder / tools.platform.library).read_bytes())
        shutil.copytree(folder / "debug", build / "debug")
        return build

    return make


def test_a_dsym_names_what_the_framework_does_not(linked_build, llvm, run_cli, tmp_path):
    builds = [linked_build(each) for each in (DEVICE, SIMULATOR, "x86_64-apple-ios14.0-simulator")]
    root = tmp_path / "package/Mine.xcframework"
    assert "dSYM" not in run_cli("package", *builds, "-o", root).err
    for entry in plist(root / "Info.plist")["AvailableLibraries"]:
        folder = root / entry["LibraryIdentifier"]
        binary, dsym = folder / entry["BinaryPath"], folder / "dSYMs/Mine.framework.dSYM"
        assert entry["DebugSymbolsPath"] == "dSYMs"
        assert plist(dsym / "Contents/Info.plist")["CFBundlePackageType"] == "dSYM"
        own, its = (llvm("llvm-dwarfdump", "--uuid", each).split()[1::4] for each in (binary, dsym))
        assert own == its and len(own) == len(entry["SupportedArchitectures"])
        symbols = dsym / "Contents/Resources/DWARF/Mine"
        assert "_inner" in llvm("llvm-nm", symbols) and b"_inner" not in binary.read_bytes()
        assert os.fsencode(tmp_path) not in symbols.read_bytes()


def test_another_librarys_dsym_is_left_out(linked_build, run_cli, tmp_path):
    device, simulator = linked_build(DEVICE), linked_build(SIMULATOR)
    shutil.copytree(simulator / "debug", device / "debug", dirs_exist_ok=True)
    result = run_cli("package", device, "-o", root := tmp_path / "package/Mine.xcframework")
    assert result.code == 0 and "ios-arm64 gets no dSYM" in result.err
    assert not list(root.rglob("*.dSYM")) and b"dSYM" not in (root / "Info.plist").read_bytes()


def test_two_simulators_become_one_universal_binary(ios_build, llvm, run_cli, tmp_path):
    builds = [ios_build("x86_64-apple-ios14.0-simulator"), ios_build(SIMULATOR)]
    result = run_cli("package", *builds, "-o", tmp_path / "My_Models.xcframework")
    assert result.code == 0
    assert "no build for devices" in result.err and "static library is left out" in result.err
    assert {"My_Models.podspec", "Package.swift"} < {path.name for path in tmp_path.iterdir()}
    framework = tmp_path / "My_Models.xcframework/ios-arm64_x86_64-simulator/My_Models.framework"
    assert {*llvm("llvm-lipo", "-archs", framework / "My_Models").split()} == {"arm64", "x86_64"}
    for cpu in ("arm64", "x86_64"):
        llvm("llvm-lipo", framework / "My_Models", "-thin", cpu, "-output", tmp_path / cpu)
        name = llvm("llvm-otool", "-D", tmp_path / cpu).split()[-1]
        assert name == "@rpath/My_Models.framework/My_Models"
    assert "_" not in plist(framework / "Info.plist")["CFBundleIdentifier"]


@pytest.mark.parametrize("name", ["A", "A" * 128])
def test_renaming_keeps_the_code_and_the_simulators_signature(ios_build, llvm, tmp_path, name):
    build, made = ios_build(SIMULATOR), []
    for folder in ("one", "other"):
        path = tmp_path / folder / f"{name}.xcframework"
        selective.package_xcframework([build], path, static=False)
        made.append(path / f"ios-arm64-simulator/{name}.framework/{name}")
    after = made[0].read_bytes()
    assert after == made[1].read_bytes()
    assert llvm("llvm-otool", "-D", made[0]).split()[-1] == f"@rpath/{name}.framework/{name}"
    code = [
        llvm("llvm-otool", "-t", each).partition("\n")[2]
        for each in (made[0], open_build(build).library)
    ]
    assert code[0] == code[1]
    # Xcode adds a command of 16 bytes when it signs a library for devices.
    headers = llvm("llvm-otool", "-l", made[0])
    first_section = int(re.search(r"\n +offset (\d+)", headers)[1])
    assert 32 + struct.unpack_from("<20xI", after)[0] + 16 <= first_section
    directory = after.rindex(bytes.fromhex("fade0c02"))
    first, count, limit = struct.unpack_from(">I8xII", after, directory + 16)
    pages = [after[:limit][at : at + 4096] for at in range(0, limit, 4096)]
    hashes = b"".join(hashlib.sha256(page).digest() for page in pages)
    assert after[directory + first :][: 32 * count] == hashes


def test_a_machine_without_the_tools_is_told_what_to_install(
    ios_build, run_cli, monkeypatch, tmp_path
):
    build = ios_build(DEVICE)
    monkeypatch.setenv("PATH", "")
    result = run_cli("package", build, "-o", tmp_path / "new/A.xcframework")
    assert result.code == 3 and "llvm-install-name-tool" in result.err
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("second", "output", "message"),
    [
        ({"triple": DEVICE, "name": "mine"}, "p", "is a second build for devices on arm64"),
        ({"triple": "arm64-apple-macos12"}, "p", "was not linked for iOS"),
        ({"triple": "x", "content": b"\x7fELF"}, "p", "is not a Mach-O library"),
        ({"triple": "x", "content": b"\xcf\xfa\xed\xfe\x0c\0\0\x01"}, "p", "cannot go into"),
        ({"triple": SIMULATOR, "models": {"m": {"fingerprint": "1"}}}, "p", "for other models"),
        ({"triple": SIMULATOR}, "a'b.xcframework", "cannot be a framework's name"),
        ({"triple": SIMULATOR}, "A" * 129 + ".xcframework", "has no room"),
    ],
)
def test_what_does_not_belong_is_refused(ios_build, run_cli, tmp_path, second, output, message):
    builds = ios_build(DEVICE), ios_build(**second)
    result = run_cli("package", *builds, "--format", "xcframework", "-o", tmp_path / "new" / output)
    assert result.code == 2 and message in result.err
    assert not (tmp_path / "new").exists()


def test_a_build_for_android_is_refused(fake_build, run_cli, tmp_path):
    result = run_cli("package", fake_build("a", "x86_64"), "-o", tmp_path / "A.xcframework")
    assert result.code == 2 and "holds only builds for iOS" in result.err


def test_packaging_again_drops_a_slice_and_spares_the_users_files(
    package, run_cli, tmp_path, write
):
    device, options = tmp_path / "out" / DEVICE, ("--format", "xcframework", "--shared-only")
    assert run_cli("package", device, *options, "-o", package).code == 0
    assert not (package / "SelectiveRuntime.xcframework/ios-arm64-simulator").exists()

    theirs = write("app/Package.swift", "// the app's own")
    result = run_cli("package", device, *options, "-o", theirs.parent)
    assert result.code == 2 and "Package.swift" in result.err
    assert [*theirs.parent.iterdir()] == [theirs] and theirs.read_text() == "// the app's own"


def test_headers_bring_the_macros_that_they_test(write, llvm, tmp_path):
    headers = {"a.h": b"#ifdef LITE\nLEVEL\n#endif\n", "b.h": b"NOT_LITE OTHER\n"}
    for name, content in with_definitions(headers, ["LITE", "LEVEL=a=7", "UNUSED"]).items():
        write(name, content)
    source = "#include <a.h>\n#include <b.h>\nUNUSED"
    expanded = llvm("clang", "-E", "-P", "-I", tmp_path, "-", input=source)
    assert expanded.split() == ["a=7", "NOT_LITE", "OTHER", "UNUSED"]


def test_a_disk_that_ignores_case_adds_no_header(write, tmp_path, monkeypatch):
    header, _ = write("native/a.h", "#include <math.h>\n"), write("native/Math.h", "")

    def is_file(path):
        return path.name.lower() in {each.name.lower() for each in path.parent.iterdir()}

    monkeypatch.setattr(Path, "is_file", is_file)
    assert [*with_includes([header], [tmp_path])] == [header]
