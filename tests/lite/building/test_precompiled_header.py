import subprocess
from types import SimpleNamespace

import pytest

from selective.lite.building.objects.headers import SMALLEST, Headers


# A target's flags, or CMake's for one file, come after the recipe's -Os.
@pytest.mark.parametrize("levels", ["-Os", "-Os -O2", "-Os -O3", "-Os -O0", "-O3 -Os", ""])
def test_a_cold_file_can_use_it_at_any_level(levels, require_tool, write, tmp_path):
    clang = require_tool("clang++-19", "clang++")
    description = subprocess.check_output([clang, "--version"], text=True)
    toolchain = SimpleNamespace(is_clang=True, description=description)
    headers = Headers(SimpleNamespace(folder=tmp_path, toolchain=toolchain), can_precompile=True)
    flags = (clang, *levels.split(), SMALLEST)
    job = headers.precompiled(flags, "extern int answer;")
    subprocess.run([*job.command, "-o", job.output], check=True)
    source = write("file.cpp", "int *at = &answer;")
    command = [*flags, *headers.flags_to_use(job), "-fsyntax-only", source]
    assert subprocess.run(command, capture_output=True, text=True).stderr == ""
