"""The conditions that an export rests on, and whether an input meets them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any

import sympy  # type: ignore[import-untyped]
import torch
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.utils._sympy.printers import PythonPrinter

from selective.compiler.programs.conditions import Condition
from selective.compiler.programs.expressions import Call, Expression, Leaf

Place = tuple[int, int | None]
"""A leaf of the arguments, and its axis unless it is an integer."""

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "size": torch.Tensor.size,
    "dim": torch.Tensor.dim,
    "dtype": lambda tensor: torch.ops.prim.dtype(tensor),
    "and": lambda *operands: reduce(operator.and_, operands),
    "or": lambda *operands: reduce(operator.or_, operands),
    "add": lambda *operands: sum(operands),
    "mul": lambda *operands: math.prod(operands),
    "not": operator.not_,
    "ite": lambda condition, then, otherwise: then if condition else otherwise,
    "is_integer": lambda number: float(number).is_integer(),
    **{each.__name__: each for each in (min, max, round, int, float)},
}


def nodes_of(program: torch.export.ExportedProgram) -> Iterator[Any]:
    """With those in its branches and loops."""
    for part in program.graph_module.modules():
        if isinstance(part, torch.fx.GraphModule):
            yield from part.graph.nodes


def sizes_in(leaves: Sequence[Any]) -> dict[Place, Any]:
    """Each size of the tensors, and each integer."""
    sizes: dict[Place, Any] = {}
    for place, leaf in enumerate(leaves):
        if isinstance(leaf, torch.Tensor):
            sizes |= {(place, dim): size for dim, size in enumerate(leaf.shape)}
        elif type(leaf) in (int, torch.SymInt):
            sizes[place, None] = leaf
    return sizes


def open_sizes(program: torch.export.ExportedProgram) -> dict[Place, Any]:
    """The symbolic value of each size and integer among its arguments that is not fixed."""
    inputs = [node.meta.get("val") for node in program.graph.nodes if node.op == "placeholder"]
    specs = program.graph_signature.input_specs
    given = [each for each, spec in zip(inputs, specs, strict=True) if spec.target is None]
    sizes = sizes_in(given).items()
    nodes = {place: size.node for place, size in sizes if isinstance(size, torch.SymInt)}
    return {place: node for place, node in nodes.items() if not node.expr.is_number}


def guards_of(program: torch.export.ExportedProgram) -> tuple[str, ...]:
    """In terms of its flat arguments. PyTorch 2.6 saves none, and later ones not all."""
    if not (sizes := open_sizes(program)):
        return ()
    environment = next(iter(sizes.values())).shape_env
    names = {
        size.expr: f"L['flat_args'][{place}]" + ("" if dim is None else f".size()[{dim}]")
        for (place, dim), size in sizes.items()
    }
    for expression, name in list(names.items()):
        # A derived dimension, such as `2 * half`, may be all that shows a symbol.
        for symbol in expression.free_symbols - names.keys():
            if len(expression.free_symbols) == 1 and (slope := expression.coeff(symbol)):
                names[symbol] = f"(({name} - {expression.subs(symbol, 0)}) // {slope})"
    tests = map(
        environment.replace, [*(each.expr for each in environment.guards), *_unstated(program)]
    )
    printer: Any = PythonPrinter()
    printer._print_Symbol = names.__getitem__
    # The graph itself checks the sizes that depend on values.
    of_inputs = (each for each in tests if not free_unbacked_symbols(each))
    return tuple(dict.fromkeys(printer.doprint(each) for each in of_inputs if each != sympy.true))


def _unstated(program: torch.export.ExportedProgram) -> Iterator[Any]:
    """What export takes for granted, without a guard, as it works out an operator's sizes."""
    for node in nodes_of(program):
        name = getattr(node.target, "_opname", "").removesuffix("_")
        if name == "squeeze":
            shape = node.args[0].meta["val"].shape
            dims = node.args[1] if len(node.args) > 1 else range(len(shape))
            for dim in [dims] if isinstance(dims, int) else dims:
                size = shape[dim] if shape else 1
                is_kept = node.meta["val"].ndim == len(shape)
                if isinstance(size, torch.SymInt) and (is_kept or size.node.hint != 1):
                    yield sympy.Ne(size.node.expr, 1)
        elif name == "slice":
            sizes = (each for each in node.meta["val"].shape if isinstance(each, torch.SymInt))
            yield from (sympy.Ge(each.node.expr, 0) for each in sizes)


def unmet(conditions: Sequence[Condition], leaves: Sequence[Any]) -> str | None:
    """The message of the first that does not hold, as the compiled model would find it."""

    def value(expression: Expression) -> Any:
        if isinstance(expression, Call):
            name = expression.function
            function = _FUNCTIONS.get(name) or getattr(operator, name, None) or getattr(math, name)
            return function(*map(value, expression.operands))
        return leaves[expression.place] if isinstance(expression, Leaf) else expression

    failed = next((each for each in conditions if not value(each.test)), None)
    return "".join(str(value(part)) for part in failed.message) if failed else None
