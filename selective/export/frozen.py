"""A conversion by TorchScript, whether it was scripted or traced."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import torch

from selective.compiler.files import compile_file
from selective.compiler.pipeline import CompileOptions
from selective.export.judge import TRACING, Loaded
from selective.export.methods import Method
from selective.export.values import Arguments, tensors_in

# It annotates little, and differs between versions.
_passes: Any = torch._C


@dataclass(frozen=True)
class Frozen:
    way: str
    content: bytes
    """A `.ptl` that still holds the source."""
    parameters: Mapping[str, Sequence[Any]]
    """For each method, the arguments in its schema."""
    assumptions: tuple[str, ...]

    def arguments(self, method: Method, given: Arguments) -> Arguments:
        """Defaults fill the gaps."""
        if self.way == TRACING:
            if any(given[key] != method.example[key] for key in method.declared):
                raise ValueError("a trace takes only tensors")
            return {name: value for name, value in given.items() if tensors_in(value)}
        parameters = list(self.parameters[method.name])
        while parameters and _takes_default(parameters[-1], given):
            parameters.pop()
        arguments = {
            each.name: _as_declared(given.get(each.name, each.default_value), each.type)
            for each in parameters
        }
        if parameters and parameters[-1].has_default_value() and [*arguments.values()][-1] is None:
            raise TypeError("a sample cannot tell a last argument that is None from one left out")
        return arguments

    def fixed(self, method: Method) -> list[str]:
        given = method.example
        return [key for key in given if self.way == TRACING and not tensors_in(given[key])]

    def load(self) -> Loaded:
        mobile = import_module("torch.jit.mobile")
        loaded = mobile._load_for_lite_interpreter(io.BytesIO(self.content))

        def call(name: str, arguments: Arguments) -> Any:
            # PyTorch's lite interpreter crashes as it words the error for a wrong argument.
            for value, parameter in zip(arguments.values(), self.parameters[name], strict=False):
                inferred = _passes._jit_try_infer_type(value)
                if not (inferred.success() and inferred.type().isSubtypeOf(parameter.type)):
                    found = type(value).__name__
                    raise TypeError(
                        f"{parameter.name} is taken for {parameter.type}, and is {found}"
                    )
            return loaded.run_method(name, *arguments.values())

        return call

    def write(self, path: Path, options: CompileOptions) -> None:
        source = path.with_name(f"frozen_{path.name}")
        source.write_bytes(self.content)
        compile_file(source, path, options)


def freeze(
    module: Any, methods: Sequence[Method], way: str, assumptions: tuple[str, ...] = ()
) -> Frozen:
    names = [each.name for each in methods]
    # With none of PyTorch's optimisations: the compiler makes its own, after the comparison.
    frozen = _passes._freeze_module(module._c, names)
    parameters = {name: frozen._get_method(name).schema.arguments[1:] for name in names}
    return Frozen(way, frozen._save_to_buffer_for_mobile(), parameters, assumptions)


def _takes_default(parameter: Any, given: Arguments) -> bool:
    is_none = given.get(parameter.name) is None and parameter.default_value is None
    return parameter.has_default_value() and (parameter.name not in given or is_none)


def _as_declared(value: Any, declared: Any) -> Any:
    """The lite interpreter converts nothing: not 2 to a float, nor a tuple to a list."""
    kind, inner = declared.kind(), declared.containedTypes()
    if kind == "OptionalType" and value is not None:
        return _as_declared(value, inner[0])
    if kind == "FloatType" and isinstance(value, int):
        return float(value)
    if kind == "ListType" and isinstance(value, list | tuple):
        return [_as_declared(part, inner[0]) for part in value]
    if kind == "TupleType" and isinstance(value, list):
        value = tuple(value)
    if kind == "TupleType" and type(value) is tuple:
        return tuple(_as_declared(*pair) for pair in zip(value, inner, strict=True))
    return value
