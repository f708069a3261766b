"""Which calls a model's code can make, and whether a method can return without some of them."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from selective.core.bytecode import Function
from selective.core.inputs import Source
from selective.core.model import Model
from selective.graph import ir
from selective.graph.lifting.calls import Unliftable
from selective.graph.lifting.lifter import Lifted
from selective.graph.lifting.sites import CallSite
from selective.lite.findings.context import Context
from selective.lite.resolve.typed.operators import Lost, named_arguments
from selective.lite.resolve.typed.profile import input_dtypes
from selective.lite.resolve.typed.stored import StoredValues
from selective.lite.resolve.typed.values import ANY_BOOL, FALSE, TRUE, Value


class Paths:
    """Of code that cannot be followed, every branch counts, and only constants are known."""

    def __init__(self, source: Source, model: Model, context: Context) -> None:
        flows, inputs = context.flows_of(source.name, model), None
        self._code, self._context = flows.code, context
        try:
            # A typed build takes no other dtypes, and has to follow the code for these anyway.
            if context.typed_inputs is not None:
                known = context.typed_inputs.get(source.name, frozenset())
                inputs, _ = input_dtypes(source, flows, known)
            flow = flows.flow(inputs)
        except Lost:
            flow = None
        self._calls = flow.calls if flow else None
        self._conditions = flow.conditions if flow else {}

    def arguments(self, site: CallSite) -> Mapping[str, Value] | None:
        """Those that anything is known of, by name. None if the call can never happen."""
        lifted = self._lifted(site.function)
        if self._calls is not None:
            return self._calls.get(lifted.calls[site.place]) if lifted else None
        node = lifted.calls[site.place] if lifted else None
        if not (node and (schema := self._context.schemas.get(node.operator))):
            return {}
        stored = StoredValues(knows_ranks=False)
        return {
            name: stored.convert(each.stored if isinstance(each, ir.Literal) else each)
            for name, each in named_arguments(schema, node.arguments).items()
            if not isinstance(each, ir.Value)
        }

    def checks(self, site: CallSite) -> list[Value]:
        """Whether each check of an old call holds, for those that can be reached."""
        if not (lifted := self._lifted(site.function)):
            return [ANY_BOOL]
        checks = lifted.checks.get(site.place, ())
        if self._calls is None:
            return [ANY_BOOL for _ in checks]
        return [self._conditions[each] for each in checks if each in self._conditions]

    def can_return(self, function: Function, failing: Collection[int]) -> bool:
        """If the calls at these places never finish."""
        if not (lifted := self._lifted(function)):
            return True
        return self._can_finish(lifted.graph, {lifted.calls[place] for place in failing})

    def _can_finish(self, block: ir.Graph, failing: Collection[ir.Node]) -> bool:
        for node in block.nodes:
            if node in failing or node.operator == ir.RAISE:
                return False
            if node.blocks:
                condition = self._conditions.get(node, ANY_BOOL)
                # A loop whose body is not entered is like an empty second branch.
                cases = zip((FALSE, TRUE), (*node.blocks, ir.Graph()), strict=False)
                taken = (inner for never, inner in cases if condition != {never})
                if not any(self._can_finish(inner, failing) for inner in taken):
                    return False
        return True

    def _lifted(self, function: Function) -> Lifted | None:
        assert self._code
        try:
            return self._code.of(function)
        except Unliftable:
            return None
