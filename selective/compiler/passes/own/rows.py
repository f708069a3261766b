"""What transformers do to each row: layer norm, RMS norm and rotary position embeddings."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from selective.compiler.passes.dead_code import drop_dead_code
from selective.compiler.passes.formulas import Formulas, is_like, number_in
from selective.compiler.passes.own.layouts import LAYER_NORM, strides_that_matter
from selective.graph.builder import Builder, rewritten
from selective.graph.ir import Argument, Graph, Node, Value, Weight, type_of
from selective.graph.schemas import Schemas

RMS_NORM, ROTATE = "selective::rms_norm", "selective::rotate"
_Arguments = tuple[Argument, ...]
_KEEP_DTYPE = (
    *("aten::view", "aten::reshape", "aten::permute", "aten::transpose.int", "aten::contiguous"),
    *("aten::flatten.using_ints", "aten::layer_norm"),
)


def with_row_operators(graph: Graph, schemas: Schemas, operators: Collection[str]) -> Graph:
    formulas = Formulas(graph, schemas)
    told = strides_that_matter(graph, schemas, formulas.aliasing)
    every = {LAYER_NORM: _layer_norm, RMS_NORM: _rms_norm, ROTATE: _rotation}
    finders = [each for each in every.items() if each[0] in operators]

    def whole(builder: Builder, node: Node) -> Sequence[Argument] | None:
        for operator, find in finders:
            found = find(node, formulas)
            if not found or (operator != LAYER_NORM and formulas.aliasing.is_written(found)):
                continue
            # An RMS norm of dense rows keeps its input's strides. Other results are contiguous.
            has_rows = operator == RMS_NORM and (type_of(found[0]).strides or ())[-1:] == (1,)
            if operator == LAYER_NORM or has_rows or node.outputs[0] not in told:
                builder.graph.nodes.append(replace(node, operator=operator, arguments=found))
                return node.outputs
        return None

    return drop_dead_code(rewritten(graph, schemas, whole), schemas)


def _layer_norm(node: Node, formulas: Formulas) -> _Arguments | None:
    match node.operator, node.arguments:
        case "aten::layer_norm", [x, (width,), gain, bias, float(epsilon), _]:
            given = [each for each in (gain, bias) if each is not None]
            is_float32 = _is_no_narrower(x, formulas) if given else formulas.is_float32(x)
            fits = all(_is_gain(e, width) for e in given) if given else _width_of(x) == width
            return (x, gain, bias, epsilon) if is_float32 and fits else None
    return None


def _is_no_narrower(x: Argument, formulas: Formulas) -> bool:
    """Than float32, as far as a trace shows. With a float32 gain, PyTorch refuses any wider."""
    pending, seen = [x], set[Value]()
    while pending:
        if not isinstance(each := pending.pop(), Value) or each in seen:
            continue
        if formulas.is_float32(each):
            return True
        if not each.type.dtype:
            seen.add(each)
            pending += formulas.arguments_of(each, "aten::add.Tensor")[:2]
            pending += formulas.arguments_of(each, *_KEEP_DTYPE)[:1]
    return False


def _rms_norm(node: Node, formulas: Formulas) -> _Arguments | None:
    match node.operator, node.arguments:
        case "aten::rms_norm", [x, (width,), gain, epsilon] if formulas.is_float32(x):
            if _width_of(x) == width and (gain is None or _is_gain(gain, width)):
                return x, gain, float(np.finfo(np.float32).eps) if epsilon is None else epsilon
    for first, second in _operands(node, "aten::mul.Tensor"):
        inner = formulas.maker(first) if isinstance(second, Weight) else None
        found = _unscaled_norm(inner, formulas) if inner else None
        if found and _is_gain(second, _width_of(found[0])):
            return found[0], second, found[2]
    return _unscaled_norm(node, formulas)


def _unscaled_norm(node: Node, formulas: Formulas) -> _Arguments | None:
    """`x * rsqrt(mean(x ** 2) + epsilon)`, or with a division by the root."""
    roots = [(x, scale, "aten::rsqrt") for x, scale in _operands(node, "aten::mul.Tensor")]
    if node.operator == "aten::div.Tensor":
        roots.append((node.arguments[0], node.arguments[1], "aten::sqrt"))
    for x, scale, root in roots:
        shifted = next(iter(formulas.arguments_of(scale, root)), None)
        match formulas.arguments_of(shifted, "aten::add.Tensor", "aten::add.Scalar"):
            case [mean, given, 1] if isinstance(x, Value) and formulas.is_float32(x):
                squares, epsilon = formulas.averaged(mean), number_in(given)
                if epsilon is not None and is_like(formulas.polynomial_of(squares, [x]), {(2,): 1}):
                    return (x, None, epsilon) if type_of(x).shape != () else None
    return None


def _rotation(node: Node, formulas: Formulas) -> _Arguments | None:
    """`x * cosines + cat([-second half of x, first half]) * sines`."""
    found = (
        (x, cosines, sines)
        for straight, across in _operands(node, "aten::add.Tensor")
        for x, cosines in _operands(formulas.maker(straight), "aten::mul.Tensor")
        for turned, sines in _operands(formulas.maker(across), "aten::mul.Tensor")
        if _is_turned(turned, x, formulas) and type_of(x).shape == node.outputs[0].type.shape
    )
    for x, *angles in found:
        if all(formulas.is_float32(e) and _width_of(e) == _width_of(x) for e in (x, *angles)):
            return x, *angles
    return None


def _is_turned(turned: Argument, x: Argument, formulas: Formulas) -> bool:
    width, last = _width_of(x), (-1, len(type_of(x).shape or ()) - 1)

    def part(value: Argument) -> range | None:
        match formulas.arguments_of(value, "aten::slice.Tensor"):
            case [whole, dim, int() | None as start, int() | None as end, 1] if dim in last:
                return range(width)[start:end] if whole is x else None
        return None

    match formulas.arguments_of(turned, "aten::cat"):
        case [(negated, first), dim] if width and width % 2 == 0 and dim in last:
            second = next(iter(formulas.arguments_of(negated, "aten::neg")), None)
            return (part(first), part(second)) == (range(width // 2), range(width // 2, width))
    return False


def _operands(node: Node | None, operator: str) -> Iterator[tuple[Argument, Argument]]:
    """In both orders."""
    if node and node.operator == operator and node.arguments[2:] in ((), (1,)):
        yield node.arguments[0], node.arguments[1]
        yield node.arguments[1], node.arguments[0]


def _width_of(tensor: Argument) -> int:
    """0 if it is not known."""
    last = (type_of(tensor).shape or (0,))[-1]
    return last if isinstance(last, int) else 0


def _is_gain(gain: Argument, width: Argument) -> bool:
    of = type_of(gain)
    return isinstance(gain, Weight) and bool(width) and (of.dtype, of.shape) == ("Float", (width,))
