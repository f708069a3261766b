"""Scripting, for what export cannot capture: branches on values, and arguments of any value."""

from __future__ import annotations

from importlib import import_module
from typing import Any

import torch

from selective.core.errors import InputError
from selective.export.borrowing import borrowed, is_scripted
from selective.export.frozen import Frozen, freeze
from selective.export.judge import SCRIPTING
from selective.export.reference import Subject


def script(subject: Subject) -> Frozen:
    module, methods = subject.module, [each.method for each in subject.references]
    hooks: Any = torch.nn.modules.module
    if module._forward_hooks or module._forward_pre_hooks:
        raise InputError("TorchScript leaves out the hooks of the outermost module")
    if hooks._global_forward_hooks or hooks._global_forward_pre_hooks:
        raise InputError("TorchScript leaves out the hooks that are set for all modules")
    jit = import_module("torch.jit")

    def stubs(part: torch.nn.Module) -> list[Any]:
        """What `torch.jit.export` would have marked, without marking the user's class."""
        chosen = jit._recursive.infer_methods_to_compile(part)
        if part is not lent:
            return list(chosen)
        names = {each.name for each in methods} - {each.def_.name().name for each in chosen}
        return [*chosen, *(jit._recursive.make_stub_from_method(part, n) for n in sorted(names))]

    with borrowed(module) as lent:
        if not is_scripted(lent):
            lent = jit._script.call_prepare_scriptable_func(lent)
            # A shared type would keep the methods, and the globals, of an earlier compilation.
            lent = jit._recursive.create_script_module(lent, stubs, share_types=False)
    return freeze(lent, methods, SCRIPTING)
