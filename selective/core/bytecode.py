"""What both `.ptl` formats hold, as inert values."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from selective.core.backends import STRIDED, Layout
from selective.core.dtypes import DType
from selective.core.errors import InputError
from selective.core.profile import Pairs

MAX_DIMENSIONS = 64
ERAS = ("1.7", "1.8", "1.9", "1.11", "2.0")
"""The last release of PyTorch in each span that a file can be dated to."""

# In the order of torch/csrc/jit/runtime/instruction.h: a flatbuffer stores the position.
OPCODES = (
    *(
        "OP",
        "OPN",
        "LOAD",
        "MOVE",
        "STOREN",
        "STORE",
        "DROP",
        "DROPR",
        "LOADC",
        "JF",
        "JMP",
        "LOOP",
    ),
    *("RET", "WAIT", "CALL", "GUARD", "TYPECHECK", "FAIL_GUARD", "PROFILE_OP", "TAIL_CALL"),
    *("INTERFACE_CALL", "GET_ATTR", "SET_ATTR", "LIST_UNPACK", "TUPLE_CONSTRUCT"),
    *("NAMED_TUPLE_CONSTRUCT", "LIST_CONSTRUCT", "DICT_CONSTRUCT", "CREATE_OBJECT", "ISINSTANCE"),
    *("TUPLE_SLICE", "TUPLE_INDEX", "RAISE_EXCEPTION", "DICT_INDEX", "UNCHECKED_CAST", "__IS__"),
    *("UN_INITIALIZED", "__ISNOT__", "FORMAT", "DEVICE", "DTYPE", "DIM", "__NOT__", "TO_LIST"),
    *("NUM_TO_TENSOR", "IS_CUDA", "FORK", "WARN", "ENTER", "EXIT", "AWAITABLE"),
)


def over_limit(what: str) -> InputError:
    return InputError(
        f"the model has {what}, which is over the limit",
        hint="Keep bulk data in tensors, or give the model's operators as a list instead.",
    )


@dataclass(frozen=True)
class Blob:
    """A string too long to be code, such as a delegate's compiled model. It is never loaded."""

    size: int


@dataclass(frozen=True)
class Storage:
    name: str
    """An entry of the archive, or a number in a flatbuffer."""
    size: int
    """In bytes, as the loader takes it to be."""


@dataclass(frozen=True, eq=False)
class Tensor:
    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...] = ()
    device: str = "cpu"
    layout: Layout = STRIDED
    parts: tuple[Tensor, ...] = ()
    """The indices and values of a sparse tensor; the scales and zero points of each channel."""
    storage: Storage | None = None
    offset: int = 0
    quantizer: tuple[object, ...] = ()
    """Its scheme's name, then a scale and a zero point, or its `parts` and an axis."""
    requires_grad: bool = False
    is_lazy: bool = False
    """Whether it is the conjugate or the negative of what is stored."""

    def __post_init__(self) -> None:
        if max(len(self.shape), len(self.strides)) > MAX_DIMENSIONS:
            raise over_limit(f"a tensor of more than {MAX_DIMENSIONS} dimensions")


class Items(list[object]):
    type_name = ""
    """Such as `List[int]`, if the file says."""


class WeightNote(NamedTuple):
    """What the compiler says of a stored tensor. All but its name are of a narrow one alone."""

    name: str
    format: str = ""
    values: int = 0
    way: str = ""


@dataclass(eq=False)
class Dictionary:
    """Pairs, not a `dict`: hashing a key that the file chose could take for ever."""

    items: list[tuple[object, object]] = field(default_factory=list)
    type_name: str = ""
    """Such as `Dict[str, int]`. Empty for the attributes of an object."""


@dataclass(eq=False)
class Object:
    type_name: str
    state: object = None
    """A `Dictionary` of attributes, or whatever `__setstate__` is given."""


@dataclass(frozen=True, eq=False)
class Function:
    qualified_name: str
    instructions: list[tuple[str, int, int]]
    operators: list[tuple[str, str, int]]
    """Name, overload and the number of arguments given (-1 when the file does not say)."""
    constants: list[object]
    types: list[str]
    arguments: list[tuple[str, str, object]] | None
    """Name, type and default value, `self` first."""
    result: str = "Any"
    """The type that it returns."""

    @property
    def name(self) -> str:
        return self.qualified_name.rpartition(".")[2]


@dataclass(frozen=True, eq=False)
class Contents:
    format: str
    bytecode_version: int
    operator_version: int
    functions: list[Function]
    module: Object
    type_names: set[str]
    """Every type that the loader resolves, wherever the file names it."""
    input_dtypes: Pairs = frozenset()
    """Those that a compiled model insists on, by `METHOD.N` for the Nth argument."""
    era: str | None = None
    """One of `ERAS`, or None for a file of PyTorch 2.1 or later."""
    weight_notes: dict[str, WeightNote] = field(default_factory=dict)
    """By the name of the storage."""
