"""Selections for ExecuTorch: which kernels serve them, and the files that its build consumes."""
