"""A method of the user's module: its example, and calling it by the names of its arguments."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from selective.core.errors import InputError, did_you_mean
from selective.export.borrowing import is_scripted
from selective.export.values import Arguments, copied, input_arrays, tensors_in

_Parameter = inspect.Parameter
_LIBRARIES = ("torch", "torchvision", "timm", "transformers")


@dataclass(frozen=True)
class Method:
    """A method to save, with its example."""

    name: str
    example: Arguments
    by_position: tuple[str, ...]
    """The arguments that the example gave by position."""
    is_loose: bool
    """Whether it, or a part of the module, takes `*args` or `**kwargs`. Its result is then flat."""
    declared: tuple[str, ...]
    """The arguments that hold no tensor, and stay arguments because their types are declared."""
    has_options: bool
    """Whether the example leaves out an argument that the app may want to pass."""

    def taken(self, given: Arguments) -> Arguments:
        """The arguments of its exported programs. The others are constants in them."""
        return {
            key: each for key, each in given.items() if key in self.declared or tensors_in(each)
        }

    def call(self, module: Any, arguments: Arguments) -> Any:
        # Calling the module itself runs its hooks too.
        function = module if self.name == "forward" else getattr(module, self.name)
        by_name = {key: value for key, value in arguments.items() if key not in self.by_position}
        return function(*(arguments[key] for key in self.by_position), **by_name)


def bind_all(
    module: Any, inputs: Any, others: Mapping[str, Any]
) -> tuple[torch.nn.Module, list[Method]]:
    """The module to call, and its methods. An exported program has an example of its own."""
    calls = {name: _call_of(each) for name, each in {"forward": inputs, **others}.items()}
    if isinstance(module, torch.export.ExportedProgram):
        if inputs is None and module.example_inputs:
            calls["forward"] = module.example_inputs
        module = module.module()
    if not isinstance(module, torch.nn.Module):
        kinds = "a torch.nn.Module or a torch.export.ExportedProgram"
        raise InputError(f"save_model takes {kinds}, not a {type(module).__name__}")
    if (spec := getattr(module, "_in_spec", None)) and isinstance(inputs, Mapping):
        # A program's module insists on having each argument as it had it at export.
        keywords = {
            key: inputs[key] for key in spec.unflatten([None] * spec.num_leaves)[1] if key in inputs
        }
        rest = inputs.keys() - keywords.keys()
        names = [key for key in _parameters(module.forward) if key in rest]
        if len(names) == len(rest):
            calls["forward"] = [inputs[key] for key in names], keywords
    for tensor in (*module.parameters(), *module.buffers()):
        _require_cpu(tensor, type(module).__name__)
    return module, [_bind(module, name, *call) for name, call in calls.items()]


def _call_of(inputs: Any) -> tuple[Sequence[Any], Mapping[str, Any]]:
    """`inputs` is one argument, a tuple or list of them, or a mapping of keyword arguments."""
    if isinstance(inputs, Mapping):
        return (), inputs
    return inputs if isinstance(inputs, tuple | list) else (inputs,), {}


def _bind(
    module: torch.nn.Module, name: str, values: Sequence[Any], keywords: Mapping[str, Any]
) -> Method:
    where = f"{type(module).__name__}.{name}"
    function = getattr(module, name, None)
    if not callable(function):
        raise InputError(
            "there is no such method", where=where, hint=did_you_mean(name, dir(module))
        )
    parameters = _parameters(function)
    positional = [
        key for key, each in parameters.items() if each.kind <= each.POSITIONAL_OR_KEYWORD
    ]
    names = (*positional, *(f"input_{n}" for n in range(len(positional), len(values))))
    given = {**dict(zip(names, values, strict=False)), **keywords}
    parts = (each.forward for each in module.modules() if not _is_from(type(each), ("torch",)))
    is_loose = any(map(_takes_anything, (function, *parts)))
    if not is_loose:
        given = _skipped_defaults(parameters, given) | given
    order = [*names[: len(values)], *(key for key in parameters if key in given), *given]
    example = {key: given[key] for key in order}
    for key, value in example.items():
        _require_sample_holds(key, value, where)
    declared = tuple(
        key
        for key, each in parameters.items()
        if key in example and not (is_loose or tensors_in(example[key]))
        if each.annotation is not each.empty or each.default is not each.empty
        if _is_plain(example[key])
    )
    is_own = not (is_loose or is_scripted(module) or _is_from(function, _LIBRARIES))
    has_options = is_own and not parameters.keys() <= example.keys()
    return Method(name, copied(example), names[: len(values)], is_loose, declared, has_options)


def _require_cpu(tensor: torch.Tensor, where: str) -> None:
    if tensor.device.type != "cpu":
        hint = "Call .cpu() on the module and its inputs."
        raise InputError(f"has a tensor on the device {tensor.device}", where=where, hint=hint)


def _require_sample_holds(key: str, value: Any, where: str) -> None:
    try:
        for tensor in tensors_in(value):
            _require_cpu(tensor, where)
            input_arrays(tensor, key)
    except TypeError as error:
        hint = "Take a dense tensor of a type that NumPy has, and convert it in the module."
        raise InputError(f"a sample cannot hold {key}: {error}", where=where, hint=hint) from error


def _parameters(function: Any) -> Mapping[str, _Parameter]:
    if hasattr(function, "schema"):
        names = (argument.name for argument in function.schema.arguments[1:])
        return {name: _Parameter(name, _Parameter.POSITIONAL_OR_KEYWORD) for name in names}
    return inspect.signature(function).parameters


def _skipped_defaults(parameters: Mapping[str, _Parameter], given: Arguments) -> Arguments:
    """An app passes arguments by position, so it must pass those before the last one too."""
    last = max((place for place, key in enumerate(parameters) if key in given), default=0)
    before = list(parameters.values())[:last]
    return {each.name: each.default for each in before if _is_plain(each.default)}


def _is_plain(value: Any) -> bool:
    if type(value) in (list, tuple):
        return bool(value) and all(each is not None and _is_plain(each) for each in value)
    return value is None or type(value) in (bool, int, float, str)


def _takes_anything(function: Any) -> bool:
    if getattr(function, "__name__", "") == "_forward_unimplemented":
        return False
    kinds = {each.kind for each in _parameters(function).values()}
    return bool(kinds & {_Parameter.VAR_POSITIONAL, _Parameter.VAR_KEYWORD})


def _is_from(definition: Any, packages: tuple[str, ...]) -> bool:
    return str(getattr(definition, "__module__", "")).partition(".")[0] in packages
