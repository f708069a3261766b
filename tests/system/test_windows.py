"""The commands on an imitation of Windows. Nothing here has run on Windows itself."""

import json
import ntpath
import os
import shutil
from pathlib import Path

import pytest
from selective.cli.group import COMMANDS

from selective.core.paths import seen_from
from selective.packaging.package_folder import write_package

# With its exit code, in order.
COMPILING_NOTHING = {
    "init models": 0,
    "scan -o operators.yaml": 0,
    "header operators.yaml -o header": 0,
    "lock": 0,
    "check --junit junit.xml": 0,
    "check --deny aten::*": 1,
    "audit --format html -o audit.html": 0,
    "why aten::mul*": 0,
    "diff operators.yaml models": 0,
    "diagnose operator.logcat.txt": 0,
    "gen -o registries": 0,
    "gen methods.pte -o kernels": 0,
    "scan absent.ptl": 2,
    "package --cmake-dir": 0,
}


@pytest.fixture
def project(fixtures, tmp_path):
    def make(name):
        (tmp_path / name / "models").mkdir(parents=True)
        shutil.copy(fixtures / "scripted.ptl", tmp_path / name / "models/größe.ptl")
        for each in ("executorch/methods.pte", "logs/selective/operator.logcat.txt"):
            shutil.copy(fixtures / each, tmp_path / name)
        return tmp_path / name

    return make


def files_in(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_what_compiles_nothing_writes_the_same_files(
    on_windows, project, pytorch_source, run_cli, monkeypatch
):
    there, here = project("there"), project("here")
    results = on_windows(there, *COMPILING_NOTHING, "cache", *(f"{c} --help" for c in COMMANDS))
    expected = [*COMPILING_NOTHING.values(), 0, *[0] * len(COMMANDS)]
    assert [code for code, _, _ in results] == expected, results
    monkeypatch.chdir(here)
    assert {each: run_cli(*each.split()).code for each in COMPILING_NOTHING} == COMPILING_NOTHING
    assert files_in(there) == files_in(here)


def test_what_compiles_says_what_it_needs(on_windows, project, cache):
    build = "build models -o out"
    commands = (build, f"{build} --target android-arm64", "catalog", "doctor")
    for code, out, err in on_windows(project("there"), *commands):
        assert code == 3 and "needs Linux or macOS" in out + err and "WSL" in out + err
    assert not (cache / "downloads").exists()


def test_a_module_is_captured(on_windows, write, tmp_path):
    write("mine.py", "import torch\ndef make(): return torch.nn.ReLU().eval(), (torch.ones(2),)")
    ((code, out, err),) = on_windows(tmp_path, "capture mine.py:make")
    assert code == 0 and "aten::relu" in out, err


def test_a_file_on_another_drive_keeps_its_whole_path(monkeypatch):
    monkeypatch.setattr(os.path, "relpath", ntpath.relpath)
    assert seen_from(Path("C:/app"), Path("D:/models/a.ptl")).endswith("D:/models/a.ptl")


def test_a_packages_list_cannot_lead_out_by_a_backslash_or_a_drive(write, tmp_path):
    theirs = [write(f"package/{name}", "theirs") for name in ("..\\a", "C:/a")]
    write("package/a/contents.json", json.dumps({"files": ["..\\a", "C:/a"]}))
    write_package({}, tmp_path / "package", contents="a/contents.json")
    assert all(path.exists() for path in theirs)
