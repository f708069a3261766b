"""The C API's functions, with their types and their errors."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from selective.builds.folder import BuildFolder
from selective.builds.memory import require_enough_memory
from selective.core.errors import ToolError, VerificationError
from selective.system.cache import scratch_folder

_SIZE, _INT64S, _VALUES = POINTER(c_size_t), POINTER(c_int64), POINTER(c_void_p)
# The result's type, then the arguments'.
_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "last_error": (c_char_p,),
    "version": (c_char_p,),
    "built_from": (c_char_p,),
    "set_threads": (c_int, c_int),
    "model_load": (c_void_p, c_char_p),
    "model_load_buffer": (c_void_p, c_char_p, c_size_t),
    "model_free": (None, c_void_p),
    "model_extra_files": (c_void_p, c_void_p),
    "model_methods": (c_void_p, c_void_p),
    "model_run": (c_void_p, c_void_p, c_char_p, _VALUES, c_size_t),
    "none": (c_void_p,),
    "bool": (c_void_p, c_int),
    "int": (c_void_p, c_int64),
    "float": (c_void_p, c_double),
    "string": (c_void_p, c_char_p, c_size_t),
    "tensor": (c_void_p, c_int, _INT64S, c_size_t, c_void_p, c_size_t),
    "list": (c_void_p, _VALUES, c_size_t),
    "tuple": (c_void_p, _VALUES, c_size_t),
    "dict": (c_void_p, _VALUES, _VALUES, c_size_t),
    "value_free": (None, c_void_p),
    "value_kind": (c_int, c_void_p),
    "value_bool": (c_int, c_void_p),
    "value_int": (c_int, c_void_p, _INT64S),
    "value_float": (c_int, c_void_p, POINTER(c_double)),
    "value_string": (c_void_p, c_void_p, _SIZE),
    "value_length": (c_int64, c_void_p),
    "value_item": (c_void_p, c_void_p, c_size_t),
    "value_key": (c_void_p, c_void_p, c_size_t),
    "tensor_dtype": (c_int, c_void_p),
    "tensor_shape": (c_void_p, c_void_p, _SIZE),
    "tensor_read": (c_int, c_void_p, c_void_p, c_size_t),
}


class Library:
    def __init__(self, path: Path) -> None:
        shared = ctypes.CDLL(str(path), ctypes.RTLD_LOCAL)
        self._functions = {}
        for name, (result, *arguments) in _FUNCTIONS.items():
            function = self._functions[name] = getattr(shared, f"selective_{name}")
            function.restype, function.argtypes = result, arguments

    def call(self, name: str, *arguments: object) -> Any:
        """Raises `VerificationError` with the runtime's own message if the function fails."""
        function = self._functions[name]
        result = function(*arguments)
        if function.restype and result in (None, -1):
            message = self._functions["last_error"]().decode(errors="replace")
            require_enough_memory(message)
            raise VerificationError(message)
        return result


_loaded: dict[str, Library] = {}


def load_library(build: BuildFolder) -> Library:
    """It stays loaded. The loader knows a library by its path, where a later build may put another,
    so it is given a copy."""
    digest = build.manifest.library.sha256
    if digest not in _loaded:
        with scratch_folder() as folder:
            (folder / digest).write_bytes(build.read(build.platform.library))
            try:
                _loaded[digest] = Library(folder / digest)
            except OSError as error:
                raise ToolError(f"cannot be loaded: {error}", where=str(build.library)) from error
    return _loaded[digest]
