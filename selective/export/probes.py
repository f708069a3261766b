"""Inputs unlike the example, to find what the module leaves open and what a conversion fixed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations, count, islice

import torch

from selective.export.methods import Method
from selective.export.values import Arguments, leaves, map_tensors, tensors_in

_Axis = tuple[tuple[int, ...], int]
"""A shape and one of its axes. Tensors of one shape change together, as tokens and their mask."""
_MOST_COMBINATIONS = 32


@dataclass(frozen=True)
class Probe:
    label: str
    arguments: Arguments
    has_other_number: bool = False

    @property
    def ones(self) -> int:
        """How many of its sizes are 0 or 1."""
        return sum(size < 2 for tensor in tensors_in(self.arguments) for size in tensor.shape)


def probes(method: Method, accepts: Callable[[Arguments], bool]) -> list[Probe]:
    """Those that the module accepts. The first is the example, with its sizes of 1 grown."""
    example, generator = method.example, torch.Generator().manual_seed(0)
    general = next(filter(accepts, _grown(example)), example)
    found = {_shapes(general): general, _shapes(example): example}
    tried = set(found)

    def resize(axes: frozenset[_Axis], length: int) -> bool:
        lengths = dict.fromkeys(axes, length)
        tiled = _tiled(general, lengths)
        if (shapes := _shapes(tiled)) not in tried:
            tried.add(shapes)
            # Integers may have to be as they were, such as lengths that are sorted.
            choices = (_varied(tiled, generator), _varied(tiled, generator, keeps_integers=True))
            has_integers = not all(each.is_floating_point() for each in tensors_in(tiled))
            found.update(
                (shapes, each) for each in islice(filter(accepts, choices[: 1 + has_integers]), 1)
            )
        return shapes in found

    groups = _groups(general)
    for axes, length in groups.items():
        places = {place for _, place in axes}
        resize(axes, length + (1 if 0 in places else 3))
        if 0 not in places and not any(axes < other for other in groups):
            resize(axes, length * 2)
            resize(axes, max(length // 2 - 1, 2))
    for axes, length in groups.items():
        if all(place for _, place in axes) and not any(axes < other for other in groups):
            # In the least input, a size inside the model is likely to be 1.
            halves = (length >> times for times in reversed(range(2, length.bit_length() - 1)))
            next((each for each in halves if resize(axes, each)), None)
    ones = [axes for axes in groups if resize(axes, 1)]
    several = (each for size in range(2, len(ones) + 1) for each in combinations(ones, size))
    for chosen in islice(several, _MOST_COMBINATIONS):
        resize(frozenset().union(*chosen), 1)
    others = (*_other_values(example, general, generator), *_other_numbers(method, general))
    return [
        *(Probe("the example" if each is example else key, each) for key, each in found.items()),
        *(each for each in others if accepts(each.arguments)),
    ]


def _other_values(
    example: Arguments, general: Arguments, generator: torch.Generator
) -> Iterator[Probe]:
    if not tensors_in(example):
        return
    varied = _varied(example, generator)
    yield Probe("other values", varied)
    if any(tensor.is_floating_point() for tensor in tensors_in(example)):
        yield Probe("negated values", _floats(example, lambda tensor: -tensor))
        yield Probe("larger values", _floats(varied, lambda tensor: tensor * 4))
    if any(_is_mask(name, leaf) for name, leaf in leaves(example)):
        for side in ("right", "left", "no"):
            yield Probe(f"a mask with {side} padding", _padded(_varied(general, generator), side))


def _other_numbers(method: Method, general: Arguments) -> Iterator[Probe]:
    for key in method.declared:
        if isinstance(value := general[key], int):
            for other in [not value] if isinstance(value, bool) else [value + 2, value - 1]:
                yield Probe(f"{key}={other}", general | {key: other}, True)
                if general is not method.example:
                    yield Probe(
                        f"the example and {key}={other}", method.example | {key: other}, True
                    )


def _shapes(arguments: Arguments) -> str:
    tensors = ((name, leaf) for name, leaf in leaves(arguments) if isinstance(leaf, torch.Tensor))
    return ", ".join(f"{name} of shape {list(tensor.shape)}" for name, tensor in tensors)


def _axes(arguments: Arguments) -> dict[_Axis, int]:
    shapes = (tuple(tensor.shape) for tensor in tensors_in(arguments))
    return {(shape, place): length for shape in shapes for place, length in enumerate(shape)}


def _grown(example: Arguments) -> Iterator[Arguments]:
    """Export fixes a size of 0 or 1 for good. The most of them come first, and the batch."""
    axes = _axes(example)
    small = sorted((axis for axis, length in axes.items() if length < 2), key=lambda at: at[1])
    # A length that no other axis has, so that these are then known to belong together.
    length = next(
        each for each in (3, 2, *islice(count(4), len(axes))) if each not in axes.values()
    )
    subsets = (each for size in range(len(small), 0, -1) for each in combinations(small, size))
    by_place = [tuple(each for each in small if each[1] == place) for _, place in small]
    for chosen in dict.fromkeys([*islice(subsets, _MOST_COMBINATIONS), *by_place]):
        yield _tiled(example, dict.fromkeys(chosen, length))


def _groups(arguments: Arguments) -> dict[frozenset[_Axis], int]:
    """The axes that may have to change together: those of one length, or of one place too."""
    axes = _axes(arguments)
    by_place = {
        frozenset(other for other in axes if (other[1], axes[other]) == (place, length)): length
        for (_, place), length in axes.items()
    }
    return by_place | {
        frozenset(other for other in axes if axes[other] == length): length
        for length in axes.values()
    }


def _tiled(arguments: Arguments, lengths: dict[_Axis, int]) -> Arguments:
    """With the same values, repeated or cut short."""

    def tile(_: str, tensor: torch.Tensor) -> torch.Tensor:
        old = tuple(tensor.shape)
        shape = [lengths.get((old, place), length) for place, length in enumerate(old)]
        if not tensor.numel():
            return tensor.new_zeros(shape)
        for place, length in enumerate(shape):
            tensor = tensor.index_select(place, torch.arange(length) % old[place])
        return tensor

    return dict(map_tensors(tile, arguments))


def _varied(
    arguments: Arguments, generator: torch.Generator, *, keeps_integers: bool = False
) -> Arguments:
    """With other values in the same range."""

    def vary(name: str, tensor: torch.Tensor) -> torch.Tensor:
        if keeps_integers and not tensor.is_floating_point():
            return tensor
        if not tensor.numel() or tensor.is_complex():
            return torch.randn(tensor.shape, generator=generator).to(tensor.dtype)
        if _is_mask(name, tensor):
            return _pad(tensor, "right") if len(tensor) > 1 else tensor
        low, high = tensor.double().nan_to_num(0, 0, 0).aminmax()
        if not tensor.is_floating_point():
            low, high = low.clamp(max=0), high + 1
        elif low == high:
            low, high = low - 1, high + 1
        noise = torch.rand(tensor.shape, generator=generator, dtype=torch.float64)
        values = low + (high - low) * noise
        return (values if tensor.is_floating_point() else values.floor()).to(tensor.dtype)

    return dict(map_tensors(vary, arguments))


def _floats(example: Arguments, change: Callable[[torch.Tensor], torch.Tensor]) -> Arguments:
    def vary(name: str, tensor: torch.Tensor) -> torch.Tensor:
        is_data = tensor.is_floating_point() and not _is_mask(name, tensor)
        return change(tensor) if is_data else tensor

    return dict(map_tensors(vary, example))


def _padded(example: Arguments, side: str) -> Arguments:
    return dict(map_tensors(lambda name, t: _pad(t, side) if _is_mask(name, t) else t, example))


def _is_mask(name: str, value: object) -> bool:
    if not isinstance(value, torch.Tensor) or not value.ndim or not value.numel():
        return False
    is_binary = bool(((value == 0) | (value == 1)).all())
    return is_binary and ("mask" in name.lower() or value.dtype == torch.bool or bool(value.all()))


def _pad(mask: torch.Tensor, side: str) -> torch.Tensor:
    """All ones, but for half of the last row."""
    padded, half = torch.ones_like(mask), mask.shape[-1] // 2
    row = padded[-1] if mask.ndim > 1 else padded
    if half and side != "no":
        row[..., slice(half) if side == "left" else slice(-half, None)] = 0
    return padded
