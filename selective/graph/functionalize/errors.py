"""The failure of the pass."""

from __future__ import annotations

from selective.core.errors import InputError


class UnsupportedError(InputError):
    """A program that has no functional form, or whose graph does not say enough to find it."""

    def __init__(self, cause: str, hint: str = "Clone the tensor before writing to it.") -> None:
        super().__init__(f"cannot functionalize: {cause}", hint=hint)
