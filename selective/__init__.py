"""Build PyTorch's lite interpreter with only what your models need.

The names in `__all__` are the public API. Each is imported on first use, to keep start-up quick.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

# Installing puts `cli/` and `configs/` inside this package. In a checkout they are beside it.
if not Path(__file__).with_name("configs").is_dir():
    __path__.append(str(Path(__file__).parents[1]))

if TYPE_CHECKING:
    from selective.audit.diff import compare as compare
    from selective.audit.render import render_difference as render_difference
    from selective.audit.render import render_report as render_report
    from selective.audit.why import explain as explain
    from selective.builds.bench import BenchOptions as BenchOptions
    from selective.builds.bench import BenchResult as BenchResult
    from selective.builds.in_process.runtime import LoadedModel as LoadedModel
    from selective.builds.in_process.runtime import Runtime as Runtime
    from selective.builds.in_process.runtime import open_runtime as open_runtime
    from selective.builds.options import BuildOptions as BuildOptions
    from selective.builds.result import BuildResult as BuildResult
    from selective.commands.audit import run_audit as run_audit
    from selective.commands.bench import bench_model as bench_model
    from selective.commands.build import build_runtime as build_runtime
    from selective.commands.build import build_runtimes as build_runtimes
    from selective.commands.check import run_check as run_check
    from selective.commands.compile import compile_model as compile_model
    from selective.commands.diagnose import diagnose_log as diagnose_log
    from selective.commands.generate import generate_kernels as generate_kernels
    from selective.commands.generate import generate_sources as generate_sources
    from selective.commands.inputs import read_inputs as read_inputs
    from selective.commands.lock import write_lock as write_lock
    from selective.commands.package import package_aar as package_aar
    from selective.commands.package import package_cmake as package_cmake
    from selective.commands.package import package_jar as package_jar
    from selective.commands.package import package_maven as package_maven
    from selective.commands.package import package_xcframework as package_xcframework
    from selective.commands.run import run_model as run_model
    from selective.compiler.pipeline import CompileOptions as CompileOptions
    from selective.core.builder import SelectiveBuilder as SelectiveBuilder
    from selective.core.errors import InputError as InputError
    from selective.core.errors import SelectiveError as SelectiveError
    from selective.core.errors import ToolError as ToolError
    from selective.core.errors import VerificationError as VerificationError
    from selective.core.operators import Operator as Operator
    from selective.emit.selection_yaml import render_yaml as render_yaml
    from selective.export.generator.save import SavedGenerator as SavedGenerator
    from selective.export.generator.save import save_generator as save_generator
    from selective.export.save import ExportWarning as ExportWarning
    from selective.export.save import SavedModel as SavedModel
    from selective.export.save import save_model as save_model
    from selective.gate.options import CheckOptions as CheckOptions
    from selective.lite.dropin import extract_root_operators as extract_root_operators
    from selective.lite.dropin import (
        get_selected_kernel_dtypes_code as get_selected_kernel_dtypes_code,
    )
    from selective.lite.dropin import write_selected_mobile_ops as write_selected_mobile_ops
    from selective.lite.dropin import (
        write_selected_mobile_ops_with_all_dtypes as write_selected_mobile_ops_with_all_dtypes,
    )
    from selective.system.reporter import Reporter as Reporter

_MODULE_OF = {
    "BenchOptions": "builds.bench",
    "BenchResult": "builds.bench",
    "BuildOptions": "builds.options",
    "BuildResult": "builds.result",
    "CheckOptions": "gate.options",
    "CompileOptions": "compiler.pipeline",
    "ExportWarning": "export.save",
    "InputError": "core.errors",
    "LoadedModel": "builds.in_process.runtime",
    "Operator": "core.operators",
    "Reporter": "system.reporter",
    "Runtime": "builds.in_process.runtime",
    "SavedGenerator": "export.generator.save",
    "SavedModel": "export.save",
    "SelectiveBuilder": "core.builder",
    "SelectiveError": "core.errors",
    "ToolError": "core.errors",
    "VerificationError": "core.errors",
    "bench_model": "commands.bench",
    "build_runtime": "commands.build",
    "build_runtimes": "commands.build",
    "compare": "audit.diff",
    "compile_model": "commands.compile",
    "diagnose_log": "commands.diagnose",
    "explain": "audit.why",
    "extract_root_operators": "lite.dropin",
    "generate_kernels": "commands.generate",
    "generate_sources": "commands.generate",
    "get_selected_kernel_dtypes_code": "lite.dropin",
    "open_runtime": "builds.in_process.runtime",
    "package_aar": "commands.package",
    "package_cmake": "commands.package",
    "package_jar": "commands.package",
    "package_maven": "commands.package",
    "package_xcframework": "commands.package",
    "read_inputs": "commands.inputs",
    "render_difference": "audit.render",
    "render_report": "audit.render",
    "render_yaml": "emit.selection_yaml",
    "run_audit": "commands.audit",
    "run_check": "commands.check",
    "run_model": "commands.run",
    "save_generator": "export.generator.save",
    "save_model": "export.save",
    "write_lock": "commands.lock",
    "write_selected_mobile_ops": "lite.dropin",
    "write_selected_mobile_ops_with_all_dtypes": "lite.dropin",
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
