"""Our own operators throughout a module, without storing any weight twice."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial

from selective.compiler.passes.dead_code import drop_dead_code
from selective.compiler.passes.own.fusion import Choices, Fusion
from selective.compiler.passes.own.inferred import without_rank_checks
from selective.compiler.passes.own.layers import CONVOLUTION, LINEAR, NARROW_LINEARS, batched_rank
from selective.compiler.passes.own.layouts import restore_layouts
from selective.compiler.passes.own.rows import with_row_operators
from selective.compiler.passes.own.stored import StoredLayers
from selective.compiler.passes.strides import views_as_reshapes
from selective.graph.builder import Builder, rewritten
from selective.graph.ir import Argument, Graph, Node, Type, Weight, short_name, type_of
from selective.graph.module import Module, held_by
from selective.graph.schemas import Schemas
from selective.graph.verify import verify_graph
from selective.graph.weights import weights_in

# They change a tensor's rank or dtype under every name that it has.
_REMAKING = ("squeeze_", "unsqueeze_", "resize_", "resize_as_", "set_", "set_data", "as_strided_")


def with_own_operators(
    module: Module, schemas: Schemas, operators: Collection[str] | None
) -> Module:
    """Uses only these `operators` of ours, apart from the two that restore strides."""
    choices = Choices(schemas.own if operators is None else operators)
    if not choices.operators:
        return module
    state = {each.storage for each in held_by([module.root]) if isinstance(each, Weight)}
    while True:
        stored = StoredLayers()
        fused = module.with_graphs(partial(_fused, schemas=schemas, choices=choices, stored=stored))
        used = {each.storage for method in fused.methods for each in weights_in(method.graph)}
        if not (grown := stored.grown(used | state)):
            return fused
        # Layers that share a weight may differ only in what was folded into it.
        choices.untouched |= grown - stored.scaled
        choices.unscaled |= grown


def _fused(graph: Graph, *, schemas: Schemas, choices: Choices, stored: StoredLayers) -> Graph:
    if any(short_name(node.operator) in _REMAKING for node in graph.walk()):
        linears = {LINEAR, *NARROW_LINEARS} & {*choices.operators}
        choices = Choices(linears, choices.unscaled, choices.untouched)
    graph = with_row_operators(graph, schemas, choices.operators)
    if CONVOLUTION in choices.operators:
        graph = without_rank_checks(rewritten(graph, schemas, _with_batch), schemas)
    fusion = Fusion(graph, schemas, choices, stored)
    fused = drop_dead_code(fusion.graph, schemas)
    if fusion.layouts.likes:
        fused = restore_layouts(views_as_reshapes(fused, schemas), fusion.layouts, schemas)
    verify_graph(fused, schemas)
    return fused


def _with_batch(builder: Builder, node: Node) -> Sequence[Argument] | None:
    rank = batched_rank(node)
    given = type_of(node.arguments[0]) if rank else Type()
    if not rank or given.shape is None or len(given.shape) != rank - 1:
        return None
    of = Type("Tensor", given.dtype, (1, *given.shape))
    batch = builder.call("aten::unsqueeze", node.arguments[0], 0, of=of)
    result = builder.call(node.operator, batch, *node.arguments[1:])
    return [builder.call("aten::squeeze.dim", result, 0, of=node.outputs[0].type)]
