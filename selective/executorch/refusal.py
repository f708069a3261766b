"""What to do in place of the commands that compile."""

from __future__ import annotations

from selective.core.errors import InputError
from selective.core.inputs import Inputs
from selective.core.runtimes import EXECUTORCH


def refuse_build(inputs: Inputs) -> None:
    """Raises `InputError` if the inputs are for ExecuTorch, which its users compile themselves."""
    if inputs.runtime == EXECUTORCH:
        raise InputError(
            "these inputs are for ExecuTorch, which is compiled by your own build",
            hint="Run `selective gen` with the same inputs and -o DIR. Then, in CMakeLists.txt:\n"
            "  include(DIR/selective_kernels.cmake)\n"
            "  selective_link_kernels(my_app portable_kernels)",
        )
