# The public API. `lazy_loader` reads this file at run time, as type checkers and editors do.

from .audit.diff import compare as compare
from .audit.render import render_difference as render_difference
from .audit.render import render_report as render_report
from .audit.why import explain as explain
from .builds.bench import BenchOptions as BenchOptions
from .builds.bench import BenchResult as BenchResult
from .builds.in_process.runtime import LoadedModel as LoadedModel
from .builds.in_process.runtime import Runtime as Runtime
from .builds.in_process.runtime import open_runtime as open_runtime
from .builds.options import BuildOptions as BuildOptions
from .builds.result import BuildResult as BuildResult
from .commands.audit import run_audit as run_audit
from .commands.bench import bench_model as bench_model
from .commands.build import build_runtime as build_runtime
from .commands.build import build_runtimes as build_runtimes
from .commands.check import run_check as run_check
from .commands.compile import compile_model as compile_model
from .commands.diagnose import diagnose_log as diagnose_log
from .commands.generate import generate_kernels as generate_kernels
from .commands.generate import generate_sources as generate_sources
from .commands.inputs import read_inputs as read_inputs
from .commands.lock import write_lock as write_lock
from .commands.package import package_aar as package_aar
from .commands.package import package_cmake as package_cmake
from .commands.package import package_jar as package_jar
from .commands.package import package_maven as package_maven
from .commands.package import package_xcframework as package_xcframework
from .commands.run import run_model as run_model
from .compiler.pipeline import CompileOptions as CompileOptions
from .core.builder import SelectiveBuilder as SelectiveBuilder
from .core.errors import InputError as InputError
from .core.errors import SelectiveError as SelectiveError
from .core.errors import ToolError as ToolError
from .core.errors import VerificationError as VerificationError
from .core.operators import Operator as Operator
from .emit.selection_yaml import render_yaml as render_yaml
from .export.generator.save import SavedGenerator as SavedGenerator
from .export.generator.save import save_generator as save_generator
from .export.save import ExportWarning as ExportWarning
from .export.save import SavedModel as SavedModel
from .export.save import save_model as save_model
from .gate.options import CheckOptions as CheckOptions
from .lite.dropin import extract_root_operators as extract_root_operators
from .lite.dropin import (
    get_selected_kernel_dtypes_code as get_selected_kernel_dtypes_code,
)
from .lite.dropin import write_selected_mobile_ops as write_selected_mobile_ops
from .lite.dropin import (
    write_selected_mobile_ops_with_all_dtypes as write_selected_mobile_ops_with_all_dtypes,
)
from .system.reporter import Reporter as Reporter
