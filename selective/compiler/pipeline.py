"""The compiler's steps, in order."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from selective.catalog.release import Release
from selective.compiler.lifted.freezing import frozen
from selective.compiler.passes.assertions import lower_assertions
from selective.compiler.passes.compact_weights import compact_weights
from selective.compiler.passes.dead_code import drop_dead_code
from selective.compiler.passes.exact_arguments import with_exact_arguments
from selective.compiler.passes.fold_constants import fold_constants
from selective.compiler.passes.identities import drop_identities
from selective.compiler.passes.loops import lower_loops
from selective.compiler.passes.narrow.choosing import NARROW_LAYERS, with_ways_chosen
from selective.compiler.passes.narrow.halves import widen_products
from selective.compiler.passes.narrow.operators import with_narrow_operators
from selective.compiler.passes.narrow.plain import PlainWeights
from selective.compiler.passes.narrow.quantizers import lower_quantizers
from selective.compiler.passes.narrow.roundings import simplify_roundings
from selective.compiler.passes.newer_arguments import drop_newer_arguments
from selective.compiler.passes.newer_operators import lower_newer_operators
from selective.compiler.passes.own.operators import with_own_operators
from selective.compiler.passes.refusals import refuse_unknown
from selective.compiler.passes.repeated_work import drop_repeated_work
from selective.compiler.passes.strides import pin_layouts, views_as_reshapes
from selective.compiler.passes.tuples import unpack_tuples
from selective.compiler.passes.weight_views import fold_weight_views
from selective.compiler.passes.whole_activations import recognise_activations
from selective.compiler.passes.whole_norms import recognise_layer_norms
from selective.compiler.programs.module import module_of
from selective.core.compiled import foreign_to_pytorch
from selective.core.errors import InputError
from selective.graph.ir import Graph
from selective.graph.module import Module
from selective.graph.schemas import Schemas, schemas_of
from selective.graph.verify import verify_graph
from selective.read.pt2.programs import ExportedProgram

Pass = Callable[[Graph, Schemas], Graph]


@dataclass(frozen=True, kw_only=True)
class CompileOptions:
    custom_operators: bool = False
    """Takes operators outside PyTorch's namespaces, which the runtime's own sources define."""
    portable: bool = False
    """Uses only PyTorch's own operators, for a runtime that `selective` did not build."""
    lock: str | Path | None = None
    """That of a runtime which the model must run on. It then uses only what that one has."""
    own_operators: frozenset[str] | None = None
    """The only ones of ours to use. `within_lock` sets this from the lock."""


def lowered_programs(
    methods: Mapping[str, Sequence[ExportedProgram]],
    options: CompileOptions,
    schemas: Schemas,
    *,
    has_exact_ranges: bool = False,
) -> Module:
    """A method with several programs runs the last one whose conditions the input meets.

    With `has_exact_ranges`, a size of 1 is outside a range that starts at 2.
    """
    passes: list[Pass] = [
        lower_loops,
        lower_assertions,
        lower_quantizers,
        lower_newer_operators,
        partial(refuse_unknown, takes_custom=options.custom_operators),
        with_exact_arguments,
        drop_identities,
        pin_layouts,
        views_as_reshapes,
    ]
    lower = partial(_run, passes, schemas=schemas)
    return module_of(methods, lower, schemas, has_exact_ranges=has_exact_ranges)


def lowered_bytecode(module: Module, release: Release) -> Module:
    """A model's own custom operators stay, since it is for a runtime that has them already."""
    passes: list[Pass] = [
        partial(drop_newer_arguments, known=release.limits.newer_arguments),
        partial(refuse_unknown, takes_custom=True),
    ]
    schemas = schemas_of(release)
    return frozen(module, schemas).with_graphs(partial(_run, passes, schemas=schemas))


def optimized(module: Module, options: CompileOptions, schemas: Schemas) -> Module:
    """For a module of either format."""
    allowed = schemas.own if options.own_operators is None else options.own_operators
    usable, plain = frozenset() if options.portable else allowed, PlainWeights(schemas)
    simplifying: list[Pass] = [
        unpack_tuples,
        drop_identities,
        fold_weight_views,
        drop_repeated_work,
        recognise_activations,
        recognise_layer_norms,
        *([] if usable.isdisjoint(NARROW_LAYERS) else [widen_products]),
        drop_dead_code,
    ]
    module = module.with_graphs(partial(_run, simplifying, schemas=schemas))
    module = fold_constants(with_ways_chosen(module, schemas, usable, plain), schemas)
    module = module.with_graphs(
        partial(_run, [simplify_roundings, drop_dead_code], schemas=schemas)
    )
    if not options.portable:
        module = with_own_operators(module, schemas, options.own_operators)
        module = with_narrow_operators(module, schemas, usable, plain)
    elif own := foreign_to_pytorch(n.operator for m in module.methods for n in m.graph.walk()):
        raise InputError(own[0], hint=own[1])
    return compact_weights(module, schemas)


def _run(passes: Sequence[Pass], graph: Graph, schemas: Schemas) -> Graph:
    verify_graph(graph, schemas)
    for each in passes:
        graph = each(graph, schemas)
        verify_graph(graph, schemas)
    return graph
