"""From the JSON of an exported program's graph to the IR."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from selective.core.errors import InputError
from selective.core.names import OPERATOR_NAME
from selective.graph.arithmetic import compute, converted
from selective.graph.builder import Builder
from selective.graph.ir import (
    IF,
    LIST_UNPACK,
    MAX_DEPTH,
    TENSORS,
    Argument,
    Graph,
    Node,
    Value,
    leaves_in,
)
from selective.graph.schemas import Schemas, default_value
from selective.graph.text import quote
from selective.read.pt2.autocast import Autocast, with_casts
from selective.read.pt2.effects import WITH_EFFECTS, unwrapped, wrapped_target
from selective.read.pt2.meanings import Release, in_older_terms
from selective.read.pt2.scope import Scope, is_list
from selective.read.pt2.values import location_in

_AUTOCAST = "higher_order::wrap_with_autocast"
# Each only runs its graph. What comes before the graph are its settings.
_WRAPPERS = (_AUTOCAST, "higher_order::wrap_with_set_grad_enabled", "higher_order::wrap")
_DELEGATE = "higher_order::executorch_call_delegate"
_KEYWORD = 2


def decode_graph(
    document: dict[str, Any], schemas: Schemas, operands: Sequence[Argument] | None = None
) -> Graph:
    """With `operands`, they stand for the program's inputs, and the graph has none of its own."""
    release = tuple(map(int, re.findall(r"\d{1,9}", document.get("torch_version") or "")[:2]))
    builder = Builder(schemas)
    decoder = _Decoder(document["graph_module"]["graph"], builder, release, None, depth=0)
    builder.graph.outputs = decoder.run(operands)
    return builder.graph


class _Decoder:
    def __init__(
        self,
        data: dict[str, Any],
        builder: Builder,
        release: Release,
        autocast: Autocast,
        depth: int,
    ) -> None:
        if depth > MAX_DEPTH:
            raise ValueError(f"graphs are nested more than {MAX_DEPTH} deep")
        self._data, self._builder, self._depth = data, builder, depth
        self._release, self._autocast = release, autocast
        self._scope = Scope(data, release)

    def run(self, operands: Sequence[Argument] | None) -> list[Argument]:
        """Adds the nodes, and gives the outputs. The inputs are `operands`, or else new values."""
        inputs = [value for each in self._data["inputs"] for value in self._scope.declare(each)]
        if operands is None:
            self._builder.graph.inputs += inputs
        else:
            self._scope.rename(inputs, operands)
        for node in self._data["nodes"]:
            self._node(node)
        return [self._scope.argument(each) for each in self._data["outputs"]]

    def _node(self, node: dict[str, Any]) -> None:
        target, builder = node["target"], self._builder
        builder.location = location_in(node["metadata"].get("stack_trace") or "") or (
            builder.location if self._depth else None
        )
        name = _operator_name(target)
        if name == WITH_EFFECTS:
            call, token = unwrapped(node, builder.schemas.get(_operator_name(wrapped_target(node))))
            self._scope.bind(token, None)
            self._node(call)
            return
        if name.startswith("higher_order::"):
            self._higher_order(name, node)
            return
        given = [(str(each["name"]), self._scope.argument(each["arg"])) for each in node["inputs"]]
        if name.startswith("python::") and self._arithmetic(target, given, node):
            return
        results = [tuple(self._scope.declare(each)) for each in node["outputs"]]
        arguments, surplus = self._in_schema_order(name, given)
        outputs = tuple(value for result in results for value in result)
        lists = []
        if len(results) > 1:
            # A list among several results is a value of its own.
            kinds = map(is_list, node["outputs"])
            pairs = [
                (Value(TENSORS) if many else result[0], result, many)
                for result, many in zip(results, kinds, strict=True)
            ]
            outputs = tuple(value for value, _, _ in pairs)
            lists = [Node(LIST_UNPACK, (value,), items) for value, items, many in pairs if many]
        made = Node(name, arguments, outputs, builder.location, surplus=surplus)
        keywords = [each["name"] for each in node["inputs"] if each.get("kind") == _KEYWORD]
        if keywords and not builder.schemas.get(name):
            made.attributes = (("keywords", quote(", ".join(keywords))),)
        made = in_older_terms(builder, with_casts(builder, made, self._autocast), self._release)
        builder.graph.nodes += [made, *lists]

    def _arithmetic(
        self, target: str, given: list[tuple[str, Argument]], node: dict[str, Any]
    ) -> bool:
        function = target.rpartition(".")[2].strip("_").removeprefix("sym_")
        operands = leaves_in(value for _, value in given)
        try:
            result = compute(self._builder, "add" if function == "sum" else function, *operands)
        except KeyError:
            return False
        (declared,) = (value for each in node["outputs"] for value in self._scope.declare(each))
        self._scope.bind(declared.name, converted(self._builder, result, declared.type.name))
        return True

    def _in_schema_order(
        self, name: str, given: list[tuple[str, Argument]]
    ) -> tuple[tuple[Argument, ...], tuple[str, ...]]:
        """The arguments, and the names of the last ones if the schema lacks them."""
        schema = self._builder.schemas.get(name)
        if schema is None:
            return tuple(value for _, value in given), tuple(key for key, _ in given)
        named = dict(given)
        for each in schema.parameters:
            if each.default is None and each.name not in named:
                raise ValueError(f"{name} has no argument {each.name}")
        known = [named.pop(each.name, default_value(each)) for each in schema.parameters]
        return (*known, *named.values()), tuple(named)

    def _higher_order(self, name: str, node: dict[str, Any]) -> None:
        if name == _DELEGATE:
            hint = "Give the program as it was before lowering, or the .pte file."
            raise InputError("is lowered to a delegate, whose operators are not in it", hint=hint)
        builder, location = self._builder, self._builder.location
        inputs = [each["arg"] for each in node["inputs"]]
        bodies = [each["as_graph"]["graph"] for each in inputs if "as_graph" in each]
        values = [self._scope.argument(each) for each in inputs if "as_graph" not in each]
        outputs = tuple(value for each in node["outputs"] for value in self._scope.declare(each))
        if name in _WRAPPERS:
            count = next(place for place, each in enumerate(inputs) if "as_graph" in each)
            autocast = self._autocast
            if name == _AUTOCAST and values[0] == "cpu":
                autocast = _autocast_of(*values[1:3])
            results = self._inner(bodies[0], autocast).run(values[count:])
            # A region that gives nothing is saved with one result, None.
            self._scope.rename(outputs, results if results or not outputs else [None])
        elif name == "higher_order::cond":
            condition, *operands = values
            blocks = tuple(self._block(body, list(leaves_in(operands))) for body in bodies)
            if [len(block.outputs) for block in blocks] != [len(outputs)] * 2:
                raise ValueError("the branches of cond do not fit its outputs")
            builder.location = location
            test = converted(builder, condition, "bool")
            builder.graph.nodes.append(Node(IF, (test,), outputs, location, blocks))
        else:
            # `auto_functionalized` is given the operator that it runs.
            wrapped = [each["as_operator"] for each in inputs if "as_operator" in each]
            attributes = tuple(("operator", f'"{_operator_name(each)}"') for each in wrapped[:1])
            blocks = tuple(self._block(body, None) for body in bodies)
            builder.graph.nodes.append(
                Node(name, tuple(values), outputs, location, blocks, attributes)
            )

    def _inner(self, body: dict[str, Any], autocast: Autocast) -> _Decoder:
        return _Decoder(body, self._builder, self._release, autocast, self._depth + 1)

    def _block(self, body: dict[str, Any], operands: list[Argument] | None) -> Graph:
        with self._builder.block() as block:
            block.outputs = list(leaves_in(self._inner(body, self._autocast).run(operands)))
        return block


def _autocast_of(dtype: Argument, is_enabled: Argument) -> Autocast:
    return None if not is_enabled else "Half" if dtype == 5 else "BFloat16"


def _operator_name(target: str) -> str:
    """`aten::add.Tensor` for `torch.ops.aten.add.Tensor`, and `python::mul` for `_operator.mul`."""
    if target.startswith("torch.ops."):
        name = target.removeprefix("torch.ops.").removesuffix(".default").replace(".", "::", 1)
    else:
        name = f"python::{target.rpartition('.')[2]}"
    if not re.fullmatch(OPERATOR_NAME, name, re.ASCII):
        raise ValueError(f"{target[:80]!r} is not an operator")
    return name
