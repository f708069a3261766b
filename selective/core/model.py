"""What a model file says about itself."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from selective.core.bytecode import Contents, Tensor


@dataclass(frozen=True)
class Argument:
    name: str
    type: str
    """As TorchScript spells it: `Tensor`, `List[int]`, `Optional[Dict[str, Tensor]]`."""
    has_default: bool = False
    """Files store no default as None, so every `Optional` argument counts as having one."""


@dataclass(frozen=True)
class Method:
    qualified_name: str
    """Such as `__torch__.Net.forward`."""
    operators: tuple[str, ...]
    """Sorted, with overload names."""
    is_callable: bool
    """Whether an app can call it: a method of the top module, and not `__setstate__`."""
    arguments: tuple[Argument, ...] | None = None
    """Without `self`. None when the file holds no schema for the method."""

    @property
    def name(self) -> str:
        return self.qualified_name.rpartition(".")[2]


@dataclass(frozen=True)
class StoredTensor:
    name: str
    """The attribute path, such as `features.0.weight`, or a constant's position."""
    dtype: str
    """A `ScalarType` name."""
    shape: tuple[int, ...]
    backend: str
    """Such as `CPU`, `QuantizedCPU` or `CUDA`."""
    stored: Tensor | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Model:
    path: Path
    format: str
    """`zip` or `flatbuffer`."""
    bytecode_version: int
    operator_version: int
    """What the loader compares with the upgraders' version ranges."""
    methods: tuple[Method, ...]
    custom_classes: tuple[str, ...]
    """Bare names, such as `Conv2dOpContext`."""
    tensors: tuple[StoredTensor, ...]
    delegates: tuple[str, ...]
    """Names of the backends that parts of the model were lowered to."""
    bundled_inputs: tuple[tuple[str, str], ...]
    """Pairs of a method and the method that returns its bundled inputs, a list of tuples."""
    fingerprint: str
    """A SHA-256 of the code, shapes and dtypes. Weight values do not change it."""
    loader_operators: tuple[str, ...] = ()
    """What the loader calls to rebuild the stored tensors. No operator table lists them."""
    inlined_operators: tuple[str, ...] = ()
    """Operators compiled to instructions. They need no registration, but what they call does."""
    left_out: tuple[Method, ...] = ()
    """Methods of the file that the user did not choose. They are not among `methods`."""
    code: Contents | None = field(default=None, compare=False, repr=False)
    compiled: Path | None = field(default=None, compare=False, repr=False)
    """If `path` is a `.pt2`: the temporary `.ptl` that it was compiled to."""

    @property
    def file(self) -> Path:
        """The one to read and to run. Messages name `path`."""
        return self.compiled or self.path

    @property
    def callable_names(self) -> frozenset[str]:
        return frozenset(method.name for method in self.methods if method.is_callable)

    @property
    def operators(self) -> tuple[str, ...]:
        return tuple(sorted({name for method in self.methods for name in method.operators}))
