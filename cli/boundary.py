"""The one place where errors become messages and exit codes. Tracebacks are for our own bugs."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from selective.core.errors import SelectiveError, ToolError

from . import output

# What a shell reports for SIGINT and SIGPIPE.
_INTERRUPTED = 130
_BROKEN_PIPE = 141


@contextmanager
def exit_on_error() -> Iterator[None]:
    try:
        yield
    except SelectiveError as error:
        output.error(str(error))
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        output.error("interrupted")
        sys.exit(_INTERRUPTED)
    except BrokenPipeError:
        # The reader has left, as `head` does. Keep the flush at exit from failing again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_BROKEN_PIPE)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        output.error(f"{place}{error.strerror or error}")
        sys.exit(ToolError.exit_code)
