"""From a sample's arrays to the words that give a method its values on selective-run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from selective.core.errors import InputError

# The kinds of NumPy type that each of TorchScript's can be made from.
_SCALAR_KINDS = {"int": "iu", "float": "fiu", "bool": "b", "str": "US", "number": "iuf"}
_TENSOR_TYPES = {f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)}
_TENSOR_TYPES |= {"b1", "f2", "f4", "f8", "c8", "c16"}

Word = str | np.ndarray
"""One word of selective-run's command line. An array stands for the `.npy` file to hold it."""


def _split_type(annotation: str) -> tuple[str, list[str]]:
    """`Dict[str, List[int]]` gives `Dict`, and `str` and `List[int]`."""
    head, _, inside = annotation.strip().removesuffix("]").partition("[")
    parts, depth = [""], 0
    for letter in inside:
        depth += (letter == "[") - (letter == "]")
        if letter == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += letter
    return head, [part.strip() for part in parts if part.strip() not in ("", "()")]


class Encoder:
    """Turns arrays into the values that a method declares."""

    def __init__(self, arrays: Mapping[str, np.ndarray], where: str) -> None:
        self._arrays, self._where = arrays, where
        self.used: set[str] = set()

    def _error(self, name: str, problem: str) -> InputError:
        return InputError(
            f"{name} {problem}", where=self._where, hint="See docs/reference/samples.md."
        )

    def _parts(self, name: str) -> list[str]:
        """What follows `name.` in the names of the arrays, in the file's order."""
        return [each[len(name) + 1 :] for each in self._arrays if each.startswith(f"{name}.")]

    def encode(self, name: str, annotation: str) -> Iterator[Word]:
        head, inner = _split_type(annotation)
        parts = self._parts(name)
        if head in ("Optional", "NoneType", "None") and not parts and name not in self._arrays:
            yield "none"
        elif head == "Optional":
            yield from self.encode(name, inner[0])
        elif name in self._arrays:
            self.used.add(name)
            yield from self._from_array(name, self._arrays[name], annotation)
        elif head == "Dict":
            nests = _split_type(inner[1])[0] in ("List", "Tuple", "Dict")
            keys = dict.fromkeys(part.partition(".")[0] if nests else part for part in parts)
            yield f"dict:{len(keys)}"
            for key in keys:
                yield f"{inner[0]}:{key}"
                yield from self.encode(f"{name}.{key}", inner[1])
        elif head in ("List", "Tuple") or parts:
            count = len({part.partition(".")[0] for part in parts})
            types = {"List": inner * count, "Tuple": inner}.get(head, ["Any"] * count)
            yield f"{'list' if head == 'List' else 'tuple'}:{len(types)}"
            for place, each in enumerate(types):
                yield from self.encode(f"{name}.{place}", each)
        else:
            raise self._error(name, f"is missing: the method needs a value of type {annotation}")

    def _from_array(self, name: str, array: np.ndarray, annotation: str) -> Iterator[Word]:
        head, inner = _split_type(annotation)
        kind = array.dtype.kind
        if head in ("List", "Tuple") and array.ndim > 0:
            types = inner * len(array) if head == "List" else inner
            if len(types) != len(array):
                raise self._error(name, f"has {len(array)} elements, and must be a {annotation}")
            yield f"{head.lower()}:{len(array)}"
            for item, each in zip(array, types, strict=True):
                yield from self._from_array(name, np.asarray(item), each)
        elif head == "Optional":
            yield from self._from_array(name, array, inner[0])
        elif head not in _SCALAR_KINDS and f"{kind}{array.dtype.itemsize}" in _TENSOR_TYPES:
            yield array.astype(array.dtype.newbyteorder("<"), order="C")
        elif array.ndim > 0 or kind not in _SCALAR_KINDS.get(head, "US" * (head != "Tensor")):
            found = f"an array of {array.dtype} with shape {array.shape}"
            raise self._error(
                name, f"is {found}, and the method needs a value of type {annotation}"
            )
        elif kind in "US":
            text = array.item().decode(errors="replace") if kind == "S" else array.item()
            if "\0" in text:
                raise self._error(name, "has a NUL character, which cannot be passed")
            yield f"str:{text}"
        elif kind == "b":
            yield f"bool:{str(array.item()).lower()}"
        else:
            yield f"{'float' if head == 'float' or kind == 'f' else 'int'}:{array.item()!r}"
