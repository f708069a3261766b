"""Finds and runs the function that makes a user's model."""

from __future__ import annotations

import importlib
import importlib.util
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from selective.core.errors import InputError, SelectiveError, ToolError, did_you_mean

if TYPE_CHECKING:
    from selective.graph.capture import Capture

_CONTRACT = "It takes no arguments, and returns (module, example_inputs), with a tuple of inputs."


def capture_factory(name: str) -> Capture:
    """Captures the model that `pkg.module:factory` or `path/file.py:factory` returns."""
    module_name, _, function_name = name.rpartition(":")
    if not module_name or not function_name:
        hint = "Write MODULE:FACTORY, such as model:example or models/net.py:example."
        raise InputError(f"{name!r} does not name a function", hint=hint)
    if importlib.util.find_spec("torch") is None:
        hint = "Install it with: pip install torch"
        raise ToolError("capturing a model needs torch", hint=hint)
    import torch

    from selective.graph.capture import capture

    is_file = module_name.endswith(".py")
    try:
        # The user's code may print, and stdout holds only results.
        with redirect_stdout(sys.stderr), _importing_from(Path(module_name if is_file else "x")):
            home = _import(Path(module_name).stem if is_file else module_name, is_file, module_name)
            factory = _attribute(home, function_name)
            with running(function_name):
                made = factory()
            module, args, kwargs = _unpack(made, function_name)
            if not isinstance(module, torch.nn.Module):
                message = f"{function_name} returned {type(module).__name__}, not an nn.Module"
                raise InputError(message, hint=_CONTRACT)
            return capture(module, args, kwargs)
    except InputError as error:
        error.where = error.where or name
        raise


@contextmanager
def running(what: str) -> Iterator[None]:
    """Turns an exception of the user's code into an error with its last line outside PyTorch."""
    try:
        yield
    except SelectiveError:
        raise
    except (Exception, SystemExit) as error:
        libraries = [Path(__file__).parent, Path(sys.modules["torch"].__file__ or "").parent]
        libraries.append(Path(importlib.__file__).parent)
        frames = [
            f"{frame.filename}:{frame.lineno}"
            for frame in traceback.extract_tb(error.__traceback__)
            if not frame.filename.startswith("<")
            if not any(Path(frame.filename).is_relative_to(each) for each in libraries)
        ]
        raise InputError(
            f"{what} raised {type(error).__name__}: {str(error).strip()[:1000]}",
            where=frames[-1] if frames else None,
            hint="If it runs in plain PyTorch, it does not on lazy tensors: export it instead."
            if what == "the model"
            else "Check that it runs in plain Python.",
        ) from error


@contextmanager
def _importing_from(file: Path) -> Iterator[None]:
    """As `python file.py` and `python -m` do, for the modules that sit beside the model."""
    before = list(sys.path)
    sys.path[:0] = [str(file.resolve().parent), str(Path.cwd())]
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path[:] = before


def _import(name: str, is_file: bool, given: str) -> ModuleType:
    if is_file and not Path(given).is_file():
        raise InputError(f"{given} does not exist", hint="Check the path.")
    with running(f"importing {given}"):
        if is_file:
            spec = importlib.util.spec_from_file_location(name, given)
            assert spec and spec.loader
            module = importlib.util.module_from_spec(spec)
            # Dataclasses look their module up by name. One that has the name already stays.
            sys.modules.setdefault(name, module)
            spec.loader.exec_module(module)
            return module
        try:
            return importlib.import_module(name)
        except ModuleNotFoundError as error:
            if not f"{name}.".startswith(f"{error.name}."):
                raise
            hint = "Run the command in the folder that holds it, or give the path of its .py file."
            raise InputError(f"there is no module {error.name}", hint=hint) from None


def _attribute(home: ModuleType, path: str) -> Any:
    try:
        factory = reduce(getattr, path.split("."), home)
    except AttributeError:
        hint = did_you_mean(path, vars(home)) or f"Define it there. {_CONTRACT}"
        raise InputError(f"{home.__name__} has no {path}", hint=hint) from None
    if not callable(factory):
        raise InputError(f"{path} is not a function", hint=_CONTRACT)
    return factory


def _unpack(made: Any, name: str) -> tuple[Any, tuple[Any, ...], Mapping[str, Any]]:
    match made:
        case (module, tuple() | list() as args, Mapping() as kwargs):
            return module, tuple(args), kwargs
        case (module, tuple() | list() as args):
            return module, tuple(args), {}
        case (module, Mapping() as kwargs):
            return module, (), kwargs
        case (module, only):
            return module, (only,), {}
    raise InputError(f"{name} returned {type(made).__name__}", hint=_CONTRACT)
