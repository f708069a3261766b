"""One program of a method, from `torch.export`."""

from __future__ import annotations

import io
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, redirect_stderr
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch

from selective.compiler.programs.conditions import Condition, conditions_of
from selective.core.errors import InputError
from selective.export.borrowing import borrowed
from selective.export.bridge import Bridge, flattened, taken_apart
from selective.export.guards import guards_of, nodes_of, unmet
from selective.export.methods import Method
from selective.export.reference import Subject
from selective.export.sizes import Sizes, assuming, specs_of
from selective.export.stand_ins import StandIns, restore_operators
from selective.export.values import Arguments, copied
from selective.graph.schemas import default_schemas
from selective.read.pt2.programs import ExportedProgram, open_programs
from selective.read.pt2.trees import Tree

_OWN_FRAME = re.compile(rf' *File "{re.escape(str(Path(__file__).parent))}.*\n?(?:    .*\n?)*')


@dataclass(frozen=True)
class Program:
    live: torch.export.ExportedProgram
    """It takes the leaves of the arguments, and gives those of the result."""
    stored: ExportedProgram
    """As the compiler takes it."""
    conditions: list[Condition]


def run_last_taking(
    programs: Sequence[Program], leaves: Sequence[Any], state: Mapping[str, Any] | None = None
) -> Any:
    """As the compiled method chooses among them. `state` stands in for their own weights."""
    taking = (each for each in reversed(programs) if not unmet(each.conditions, leaves))
    if (program := next(taking, None)) is None:
        raise InputError(str(unmet(programs[0].conditions, leaves)))
    live = program.live
    weights = {**live.constants, **(live.state_dict if state is None else state)}
    specs = live.graph_signature.input_specs
    lifted = [weights[each.target] for each in specs if each.target is not None]
    return live.graph_module(*lifted, *leaves)


def leaves_of(arguments: Arguments) -> tuple[dict[str, Tree], list[Any]]:
    found: list[Any] = []
    return {key: taken_apart(each, found) for key, each in arguments.items()}, found


def export_program(
    subject: Subject, method: Method, given: Arguments, sizes: Sizes, shapes: Any
) -> tuple[torch.export.ExportedProgram, Tree]:
    """With the nesting of its result. `shapes` is the user's `dynamic_shapes`, if any."""
    taken = method.taken(copied(given))
    leaves = leaves_of(taken)[1]
    specs = specs_of(method, given, sizes, shapes)
    results = []

    class Flat(Bridge):
        def forward(self, *flat_args: Any) -> tuple[Any, ...]:
            with StandIns():
                result = self.run(method, given | _filled(taken, iter(flat_args)))
            found: list[Any] = []
            try:
                results.append(taken_apart(flattened(result) if method.is_loose else result, found))
            except TypeError:
                results.append(taken_apart(flattened(result), found := []))
            return tuple(found)

    with borrowed(subject.module) as lent, assuming(sizes), _results_may_be_empty(), quiet():
        program = torch.export.export(
            Flat(lent, subject.state),
            tuple(leaves),
            dynamic_shapes=(tuple(specs),) if any(specs) else None,
            strict=False,
        )
    restore_operators(program)
    for node in nodes_of(program):
        if trace := node.meta.get("stack_trace"):
            node.meta["stack_trace"] = _OWN_FRAME.sub("", trace)
    return program, results[-1]


def stored_program(
    live: torch.export.ExportedProgram, result: Tree, taken: Arguments, path: Path, files: ExitStack
) -> Program:
    """Its weights can be read from `path` until `files` closes."""
    with quiet():
        torch.export.save(live, path)
    (stored,) = files.enter_context(open_programs(path, default_schemas())).values()
    arguments = leaves_of(taken)[0]
    stored = replace(stored, where="", arguments=arguments, result=result, guards=guards_of(live))
    return Program(live, stored, conditions_of(stored, has_exact_ranges=True))


def _filled(value: Any, leaves: Iterator[Any]) -> Any:
    """In the example's own containers."""
    if isinstance(value, Mapping):
        return {key: _filled(part, leaves) for key, part in value.items()}
    if isinstance(value, list | tuple):
        parts = [_filled(part, leaves) for part in value]
        return type(value)(*parts) if hasattr(value, "_fields") else type(value)(parts)
    return next(leaves)


def _results_may_be_empty() -> AbstractContextManager[Any]:
    """torchvision declares `nms` by an old call, which promises export two boxes or more."""
    context: Any = torch._library.fake_impl.FakeImplCtx
    return patch.object(context, "create_unbacked_symint", context.new_dynamic_size, create=True)


@contextmanager
def quiet() -> Iterator[None]:
    """Export prints the graph so far when it fails, and we may yet succeed in another way."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(before)
