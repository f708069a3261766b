"""The build of a runtime: from PyTorch's sources and a selection to a verified library."""
