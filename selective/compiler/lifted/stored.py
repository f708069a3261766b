"""What a `.ptl` stores, as the values of a module. Its weights stay in the file."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from selective.core import bytecode
from selective.core.backends import STRIDED
from selective.core.bytecode import Contents, Dictionary, Items, Object, Tensor
from selective.core.errors import InputError
from selective.graph.ir import Type, Weight
from selective.graph.module import Device, Instance, Keyed, Listed, Special, Stored
from selective.read.ptl.contents import Malformed, reading
from selective.read.ptl.weights import Blocks, require_within

_NATIVE_CLASS = "__torch__.torch.classes."
_MOST_DEPTH = 100


@dataclass(frozen=True, eq=False)
class InFile:
    place: bytecode.Storage
    blocks_of: Blocks
    where: str

    @property
    def size(self) -> int:
        return self.place.size

    def blocks(self) -> Iterator[bytes]:
        with reading(self.where):
            yield from self.blocks_of(self.place) if self.size else ()


class StoredConverter:
    """What the file stores once is converted once, so that it is still shared."""

    def __init__(self, code: Contents, blocks_of: Blocks, where: str) -> None:
        self._blocks_of, self._where = blocks_of, where
        self._converted: dict[int, Stored] = {}
        self._storages: dict[str, InFile] = {}
        self._restoring = {
            each.qualified_name.removesuffix(".__setstate__")
            for each in code.functions
            if each.name == "__setstate__"
        }
        operators = {name for each in code.functions for name, _, _ in each.operators}
        self._sees_gradients = "prim::requires_grad" in operators

    def convert(self, value: object, name: str = "", depth: int = 0) -> Stored:
        if value is None or isinstance(value, bool | int | float | complex | str):
            return value
        if depth > _MOST_DEPTH:
            raise bytecode.over_limit(f"values nested more than {_MOST_DEPTH} deep")
        if id(value) not in self._converted:
            self._converted[id(value)] = self._new(value, name, depth + 1)
        return self._converted[id(value)]

    def _new(self, value: object, name: str, depth: int) -> Stored:
        def inner(item: object, label: object = "") -> Stored:
            return self.convert(item, f"{name}.{label}".strip("."), depth)

        match value:
            case Tensor():
                return self._tensor(value, name)
            case tuple():
                return tuple(map(inner, value))
            case Items():
                return Listed(value.type_name, list(map(inner, value)))
            case Dictionary(items, type_name):
                return Keyed(type_name, [(inner(key), inner(item)) for key, item in items])
            case Object(owner) if not owner.isprintable():
                raise Malformed(f"{owner!r:.100} is not the name of a class")
            case Object("torch.device", (str(device),)):
                return Device(device)
            case Object("builtins.complex", (float(real), float(imaginary))):
                return complex(real, imaginary)
            case Object(owner, Dictionary(items, "")) if self._has_attributes(owner):
                attributes = {str(key): inner(item, key) for key, item in items}
                if len(attributes) == len(items):
                    return Instance(owner, attributes)
            case Object(owner, state):
                return Instance(owner, restored_from=(inner(state),))
        raise Malformed(f"it stores a {type(value).__name__} that the loader cannot build")

    def _has_attributes(self, owner: str) -> bool:
        return owner not in self._restoring and not owner.startswith(_NATIVE_CLASS)

    def _tensor(self, tensor: Tensor, name: str) -> Stored:
        place = tensor.storage
        if not place or (tensor.device, tensor.layout, tensor.is_lazy) != ("cpu", STRIDED, False):
            raise InputError(
                f"the tensor {name or 'of a constant':.200} is not a plain, dense one on the CPU",
                hint="Export the model with dense tensors on the CPU, after resolve_conj().",
            )
        require_within(tensor, place)
        storage = self._storages.setdefault(place.name, InFile(place, self._blocks_of, self._where))
        if storage.place != place:
            raise Malformed(f"{place.name[:100]} is given two sizes")
        of = Type("Tensor", tensor.dtype.name, tensor.shape, tensor.strides, tensor.offset)
        special = Special(Weight(of, storage, name), tensor.requires_grad and self._sees_gradients)
        if tensor.dtype.is_quantized:
            scheme, *settings = tensor.quantizer or [None]
            if not isinstance(scheme, str) or not scheme.isidentifier():
                raise Malformed("a quantized tensor has no scheme")
            return replace(special, scheme=scheme, settings=tuple(map(self.convert, settings)))
        return special if special.requires_grad else special.weight
