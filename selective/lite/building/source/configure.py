"""Running PyTorch's CMake on a copy of its tree, and reading how it would compile each file."""

from __future__ import annotations

import json
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from selective.catalog.recipe import Recipe
from selective.system.process import run
from selective.system.programs import CMAKE, NINJA
from selective.toolchain.find import SOURCE_TREE
from selective.toolchain.probe import Toolchain
from selective.toolchain.targets import Target

GENERATED = "generated"
POCKETFFT = "third_party/pocketfft/pocketfft_hdronly.h"

_FLATBUFFER_SCHEMA = "torch/csrc/jit/serialization/mobile_bytecode_generated.h"
_AUTOGRAD_SOURCE = "torch/csrc/autograd/generated/Functions.cpp"
# CMake compiles each kernel through a one-line file of this name, which includes the real one.
_KERNEL_SUFFIX = ".DEFAULT.cpp"
# Warnings are not ours to mend, and the assertion would split files over more flag sets.
# CMake asks for SLEEF on Arm computers, though no mobile configuration builds it.
_DROPPED_FLAG = re.compile(
    r"-W(?![alp],)|-f.*color|-DTORCH_ASSERT_ONLY_METHOD_OPERATORS|-DAT_BUILD_ARM_VEC256_WITH_SLEEF"
)
_PROCESSOR_FLAG = re.compile(r"-m(?:arch=|cpu=|fpu=|arm$|thumb$)")


def configure(
    folder: Path, recipe: Recipe, toolchain: Toolchain, target: Target, options: Mapping[str, str]
) -> list[object]:
    """Gives the distinct commands, with NUL for `folder`, and a row for each file."""
    source, build = folder / "source", folder / GENERATED
    lacks_fft = not (source / POCKETFFT).exists()
    _prepare(source, recipe, toolchain)
    options = {
        **options,
        **{name: text.replace(SOURCE_TREE, str(source)) for name, text in toolchain.cmake.items()},
        "CMAKE_MAKE_PROGRAM": str(NINJA),
        "Python_EXECUTABLE": sys.executable,
        # Relative, because PyTorch's CMake garbles a space in this path.
        "SELECTED_OP_LIST": "nothing.yaml",
    }
    if toolchain.emulator:
        options["CMAKE_CROSSCOMPILING_EMULATOR"] = ";".join(toolchain.emulator)
    # The ceiling keeps git from taking a repository around the cache for PyTorch's own.
    env = {**target.environment, "GIT_CEILING_DIRECTORIES": str(folder)}
    defines = [f"-D{name}={value}" for name, value in options.items()]
    run(
        [CMAKE, "-S", source, "-B", build, "-G", "Ninja", *defines],
        doing="configuring PyTorch",
        env=env,
    )

    doing = "generating PyTorch's code"
    # The recipe's edits have CMake write ATen's code, in the versions that they fit.
    if not (build / "aten/src/ATen/Functions.h").exists():
        run([NINJA, "ATEN_CPU_FILES_GEN_TARGET"], doing=doing, cwd=build, env=env)
    # Asked to build anything, Ninja would first write that code again.
    query = [str(NINJA), "-t", "commands", "-s", str(source / _AUTOGRAD_SOURCE)]
    run(["sh", "-c", run(query, doing=doing, cwd=build)], doing=doing, cwd=build, env=env)
    if lacks_fft:
        _substitute(source / "aten/src/ATen/Config.h", r"(AT_POCKETFFT_ENABLED\(\)) 1", r"\1 0")
    entries = json.loads((build / "compile_commands.json").read_bytes())
    return _unit_table(folder, entries, toolchain.flags)


def _prepare(source: Path, recipe: Recipe, toolchain: Toolchain) -> None:
    for name in (*recipe.empty_folders, str(Path(POCKETFFT).parent)):
        (source / name).mkdir(parents=True, exist_ok=True)
    (source / POCKETFFT).touch()
    _accept_flatbuffers(source)
    for name, pattern, replacement in recipe.edits:
        if (source / name).exists():
            _substitute(source / name, pattern, replacement)
    if toolchain.platform.system == "android":
        # As scripts/build_android.sh does: aligned_alloc needs API level 28.
        _substitute(source / POCKETFFT, "__cplusplus >= 201703L", "0")
    # With no operator selected, the generated files hold definitions and register nothing.
    (source / "nothing.yaml").write_text("operators: {}\ninclude_all_non_op_selectives: true\n")


def _unit_table(folder: Path, entries: list[dict[str, str]], extra: Sequence[str]) -> list[object]:
    commands: dict[tuple[str, ...], int] = {}
    rows = []
    for entry in entries:
        words = shlex.split(entry["command"])
        library = re.findall(r"CMakeFiles/(.+?)\.dir/", words[words.index("-o") + 1])[-1]
        flags = [word for word in words[: words.index("-o")] if not _DROPPED_FLAG.match(word)]
        command = tuple(word.replace(str(folder), "\0") for word in with_flags(flags, extra))
        path = Path(entry["file"]).resolve().relative_to(folder).as_posix()
        if path.endswith(_KERNEL_SUFFIX):
            path = path.removesuffix(_KERNEL_SUFFIX)
            if not (folder / path).exists():
                path = path.replace(GENERATED, "source", 1)
        place = commands.setdefault(command, len(commands))
        rows.append([path.removeprefix("source/"), path, place, library])
    return [list(commands), rows]


def with_flags(command: Sequence[str], extra: Sequence[str]) -> list[str]:
    """A target's flags have the last word, except on the processor that a file asks for.

    Each of XNNPACK's and QNNPACK's kernels is compiled for its own, and chosen at run time.
    """
    own = list(filter(_PROCESSOR_FLAG.match, command))
    general = list(filter(_PROCESSOR_FLAG.match, extra))
    for flag in general:
        if flag in own:
            own.remove(flag)
    return [*command, *extra, *(own if general else ())]


def _accept_flatbuffers(source: Path) -> None:
    """PyTorch's generated header insists on one release. Debian's is a later one of that year."""
    base = (source / "third_party/flatbuffers/include/flatbuffers/base.h").read_text("utf-8")
    for part, number in re.findall(r"#define (FLATBUFFERS_VERSION_(?:MINOR|REVISION)) (\d+)", base):
        _substitute(source / _FLATBUFFER_SCHEMA, rf"{part} == \d+", f"{part} == {number}")


def _substitute(path: Path, pattern: str, replacement: str) -> None:
    path.write_bytes(re.sub(pattern.encode(), replacement.encode(), path.read_bytes()))
