"""The modes of `--functionalize`, named as in `torch.func.functionalize` for what they remove."""

from __future__ import annotations

from selective.core.errors import InputError

REMOVE_VIEWS, KEEP_VIEWS = FUNCTIONALIZE_MODES = ("mutations_and_views", "mutations")


def checked_mode(mode: str | None) -> str | None:
    if mode not in (None, *FUNCTIONALIZE_MODES):
        hint = f"Use {' or '.join(FUNCTIONALIZE_MODES)}."
        raise InputError(f"functionalization has no mode {mode!r}", hint=hint)
    return mode
