"""Our operators for narrow weights, in place of the layers that were fused with such a weight."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from selective.compiler.passes.dead_code import drop_dead_code
from selective.compiler.passes.narrow.choosing import EMBEDDING, has_kernels
from selective.compiler.passes.narrow.plain import PlainWeights
from selective.compiler.passes.narrow.stored import Stored, stored, stored_scales
from selective.compiler.passes.narrow_weights import Narrow, is_whole, narrow_of
from selective.compiler.passes.own.layers import LINEAR, Layer, operator_for
from selective.compiler.passes.own.stored import Unstored, folded
from selective.graph.builder import Builder, rewritten
from selective.graph.ir import Argument, Graph, Node, Weight
from selective.graph.module import Module
from selective.graph.schemas import Schemas
from selective.graph.weights import weights_in


def with_narrow_operators(
    module: Module, schemas: Schemas, operators: Collection[str], plain: PlainWeights
) -> Module:
    """Leaves no narrow weight."""
    storages = (each.storage for method in module.methods for each in weights_in(method.graph))
    if not any(isinstance(each, Narrow | Unstored) for each in storages):
        return module
    weights = _Weights()

    def layers(builder: Builder, node: Node) -> Sequence[Argument] | None:
        match node.arguments:
            case [tensor, Weight(storage=Unstored(layer)), _, *rest]:
                # Restoring layouts may have put other values in place of the layer's own.
                *steps, added, activation, parameters = rest
                arguments = (tensor, *weights.of_layer(layer), added, activation, parameters)
                narrow = narrow_of(layer.weight)
                arguments += (*steps[:4], *((narrow and narrow.rounding) or ()))
                builder.graph.nodes.append(
                    replace(node, operator=operator_for(layer), arguments=arguments)
                )
                return node.outputs
        return None

    def others(builder: Builder, node: Node) -> Sequence[Argument] | None:
        match node.operator, node.arguments:
            case "aten::embedding", [Weight(storage=Narrow() as narrow) as table, indices, *_]:
                if EMBEDDING in operators and is_whole(table) and has_kernels(narrow):
                    arguments = (indices, *weights.of_table(narrow))
                    builder.graph.nodes.append(
                        replace(node, operator=EMBEDDING, arguments=arguments)
                    )
                    return node.outputs
        return plain(builder, node)

    def finished(graph: Graph) -> Graph:
        return drop_dead_code(rewritten(graph, schemas, others), schemas)

    # An embedding reads whatever form a layer of any method has given its table.
    module = module.with_graphs(partial(rewritten, schemas=schemas, rule=layers))
    return module.with_graphs(finished)


class _Weights:
    def __init__(self) -> None:
        self._stored: dict[Hashable, dict[Hashable, Stored]] = {}
        self._numbers: dict[bytes, Weight] = {}

    def of_layer(self, layer: Layer) -> tuple[Argument, ...]:
        narrow = narrow_of(layer.weight)
        assert narrow and (layer.operator == LINEAR or layer.groups == 1)
        forms, way = (
            self._stored.setdefault(narrow.key, {}),
            "integers" if narrow.rounding else "floats",
        )
        if way not in forms:
            forms[way] = stored(narrow, way)
        weight, format_, shape, own = forms[way]
        factors, bias = folded(layer)
        factors = factors if own is None else factors * own
        numbers = (self._each_output(a, usual, weight) for a, usual in ((factors, 1), (bias, 0)))
        return (weight, format_, shape, *numbers)

    def of_table(self, narrow: Narrow) -> tuple[Argument, ...]:
        forms = self._stored.setdefault(narrow.key, {})
        if not forms:
            forms["lookup"] = stored(narrow, "lookup")
        weight, format_, shape, factors = next(iter(forms.values()))
        return (
            weight,
            format_,
            shape,
            None if factors is None else self._each_output(factors, 1, weight),
        )

    def _each_output(self, numbers: np.ndarray, usual: int, weight: Weight) -> Weight | None:
        if (numbers == usual).all():
            return None
        floats = numbers.astype(np.float32)
        return self._numbers.setdefault(floats.tobytes(), stored_scales(floats, weight.name))
