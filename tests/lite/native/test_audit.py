"""The audit of real builds, against what rebuilding shows."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from selective.audit.report import CORE, UNATTRIBUTED
from selective.builds.names import LIBRARY
from selective.commands.audit import run_audit
from selective.lite.building.measure.record import record_sizes
from selective.lite.building.objects.link import link
from selective.lite.building.origin import reopen_build
from selective.lite.sizes.sizes_file import read_sizes
from selective.system.reporter import Reporter
from selective.toolchain.linker import LINK_MAP

pytestmark = [pytest.mark.native, pytest.mark.long]

OPERATOR = "aten::native_batch_norm"


@pytest.fixture(scope="module")
def reopened(mobilenet):
    build = reopen_build(mobilenet.folder, Reporter())
    return build, build.compiler.compile(build.resolution)


def exclusive(shares, name):
    return sum(share.size for share in shares if share.keepers == {name})


def test_every_view_adds_up_to_the_file(typed_build, traced, safe):
    for build in (typed_build, traced, safe):
        report = run_audit([build.folder])
        assert report.sizes.rows_are_measured
        assert not report.findings
        assert all(entry.needed_by for entry in report.entries)
        for rows in report.sizes.views.values():
            assert sum(row.size for row in rows) == len(build.library)
            assert min(row.size for row in rows) >= 0
            assert rows[-1].name == "unattributed"
            assert rows[-1].size < 0.1 * len(build.library)


def test_exclusive_bytes_are_what_a_rebuild_saves(mobilenet, reopened, tmp_path):
    build, _ = reopened
    kept = {name: why for name, why in build.resolution.operators.items() if name != OPERATOR}
    smaller = build.compiler.compile(replace(build.resolution, operators=kept))
    link(build.compiler, smaller, tmp_path, lto=build.manifest.lto)
    saved = len(mobilenet.library) - (tmp_path / LIBRARY).stat().st_size
    assert 0.75 * saved < exclusive(read_sizes(mobilenet.folder).shares, OPERATOR) < 1.1 * saved


def not_for_mobilenet(paths):
    """The bytes that only the other models keep."""
    rows = {row.name: row for row in run_audit(paths).sizes.views["model"]}
    own = rows.pop("mobilenet_v2.ptl")
    return sum(rows[name].size for name in rows.keys() - {CORE, UNATTRIBUTED}) - own.shared


def test_models_exclusive_bytes_are_what_a_build_without_them_saves(
    typed_mobilenet, typed_build, three_models
):
    saved = len(typed_build.library) - len(typed_mobilenet.library)
    assert not_for_mobilenet([typed_build.folder]) == pytest.approx(saved, rel=0.15)
    assert not_for_mobilenet(three_models) == pytest.approx(saved, rel=0.15)


def test_so_are_those_of_a_traced_build(mobilenet, traced):
    saved = len(traced.library) - len(mobilenet.library)
    assert not_for_mobilenet([traced.folder]) == pytest.approx(saved, rel=0.15)


def test_the_estimate_before_a_default_build(typed_mobilenet, typed_build, three_models):
    for build, models in ((typed_mobilenet, three_models[:1]), (typed_build, three_models)):
        assert run_audit(models).sizes.total == pytest.approx(len(build.library), rel=0.1)


def test_the_estimate_before_a_safe_build(safe, three_models):
    """This one is linked without link-time optimisation, which would take off up to a fifth."""
    assert 0.75 < run_audit(three_models, mode="safe").sizes.total / len(safe.library) < 1


def test_the_estimate_of_operators_that_were_not_measured(build, export):
    from torch import nn

    layers = nn.Sequential(nn.Linear(8, 8), nn.Softplus(), nn.ELU(), nn.GLU(), nn.Mish())
    model, _ = export("unmeasured", layers, np.ones((2, 8), np.float32))
    size = len(build(model, lto=True).library)
    assert run_audit([model]).sizes.total == pytest.approx(size, rel=0.1)


def test_why_follows_the_trace(mobilenet, fixtures, run_cli):
    run = run_cli("why", "batch_norm[Float]", mobilenet.folder, fixtures / "mobilenet_v2.ptl")
    assert run.out.splitlines()[0] == (
        "mobilenet_v2.ptl -> forward -> aten::batch_norm -> calls aten::_batch_norm_impl_index"
        " -> calls aten::native_batch_norm -> tag batch_norm [Float]"
    )


def test_diff_names_the_model_responsible(mobilenet, traced, run_cli):
    data = json.loads(run_cli("diff", mobilenet.folder, traced.folder, "--format", "json").out)
    assert data["total"]["change"] == len(traced.library) - len(mobilenet.library)
    added = {entry["name"]: entry for entry in data["added"]}
    assert added["aten::gelu"]["needed_by"] == ["transformer.ptl"]


def test_a_map_that_cannot_be_read_gives_estimated_rows(mobilenet, reopened, tmp_path):
    build, compiled = reopened
    folder = shutil.copytree(mobilenet.folder, tmp_path / "linked")
    (folder / LINK_MAP).write_bytes(b"\xffanother linker's map\n")
    record_sizes(folder, build.compiler.planner.workspace, compiled, {})
    sizes = run_audit([folder]).sizes
    assert not sizes.rows_are_measured
    assert "not measured, as its link map could not be read" in sizes.basis
