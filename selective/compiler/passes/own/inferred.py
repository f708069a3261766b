"""The layers that only what is known of their surroundings makes ours."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from selective.compiler.passes.constants import folded
from selective.compiler.passes.dead_code import drop_dead_code
from selective.compiler.passes.own.facts import Facts
from selective.compiler.passes.own.followers import scaling_of
from selective.compiler.passes.own.layers import CONVOLUTION, Layer, batched_rank, layer_of
from selective.graph.arrays import computed_weight
from selective.graph.builder import Builder, rewritten
from selective.graph.ir import Argument, Graph, Node, Value, Weight, type_of
from selective.graph.schemas import Schemas


def any_layer(node: Node, facts: Facts) -> Layer | None:
    rank = _implied_rank(node, facts) or facts.rank(node.arguments[0])
    return layer_of(node, rank) or _normalisation(node, facts)


def without_rank_checks(graph: Graph, schemas: Schemas) -> Graph:
    """A scripted batch norm first checks the rank that its convolution will now insist on."""
    facts = Facts.of(graph)

    def known(builder: Builder, node: Node) -> Sequence[Argument] | None:
        tensor = node.arguments[0] if node.operator == "aten::dim" else None
        maker = facts.makers.get(tensor) if isinstance(tensor, Value) else None
        rank = _implied_rank(maker, facts) if maker else None
        return [rank] if rank else folded(builder, node)

    return drop_dead_code(rewritten(graph, schemas, known), schemas)


def _implied_rank(node: Node, facts: Facts) -> int | None:
    """A scripted convolution has a batch if a batch norm takes its outputs for channels."""
    rank, means = batched_rank(node), facts.normalised.get(node.outputs[0])
    if rank and means and type_of(node.arguments[0]).shape is None:
        outputs = (type_of(node.arguments[1]).shape or ())["transpose" in node.operator]
        if means.type.shape == (outputs,):
            return rank
    return None


def _normalisation(node: Node, facts: Facts) -> Layer | None:
    """One that no convolution comes just before is a depthwise one of a single tap."""
    tensor, rank = node.arguments[0], facts.common_rank(node.arguments[0])
    mean = node.arguments[3] if rank and "batch_norm" in node.operator else None
    if not (rank and isinstance(mean, Weight) and (size := mean.type.fixed_shape)):
        return None
    if not (size[0] and (scaling := scaling_of(node, tensor, size[0], rank))):
        return None
    shape, each = (size[0], *(1,) * (rank - 1)), (1,) * (rank - 2)
    return Layer(
        operator=CONVOLUTION,
        input=tensor,
        weight=computed_weight("Float", shape, lambda: np.ones(shape, np.float32)),
        bias=None,
        stride=each,
        padding=(0, 0) * len(each),
        dilation=each,
        groups=size[0],
        like=tensor,
        scalings=(scaling,),
    )
