"""The nodes that lazy tensors record, and their lowering to a TorchScript graph."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from selective.core.dtypes import parse_dtype
from selective.core.errors import InputError
from selective.graph.ir import FLOAT, INT, Argument, Graph, Location, Node, Type, Value
from selective.graph.schemas import Schema


@dataclass(eq=False)
class DeviceData:
    """An input, a weight or a scalar. The object is its identity."""

    type: Type
    name: str = ""
    value: object = None


@dataclass(eq=False)
class LazyNode:
    kind: str
    """The operator's name as recorded."""
    schema: Schema | None
    """None when no TorchScript operator fits."""
    arguments: tuple[object, ...] = field(repr=False)
    """In the schema's order: an `Output`, a `DeviceData`, a constant, or a tuple of these."""
    types: tuple[Type, ...]
    location: Location | None = None
    where: str | None = None
    """Its place in a dump."""


class Output(NamedTuple):
    node: LazyNode
    number: int = 0


@dataclass(frozen=True)
class Lowered:
    graph: Graph
    parameters: tuple[DeviceData, ...]
    """The data behind each input of the graph, in the order of first use."""
    uses: tuple[int, ...]
    """The parameter of every use of device data, in order."""


def lower(outputs: Iterable[object], effects: Iterable[LazyNode] = ()) -> Lowered:
    """The graph that runs `effects` in order, and returns `outputs`. Raises `InputError`."""
    lowering = _Lowering()
    results = tuple(outputs)
    for root in (*effects, *_operands(results)):
        lowering.lower_up_to(root)
    lowering.graph.outputs = [lowering.argument(each, "", None) for each in results]
    return Lowered(lowering.graph, tuple(lowering.parameters), tuple(lowering.uses))


def _operands(arguments: Iterable[object]) -> Iterator[LazyNode]:
    for argument in arguments:
        if isinstance(argument, Output):
            yield argument.node
        elif isinstance(argument, tuple):
            yield from _operands(argument)


class _Lowering:
    def __init__(self) -> None:
        self.graph = Graph()
        self.parameters: list[DeviceData] = []
        self.uses: list[int] = []
        self._places: dict[tuple[DeviceData, bool], int] = {}
        self._lowered: dict[LazyNode, tuple[Value, ...]] = {}

    def lower_up_to(self, root: LazyNode) -> None:
        """In post-order, with a stack of our own: a chain can be far deeper than Python's."""
        stack = [] if root in self._lowered else [(root, _operands(root.arguments))]
        while stack:
            node, operands = stack[-1]
            operand = next((each for each in operands if each not in self._lowered), None)
            if operand is None:
                self._lower(node)
                stack.pop()
            else:
                stack.append((operand, _operands(operand.arguments)))

    def _lower(self, node: LazyNode) -> None:
        schema = node.schema
        if schema is None:
            raise _refusal(node, "no TorchScript operator has this name and these arguments")
        gives_list = any(each.type == "Tensor[]" for each in schema.results)
        if not gives_list and len(node.types) != len(schema.results):
            counts = f"{len(node.types)} outputs, and {schema.name} has {len(schema.results)}"
            raise _refusal(node, f"it was recorded with {counts}")
        arguments = tuple(
            self.argument(argument, parameter.type, node)
            for argument, parameter in zip(node.arguments, schema.parameters, strict=True)
        )
        outputs = self._lowered[node] = tuple(map(Value, node.types))
        self.graph.nodes.append(Node(schema.name, arguments, outputs, node.location))

    def argument(self, argument: object, slot: str, user: LazyNode | None) -> Argument:
        if isinstance(argument, Output):
            return self._lowered[argument.node][argument.number]
        if isinstance(argument, DeviceData):
            return self._parameter(argument, slot.startswith(("Scalar", "SymInt")), user)
        if isinstance(argument, tuple):
            return tuple(self.argument(each, slot, user) for each in argument)
        if argument is None or isinstance(argument, bool | int | float | complex | str):
            return argument
        raise _refusal(user, f"a graph cannot hold its {type(argument).__name__} argument")

    def _parameter(self, data: DeviceData, is_scalar: bool, user: LazyNode | None) -> Value:
        if (data, is_scalar) not in self._places:
            self._places[data, is_scalar] = len(self.parameters)
            of = _scalar_type(data, user) if is_scalar else data.type
            self.graph.inputs.append(Value(of, data.name or f"p{len(self.parameters)}"))
            self.parameters.append(data)
        self.uses.append(self._places[data, is_scalar])
        return self.graph.inputs[self.uses[-1]]


def _scalar_type(data: DeviceData, user: LazyNode | None) -> Type:
    python_name = parse_dtype(data.type.dtype or "").python
    if python_name.startswith(("float", "bfloat")):
        return FLOAT
    if python_name.startswith(("int", "uint", "bool")):
        return INT
    raise _refusal(user, f"it has a {data.type.dtype} scalar, and only float and int can be passed")


def _refusal(node: LazyNode | None, cause: str) -> InputError:
    if node is None:
        return InputError(f"cannot lower an output: {cause}", hint="Return tensors.")
    at = f" at {node.location}" if node.location else ""
    hint = "Change that line, or export the model and give its file instead."
    return InputError(f"cannot lower {node.kind}{at}: {cause}", where=node.where, hint=hint)
