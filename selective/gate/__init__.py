"""The lock file, the gate for CI, and reading a device's log.

Modules named `lite_*` hold the lite interpreter's rules. The others serve any runtime.
"""
