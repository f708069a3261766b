"""python as_windows.py COMMANDS: runs each of a JSON list of commands, without what Windows lacks.

Prints each one's exit code, stdout and stderr as JSON. Other projects' modules are imported first,
as they are for this system, so only our own code takes this for Windows.
"""

import contextlib
import importlib
import io
import json
import os
import shutil
import signal
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

LIBRARIES = ["click.testing", "cmake", "ctypes", "filelock", "ninja", "numpy", "platformdirs"]
LIBRARIES += ["concurrent.futures.process", "rich.progress"]
LIBRARIES += ["rich.table", "urllib.request", "urllib3"]
MODULES = ["fcntl", "grp", "pty", "pwd", "resource", "syslog", "termios", "tty"]
SIGNALS = ["SIGABRT", "SIGFPE", "SIGILL", "SIGINT", "SIGSEGV", "SIGTERM"]
FUNCTIONS = """chown fchown fdatasync fork getloadavg getpgid getpgrp getuid geteuid killpg mkfifo
    nice pipe2 posix_fadvise pread sched_getaffinity setsid statvfs sysconf uname wait4
    O_CLOEXEC O_DIRECTORY O_NONBLOCK WNOHANG"""


def refuse_what_windows_does(event, arguments):
    if event == "subprocess.Popen" and str(arguments[0]).startswith("/bin/"):
        raise FileNotFoundError(2, "The system cannot find the file", arguments[0])
    if event == "os.symlink":
        raise PermissionError(1, "A required privilege is not held", arguments[1])
    if event in ("os.rename", "os.remove"):
        held = {os.path.realpath(each) for each in Path("/proc/self/fd").iterdir()}
        for path in arguments[: 2 if event == "os.rename" else 1]:
            if os.path.realpath(path) in held and not str(path).endswith(".lock"):
                raise PermissionError(13, "The file is being used", path)


def become_windows():
    # These two must go on using this system's locks and programs.
    for name, module in sys.modules.items():
        if name.startswith("filelock"):
            module.os = SimpleNamespace(**vars(os))
    shutil.sys = SimpleNamespace(**vars(sys))
    for name in MODULES:
        sys.modules[name] = None
    signal.SIGBREAK = signal.SIGUSR1
    for name in signal.Signals.__members__.keys() - SIGNALS:
        delattr(signal, name)
    for name in FUNCTIONS.split():
        delattr(os, name)
    sys.platform = "win32"
    sys.addaudithook(refuse_what_windows_does)
    # Text would be in a code page there. This needs -X warn_default_encoding.
    warnings.filterwarnings("error", category=EncodingWarning, module="selective")


def run(command):
    from selective.cli import main

    out, err = (io.TextIOWrapper(io.BytesIO(), "cp1252") for _ in range(2))
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main(command)
        except SystemExit as stopped:
            code = stopped.code
    return code, *(each.detach().getvalue().decode("cp1252") for each in (out, err))


if __name__ == "__main__":
    commands = json.loads(sys.argv[1])
    for library in LIBRARIES + ["torch", "torch._lazy.ts_backend"] * (commands[0][0] == "capture"):
        importlib.import_module(library)
    become_windows()
    print(json.dumps([run(command) for command in commands]))
