"""Build PyTorch's lite interpreter with only what your models need.

The names in `__all__` are the public API. Each is imported on first use, to keep start-up quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from selective.audit.diff import compare as compare
    from selective.audit.load import run_audit as run_audit
    from selective.audit.render import render_difference as render_difference
    from selective.audit.render import render_report as render_report
    from selective.audit.why import explain as explain
    from selective.core.builder import Operator as Operator
    from selective.core.builder import SelectiveBuilder as SelectiveBuilder
    from selective.core.errors import InputError as InputError
    from selective.core.errors import SelectiveError as SelectiveError
    from selective.core.errors import ToolError as ToolError
    from selective.core.errors import VerificationError as VerificationError
    from selective.dropin import extract_root_operators as extract_root_operators
    from selective.dropin import get_selected_kernel_dtypes_code as get_selected_kernel_dtypes_code
    from selective.dropin import write_selected_mobile_ops as write_selected_mobile_ops
    from selective.dropin import (
        write_selected_mobile_ops_with_all_dtypes as write_selected_mobile_ops_with_all_dtypes,
    )
    from selective.emit.selection_yaml import render_yaml as render_yaml
    from selective.executorch.generate import generate_kernels as generate_kernels
    from selective.gate.check import CheckOptions as CheckOptions
    from selective.gate.check import run_check as run_check
    from selective.gate.diagnose import diagnose_log as diagnose_log
    from selective.gate.locked import write_lock as write_lock
    from selective.native.build import BuildResult as BuildResult
    from selective.native.build import build_runtime as build_runtime
    from selective.native.build import build_runtimes as build_runtimes
    from selective.native.generate import generate_sources as generate_sources
    from selective.native.reporter import Reporter as Reporter
    from selective.native.request import BuildOptions as BuildOptions
    from selective.native.run_model import run_model as run_model
    from selective.packaging.package import package_aar as package_aar
    from selective.packaging.package import package_cmake as package_cmake
    from selective.read import read_inputs as read_inputs

_MODULE_OF = {
    "BuildOptions": "native.request",
    "BuildResult": "native.build",
    "CheckOptions": "gate.check",
    "InputError": "core.errors",
    "Operator": "core.builder",
    "Reporter": "native.reporter",
    "SelectiveBuilder": "core.builder",
    "SelectiveError": "core.errors",
    "ToolError": "core.errors",
    "VerificationError": "core.errors",
    "build_runtime": "native.build",
    "build_runtimes": "native.build",
    "compare": "audit.diff",
    "diagnose_log": "gate.diagnose",
    "explain": "audit.why",
    "extract_root_operators": "dropin",
    "generate_kernels": "executorch.generate",
    "generate_sources": "native.generate",
    "get_selected_kernel_dtypes_code": "dropin",
    "package_aar": "packaging.package",
    "package_cmake": "packaging.package",
    "read_inputs": "read",
    "render_difference": "audit.render",
    "render_report": "audit.render",
    "render_yaml": "emit.selection_yaml",
    "run_audit": "audit.load",
    "run_check": "gate.check",
    "run_model": "native.run_model",
    "write_lock": "gate.locked",
    "write_selected_mobile_ops": "dropin",
    "write_selected_mobile_ops_with_all_dtypes": "dropin",
}

if not TYPE_CHECKING:
    # Hidden from type checkers, which would otherwise accept any misspelt name.
    __all__ = list(_MODULE_OF)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)

    def __dir__() -> list[str]:
        return sorted(_MODULE_OF)
