"""`selective.open_runtime`."""

from __future__ import annotations

import json
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from selective.builds.folder import open_builds
from selective.builds.in_process.library import Library, load_library
from selective.builds.in_process.values import Values, values_of
from selective.core.errors import InputError, VerificationError
from selective.core.platforms import this_machine


def open_runtime(build: str | Path) -> Runtime:
    """Loads a build's library into this process. The folder may hold one build for each target."""
    builds = open_builds([build])
    for each in builds:
        if each.platform.is_this_machine:
            return Runtime(load_library(each))
    raise InputError(
        f"was built for {', '.join(each.target for each in builds)}, and this process runs"
        f" {this_machine()}",
        where=str(build),
        hint="Build with --target host too, or use run_model, which can use an emulator or device.",
    )


class Runtime:
    def __init__(self, library: Library) -> None:
        self._library = library

    def load(self, model: str | Path | bytes) -> LoadedModel:
        """From a `.ptl` file, or from its content. Raises `VerificationError` if it is refused."""
        if isinstance(model, bytes):
            handle = self._library.call("model_load_buffer", model, len(model))
            return LoadedModel(self._library, handle)
        try:
            return LoadedModel(self._library, self._library.call("model_load", _c_string(model)))
        except VerificationError as error:
            raise VerificationError(error.message, where=str(model)) from None

    def set_threads(self, count: int) -> None:
        """For the operators of every model on this build."""
        # ctypes would wrap a larger number around.
        if not isinstance(count, int) or abs(count) >= 2**31:
            raise InputError(f"{count!r} is not a number of threads")
        try:
            self._library.call("set_threads", count)
        except VerificationError as error:
            raise InputError(error.message) from None

    @property
    def version(self) -> str:
        """Of the `selective` that built it."""
        return str(self._library.call("version").decode())

    @property
    def built_from(self) -> dict[str, Any]:
        """PyTorch's version, the mode, and the fingerprints of the models."""
        return dict(json.loads(self._library.call("built_from")))


class LoadedModel:
    """Calling it runs `forward`, and its other methods are attributes. Threads take turns."""

    def __init__(self, library: Library, handle: int) -> None:
        self._library, self._handle, self._turn = library, handle, threading.RLock()
        self._free = weakref.finalize(self, library.call, "model_free", handle)
        # A daemon thread may still be running it then.
        self._free.atexit = False

    def run(self, method: str, /, *arguments: object) -> Any:
        """Tensors are NumPy arrays. Raises `VerificationError` if the runtime fails."""
        with self._values() as values:
            inputs = values.array_of(arguments)
            name = _c_string(method)
            return values.read(values.new("model_run", self._handle, name, inputs, len(inputs)))

    def __call__(self, *arguments: object) -> Any:
        return self.run("forward", *arguments)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("__") or name not in self.methods:
            raise AttributeError(f"the model has no method {name!r}")
        return partial(self.run, name)

    @property
    def methods(self) -> dict[str, str]:
        """Each one's signature, such as `(x: Tensor) -> Tensor`."""
        return self._strings("model_methods")

    @property
    def extra_files(self) -> dict[str, bytes]:
        files = self._strings("model_extra_files").items()
        return {name: text.encode(errors="surrogateescape") for name, text in files}

    def close(self) -> None:
        """Frees the weights now, and not when the object is collected."""
        with self._turn:
            self._free()

    def __enter__(self) -> LoadedModel:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> str:
        raise TypeError("a loaded model cannot be copied or pickled. Load it again")

    def _strings(self, function: str) -> dict[str, str]:
        with self._values() as values:
            return dict(sorted(values.read(values.new(function, self._handle)).items()))

    @contextmanager
    def _values(self) -> Iterator[Values]:
        with self._turn, values_of(self._library) as values:
            if not self._free.alive:
                raise InputError("the model is closed")
            yield values


def _c_string(name: str | Path) -> bytes:
    if b"\0" in (encoded := os.fsencode(name)):
        raise InputError(f"{name!r} has a NUL character")
    return encoded
