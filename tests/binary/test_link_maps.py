"""Maps and unwind tables as the real linkers write them, with nm as the oracle."""

import subprocess
from types import SimpleNamespace

import pytest

from selective.binary.link_graph import LinkGraph
from selective.binary.link_map import read_link_map
from selective.binary.linked import read_linked
from selective.binary.object_file import read_object
from selective.lite.building.measure.attribution import _with_folded
from selective.system.programs import newest_program

SOURCE = """
extern "C" {
int one(int x) { return x * 7 + 3; }
int twin(int x) { return x * 7 + 3; }
int other(int x) { return x * 7 + 4; }
int a_name_too_long_for_one_line(int (*f)()) { try { return f(); } catch (int n) { return n; } }
__attribute__((visibility("hidden"))) int unused() { return 1; }
}
"""
LONG = "a_name_too_long_for_one_line"


@pytest.fixture
def compiled(require_tool, write):
    source = write("a folder/code.cpp", SOURCE)
    flags = ["-g", "-Os", "-fPIC", "-ffunction-sections", "-c"]
    subprocess.run([require_tool("g++"), *flags, source], cwd=source.parent, check=True)
    return source.with_suffix(".o")


@pytest.mark.parametrize("linker", ["lld", "bfd"])
def test_sections_are_where_nm_finds_them(compiled, linker, require_tool, tmp_path):
    second = tmp_path / "second.o"
    subprocess.run(["g++", "-g", "-xc", "-c", "-", "-o", second], input=b"int n = 1;", check=True)
    program = newest_program(f"ld.{linker}") or require_tool(f"ld.{linker}")
    flags = [f"-B{program.resolve().parent}", f"-fuse-ld={linker}", "-Wl,--gc-sections,-Map,map"]
    subprocess.run(
        ["g++", "-shared", *flags, compiled, second, "-o", "lib.so"], cwd=tmp_path, check=True
    )
    table = subprocess.check_output([require_tool("nm"), "-S", tmp_path / "lib.so"], text=True)
    rows = [words for words in map(str.split, table.splitlines()) if len(words) == 4]
    symbols = {name: (int(address, 16), int(size, 16)) for address, size, _, name in rows}

    placed = {each.section: each for each in read_link_map((tmp_path / "map").read_text())}
    for name in ("one", LONG):
        assert placed[f".text.{name}"][:3] == (*symbols[name], str(compiled))
    assert ".text.unused" not in placed
    assert not [name for name in placed if name.startswith(".debug")]

    image = read_linked((tmp_path / "lib.so").read_bytes())
    tables = {record.function: record.exception_table for record in image.unwinding}
    assert tables[symbols["one"][0]] is None
    assert tables[symbols[LONG][0]] == placed[f".gcc_except_table.{LONG}"].address


def test_a_folded_section_is_kept_for_its_twin_too(compiled):
    graph = LinkGraph({"code": read_object(compiled)})
    one, twin, other = (graph.definitions[name] for name in ("one", "twin", "other"))
    link = SimpleNamespace(graph=graph)
    assert _with_folded({one: 4, twin: 8, other: 16}, {one, other}, link) == {one: 12, other: 16}


@pytest.mark.parametrize(
    ("triple", "flags", "code", "table"),
    [
        ("armv7-linux-androideabi21", "-mthumb -shared -Wl,-Map,map", ".text.", ".ARM.extab"),
        ("arm64-apple-ios14.0", "-dynamiclib -Wl,-map,map,-undefined,dynamic_lookup", "", "GCC_"),
    ],
)
def test_a_phones_functions_strings_and_tables_are_found(
    triple, flags, code, table, write, tmp_path, unavailable
):
    clang, lld, nm = map(newest_program, ("clang++", "ld.lld", "llvm-nm"))
    if not (clang and lld and nm):
        unavailable("this needs clang, lld and llvm")
    write("a folder/code.cpp", SOURCE + 'const char* greeting() { return "hello"; }')
    driver = [clang, f"--target={triple}", *flags.split(), "-w", "-Os", "-fPIC"]
    for step in (
        ["-ffunction-sections", "-c", "a folder/code.cpp", "-o", "a folder/code.o"],
        [f"-B{lld.resolve().parent}", "-fuse-ld=lld", "-nostdlib", "a folder/code.o", "-o", "lib"],
    ):
        subprocess.run([*driver, *step], cwd=tmp_path, check=True)
    listed = subprocess.check_output([nm, "-U", tmp_path / "lib"], text=True).splitlines()
    symbols = {name.lstrip("_"): int(at, 16) for at, _, name in map(str.split, listed)}

    placed = {each.section: each for each in read_link_map((tmp_path / "map").read_text())}
    compiled = read_object(tmp_path / "a folder/code.o")
    for name in ("one", LONG):
        section = compiled.defined[name]
        assert compiled.name_in_map(section) == code + name
        assert placed[code + name][:3] == (symbols[name], compiled.size(section), "a folder/code.o")
    library = read_linked((tmp_path / "lib").read_bytes())
    assert b"hello\0" in library.strings
    tables = {r.function: r.exception_table for r in library.unwinding if r.exception_table}
    (expected,) = (each.address for name, each in placed.items() if name.startswith(table))
    assert tables == {symbols[LONG]: expected}


def test_apples_own_map_is_read_without_what_was_stripped():
    text = (
        "# Path: a.dylib\n# Arch: arm64\n# Object files:\n[  0] linker synthesized\n[  1] /a b.o\n"
        "# Sections:\n# Address\tSize    \tSegment\tSection\n"
        "0x00004000\t0x00000020\t__TEXT\t__text\n"
        "# Symbols:\n# Address\tSize    \tFile  Name\n0x00004000\t0x00000020\t[  1] __Z1fv\n"
        "0x00004020\t0x00000003\t[  1] literal string: hi\n\n"
        "# Dead Stripped Symbols:\n<<dead>> \t0x00000018\t[  1] _gone\n"
    )
    assert read_link_map(text) == [(0x4000, 0x20, "/a b.o", "_Z1fv")]


def test_another_linkers_map_gives_nothing():
    assert read_link_map("Memory map\n0x1000\t0x20\t.text\n") == []
