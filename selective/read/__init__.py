"""One module for each input format. Formats are recognised by content, and nothing is executed."""

from selective.read.inputs import read_inputs

__all__ = ["read_inputs"]
