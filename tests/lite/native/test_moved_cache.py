"""The trimmed cache, at another path, with other dates and with no way to fetch the sources."""

import os
import subprocess

import pytest

from selective.catalog.release import load_release
from selective.lite.building.objects.jobs import EVERYTHING
from selective.lite.building.source.workspace import read_units
from selective.system.cache import digest

pytestmark = [pytest.mark.native, pytest.mark.long]


def test_it_gives_the_same_library_and_mends_what_was_cut_short(
    build, fixtures, run_cli, write, tmp_path, monkeypatch
):
    model, moved = fixtures / "mobilenet_v2.ptl", tmp_path / "moved cache"
    first = build(model)
    assert run_cli("cache", "--export", moved, first.folder).code == 0
    monkeypatch.setenv("SELECTIVE_CACHE", str(moved))
    monkeypatch.setenv("SELECTIVE_MIRROR", (tmp_path / "no mirror").as_uri())
    assert digest(build(model).library) == digest(first.library)
    assert not (moved / "placeholders").exists(), "it went through the pipeline"

    objects = {path: path.stat() for path in moved.glob("objects/*")}
    damaged = min(objects, key=lambda path: objects[path].st_size)
    for path in (damaged, *moved.glob("builds/*/lib/*"), *moved.glob("registries/*/index.json")):
        os.truncate(path, 100)
    assert digest(build(model).library) == digest(first.library)
    compiled = {p for p in moved.glob("objects/*") if p.stat().st_ino != objects[p].st_ino}
    assert compiled == {damaged}

    # Another selection may compile any file. One with each set of flags must find its headers.
    (workspace,) = filter(os.path.isdir, moved.glob("workspaces/*"))
    units = read_units(workspace, load_release().recipe).values()
    selection = write("selection/ATen/selected_mobile_ops.h", EVERYTHING).parents[1]
    assert all(unit.path.exists() for unit in units)
    for command, path in {unit.command: unit.path for unit in units}.items():
        subprocess.run(
            [*command, "-w", f"-I{selection}", "-M", "-MF", os.devnull, path], check=True
        )
