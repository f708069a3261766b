"""Telling a machine's lack of memory from a fault of a model or of a build."""

from __future__ import annotations

import re

from selective.core.errors import ToolError

# In the words of PyTorch's allocator, C++, our programs, the zip reader and the system's loader.
_NO_MEMORY = re.compile(
    r"DefaultCPUAllocator: (?:can't allocate|not enough) memory: you tried to allocate (\d+) bytes"
    r"|std::bad_alloc|^out of memory$|PytorchStreamReader failed .*: allocation failed"
    r"|failed to map segment from shared object",
    re.MULTILINE,
)
HINT = "Close other programs, raise this one's limit, or give a smaller input."


def require_enough_memory(message: str, where: str | None = None) -> None:
    """Raises `ToolError` if this failure of the runtime is for want of memory."""
    if found := _NO_MEMORY.search(message):
        wanted = f": a tensor of {int(found[1]):,} bytes does not fit" if found[1] else ""
        raise ToolError(f"out of memory{wanted}", where=where, hint=HINT)
