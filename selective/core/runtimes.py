"""The runtimes that consume a selection."""

LITE = "lite"
EXECUTORCH = "executorch"
RUNTIMES = (LITE, EXECUTORCH)

BUILT_IN_KERNELS = ("portable", "optimized", "quantized")
"""ExecuTorch's own kernel libraries, which can be named without a YAML file."""
