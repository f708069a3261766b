"""Builds the MobileNetV2 fixture's runtime with PyTorch's own CMake, in its two selective modes.

    python benchmarks/stock.py traced|list FOLDER

Each needs 70 to 80 CPU minutes. An interrupted build resumes, and its times add up.
`benchmarks/build.py --stock FOLDER` reports the results beside ours.
"""

import argparse
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import selective
from selective.builds.names import API_SOURCES
from selective.catalog.release import load_release
from selective.lite.building.objects.own_sources import API_FILES
from selective.lite.building.objects.placeholders import Absent, render_placeholders
from selective.lite.building.source.fetch import fetch_sources
from selective.lite.building.source.tree import open_tree
from selective.lite.building.source.workspace import prepare_workspace
from selective.lite.resolve.resolution import Resolution
from selective.system.process import environment
from selective.system.programs import CMAKE, NINJA
from selective.toolchain.probe import find_toolchain
from selective.toolchain.targets import load_target

MODEL = Path(__file__).parent.parent / "fixtures" / "mobilenet_v2.ptl"
LIBRARY = "lib/libselective_runtime.so"
# They register themselves at start-up, so PyTorch's own apps link them whole.
WHOLE_ARCHIVES = ("libtorch_cpu.a", "libc10.a")


def timed(folder, command, env=None):
    """Runs a step, and adds its cost to `cost.json` even when it is interrupted."""
    record = folder / "cost.json"
    cost = json.loads(record.read_text()) if record.exists() else {"wall": 0, "cpu": 0, "rss": 0}
    started = time.monotonic()
    process = subprocess.Popen(command, cwd=folder, env=environment(env))
    signal.signal(signal.SIGINT, lambda *_: process.send_signal(signal.SIGINT))
    _, status, usage = os.wait4(process.pid, 0)
    cost["wall"] += time.monotonic() - started
    cost["cpu"] += usage.ru_utime + usage.ru_stime
    cost["rss"] = max(cost["rss"], usage.ru_maxrss)
    record.write_text(json.dumps(cost))
    if status:
        sys.exit(f"{command[0]} did not finish")


def operator_list(mode, folder):
    inputs = selective.read_inputs([MODEL])
    if mode == "list":
        return "".join(f"- {name}\n" for name in inputs.sources[0].model.operators)
    selective.build_runtime(inputs, folder / "ours")
    return (folder / "ours/selected_operators.yaml").read_text()


def configure(mode, folder, workspace, target):
    source, toolchain = folder / "source", workspace.toolchain
    shutil.copytree(workspace.source, source, dirs_exist_ok=True)
    (source / "operators.yaml").write_text(operator_list(mode, folder))
    # It needs kineto's headers, and nothing that is linked needs it.
    (source / "torch/csrc/profiler/util.cpp").write_text("")
    options = {
        **load_release().recipe.cmake,
        **dict.fromkeys(load_release().recipe.cmake_off, "OFF"),
        "TRACING_BASED": "ON" if mode == "traced" else "OFF",
        "SELECTED_OP_LIST": source / "operators.yaml",
        "CMAKE_C_COMPILER": toolchain.c,
        "CMAKE_CXX_COMPILER": toolchain.cxx,
        "CMAKE_MAKE_PROGRAM": NINJA,
        "Python_EXECUTABLE": sys.executable,
    }
    defines = [f"-D{name}={value}" for name, value in options.items()]
    timed(folder, [CMAKE, "-S", source, "-B", "build", "-G", "Ninja", *defines], target.environment)


def link(folder, workspace):
    """Behind our C API, so that one program times every build."""
    entries = json.loads((folder / "build/compile_commands.json").read_text())
    model = next(each for each in entries if each["file"].endswith("jit/mobile/module.cpp"))
    words = shlex.split(model["command"])
    archives = sorted((folder / "build/lib").glob("*.a"))
    (folder / "lib").mkdir(exist_ok=True)
    (folder / "exports.map").write_text("{ global: selective_*; local: *; };\n")
    # The C API reads what a build left out from these. A stock build has nothing to say.
    tables = render_placeholders(Absent({}, {}, {}, {}), Resolution(), workspace.release.recipe)
    (folder / "tables.cpp").write_text(tables + 'extern "C" const char selective_about[4] = {};\n')
    command = [
        *words[: words.index("-o")],
        *("-w", f"-I{API_SOURCES}/include", *API_FILES.values(), "tables.cpp"),
        *(flag for flag in workspace.toolchain.link_flags if not flag.startswith("-Wl,")),
        "-Wl,--whole-archive",
        *(path for path in archives if path.name in WHOLE_ARCHIVES),
        "-Wl,--no-whole-archive,--start-group",
        *(path for path in archives if path.name not in WHOLE_ARCHIVES),
        *("-Wl,--end-group", "-pthread", "-shared", "-s", "-o", LIBRARY),
        "-Wl,--gc-sections,-rpath,$ORIGIN,--version-script,exports.map",
    ]
    timed(folder, command)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["traced", "list"])
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    folder = arguments.folder.resolve() / arguments.mode
    if (folder / LIBRARY).exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    reporter, target = selective.Reporter(), load_target("host")
    tree = open_tree(fetch_sources(load_release(), reporter))
    workspace = prepare_workspace(tree, find_toolchain("clang"), target, reporter)
    if not (folder / "build/build.ninja").exists():
        configure(arguments.mode, folder, workspace, target)
    cores = str(len(os.sched_getaffinity(0)))
    timed(folder, [NINJA, "-C", "build", "-j", cores, "torch_cpu"], target.environment)
    if not (folder / "build/lib/libXNNPACK.a").exists():
        timed(folder, [NINJA, "-C", "build", "-j", cores], target.environment)
    link(folder, workspace)


if __name__ == "__main__":
    main()
