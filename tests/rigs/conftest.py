"""Whole runtimes, built on the rigs that `make` sets up. They share the user's cache."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from platformdirs import user_cache_path

from selective.commands.audit import run_audit
from selective.system.cache import digest
from selective.system.programs import newest_program

HERE = Path(__file__).parent
IOS_TARGETS = ("ios-arm64", "ios-simulator")


@dataclass(frozen=True)
class Build:
    folder: Path
    printed: str

    @property
    def manifest(self):
        return json.loads((self.folder / "manifest.json").read_text())

    @property
    def library(self):
        (path,) = (self.folder / "lib").iterdir()
        return path

    def assert_sizes_add_up(self, most_unattributed):
        sizes, size = run_audit([self.folder]).sizes, self.library.stat().st_size
        assert sizes.rows_are_measured
        for rows in sizes.views.values():
            assert sum(row.size for row in rows) == size
            assert rows[-1].name == "unattributed"
            assert 0 <= rows[-1].size < most_unattributed * size


@pytest.fixture(scope="session")
def rigs(require_tool):
    """`rigs(system)` gives their folder. Its path is in the objects' keys, so it never changes."""
    folder = Path(os.environ.get("SELECTIVE_TEST_RIGS") or user_cache_path("selective-rigs"))

    def make(system):
        require_tool("apt-get")
        files = [HERE / "make", *sorted((HERE / system).rglob("*"))]
        version = digest(*(path.read_bytes() for path in files if path.is_file()))
        stamp = folder / f".{system}"
        if not stamp.exists() or stamp.read_text() != version:
            subprocess.run([HERE / "make", folder, system], check=True)
            stamp.write_text(version)
        return folder

    return make


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    def run(*arguments):
        folder = tmp_path_factory.mktemp("build") / "out"
        command = [sys.executable, "-m", "selective", "build", *arguments, "-o", folder]
        return Build(folder, subprocess.check_output(command, text=True))

    return run


@pytest.fixture(scope="session")
def android_models(fixtures):
    names = ("mobilenet_v2", "more/prepacked", "more/quantized")
    return [fixtures / f"{name}.ptl" for name in names]


@pytest.fixture(
    scope="session",
    params=[
        pytest.param("android-arm64", marks=pytest.mark.native),
        pytest.param("android-armv7", marks=pytest.mark.rigs),
    ],
)
def android(request, rigs, build, android_models):
    return build(*android_models, "--target", rigs("android") / f"{request.param}.yaml")


@pytest.fixture(scope="session")
def ios_builds(rigs, build, fixtures):
    model = fixtures / "more/stateful.ptl"
    return {name: build(model, "--target", rigs("ios") / f"{name}.yaml") for name in IOS_TARGETS}


@pytest.fixture(scope="session", params=IOS_TARGETS)
def ios(request, ios_builds):
    return ios_builds[request.param]


@pytest.fixture(scope="session")
def llvm():
    """`llvm("nm", *arguments)` gives what that tool prints."""

    def run(tool, *arguments):
        return subprocess.check_output([newest_program(f"llvm-{tool}"), *arguments], text=True)

    return run
