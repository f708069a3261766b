"""Layer norm over the last dimension, where a model spells it out."""

from __future__ import annotations

from collections.abc import Sequence

from selective.compiler.passes.formulas import Formulas, is_like, number_in
from selective.graph.builder import Builder, rewritten
from selective.graph.ir import Argument, Graph, Node, Value
from selective.graph.schemas import Schemas


def recognise_layer_norms(graph: Graph, schemas: Schemas) -> Graph:
    formulas = Formulas(graph, schemas)
    matches = {
        node.outputs[0]: found
        for node in graph.walk()
        if node.operator in ("aten::div.Tensor", "aten::mul.Tensor")
        and (found := _normalized(node, formulas))
    }

    def whole(builder: Builder, node: Node) -> Sequence[Argument] | None:
        if not node.outputs or node.outputs[0] not in matches:
            return None
        x, epsilon = matches[node.outputs[0]]
        width = builder.call("aten::size.int", x, -1)
        builder.node("aten::layer_norm", (x, (width,), None, None, epsilon))
        builder.graph.nodes[-1].outputs = node.outputs
        return node.outputs

    return rewritten(graph, schemas, whole) if matches else graph


def _normalized(node: Node, formulas: Formulas) -> tuple[Value, float] | None:
    """The `x` and the epsilon of `(x - mean) / sqrt(variance + epsilon)`."""
    made_by, averaged = formulas.arguments_of, formulas.averaged
    centred, scale = node.arguments
    root = "aten::sqrt" if node.operator == "aten::div.Tensor" else "aten::rsqrt"
    shifted = made_by(
        next(iter(made_by(scale, root)), None), "aten::add.Tensor", "aten::add.Scalar"
    )
    match made_by(centred, "aten::sub.Tensor"), shifted:
        case [Value() as x, mean, 1], [variance, epsilon, 1] if isinstance(centred, Value):
            # The kernel gives a contiguous result, where the pieces keep the input's strides.
            is_dense = x.type.strides is not None and x.type.strides[-1:] == (1,)
            is_variance = is_like(
                formulas.polynomial_of(averaged(variance), [centred]), {(2,): 1}
            ) or made_by(variance, "aten::var.dim") == (x, (-1,), False, True)
            number = number_in(epsilon)
            if is_dense and is_variance and averaged(mean) is x and formulas.is_float32(x):
                return None if number is None else (x, number)
    return None
