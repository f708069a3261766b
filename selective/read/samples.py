"""Samples: `.npz` files of a method's inputs and, optionally, its expected outputs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from selective.core.dtypes import dtype_from_numpy
from selective.core.errors import InputError, did_you_mean
from selective.core.inputs import Source
from selective.core.model import Argument, Method, Model
from selective.core.samples import DEFAULTS, PlainValue, SampleKey, TensorShape
from selective.read.sample_calls import StoredCall, stored_calls
from selective.read.sample_words import Encoder, Word
from selective.system.cache import digest

_NAME = re.compile(r"input_(0|[1-9]\d*)(\..+)?|(?:output|float)_(0|[1-9]\d*)", re.DOTALL)
_NAMING = "Name the arrays input_0, input_1, ... and, optionally, output_0, output_1, ..."

THEN = "--then"
"""On selective-run's command line, it is followed by the next call's method and values."""


@dataclass(frozen=True)
class Call:
    """One run of one method on a model that is just loaded, and of any that follow it."""

    label: str
    """Names the sample in messages and in the manifest."""
    method: str | None
    """None only loads the model."""
    words: tuple[Word, ...] = ()
    expected: tuple[np.ndarray, ...] | None = None
    key: SampleKey | None = None
    """None when it only loads the model."""
    dtypes: tuple[frozenset[str], ...] = ()
    """Those of the tensors in each argument."""
    floats: tuple[np.ndarray, ...] = ()
    """The expected outputs as they are when no activation is rounded to an integer."""
    later: tuple[Call, ...] = ()
    """Their words and their expected outputs are also at the end of this call's own."""

    def followed_by(self, later: Sequence[Call]) -> Call:
        words = (word for each in later for word in (THEN, each.method or "", *each.words))
        expected = tuple(array for each in (self, *later) for array in each.expected or ())
        floats = tuple(a for each in (self, *later) for a in each.floats or each.expected or ())
        has_floats = any(each.floats for each in (self, *later))
        return replace(
            self,
            words=(*self.words, *words),
            expected=expected or None,
            floats=floats if has_floats else (),
            later=tuple(later),
        )

    @property
    def functionalized(self) -> Call:
        words = ("--functionalize", *self.words)
        return replace(self, label=f"{self.label}, functionalized", words=words)

    @property
    def digest(self) -> str:
        """Of all but the values of the expected outputs."""
        values = (word if isinstance(word, str) else word.tobytes() for word in self.words)
        return digest(repr((self.label, self.method, self.key, not self.expected)), *values)

    @property
    def outputs_digest(self) -> str:
        return digest(*(each.tobytes() for each in self.expected or ()))


def with_later(calls: Iterable[Call]) -> list[Call]:
    return [each for call in calls for each in (call, *call.later)]


def find_method(model: Model, name: str) -> Method:
    callable_ = {method.name: method for method in model.methods if method.is_callable}
    if name not in callable_:
        hint = did_you_mean(name, callable_) or f"Its methods are: {', '.join(callable_)}."
        raise InputError(f"has no method {name}", where=str(model.path), hint=hint)
    return callable_[name]


def read_sample(path: Path, method: Method, model: Model | None = None) -> Call:
    first, *later = read_calls(path, method, model)
    return first.followed_by(later)


def read_calls(path: Path, method: Method, model: Model | None = None) -> list[Call]:
    """Each by itself. They are of `method`, but for those that name another of the model's."""
    return [
        _read_call(
            path.name, each, find_method(model, each.method) if each.method and model else method
        )
        for each in stored_calls(path)
    ]


def _read_call(label: str, stored: StoredCall, method: Method) -> Call:
    where, _, arrays = stored
    for name in arrays:
        if not _NAME.fullmatch(name):
            raise InputError(f"has an array called {name!r}", where=where, hint=_NAMING)
    outputs = _output_names(arrays, where)
    floats = _float_names(arrays, outputs, where)

    given = 1 + max((int(m[1]) for m in map(_NAME.fullmatch, arrays) if m and m[1]), default=-1)
    arguments = method.arguments
    if arguments is None:
        # An old model does not say what it takes.
        arguments = tuple(Argument(f"input_{n}", "Any") for n in range(min(given, len(arrays))))
    if given > len(arguments):
        message = f"has input_{given - 1}, and {method.name} takes {len(arguments)} arguments"
        raise InputError(message, where=where, hint=_NAMING)
    encoder = Encoder(arrays, where)
    words: list[Word] = []
    omitted, dtypes = [], []
    for place, argument in enumerate(arguments):
        if place >= given and argument.has_default:
            omitted.append(DEFAULTS)
            break
        encoded = list(encoder.encode(f"input_{place}", argument.type))
        words += encoded
        arrays_in = (word for word in encoded if isinstance(word, np.ndarray))
        dtypes.append(frozenset(dtype_from_numpy(each.dtype.name).name for each in arrays_in))
    if unused := sorted(arrays.keys() - encoder.used - {*outputs, *floats}):
        raise InputError(f"{method.name} has no place for {unused[0]}", where=where, hint=_NAMING)
    expected = tuple(map(arrays.__getitem__, outputs)) or None
    key = SampleKey(method.name, (*map(_key_of, words), *omitted))
    return Call(
        label,
        method.name,
        tuple(words),
        expected,
        key,
        tuple(dtypes),
        tuple(map(arrays.__getitem__, floats)),
    )


def expected_outputs(path: Path) -> list[np.ndarray]:
    calls = stored_calls(path)
    outputs = [arrays[name] for where, _, arrays in calls for name in _output_names(arrays, where)]
    if not outputs:
        raise InputError("has no outputs to compare with", where=str(path), hint=_NAMING)
    return outputs


def unrounded_outputs(path: Path) -> list[np.ndarray]:
    """As `Call.floats` has them."""
    found, has_floats = list[np.ndarray](), False
    for where, _, arrays in stored_calls(path):
        floats = _float_names(arrays, outputs := _output_names(arrays, where), where)
        found += map(arrays.__getitem__, floats or outputs)
        has_floats |= bool(floats)
    return found if has_floats else []


def _float_names(arrays: Mapping[str, np.ndarray], outputs: list[str], where: str) -> list[str]:
    kinds = {name: (each.shape, each.dtype.kind) for name, each in arrays.items()}
    given = {name: kind for name, kind in kinds.items() if name.startswith("float")}
    wanted = {name.replace("output", "float"): kinds[name] for name in outputs}
    if given and given != wanted:
        message = "must have a float_N like each output_N, or none"
        raise InputError(message, where=where, hint="See docs/reference/samples.md.")
    return list(wanted) if given else []


def _output_names(arrays: Mapping[str, np.ndarray], where: str) -> list[str]:
    names = [f"output_{n}" for n in range(sum(name.startswith("output") for name in arrays))]
    if gaps := [name for name in names if name not in arrays]:
        raise InputError(f"has later outputs but no {gaps[0]}", where=where, hint=_NAMING)
    return names


def _key_of(word: Word) -> TensorShape | PlainValue:
    return PlainValue(word) if isinstance(word, str) else TensorShape(str(word.dtype), word.shape)


def calls_of(source: Source) -> list[Call]:
    """A model's samples and bundled inputs. With neither, one call that only loads it."""
    if source.model is None:
        return []
    calls = [
        read_sample(sample.path, find_method(source.model, sample.method), source.model)
        for sample in source.samples
    ]
    calls += [
        Call(
            f"the bundled inputs of {method}", method, ("--bundled", getter), key=SampleKey(method)
        )
        for method, getter in source.model.bundled_inputs
    ]
    return calls or [Call("the loader", None)]
