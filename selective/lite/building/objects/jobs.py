"""How each file is compiled, and the cache key of the object that results."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from selective.builds.names import API_SOURCES
from selective.catalog.recipe import matches
from selective.catalog.tuning import Tuning
from selective.core.builder import SelectiveBuilder
from selective.emit.header import render_header
from selective.lite.building.objects.flags import flags_of
from selective.lite.building.objects.headers import ATEN, C10, Headers
from selective.lite.building.objects.variants import CPP, Variant, source_digest, variant_of
from selective.lite.building.source.workspace import Unit, Workspace
from selective.system.cache import cache_folder, digest
from selective.system.process import run
from selective.toolchain.ninja import Job
from selective.toolchain.probe import LTO_COMPILE_FLAGS

EVERYTHING = render_header(SelectiveBuilder(include_all_operators=True))
"""The header that selects every operator, dtype and class."""

_RECORD = "-DENABLE_RECORD_KERNEL_FUNCTION_DTYPE"
# Files of ours and of users' borrow the flags of one of PyTorch's.
_COLD_MODEL, _HOT_MODEL = "torch/csrc/jit/mobile/module.cpp", "aten/src/ATen/native/Activation.cpp"
_EIGEN_MODEL = "third_party/eigen/blas/single.cpp"
_XNNPACK_MODEL = "third_party/XNNPACK/src/configs/gemm-config.c"
# So that a borrowed model's weights can stay where they are. See cpp/api_sources.cpp.
_REDIRECTED = {"torch/csrc/jit/mobile/import.cpp": ("-DreadArchiveAndTensors=readArchiveInPlace",)}
_STANDALONE_FLAGS = ("-std=c++17", "-Os", "-fPIC", "-ffunction-sections", "-fdata-sections")
_FILES_WORTH_A_PRECOMPILED_HEADER = 8
_OWN_HEADERS = (*sorted(CPP.glob("*.h")), *sorted(API_SOURCES.rglob("*.h")))
_TRIMMING = CPP / "trimming"


class JobPlanner:
    def __init__(self, workspace: Workspace, launcher: Sequence[str] = ()) -> None:
        self.workspace = workspace
        self._launcher = launcher
        self._objects = cache_folder("objects")
        # distcc cannot send a precompiled header, and ccache by default gives up on one.
        self._headers = Headers(workspace, can_precompile=not launcher)
        self._own_headers = digest(*map(Path.read_bytes, _OWN_HEADERS))
        self._lto_flags: tuple[str, ...] = LTO_COMPILE_FLAGS if workspace.toolchain.has_lto else ()
        self._uses = Counter(unit.command for unit in workspace.units.values())

    def reads_allowlists(self, name: str) -> bool:
        unit = self.workspace.units[name]
        return unit.library == "torch_cpu" and b"TORCH_SELECTIVE_" in unit.path.read_bytes()

    def pytorch(
        self,
        name: str,
        header: str = EVERYTHING,
        *,
        tracing: bool = False,
        lto: bool = False,
        without: str | None = None,
        wrapper: Path | None = None,
        tunings: Collection[Tuning] | None = None,
    ) -> Job:
        """One of PyTorch's files, under its own slice of `selected_mobile_ops.h`.

        The function `without` is renamed, so that nothing calls it and the linker drops it.
        A `wrapper` is a file of ours that includes it.
        """
        unit, defines = self._with_common_command(self.workspace.units[name])
        variant = variant_of(name, self.workspace.release, tunings, wrapper)
        path, content, local = self._source_of(name, variant)
        flags = self._flags(unit, cold=variant.is_cold) + variant.level
        is_cpp = unit.path.suffix in (".cpp", ".cc")
        # XNNPACK is mostly C, and calls nothing that optimising across files would drop.
        has_lto = lto and is_cpp and "XNNPACK" not in name
        late = defines + variant.flags + self._lto_flags * has_lto
        late += (f"-D{without}={without}_left_out",) if without else ()
        late += _REDIRECTED.get(name, ())
        if unit.library == "c10":
            precompiled = self._headers.precompiled(flags, C10)
            local = self._headers.flags_to_use(precompiled) + local
            return self._job(name, path, flags + late, content, local=local, needs=precompiled)
        if unit.library != "torch_cpu" or not is_cpp:
            return self._job(name, path, flags + late, content, local=local)
        recording = tracing and name in self.workspace.release.recipe.recording_files
        precompile = (
            # A function must be renamed in its declaration too.
            not (recording or without)
            and self._uses[unit.command] >= _FILES_WORTH_A_PRECOMPILED_HEADER
            # The headers that read the allowlists would be precompiled without them.
            and not self.reads_allowlists(name)
            and not matches(name, self.workspace.release.recipe.not_precompiled)
        )
        flags += (_RECORD,) if recording else ()
        return self._torch_job(
            name, path, flags, content, header, precompile=precompile, local=local, late=late
        )

    def _with_common_command(self, unit: Unit) -> tuple[Unit, tuple[str, ...]]:
        """A file that only defines more than most can share their precompiled header."""
        common = self.workspace.units[_COLD_MODEL].command
        more = tuple(word for word in unit.command if word not in common)
        if set(common) <= set(unit.command) and all(word.startswith("-D") for word in more):
            return unit._replace(command=common), more
        return unit, ()

    def _source_of(self, name: str, variant: Variant) -> tuple[Path, str, tuple[str, ...]]:
        """The file, or ours in its place; what stands for its text; and flags for its place."""
        content = self.workspace.tree.own_digests.get(name, "")
        path = variant.source or self.workspace.units[name].path
        return path, " ".join([content, *variant.own_digests]).strip(), variant.local_flags

    def with_trimming_shortcut(self, job: Job) -> Job:
        """The same job, sparing the compiler the dtype cases that its slice leaves out."""
        # It nests lambdas in a generic one, which has been tested with clang alone.
        if not self.workspace.toolchain.is_clang:
            return job
        after_compiler = len(self._launcher) + 1
        start, rest = job.command[:after_compiler], job.command[after_compiler:]
        key = digest(job.output.stem, (_TRIMMING / "ATen/Dispatch.h").read_bytes())
        shortcut = (*start, f"-I{_TRIMMING}", f"-ffile-prefix-map={_TRIMMING}/=", *rest)
        return replace(job, output=job.output.with_stem(key), shortcut=shortcut)

    def unoptimised(self, name: str) -> Job:
        """One of PyTorch's files with every dtype, in a third of the time. Only for tracing."""
        unit = self.workspace.units[name]
        variant = variant_of(name, self.workspace.release, None)
        path, content, local = self._source_of(name, variant)
        flags = (*self._flags(unit, cold=False), "-O0")
        return self._torch_job(
            name, path, flags, content, EVERYTHING, precompile=False, local=local
        )

    def ours(self, name: str, path: Path, *, observed: bool = True) -> Job:
        """A generated registry, or one of the files in `cpp/`.

        Unless `observed`, its calls of operators are not reported to RecordFunction.
        """
        flags = self._flags(self.workspace.units[_COLD_MODEL], cold=True)
        flags += () if observed else ("-DPYTORCH_DISABLE_PER_OP_PROFILING",)
        local = (
            f"-I{API_SOURCES}/include",
            f"-I{self.workspace.source}/third_party/XNNPACK/src",
            f"-ffile-prefix-map={path.parent}/=",
        )
        is_generated = CPP not in path.parents
        content = digest(source_digest(path), "" if is_generated else self._own_headers)
        return self._torch_job(
            name,
            path,
            flags,
            content,
            EVERYTHING,
            precompile=observed,
            local=local,
            late=self._lto_flags,
        )

    def standalone(self, name: str, path: Path) -> Job:
        """A file of ours that includes nothing of PyTorch's."""
        flags = (
            str(self.workspace.toolchain.cxx),
            *self.workspace.toolchain.flags,
            *_STANDALONE_FLAGS,
        )
        content = digest(path.read_bytes(), self._own_headers)
        return self._job(name, path, flags, content, local=(f"-I{API_SOURCES}/include",))

    def with_eigen(self, name: str, path: Path, defines: Sequence[str]) -> Job:
        """A file of ours with the flags of Eigen's BLAS, whose templates it shares."""
        model = self.workspace.units[_EIGEN_MODEL]
        flags = (*self._flags(model, cold=False), *defines)
        local = (f"-I{model.path.parent}",)
        return self._job(name, path, flags, digest(path.read_bytes()), local=local)

    def of_library(
        self, name: str, path: Path, header: str, defines: Sequence[str], folder: Path, pin: str
    ) -> Job:
        """A file of ours that includes kernels from `folder`, whose content `pin` stands for."""
        flags = (*self._flags(self.workspace.units[_HOT_MODEL], cold=False), *defines)
        local = (f"-I{folder}", *(f"-ffile-prefix-map={each}/=" for each in (folder, path.parent)))
        content = digest(path.read_bytes(), pin)
        return self._torch_job(name, path, flags, content, header, precompile=False, local=local)

    def with_xnnpack(self, name: str, path: Path) -> Job:
        """A C file of ours that includes microkernels, with the flags that they have."""
        flags = (*self._flags(self.workspace.units[_XNNPACK_MODEL], cold=False), "-O2")
        local = (f"-I{self.workspace.source}/third_party/cpuinfo/include",)
        return self._job(name, path, flags, digest(path.read_bytes()), local=local)

    def custom(self, name: str, path: Path, header: str, *, tracing: bool) -> Job:
        """A user's file. Its key covers the headers of its own that it includes."""
        flags = self._flags(self.workspace.units[_HOT_MODEL], cold=False)
        flags += (f"-I{self.workspace.source}/torch/csrc/api/include", *[_RECORD] * tracing)
        local = (f"-ffile-prefix-map={path.parent}/=",)
        draft = self._torch_job(name, path, flags, "", header, precompile=False, local=local)
        rule = run([*draft.command, "-MM"], doing=f"compiling {name}")
        words = (re.sub(r"\\(.)|\$(\$)", r"\1\2", w) for w in re.findall(r"(?:\\.|[^\s\\])+", rule))
        own = [Path(w) for w in words if not w.startswith(str(self.workspace.folder))][1:]
        content = digest(*map(Path.read_bytes, own))
        return self._torch_job(name, path, flags, content, header, precompile=False, local=local)

    def _flags(self, unit: Unit, *, cold: bool) -> tuple[str, ...]:
        return flags_of(unit, self.workspace, self._headers, cold=cold)

    def _torch_job(
        self,
        name: str,
        path: Path,
        flags: tuple[str, ...],
        content: str,
        header: str,
        *,
        precompile: bool,
        local: tuple[str, ...] = (),
        late: tuple[str, ...] = (),
    ) -> Job:
        """`late` flags have no bearing on the precompiled header, which does without them."""
        precompiled = self._headers.precompiled(flags, ATEN) if precompile else None
        local = self._headers.flags_to_use(precompiled) + local
        flags = (flags[0], self._headers.allowlist_flag(header), *flags[1:], *late)
        return self._job(name, path, flags, content, local=local, needs=precompiled)

    def _job(
        self,
        name: str,
        path: Path,
        flags: tuple[str, ...],
        content: str,
        *,
        local: tuple[str, ...] = (),
        needs: Job | None = None,
    ) -> Job:
        """`local` flags say where things are on this machine, and are no part of the key."""
        portable = "\0".join(flags[1:]).replace(str(self.workspace.folder), "")
        key = digest(self.workspace.identity, name, portable, content)
        command = (*self._launcher, *flags, *local, "-c", str(path))
        return Job(name, command, self._objects / f"{key}.o", needs)
