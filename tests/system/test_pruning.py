import os

import pytest

from selective.system.reporter import Reporter
from selective.toolchain.ninja import Job, compile_jobs

KEY = "0123456789abcdef" * 2
OURS = (
    *(f"objects/{KEY}.o", f"logs/{KEY}.log", f"origins/{KEY}{KEY}.json", f"trees/{KEY}.json"),
    *(
        f"builds/{KEY}/.inventory",
        f"registries/{KEY}/.inventory",
        f"workspaces/{KEY[:16]}/.inventory",
    ),
    *(f"sources/debian-{KEY[:12]}/.inventory", f"placeholders/{KEY}/placeholders.cpp"),
    *("downloads/pytorch_2.6.0+dfsg.orig.tar.xz", "scratch/selective-abcd_123/0.o"),
)
THEIRS = (
    *("logs/server.log", "sources/my-project/main.c", "sources/notes.txt", "objects/main.o"),
    *("downloads/paper.pdf", "downloads/zlib_1.3.orig.tar.xz", "builds/release/.inventory"),
    *(f"builds/{KEY[::-1]}/app", "scratch/tmpabcd_123/data", "trees/oak.json", "mine/notes.txt"),
)


@pytest.fixture
def old(write, cache):
    def make(names, content="$ " + "x" * 99_998):
        paths = [write(f"cache/{name}", content) for name in names]
        for path in cache.rglob("*"):
            os.utime(path, (0, 0))
        return paths

    return make


def test_pruning_removes_every_kind_of_entry_and_nothing_of_anyone_elses(run_cli, old):
    ours, theirs = old(OURS), old(THEIRS) + old([f"logs/{KEY[::-1]}.log"], "GET /")
    assert f"{len(OURS) / 10} MB  total" in run_cli("cache").out
    assert "0.0 MB  total" in run_cli("cache", "--prune-days", "0").out
    assert [path for path in ours if path.exists()] == []
    assert [path for path in theirs if not path.exists()] == []


def test_a_folder_that_was_left_half_made_goes_with_its_lock(run_cli, old, cache):
    old([f"builds/{KEY}/half", f"builds/{KEY}.lock"], "")
    run_cli("cache", "--prune-days", "1")
    assert not list((cache / "builds").iterdir())


def test_pruning_spares_catalogs_and_what_was_used_lately(run_cli, old):
    unused, used, catalog = old([OURS[0], f"objects/{KEY[::-1]}.o", f"catalogs/{KEY}.json.gz"])
    compile_jobs({Job("used.c", ("false",), used): 1}, 1, Reporter())
    assert run_cli("cache", "--prune-days", "nan").code == 2
    assert unused.exists()
    run_cli("cache", "--prune-days", "30")
    assert [path.exists() for path in (unused, used, catalog)] == [False, True, True]
