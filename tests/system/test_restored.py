"""A cache that an archive has brought back: elsewhere, with other dates, or only in part."""

import os
import shutil
import subprocess

import pytest

from selective.binary.truncation import is_cut_short
from selective.system import cache as caching
from selective.system.cache import cache_folder, local_prefix, made_once, mark_complete
from selective.system.reporter import Reporter
from selective.toolchain.ninja import Job, compile_jobs

pytestmark = pytest.mark.usefixtures("cache")


def is_made(folder):
    """Whether `made_once` had to fill the folder, which it must leave whole in any case."""
    made = []

    def make():
        (folder / "deep").mkdir()
        made.append((folder / "deep/file").write_text("whole"))

    assert (made_once(folder, make, Reporter()) / "deep/file").read_text() == "whole"
    return bool(made)


def test_a_folder_survives_a_move_and_new_dates(tmp_path):
    assert is_made(cache_folder("builds") / "key")
    moved = shutil.copytree(cache_folder("builds"), tmp_path / "moved", copy_function=shutil.copy)
    assert not is_made(moved / "key")


@pytest.mark.parametrize("name", ["deep/file", ".inventory"])
@pytest.mark.parametrize("size", [None, 0, 3])
def test_a_folder_that_came_back_in_part_is_made_again(name, size):
    folder = cache_folder("builds") / "key"
    is_made(folder)
    (folder / name).unlink() if size is None else os.truncate(folder / name, size)
    assert [is_made(folder), is_made(folder)] == [True, False]


def test_a_folder_that_another_version_trimmed_is_made_again(monkeypatch):
    folder = cache_folder("workspaces") / "key"
    is_made(folder)
    monkeypatch.setattr(caching, "package_digest", lambda: "one")
    mark_complete(folder, is_trimmed=True)
    assert not is_made(folder)
    monkeypatch.setattr(caching, "package_digest", lambda: "another")
    assert is_made(folder)


@pytest.fixture
def clang(require_tool):
    return require_tool("clang-19", "clang")


@pytest.mark.parametrize(
    "triple", [None, "aarch64-linux-gnu", "armv7-linux-gnu", "arm64-apple-ios"]
)
def test_an_object_that_is_cut_anywhere_is_compiled_again(triple, clang, require_tool, write):
    source = write("file.c", "int answer(void) { return 42; }")
    compiler = (clang, f"--target={triple}") if triple else (require_tool("gcc"),)
    job = Job(source.name, (*compiler, "-c", str(source)), source.with_suffix(".o"))
    compile_jobs({job: 1}, 1, Reporter())
    whole = job.output.read_bytes()
    assert not is_cut_short(job.output)
    for size in reversed(range(len(whole))):
        os.truncate(job.output, size)
        assert is_cut_short(job.output), size
    compile_jobs({job: 1}, 1, Reporter())
    assert job.output.read_bytes() == whole


def test_no_precompiled_header_outlives_the_dates_of_its_inputs(clang, write):
    header, source = write("pch/common.h", "int answer;"), write("file.c", "int *at = &answer;")

    def compile_with(precompiled):
        command = [clang, "-fsyntax-only", "-include-pch", precompiled, source]
        return subprocess.run(command, capture_output=True, text=True).stderr

    def place():
        return header.parent / f"{local_prefix(header.parent, header)}flags/common.h.pch"

    first = place()
    first.parent.mkdir()
    subprocess.run([clang, "-x", "c-header", header, "-o", first], check=True)
    assert (place(), compile_with(first)) == (first, "")
    os.utime(header, (1, 1))
    assert "has been modified" in compile_with(first)
    assert place() != first and not first.exists()
