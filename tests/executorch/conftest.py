import subprocess
from importlib import metadata
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def models(fixtures):
    return fixtures / "executorch"


@pytest.fixture(scope="session")
def wheel():
    return Path(metadata.distribution("executorch").locate_file("executorch"))


@pytest.fixture
def gen(run_cli, tmp_path):
    """`gen(*arguments)` runs `selective gen`, and gives its run and the folder."""

    def generate(*arguments, folder="out"):
        run = run_cli("gen", *arguments, "-o", tmp_path / folder)
        assert run.code == 0, run.err
        return run, tmp_path / folder

    return generate


@pytest.fixture
def compile_cpp(wheel, require_tool):
    """`compile_cpp(folder, text)` checks C++ that includes generated files, on the real headers."""

    def check(folder, text):
        include = wheel / "include"
        system = [include, include / "executorch/runtime/core/portable_type/c10"]
        command = [
            *(require_tool("c++", "clang++"), "-std=c++17", "-fsyntax-only", "-Wall", "-Werror"),
            *(f"-isystem{path}" for path in system),
            *("-DC10_USING_CUSTOM_GENERATED_MACROS", f"-I{folder}", "-xc++", "-"),
        ]
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    return check
