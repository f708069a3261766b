"""Tidying up when asked to stop, as on Ctrl-C."""

from __future__ import annotations

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

if sys.platform == "win32":
    _STOPPING = (signal.SIGTERM, signal.SIGBREAK)
else:
    _STOPPING = (signal.SIGTERM, signal.SIGHUP)


class _Stopped(BaseException):
    pass


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """SIGTERM and SIGHUP still end the process, but only once its temporary files are gone."""
    is_main = threading.current_thread() is threading.main_thread()
    # Under nohup, SIGHUP is ignored and must stay so.
    numbers = [each for each in _STOPPING if is_main and signal.getsignal(each) is signal.SIG_DFL]
    received: list[int] = []

    def stop(number: int, _frame: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise _Stopped

    try:
        for number in numbers:
            signal.signal(number, stop)
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
            # A container's first process outlives that.
            raise SystemExit(128 + received[0])
