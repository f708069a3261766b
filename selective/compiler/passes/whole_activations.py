"""GELU, SiLU, hardswish and hardsigmoid, where a model or a decomposition spells them out."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from selective.compiler.passes.formulas import Formulas, Polynomial, is_like
from selective.graph.builder import Builder, rewritten
from selective.graph.ir import Argument, Graph, Node, Value
from selective.graph.schemas import Schemas


class _Activation(NamedTuple):
    """It is `outer(x, gate(inner(x)))`."""

    gate: str
    inner: Polynomial
    outer: Polynomial
    operator: str
    settings: tuple[Argument, ...] = ()


_ROOT = math.sqrt(2 / math.pi)
_HALVED: Polynomial = {(1, 0): 0.5, (1, 1): 0.5}
_ACTIVATIONS = (
    _Activation("erf", {(1,): math.sqrt(0.5)}, _HALVED, "aten::gelu"),
    _Activation("tanh", {(1,): _ROOT, (3,): _ROOT * 0.044715}, _HALVED, "aten::gelu", ("tanh",)),
    _Activation("sigmoid", {(1,): 1}, {(1, 1): 1}, "aten::silu"),
    _Activation("relu6", {(0,): 3, (1,): 1}, {(1, 1): 1 / 6}, "aten::hardswish"),
    _Activation("relu6", {(0,): 3, (1,): 1}, {(0, 1): 1 / 6}, "aten::hardsigmoid"),
)


def recognise_activations(graph: Graph, schemas: Schemas) -> Graph:
    formulas = Formulas(graph, schemas)
    gates: dict[Value, list[tuple[_Activation, Value]]] = {}
    matches: dict[Value, tuple[_Activation, Value]] = {}
    for node in (each for each in graph.walk() if len(each.outputs) == 1):
        if gate := _gate_of(node, formulas):
            gates[node.outputs[0]] = [
                (each, x)
                for each in _ACTIVATIONS
                if each.gate == gate[0]
                for x in formulas.sources(gate[1])
                if is_like(formulas.polynomial_of(gate[1], [x]), each.inner)
                and formulas.is_float32(x)
            ]
        elif gates and node.operator.startswith(("aten::mul", "aten::div", "aten::add")):
            near = (each for given in node.arguments[:2] for each in formulas.sources(given, 3))
            for gated in (each for each in near if formulas.maker(each)):
                for activation, x in gates.get(gated, ()):
                    if is_like(formulas.polynomial(node, [x, gated]), activation.outer):
                        matches[node.outputs[0]] = activation, x

    def whole(builder: Builder, node: Node) -> Sequence[Argument] | None:
        if not node.outputs or node.outputs[0] not in matches:
            return None
        activation, x = matches[node.outputs[0]]
        # The output stays the same value, which a later match may have for its `x`.
        builder.node(activation.operator, (x, *activation.settings))
        builder.graph.nodes[-1].outputs = node.outputs
        return node.outputs

    return rewritten(graph, schemas, whole) if matches else graph


def _gate_of(node: Node, formulas: Formulas) -> tuple[str, Argument] | None:
    """Its name, and what it is given."""
    match node.operator.removeprefix("aten::"), node.arguments:
        case ("erf" | "tanh" | "sigmoid" | "relu6") as name, [given]:
            return name, given
        case "hardtanh" | "clamp", [given, 0, 6]:
            return "relu6", given
        case "clamp", [given, None, 6]:
            inner = formulas.maker(given)
            if inner and inner.operator == "aten::clamp" and inner.arguments[1:] == (0, None):
                return "relu6", inner.arguments[0]
    return None
