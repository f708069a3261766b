"""The runtime's thread pool alone, under ThreadSanitizer."""

import subprocess

import pytest

from selective.catalog.release import load_release
from selective.lite.building.objects.variants import CPP

pytestmark = pytest.mark.native


@pytest.fixture
def compile_pool(pytorch_source, require_tool):
    """With the flags of its tuning, as a build gives them."""
    pool = pytorch_source / "third_party/pthreadpool"
    (flags,) = load_release().tunings["thread_pool"].flags.values()
    folders = (pool / "include", pytorch_source / "third_party/FXdiv/include")
    command = [require_tool("gcc"), "-w", "-D_GNU_SOURCE", *flags, *(f"-I{f}" for f in folders)]

    def run(*more):
        return subprocess.run(
            [*command, CPP / "tuning/thread_pool.c", *more], capture_output=True, text=True
        )

    return run


def test_each_item_is_done_once_with_no_race(compile_pool, pytorch_source, fixtures, tmp_path):
    pool = pytorch_source / "third_party/pthreadpool/src"
    sources = (pool / "portable-api.c", pool / "memory.c", fixtures / "consumers/thread_pool.c")
    compiled = compile_pool(*sources, "-fsanitize=thread", "-o", tmp_path / "pool")
    assert compiled.returncode == 0, compiled.stderr
    # Older sanitizers do not start where addresses are as random as in newer kernels.
    result = subprocess.run(["setarch", "-R", tmp_path / "pool"], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_the_pool_is_not_compiled_with_the_fast_path(compile_pool):
    compiled = compile_pool("-fsyntax-only", "-DPTHREADPOOL_USE_FASTPATH=1")
    assert compiled.returncode and "this pool needs" in compiled.stderr
