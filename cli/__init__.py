"""The `selective` command."""

from __future__ import annotations

import atexit
import gc
from collections.abc import Sequence

from .boundary import exit_on_error, prepare_streams


def main(arguments: Sequence[str] | None = None) -> None:
    # Start-up and big inputs make many objects that live to the end. Spare the collector from
    # searching them again and again, and once more at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    prepare_streams()
    with exit_on_error():
        # Here, so that Ctrl-C during the slowest part of start-up prints no traceback.
        from .group import group

        group.main(arguments, prog_name="selective")
