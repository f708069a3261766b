"""`selective cache --keep-only` and `--export`, on a made-up cache."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from selective.builds.folder import open_build
from selective.builds.provenance import Provenance, remember, used_for
from selective.catalog.release import load_release
from selective.core.errors import ToolError
from selective.lite.building.source import pinned
from selective.lite.building.source.fetch import sources_folder
from selective.lite.building.source.pinned import pinned_tree, whole_folder
from selective.system.cache import (
    entry_names,
    is_complete,
    made_once,
    mark_complete,
    mark_used,
    recording_use,
)
from selective.system.inventory import files_in
from selective.system.reporter import Reporter

A, B = "a" * 32, "b" * 32
WORKSPACE = f"workspaces/{A[:16]}"
SOURCES = {
    "version.txt": "2.6.0a0",
    "aten/src/ATen/native/native_functions.yaml": "[]",
    "aten/src/ATen/native/Fill.cpp": "",
    "torchgen/gen.py": "",
}
UNITS = [
    [["cc", "-isystem", "\0/source/cmake/../third_party"]],
    [
        ["Fill.cpp", "source/Fill.cpp", 0, "torch_cpu"],
        ["spare.c", "source/spare.c", 0, "microkernels-all"],
    ],
]
COMPILED = {
    "units.json": json.dumps(UNITS),
    "source/Fill.cpp": '#include "parts/Part.cpp"',
    "source/parts/Part.cpp": "# include <table.def>",
    "source/table.def": "",
    "source/cmake/any.cmake": "",
    "source/Eigen/Core": "",
    "source/COPYING.BSD": "",
    "source/third_party/eigen/lapack/lu.cpp": "included by our routines.cpp",
    "generated/Config.h": "",
}
LEFT_OVER = ("source/spare.c", "source/setup.py", "generated/build.ninja", "support-1/pch/a.h.pch")
THEIRS = ("objects/main.o", "notes.txt", "builds/release/.complete", "downloads/paper.pdf")


@pytest.fixture
def filled(cache, write):
    def fill(entry, files):
        for name, text in files.items():
            write(f"cache/{entry}/{name}", text)
        mark_complete(cache / entry)
        write(f"cache/{entry}.lock", "")
        return entry

    return fill


@pytest.fixture
def sources(filled, monkeypatch):
    monkeypatch.delenv("SELECTIVE_GIT_URL", raising=False)
    return lambda: filled(f"sources/{sources_folder(load_release()).name}", SOURCES)


@pytest.fixture
def built(write, complete_manifest):
    def build(name, entries):
        library = write(f"{name}/lib/libselective_runtime.so", name).read_bytes()
        record = {"size": len(library), "sha256": hashlib.sha256(library).hexdigest()}
        folder = write(
            f"{name}/manifest.json",
            json.dumps(complete_manifest({"optimize": "speed", "library": record})),
        )
        origin = {"source": None, "tree": "", "compiler": "", "target": "host", "emulator": []}
        provenance = Provenance(**origin, custom_sources=[], entries=entries)
        remember(open_build(folder.parent).manifest, provenance)
        return folder.parent

    return build


@pytest.fixture
def out(filled, sources, built, write):
    """One of two builds, in a cache that also holds someone else's files."""
    download = f"downloads/{Path(load_release().pins.debian[0].file).name}"
    for name in (f"objects/{A}.o", f"objects/{B}.o", f"catalogs/{B}.json.gz", download, *THEIRS):
        write(f"cache/{name}", name)
    built("other", [f"objects/{B}.o", filled(f"builds/{B}", {"manifest.json": "other"})])
    entries = [
        *(f"objects/{A}.o", f"objects/{'c' * 32}.o", sources()),
        filled(WORKSPACE, COMPILED | dict.fromkeys(LEFT_OVER, "")),
        filled(f"builds/{A}", {"manifest.json": "ours", ".link.map": ""}),
    ]
    return built("out", entries)


def assert_is_trimmed(folder, theirs=()):
    (excerpt,), (origin,) = ((folder / each).glob("*") for each in ("sources", "origins"))
    assert {name for name in files_in(folder) if not name.endswith(".lock")} == {
        *(f"objects/{A}.o", f"catalogs/{B}.json.gz", f"builds/{A}/manifest.json", *theirs),
        *(f"{WORKSPACE}/{name}" for name in (*COMPILED, ".inventory")),
        *(f"builds/{A}/.inventory", f"origins/{origin.name}"),
        *(f"sources/{excerpt.name}/{name}" for name in (".digests.json", ".inventory")),
        *(f"sources/{excerpt.name}/{name}" for name in SOURCES if name.endswith((".py", ".yaml"))),
    }
    assert all(map(is_complete, (excerpt, folder / WORKSPACE, folder / f"builds/{A}")))


def test_keep_only_removes_the_rest_of_ours_and_can_be_repeated(run_cli, out, cache):
    for _ in range(2):
        assert run_cli("cache", "--keep-only", out).code == 0
        assert_is_trimmed(cache, THEIRS)


def test_an_export_leaves_the_cache_as_it_was(run_cli, out, cache, tmp_path):
    def ours():
        return [name for name in files_in(cache) if not name.startswith("trees/")]

    before = ours()
    printed = run_cli("cache", "--export", tmp_path / "new", out).out
    assert printed.startswith(f"{tmp_path / 'new'}\n") and ours() == before
    assert_is_trimmed(tmp_path / "new")


def test_each_build_of_a_folder_of_targets_and_each_folder_is_kept(run_cli, out, built, cache):
    several = built("several/host", [f"builds/{B}"]).parent
    assert run_cli("cache", "--keep-only", out, several).code == 0
    assert is_complete(cache / f"builds/{A}") and is_complete(cache / f"builds/{B}")
    assert not (cache / f"objects/{B}.o").exists()


def test_what_packaging_compiled_is_kept_too(run_cli, out, cache):
    with used_for(open_build(out).manifest):
        mark_used(cache / f"objects/{B}.o")
    assert run_cli("cache", "--keep-only", out).code == 0
    assert files_in(cache / "objects") == [f"{A}.o", f"{B}.o", "main.o"]


def test_a_folder_that_has_lost_a_file_is_not_passed_off_as_whole(run_cli, out, cache):
    (cache / WORKSPACE / "generated/Config.h").unlink()
    assert run_cli("cache", "--keep-only", out).code == 0
    assert not (cache / WORKSPACE).exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--keep-only", "Name the build folders"),
        ("out", "goes with --keep-only"),
        ("--keep-only out --prune-days 0", "only one of"),
        ("--keep-only out absent", "cannot be read"),
        ("--keep-only out old", "does not know this build"),
        ("--export other out", "not an empty folder"),
        ("--export out/manifest.json out", "not an empty folder"),
        ("--export cache/objects/new out", "is in the cache"),
    ],
)
def test_a_mistake_changes_nothing(run_cli, out, built, tmp_path, monkeypatch, words, cause):
    built("old", [])
    monkeypatch.chdir(tmp_path)
    before = files_in(tmp_path)
    result = run_cli("cache", *words.split())
    assert (result.code, cause in result.err, files_in(tmp_path)) == (2, True, before)


def test_an_excerpt_stands_for_the_sources_until_all_are_needed(
    run_cli, out, sources, cache, tmp_path, monkeypatch
):
    whole = pinned_tree(load_release(), Reporter())
    run_cli("cache", "--keep-only", out)
    fetched = []

    def fetch(*_):
        fetched.append(cache / sources())
        return fetched[-1]

    monkeypatch.setattr(pinned, "fetch_sources", fetch)
    excerpt = pinned_tree(load_release(), Reporter())
    assert (excerpt.digest, excerpt.files, fetched) == (whole.digest, whole.files, [])
    assert whole_folder(excerpt, Reporter()) == whole.path == fetched.pop()

    shutil.rmtree(whole.path)
    with monkeypatch.context() as upgraded:
        upgraded.setattr(pinned, "package_digest", lambda: "another version")
        assert not pinned_tree(load_release(), Reporter()).is_excerpt

    monkeypatch.setitem(SOURCES, "torchgen/gen.py", "changed")
    with pytest.raises(ToolError, match="sources differ"):
        whole_folder(excerpt, Reporter())


def test_what_a_build_uses_or_makes_is_recorded(cache, tmp_path):
    mark_used(cache / "objects/before.o")
    with recording_use() as used:
        for path in (cache / "objects/new.o", tmp_path / "elsewhere.o"):
            mark_used(path)
        made_once(cache / "workspaces/key/support", lambda: None, Reporter())
    mark_used(cache / "objects/after.o")
    assert entry_names(used) == ["objects/new.o", "workspaces/key"]
