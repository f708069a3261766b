"""Reads a few elementwise calls as a polynomial, to recognise a formula however it is spelt."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from selective.graph.aliasing import Aliasing
from selective.graph.arrays import array_of
from selective.graph.ir import Argument, Graph, Node, Value, Weight, short_name
from selective.graph.schemas import Schemas

Polynomial = Mapping[tuple[int, ...], float]
"""The coefficient of each term, by the powers of the variables."""

_ARITHMETIC = ("add", "sub", "mul", "div", "pow", "square")
_LAYERS = ("linear", "addmm", "matmul", "mm", "conv1d", "conv2d", "convolution", "_convolution")
_MOST_DEPTH = 6


class Formulas:
    """Of a graph as it was before a pass. Values that are ever written to take no part."""

    def __init__(self, graph: Graph, schemas: Schemas) -> None:
        self.aliasing = Aliasing(graph, schemas)
        self._makers = {value: node for node in graph.walk() for value in node.outputs}

    def maker(self, argument: Argument) -> Node | None:
        if not isinstance(argument, Value) or self.aliasing.is_written(argument):
            return None
        return self._makers.get(argument)

    def arguments_of(self, argument: Argument, *operators: str) -> tuple[Argument, ...]:
        """Those of its maker, if that is one of these operators."""
        maker = self.maker(argument)
        return maker.arguments if maker and maker.operator in operators else ()

    def averaged(self, argument: Argument) -> Argument:
        """The tensor of whose rows it has the means, if it does."""
        match self.arguments_of(argument, "aten::mean.dim"):
            case [tensor, (-1,), True, None]:
                return tensor
        return None

    def is_float32(self, argument: Argument) -> bool:
        """A trace has no dtypes, but a layer gives that of its weight."""
        if isinstance(argument, Weight):
            return argument.type.dtype == "Float"
        while isinstance(argument, Value) and not self.aliasing.is_written(argument):
            node = self._makers.get(argument)
            if argument.type.dtype or node is None:
                return argument.type.dtype == "Float"
            if short_name(node.operator) in _LAYERS:
                weights = (each for each in node.arguments if isinstance(each, Weight))
                return {each.type.dtype for each in weights} == {"Float"}
            if short_name(node.operator) not in ("view", "reshape", "permute", "transpose"):
                return False
            argument = node.arguments[0]
        return False

    def sources(self, argument: Argument, depth: int = _MOST_DEPTH) -> Iterator[Value]:
        """It, and the values that it is computed from by arithmetic alone."""
        if isinstance(argument, Value):
            yield argument
            if depth and (node := self.maker(argument)) and _is_arithmetic(node):
                for operand in node.arguments[:2]:
                    yield from self.sources(operand, depth - 1)

    def polynomial(self, node: Node, variables: Sequence[Value]) -> Polynomial | None:
        """What the node computes, if nothing but these values and numbers go into it."""
        return self._of_node(node, variables, _MOST_DEPTH)

    def polynomial_of(self, argument: Argument, variables: Sequence[Value]) -> Polynomial | None:
        return self._of(argument, variables, _MOST_DEPTH)

    def _of(self, argument: Argument, variables: Sequence[Value], depth: int) -> Polynomial | None:
        if any(argument is each for each in variables):
            return {tuple(int(argument is each) for each in variables): 1.0}
        if (number := number_in(argument)) is not None:
            return {(0,) * len(variables): number}
        node = self.maker(argument)
        return self._of_node(node, variables, depth - 1) if node and depth else None

    def _of_node(self, node: Node, variables: Sequence[Value], depth: int) -> Polynomial | None:
        if not _is_arithmetic(node) or not (left := self._of(node.arguments[0], variables, depth)):
            return None
        name, second = short_name(node.operator), (*node.arguments, 2)[1]
        if name in ("pow", "square"):
            square = _product(left, left)
            return {2.0: square, 3.0: _product(square, left)}.get(number_in(second) or 0)
        if name == "div":
            divisor = number_in(second)
            return {key: each / divisor for key, each in left.items()} if divisor else None
        if not (right := self._of(second, variables, depth)):
            return None
        if name == "mul":
            return _product(left, right)
        # A term that cancels stays, as it would make a NaN of an infinity.
        sign = 1 if name == "add" else -1
        return {key: left.get(key, 0) + sign * right.get(key, 0) for key in {*left, *right}}


def number_in(argument: Argument) -> float | None:
    """A trace stores each Python number as a tensor with no dimensions."""
    if isinstance(argument, Weight) and argument.type.shape == ():
        is_number = argument.type.dtype in ("Float", "Double", "Long")
        return float(array_of(argument)) if is_number else None
    return float(argument) if isinstance(argument, int | float) else None


def is_like(found: Polynomial | None, wanted: Polynomial) -> bool:
    """As near as the constants can be written in float32."""
    return (
        found is not None
        and found.keys() == wanted.keys()
        and all(math.isclose(found[key], each, rel_tol=2e-7) for key, each in wanted.items())
    )


def _is_arithmetic(node: Node) -> bool:
    family, _, overload = node.operator.removeprefix("aten::").partition(".")
    is_plain = overload in ("", "Tensor", "Scalar", "Tensor_Scalar") and node.arguments[2:] in (
        (),
        (1,),
    )
    return family in _ARITHMETIC and is_plain and node.outputs[0].type.is_tensor


def _product(left: Polynomial, right: Polynomial) -> Polynomial:
    terms: defaultdict[tuple[int, ...], float] = defaultdict(float)
    for first, a in left.items():
        for second, b in right.items():
            terms[tuple(map(sum, zip(first, second, strict=True)))] += a * b
    return terms
