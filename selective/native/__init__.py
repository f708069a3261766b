"""Sources, toolchains, compiling, tracing, linking and verifying."""
