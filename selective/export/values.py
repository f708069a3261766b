"""A module's arguments and results, as tensors and as the arrays of a sample."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import torch

Arguments = dict[str, Any]
"""By name, in the order in which the method declares them."""

NUMBERS = (bool, int, float, torch.SymBool, torch.SymInt, torch.SymFloat)


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """All but the containers and None, in order, with names such as `hidden_states.0`."""
    if isinstance(value, Mapping):
        parts = list(value.items())
    elif isinstance(value, tuple) and hasattr(value, "_fields"):
        parts = list(zip(value._fields, value, strict=True))
    elif isinstance(value, list | tuple):
        parts = list(enumerate(value))
    elif dataclasses.is_dataclass(value):
        parts = [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]
    else:
        if value is not None:
            yield name, value
        return
    for key, part in parts:
        yield from leaves(part, f"{name}.{key}" if name else str(key))


def tensors_in(value: Any) -> list[torch.Tensor]:
    return [leaf for _, leaf in leaves(value) if isinstance(leaf, torch.Tensor)]


def map_tensors(change: Callable[[str, torch.Tensor], Any], value: Any, name: str = "") -> Any:
    """An argument, or all of them, with each tensor replaced by `change(its name, it)`."""
    if isinstance(value, torch.Tensor):
        return change(name, value)
    if isinstance(value, Mapping):
        return {key: map_tensors(change, part, f"{name}.{key}") for key, part in value.items()}
    if isinstance(value, list | tuple):
        parts = [map_tensors(change, part, name) for part in value]
        return type(value)(*parts) if hasattr(value, "_fields") else type(value)(parts)
    return value


def copied(value: Any) -> Any:
    """For a model that writes to its inputs. Contiguous, as a sample's arrays will be."""
    layout = torch.contiguous_format
    return map_tensors(lambda _, tensor: tensor.detach().clone(memory_format=layout), value)


def cloned_with_aliases(tensors: Iterable[torch.Tensor]) -> list[torch.Tensor]:
    """The copies share memory with each other wherever the tensors do."""
    storages: dict[int, torch.UntypedStorage] = {}

    def clone(tensor: torch.Tensor) -> torch.Tensor:
        is_plain = tensor.layout == torch.strided and not (tensor.is_quantized or tensor.is_nested)
        if not is_plain or tensor.is_conj() or tensor.is_neg():
            return tensor.detach().clone()
        storage: Any = tensor.untyped_storage()
        if storage._cdata not in storages:
            storages[storage._cdata] = storage.clone()
        place = tensor.storage_offset(), tensor.shape, tensor.stride()
        return torch.empty(0, dtype=tensor.dtype).set_(storages[storage._cdata], *place)

    return list(map(clone, tensors))


def output_arrays(result: Any) -> dict[str, np.ndarray]:
    """A result flattened as the runner does it. Objects, such as caches, are left out."""
    arrays = {}
    for name, leaf in leaves(result):
        if isinstance(leaf, torch.Tensor):
            leaf = leaf.int_repr() if leaf.is_quantized else leaf
            leaf = leaf.float() if leaf.dtype == torch.bfloat16 else leaf
            arrays[name] = leaf.numpy(force=True).copy()
        elif isinstance(leaf, (*NUMBERS, str)):
            arrays[name] = np.asarray(leaf)
    return arrays


def input_arrays(value: Any, name: str) -> dict[str, np.ndarray]:
    """An argument as a sample holds it. Raises `TypeError` if a sample cannot."""
    if value is None:
        return {}
    if isinstance(value, torch.Tensor):
        return {name: value.numpy(force=True)}
    if isinstance(value, (*NUMBERS, str)):
        return {name: np.asarray(value)}
    if not isinstance(value, Mapping | list | tuple):
        raise TypeError(f"a sample cannot hold a {type(value).__name__}")
    parts = value.items() if isinstance(value, Mapping) else enumerate(value)
    arrays = [input_arrays(part, f"{name}.{key}") for key, part in parts]
    if not all(arrays):
        raise TypeError("a sample cannot hold a container with None or an empty one in it")
    return {key: array for each in arrays for key, array in each.items()}
