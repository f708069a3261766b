"""A run that lacks memory is the machine's failure, and no verdict on the model."""

import signal
from subprocess import CompletedProcess
from types import SimpleNamespace

import pytest

from selective.builds.run import run_call
from selective.core.errors import SelectiveError
from selective.read.samples import Call

ALLOCATOR = "[enforce fail at alloc_cpu.cpp:118] err == 0. DefaultCPUAllocator:"
LOADER = "error while loading shared libraries: libselective_runtime.so:"


@pytest.mark.parametrize(
    ("status", "said", "code", "words"),
    [
        (1, f"{ALLOCATOR} can't allocate memory: you tried to allocate 4000 bytes.", 3, "4,000"),
        (1, f"{ALLOCATOR} not enough memory: you tried to allocate 4000 bytes.", 3, "4,000"),
        (1, "std::bad_alloc", 3, "out of memory"),
        (1, "out of memory", 3, "out of memory"),
        (127, f"{LOADER} failed to map segment from shared object", 3, "out of memory"),
        (-signal.SIGKILL, "", 3, "killed"),
        (-signal.SIGSEGV, "", 1, "Segmentation fault"),
        (1, "the cache is out of memory slots", 1, "slots"),
    ],
)
def test_only_a_lack_of_memory_exits_3(tmp_path, status, said, code, words):
    ended = CompletedProcess([], status, "", f"selective-run: {said}\n")
    machine = SimpleNamespace(run=lambda *_: ended)
    with pytest.raises(SelectiveError, match=words) as caught:
        run_call(tmp_path, tmp_path / "model.ptl", Call("a sample", "forward"), machine=machine)
    assert caught.value.exit_code == code
