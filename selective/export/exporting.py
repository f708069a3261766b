"""A conversion by `torch.export`: for each method, as many programs as its inputs need."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from selective.compiler.files import write_compiled
from selective.compiler.pipeline import CompileOptions, lowered_programs
from selective.core.errors import InputError
from selective.export.guards import Place, open_sizes, sizes_in, unmet
from selective.export.judge import EXPORTING, Loaded, Refusal, WrongAnswerError, judge
from selective.export.methods import Method
from selective.export.probes import Probe
from selective.export.programs import (
    Program,
    export_program,
    leaves_of,
    run_last_taking,
    stored_program,
)
from selective.export.reference import Reference, Subject
from selective.export.sizes import SIZES, is_within
from selective.export.values import Arguments, cloned_with_aliases
from selective.graph.ir import Value
from selective.graph.module import Module
from selective.graph.schemas import default_schemas

# Each costs an export, and a copy of the code. The weights are stored once.
_MOST_EXPORTS = 8
_MOST_FOR_OTHER_SIZES = 4
_MOST_CORRECTIONS = 3


class Exported:
    way = EXPORTING
    assumptions: tuple[str, ...] = ()

    def __init__(self, subject: Subject, shapes: Any, files: ExitStack) -> None:
        """`shapes` is the `dynamic_shapes` of `forward`."""
        self._subject, self._shapes, self._files = subject, shapes, files
        self._programs: dict[str, list[Program]] = {}
        """A method runs the last one that takes its input."""
        self.is_patchy = False
        """Whether an ordinary size needed a program of its own, as then others may have none."""

    def convert(self) -> list[Refusal]:
        for reference in self._subject.references:
            self._cover(reference)
        corrected: list[Probe] = []
        while True:
            try:
                with _without_fused_attention():
                    refusals = judge(self, self._subject)
                return [each for each in refusals if self._is_wanted(each.method, each.probe)]
            except WrongAnswerError as error:
                # A size of 1 may be a case of its own in a way that export did not notice.
                is_new = all(each.label != error.probe.label for each in corrected)
                can_try = is_new and len(corrected) < _MOST_CORRECTIONS
                if not (can_try and error.probe.ones) or self._subject.state.others:
                    raise
                corrected.append(error.probe)
                program = self._program(error.method, error.probe.arguments, is_narrow=True)
                self._programs[error.method.name].append(program)

    def arguments(self, method: Method, given: Arguments) -> Arguments:
        return method.taken(given)

    def fixed(self, method: Method) -> list[str]:
        first = self._programs[method.name][0].stored
        leaves = iter(first.leaves)
        is_open = {
            key: all([isinstance(next(leaves), Value | bool) for _ in range(tree.leaf_count)])  # noqa: C419
            for key, tree in first.arguments.items()
        }
        return [key for key in method.example if not is_open.get(key)]

    def parameters(self) -> dict[str, torch.Tensor]:
        """Copies, which `load` can be given again and again."""
        lives = [each.live for programs in self._programs.values() for each in programs]
        named = {name: each for live in lives for name, each in live.named_parameters()}
        return dict(zip(named, cloned_with_aliases(named.values()), strict=True))

    def load(self, parameters: Mapping[str, torch.Tensor] | None = None) -> Loaded:
        lives = [each.live for programs in self._programs.values() for each in programs]
        state = {name: each.detach() for live in lives for name, each in live.state_dict.items()}
        for live in lives:
            buffers = live.graph_signature.buffers
            state |= {name: each for name, each in live.constants.items() if name in buffers}
        state = {name: each for name, each in state.items() if name not in (parameters or ())}
        state = dict(zip(state, cloned_with_aliases(state.values()), strict=True))
        state |= parameters or {}
        return lambda name, given: run_last_taking(self._programs[name], leaves_of(given)[1], state)

    def module(self, options: CompileOptions) -> Module:
        methods = {name: [each.stored for each in own] for name, own in self._programs.items()}
        return lowered_programs(methods, options, default_schemas(), has_exact_ranges=True)

    def write(self, path: Path, options: CompileOptions) -> None:
        write_compiled(self.module(options), path, options, default_schemas())

    def _cover(self, reference: Reference) -> None:
        method = reference.method
        programs = self._programs[method.name] = []
        # Those with the fewest sizes of 1 give the programs that take the most.
        general = reference.probes[0]
        ordered = sorted(reference.probes, key=lambda p: (p is not general, p.ones))
        example, stuck = _numbers(method, method.example), set[Place]()
        widest = _numbers(method, general.arguments)
        exports = other_sizes = 0
        for probe in (each for each in ordered if self._is_wanted(method, each)):
            numbers = _numbers(method, probe.arguments)
            changed = {at for at, size in numbers.items() if size not in (0, 1, example[at])}
            if changed & stuck or self._takes(method, probe.arguments):
                continue
            is_needed = probe.arguments is method.example
            is_other_size = bool(programs) and not (probe.ones or probe.has_other_number)
            other_sizes += is_other_size
            is_spent = is_other_size and other_sizes > _MOST_FOR_OTHER_SIZES
            if not is_needed and (is_spent or exports >= _MOST_EXPORTS):
                continue
            exports += 1
            try:
                program = self._program(method, probe.arguments)
            except Exception:
                if is_needed or (not programs and self._shapes_of(method) is not None):
                    raise
                if not programs:
                    programs.append(self._program(method, method.example))
                continue
            # A program for one arbitrary size would only hide that export fixes that size.
            fixed = changed - open_sizes(program.live).keys()
            stuck |= fixed
            if not fixed:
                programs.append(program)
                is_tiny = any(numbers[at] <= widest[at] // 4 for at in numbers)
                self.is_patchy |= is_other_size and not is_tiny

    def _shapes_of(self, method: Method) -> Any:
        return self._shapes if method.name == "forward" else None

    def _is_wanted(self, method: Method, probe: Probe) -> bool:
        shapes = self._shapes_of(method)
        is_example = probe.arguments is method.example
        return shapes is None or is_example or is_within(method, probe.arguments, shapes)

    def _takes(self, method: Method, given: Arguments) -> bool:
        leaves = leaves_of(method.taken(given))[1]
        return any(not unmet(each.conditions, leaves) for each in self._programs[method.name])

    def _program(self, method: Method, given: Arguments, *, is_narrow: bool = False) -> Program:
        """The most general one that takes `given`. Raises the last attempt's error."""
        taken, errors = method.taken(given), list[Exception]()
        shapes = self._shapes_of(method)
        for sizes in SIZES:
            if (sizes == "any" and is_narrow) or (sizes == "fixed" and shapes is not None):
                continue
            try:
                live, result = export_program(self._subject, method, given, sizes, shapes)
                folder = Path(self._files.enter_context(TemporaryDirectory()))
                program = stored_program(live, result, taken, folder / "program.pt2", self._files)
                if problem := unmet(program.conditions, leaves_of(taken)[1]):
                    raise InputError(problem)
                return program
            except Exception as error:  # Export raises all kinds, and so may the module.
                errors.append(error)
        raise errors[-1]


def _numbers(method: Method, given: Arguments) -> dict[Place, int]:
    return sizes_in(leaves_of(method.taken(given))[1])


@contextmanager
def _without_fused_attention() -> Iterator[None]:
    """Export takes the long way, which has zeros where a row that is all masked gives NaN."""
    before = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        yield
    finally:
        torch.backends.mha.set_fastpath_enabled(before)
