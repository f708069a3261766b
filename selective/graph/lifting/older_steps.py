"""What an old call needs besides today's operator. cpp/older_calls.cpp takes the same steps."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from selective.catalog.older_calls import OlderCall
from selective.graph.builder import Builder
from selective.graph.ir import BOOL, IS_INSTANCE, TENSOR, Argument, Node, Value

STEP_CALLS = {
    "complex_spectrum": ("aten::clone", "aten::view_as_complex"),
    "same_rounding": ("aten::div.Scalar_mode", "aten::div.Tensor_mode", "aten::equal"),
}
"""The operators that the runtime needs for a step."""
TRUNCATING = {
    "aten::div.Scalar": "aten::div.Scalar_mode",
    "aten::div.Tensor": "aten::div.Tensor_mode",
    "aten::div.out": "aten::div.out_mode",
    "aten::div_.Scalar": "aten::div_.Scalar_mode",
    "aten::div_.Tensor": "aten::div_.Tensor_mode",
}
_CONTIGUOUS = 0

Test = Callable[[], Argument]


def old_call_message(name: str, older: OlderCall) -> str:
    return f"the model is from an older PyTorch, and calls {name} {older.problem}"


class OldCall:
    def __init__(
        self,
        builder: Builder,
        name: str,
        older: OlderCall,
        arguments: list[Argument],
        add_node: Callable[[str, Sequence[Argument]], Node],
    ) -> None:
        self._builder, self._call, self._add_node = builder, builder.call, add_node
        self._name, self._older, self._arguments = name, older, arguments
        self.checks: list[Node] = []

    def add(self) -> Node:
        for step in self._older.steps:
            self._before(step, self._arguments)
        node = self._add_node(self._older.calls, self._arguments)
        if "same_dtype" in self._older.steps:
            dtypes = [self._call("prim::dtype", e) for e in (node.outputs[0], node.arguments[0])]
            self._require(self._call("aten::eq.int", *dtypes))
        return node

    def _before(self, step: str, arguments: list[Argument]) -> None:
        builder, call, tensor = self._builder, self._call, arguments[0]
        match step:
            case "real_spectrum":
                # With a complex input or window, PyTorch still needs no `return_complex`.
                window, asked = arguments[4], arguments[7]
                is_settled = _any(
                    builder,
                    lambda: call("aten::__isnot__", asked, None),
                    lambda: call("aten::is_complex", tensor),
                    lambda: window is not None and self._is_complex_if_given(window),
                )
                arguments[7] = builder.choose(is_settled, lambda: asked, lambda: False)
            case "complex_spectrum":
                arguments[0] = builder.choose(
                    call("aten::is_complex", tensor),
                    lambda: tensor,
                    lambda: call("aten::view_as_complex", call("aten::clone", tensor, _CONTIGUOUS)),
                )
            case "flat_index":
                dim, keeps = arguments[1:3]
                if keeps is not False:
                    is_flat = call("aten::__is__", dim, None)
                    arguments[2] = builder.choose(is_flat, lambda: False, lambda: keeps)
            case "whole_bounds":
                floats = [partial(_is_float, builder, each) for each in arguments[1:]]
                self._require(
                    _any(
                        builder,
                        lambda: call("aten::is_floating_point", tensor),
                        lambda: call("aten::__not__", _any(builder, *floats)),
                    )
                )
            case "integers":
                self._require(call("aten::__not__", call("aten::is_floating_point", tensor)))
            case "matrices":
                for each in arguments[:2]:
                    self._require(call("aten::gt.int", 3, call("aten::dim", each)))
            case "ordered_labels":
                # Only a scripted model could compute its equation, and then it is not checked.
                text = tensor if isinstance(tensor, str) else ""
                if "->" not in text and text not in (text.lower(), text.upper()):
                    self._require(False)
            case "same_rounding":
                kind = "Scalar" if self._name.endswith("Scalar") else "Tensor"
                divide = partial(call, f"aten::div.{kind}_mode", *arguments[:2])
                self._require(call("aten::equal", divide("floor"), divide("trunc")))

    def _is_complex_if_given(self, tensor: Argument) -> Value:
        is_none = self._call("aten::__is__", tensor, None)
        is_complex = partial(self._call, "aten::is_complex", tensor)
        return self._builder.choose(is_none, lambda: False, is_complex)

    def _require(self, condition: Argument) -> None:
        self._builder.require(condition, partial(old_call_message, self._name, self._older))
        self.checks.append(self._builder.graph.nodes[-1])


def old_division(builder: Builder, name: str, given: Sequence[Argument]) -> Sequence[Argument]:
    """As PyTorch's upgrader: until 1.5, the quotient of integers was one."""
    if len(given) != len(builder.schemas[name].parameters):
        raise IndexError(len(given))
    tests: list[Test] = [partial(builder.call, "aten::is_floating_point", each) for each in given]
    if name.endswith("Scalar"):
        tests[1] = partial(_is_float, builder, given[1])
    exact = partial(builder.call, name, *given, of=TENSOR)
    whole = partial(builder.call, TRUNCATING[name], *given[:2], "trunc", *given[2:], of=TENSOR)
    return [builder.choose(_any(builder, *tests), exact, whole)]


def _any(builder: Builder, first: Test, *others: Test) -> Argument:
    if not others:
        return first()
    return builder.choose(first(), lambda: True, partial(_any, builder, *others))


def _is_float(builder: Builder, number: Argument) -> Value:
    result = Value(BOOL)
    node = Node(IS_INSTANCE, (number,), (result,), attributes=(("type", "float"),))
    builder.graph.nodes.append(node)
    return result
