"""The graph IR: nodes in the order that they run, over values that are each made once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Protocol, Union

IF = "prim::If"
"""Takes a condition, and has a block for each case. Its outputs are those of the block that ran."""
LOOP = "prim::Loop"
"""Takes a trip limit, a condition and the carried values. Its block takes the trip number and
the carried values, and gives the next condition and the carried values."""
RAISE = "prim::RaiseException"
GET_ATTR = "prim::GetAttr"
"""In a model that is being compiled, it takes an object and the position of an attribute."""
LIST, TUPLE, DICT = "prim::ListConstruct", "prim::TupleConstruct", "prim::DictConstruct"
LIST_UNPACK, TUPLE_UNPACK = "prim::ListUnpack", "prim::TupleUnpack"
SET_ATTR = "prim::SetAttr"
"""Takes an object, the position of an attribute, and its new value."""
TUPLE_SLICE = "prim::TupleSlice"
"""Takes a tuple, a first position and a length."""
CREATE_OBJECT, IS_INSTANCE = "prim::CreateObject", "prim::isinstance"
CALL_METHOD = "prim::CallMethod"
VARIADIC = "variadic"
"""The attribute of a node whose operator has no known schema, and counts its arguments."""
MAX_DEPTH = 100
"""Of blocks inside blocks. Readers refuse more, so that passes may recurse into them."""


@dataclass(frozen=True, slots=True)
class Symbol:
    """A size that is known only when the graph runs."""

    expression: str = "*"
    example: int | None = None
    """What it was for the example inputs."""


Size = int | Symbol


@dataclass(frozen=True, slots=True, order=True)
class Location:
    file: str
    """The name alone, so that no output holds a path of the machine that made the graph."""
    line: int

    @staticmethod
    def in_file(path: str, line: int) -> Location:
        name = path.replace("\\", "/").rpartition("/")[2]
        return Location("".join(each if each.isprintable() else "?" for each in name), line)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True, slots=True)
class Type:
    name: str = "Tensor"
    """As TorchScript spells it: `Tensor`, `int`, `float[]`, `(Tensor, int)`."""
    dtype: str | None = None
    """A `ScalarType` name. Like the fields below, None when unknown or not of a tensor."""
    shape: tuple[Size, ...] | None = None
    strides: tuple[Size, ...] | None = None
    offset: int | None = None
    """Where its first element is in the storage."""

    @property
    def is_tensor(self) -> bool:
        return self.name == "Tensor"

    @property
    def fixed_shape(self) -> tuple[int, ...] | None:
        """The shape, if every size is a number."""
        return all_numbers(self.shape)


TENSOR, INT, FLOAT, BOOL, STR = Type(), Type("int"), Type("float"), Type("bool"), Type("str")
TENSORS, INTS, ANY = Type("Tensor[]"), Type("int[]"), Type("Any")


@dataclass(eq=False, slots=True)
class Value:
    """An input of a graph or an output of a node. Its name is only a label."""

    type: Type = TENSOR
    name: str = ""


class Storage(Protocol):
    """Bytes that are read or computed only when they are asked for."""

    @property
    def size(self) -> int: ...

    def blocks(self) -> Iterator[bytes]: ...

    def __hash__(self) -> int: ...


@dataclass(frozen=True, eq=False, slots=True)
class Weight:
    """A stored tensor. Its type has a dtype, and numbers for its shape, strides and offset."""

    type: Type
    storage: Storage
    """Tensors that share memory have the same object here."""
    name: str = ""


@dataclass(frozen=True, eq=False, slots=True)
class Literal:
    """A constant that no pass need look into, such as an object, a dict or a tuple."""

    stored: object


Argument = Union[  # noqa: UP007
    Value, Weight, Literal, bool, int, float, complex, str, None, tuple["Argument", ...]
]
"""Constants and lists stand in place. A dtype, layout or memory format is its number, and a
device is its name."""


@dataclass(eq=False, slots=True)
class Node:
    operator: str
    """With its overload name: `aten::add.Tensor`."""
    arguments: tuple[Argument, ...]
    """All that the schema has, in its order."""
    outputs: tuple[Value, ...]
    """Where the operator gives a list of a known length, its items."""
    location: Location | None = None
    blocks: tuple[Graph, ...] = ()
    attributes: tuple[tuple[str, str], ...] = ()
    """Names and TorchScript text, such as the `name` of a `prim::GetAttr`."""
    reason: str = ""
    """Why a pass added it. Empty for the program's own nodes."""
    surplus: tuple[str, ...] = ()
    """The names of the last arguments, if the schema that we know does not have them."""

    def describe(self) -> str:
        return mention(self.operator, self.location)


@dataclass(eq=False, slots=True)
class Graph:
    """A program, or a block of a node. A block can use the values of the graphs around it."""

    inputs: list[Value] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    outputs: list[Argument] = field(default_factory=list)

    def walk(self) -> Iterator[Node]:
        """Every node, each before those of its blocks."""
        pending = [iter(self.nodes)]
        while pending:
            for node in pending[-1]:
                yield node
                if node.blocks:
                    pending += [iter(block.nodes) for block in reversed(node.blocks)]
                    break
            else:
                pending.pop()

    def find(self, name: str) -> Value:
        """The first value with this name. Raises `KeyError`."""
        for value in (*self.inputs, *(each for node in self.walk() for each in node.outputs)):
            if value.name == name:
                return value
        raise KeyError(name)


def mention(operator: str, location: Location | None) -> str:
    """How a message names a node: "`add_` at model.py:12"."""
    return f"`{short_name(operator)}` at {location}" if location else f"`{short_name(operator)}`"


def family_of(name: str) -> str:
    """`aten::add` for `aten::add.Tensor`."""
    return name.partition(".")[0]


def short_name(name: str) -> str:
    """`add` for `aten::add.Tensor`."""
    return family_of(name).rpartition("::")[2]


def values_in(arguments: Iterable[Argument]) -> Iterator[Value]:
    for argument in arguments:
        if isinstance(argument, Value):
            yield argument
        elif isinstance(argument, tuple):
            yield from values_in(argument)


def leaves_in(arguments: Iterable[Argument]) -> Iterator[Argument]:
    """With the items of each list in its place."""
    for argument in arguments:
        if isinstance(argument, tuple):
            yield from leaves_in(argument)
        else:
            yield argument


def type_of(argument: Argument) -> Type:
    if isinstance(argument, Value | Weight):
        return argument.type
    if isinstance(argument, tuple):
        return Type(f"{type_of(argument[0]).name if argument else 'int'}[]")
    return ANY if isinstance(argument, Literal) else Type(type(argument).__name__)


def map_values(
    arguments: Iterable[Argument], change: Callable[[Value], Argument]
) -> tuple[Argument, ...]:
    return tuple(
        change(each)
        if isinstance(each, Value)
        else (map_values(each, change) if isinstance(each, tuple) else each)
        for each in arguments
    )


def all_numbers(items: object) -> tuple[int, ...] | None:
    """A tuple of sizes or arguments, if each is a number."""
    if isinstance(items, tuple) and all(isinstance(each, int) for each in items):
        return items
    return None
