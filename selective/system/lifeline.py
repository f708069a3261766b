"""Ending the programs that we start when we end, even by SIGKILL.

A shell waits on a pipe that only this process writes to. However we end, the system closes the
pipe, and the shell then signals the program's process group. This needs only POSIX.
Windows compiles nothing, so the few programs that we start there are short, and are not watched.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_WATCH_GROUP = 'read -r group && { read -r _; kill -s TERM -- "-$group"; }'


@contextmanager
def lifeline() -> Iterator[int]:
    """A descriptor for `tied`, which comes to its end when the block or this process does."""
    reader, writer = os.pipe()
    copies = [reader]
    # It is 0 if our standard input is closed, and a child's own would then take its place.
    while copies[-1] < 3:
        copies.append(os.dup(reader))
    try:
        yield copies[-1]
    finally:
        for each in (writer, *copies):
            os.close(each)


def tied(script: str, descriptor: int) -> str:
    """For a shell that inherits the descriptor and leads a process group, as each of Ninja's does.

    Asking Ninja to stop them would not do: a CI system that kills our group kills Ninja too.
    """
    watch = f"(read -r _; kill -s TERM -- -$$) </dev/fd/{descriptor} >/dev/null 2>&1"
    return f"{watch} & watch=$!; ({script}); code=$?; kill -s KILL $watch 2>/dev/null; exit $code"


@contextmanager
def watching() -> Iterator[Callable[[int], object]]:
    """Gives a function to call with a process group, which is ended unless the block succeeds."""
    if sys.platform == "win32":
        yield lambda group: None
        return
    with subprocess.Popen(
        ["/bin/sh", "-c", _WATCH_GROUP],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as watcher:
        pipe = watcher.stdin
        assert pipe
        yield lambda group: pipe.write(b"%d\n" % group)
        watcher.kill()
