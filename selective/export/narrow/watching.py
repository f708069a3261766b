"""Seeing each use of a weight while a model runs, and putting something else in its place."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch.overrides import TorchFunctionMode

from selective.compiler.passes.narrow.halves import RIGHT_FACTORS, WEIGHT_PLACES
from selective.export.values import map_tensors

# They give the whole matrix, either way round, or only look at its sizes.
_TURNING = ("t", "transpose", "permute", "numpy_T", "mT", "swapaxes", "swapdims")
_HARMLESS = (*_TURNING, "detach", "to", "_assert_tensor_metadata")
_LOOKING = ("size", "sym_size", "dim", "numel", "__get__")


@dataclass(frozen=True)
class Use:
    weight: torch.Tensor
    """As the model holds it."""
    kind: Literal["linear", "convolution", "groups", "embedding", "other"]
    is_turned: bool = False
    """Whether the held weight has a column for each output."""

    def rows(self, activations: torch.Tensor) -> torch.Tensor:
        """Those of a layer's input that share a scale."""
        inner = 1 if self.kind == "linear" else self.weight.dim() - 1
        return activations.reshape(-1, activations.shape[-inner:].numel())


class Watcher(TorchFunctionMode):
    """It knows the functions of `torch.nn`, and the operators of an exported program."""

    def __init__(self, weights: Mapping[torch.Tensor, torch.Tensor]) -> None:
        """Each weight comes with the one that stands for all that have its values."""
        super().__init__()
        self._weights: dict[Hashable, tuple[torch.Tensor, bool]] = {}
        for each, first in weights.items():
            if each.dim() == 2:
                self._weights[place_of(each.t())] = first, True
            self._weights[place_of(each)] = first, False

    def weight(self, use: Use) -> torch.Tensor:
        """What to use for `use.weight`, in its shape."""
        return use.weight

    def activations(self, use: Use, given: torch.Tensor) -> torch.Tensor:
        return given

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        name, arguments, named = function.__name__.partition(".")[0], list(args), kwargs or {}
        if name in _LOOKING:
            return function(*arguments, **named)
        if name in _HARMLESS and self._found(result := function(*arguments, **named)):
            return result
        place = WEIGHT_PLACES.get(name, len(arguments))
        if name == "embedding" and not arguments[0].is_floating_point():
            place = 1
        if place < len(arguments) and (found := self._found(arguments[place])):
            weight, is_transposed = found
            if kind := _kind_of(name, arguments, named, weight):
                use = Use(weight, kind, is_transposed != (name in RIGHT_FACTORS))
                arguments[place] = self._replaced(use, is_transposed)
                if kind in ("linear", "convolution"):
                    at = place - 1 if name in RIGHT_FACTORS else 0
                    arguments[at] = self.activations(use, arguments[at])
                return _in_float32(function, arguments, named, weight.dtype)

        def other(_: str, tensor: torch.Tensor) -> torch.Tensor:
            if not (found := self._found(tensor)) or name == "_assert_tensor_metadata":
                return tensor
            return self._replaced(Use(found[0], "other"), found[1]).to(tensor.dtype)

        return function(*map_tensors(other, arguments), **map_tensors(other, named))

    def _found(self, given: object) -> tuple[torch.Tensor, bool] | None:
        is_plain = isinstance(given, torch.Tensor) and given.layout == torch.strided
        return self._weights.get(place_of(given)) if is_plain else None

    def _replaced(self, use: Use, is_transposed: bool) -> torch.Tensor:
        weight = self.weight(use)
        return weight.t() if is_transposed else weight


def place_of(tensor: Any) -> Hashable:
    """The same for tied weights."""
    return tensor.data_ptr(), tensor.dtype, tuple(tensor.shape), tensor.stride()


def _kind_of(name: str, arguments: Sequence[Any], named: Mapping[str, Any], weight: Any) -> Any:
    if "conv" not in name:
        is_plain = weight.dim() == 2 and named.get("alpha", 1) == named.get("beta", 1) == 1
        return is_plain and ("embedding" if name == "embedding" else "linear")
    at = 8 if name.endswith("convolution") else 6
    if weight.dim() > 4 or (at == 8 and arguments[6]):
        return None
    groups = arguments[at] if at < len(arguments) else named.get("groups", 1)
    return "convolution" if groups == 1 else "groups"


def _in_float32(
    function: Callable[..., Any], arguments: list[Any], named: Mapping[str, Any], dtype: torch.dtype
) -> torch.Tensor:
    """As the runtime computes a layer in half precision."""

    def widened(_: str, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.float() if tensor.is_floating_point() else tensor

    result: torch.Tensor = function(*map_tensors(widened, arguments), **map_tensors(widened, named))
    return result.to(dtype)
