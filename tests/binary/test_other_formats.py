"""Objects and symbols of the targets that cannot be built here. The linker is the oracle."""

import subprocess

import pytest

from selective.binary.link_graph import LinkGraph
from selective.binary.mangling import is_function, is_kernel_pointer, last_identifier, stem
from selective.binary.object_file import read_object
from selective.catalog.release import load_release
from selective.lite.building.objects.placeholders import Absent, render_placeholders
from selective.lite.resolve.resolution import Resolution
from selective.system.programs import newest_program

MAIN = """
struct Caught { virtual ~Caught(); }; struct Uncaught { virtual ~Uncaught(); };
int used(); int unused(); int left_out();
inline int shared() { return left_out(); }
static int at_startup = used();
extern "C" int entry() { try { return shared() + at_startup; } catch (Caught&) { return 1; } }
int dead() { return unused(); }
"""
OTHER = """
struct Caught { virtual ~Caught(); }; struct Uncaught { virtual ~Uncaught(); };
Caught::~Caught() {} Uncaught::~Uncaught() {}
extern "C" int show(const char*);
int leaf() { return show("first") + show("second"); }
int (*table[])() = {leaf};
int used() { return table[0](); }
int unused() { return 2; }
"""
ELF = ["ld.lld", "-shared", "--gc-sections", "--version-script", "exports.map"]
MACH_O = ["ld64.lld", "-dylib", "-arch", "arm64", "-platform_version", "ios", "14.0", "14.0"]
MACH_O += ["-dead_strip", "-exported_symbol", "_entry", "-undefined", "dynamic_lookup"]
INTEL_MAC = [{"arm64": "x86_64", "ios": "macos"}.get(word, word) for word in MACH_O]


@pytest.mark.parametrize(
    ("triple", "linker"),
    [
        ("aarch64-linux-android21", ELF),
        ("armv7-linux-androideabi21", ELF),
        ("arm64-apple-ios14.0", MACH_O),
        ("x86_64-apple-macos14.0", INTEL_MAC),
    ],
)
def test_live_symbols_are_those_that_the_linker_keeps(triple, linker, write, tmp_path, unavailable):
    clang, link, nm = map(newest_program, ("clang++", linker[0], "llvm-nm"))
    if not (clang and link and nm):
        unavailable("this needs clang, lld and llvm")
    absent = Absent({"_Z8left_outv": "aten::add"}, {}, {}, {})
    placeholders = render_placeholders(absent, Resolution(), load_release())
    texts = {"main": MAIN, "other": OTHER, "placeholders": placeholders}
    flags = [f"--target={triple}", "-Os", "-fno-inline", "-fPIC", "-c"]
    flags += ["-ffunction-sections", "-fdata-sections"]
    for name, text in texts.items():
        subprocess.run([clang, *flags, write(f"{name}.cpp", text)], cwd=tmp_path, check=True)
    write("exports.map", "{ global: entry; local: *; };")
    objects = [f"{name}.o" for name in texts]
    subprocess.run([link, *linker[1:], *objects, "-o", "library"], cwd=tmp_path, check=True)
    kept = subprocess.check_output([nm, "--defined-only", "-j", tmp_path / "library"], text=True)
    kept = {name if linker is ELF else name[1:] for name in kept.split()}

    graph = LinkGraph({name: read_object(tmp_path / name) for name in objects})
    live = graph.live(["entry"])
    ours = {symbol for symbol, node in graph.definitions.items() if node in live}
    # Only the unwind tables, which the graph does not read, refer to this one.
    assert ours == graph.definitions.keys() & kept - {"DW.ref.__gxx_personality_v0"}
    assert {"_Z4leafv", "_Z8left_outv", "_ZTI6Caught"} <= ours
    assert ours.isdisjoint({"_Z6unusedv", "_ZTI8Uncaught"})
    assert "show" in graph.missing(live)
    other = graph.objects["other.o"]
    strings = [each.text for each in other.references(other.defined["_Z4leafv"]) if each.text]
    assert list(dict.fromkeys(strings)) == ["first", "second"]


DECLARATIONS = """
namespace std { inline namespace LIBRARY { struct string {}; } }
namespace at { struct Tensor { Tensor(std::string); bool operator<(INTEGER); };
  Tensor::Tensor(std::string) {} bool Tensor::operator<(INTEGER) { return true; }
namespace native {
  int add(std::string, INTEGER) { return 0; }
  int counter = 0;
  template <class F, class T> struct DispatchStub { static F DEFAULT; };
  struct pool2d_stub_DECLARE_DISPATCH_type;
  using F = void (*)(INTEGER);
  template <> F DispatchStub<F, pool2d_stub_DECLARE_DISPATCH_type>::DEFAULT = nullptr;
} }
namespace qnnpack { int qnnpackConv(INTEGER) { return 0; } }
struct PackedWeight { int unpack(INTEGER); }; int PackedWeight::unpack(INTEGER) { return 0; }
namespace fmt { int vformat(std::string) { return 0; } }
int crc32_fast(PackedWeight, INTEGER) { return 0; }
"""


def test_stems_are_the_same_under_another_cpp_library_and_word_size(write, require_tool):
    def symbols(library, integer):
        source = write(f"{library}.cpp", DECLARATIONS)
        command = [
            require_tool("g++"),
            f"-DLIBRARY={library}",
            f"-DINTEGER={integer}",
            "-c",
            source,
        ]
        subprocess.run([*command, "-o", source.with_suffix(".o")], check=True)
        return read_object(source.with_suffix(".o")).strong

    gnu, android = symbols("__cxx11", "long"), symbols("__ndk1", "long long")
    assert gnu & android == {"_ZN2at6native7counterE"}
    assert set(map(stem, gnu)) == set(map(stem, android))
    assert len(set(map(stem, gnu))) == len(gnu)
    words = {last_identifier(each) for each in gnu if is_function(each)}
    assert words == {"add", "Tensor", "qnnpackConv", "unpack", None}
    assert [last_identifier(each) for each in gnu if is_kernel_pointer(each)] == ["pool2d_stub"]
    assert stem("__emutls_v._ZN2at6native7counterE") == stem("_ZN2at6native7counterE")
    for theirs in (
        "memcpy",
        "_Znwm",
        "_ZNSt3__15mutex4lockEv",
        "_ZTVN10__cxxabiv117__class_type_infoE",
    ):
        assert stem(theirs) is None


def test_every_cpp_symbol_in_the_catalog_can_be_found_under_another_mangling():
    symbols = load_release().catalog.symbols
    assert [each for each in symbols if each.startswith("_Z") and not stem(each)] == []
