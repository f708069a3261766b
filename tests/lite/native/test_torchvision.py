"""torchvision's operators. The samples have its own answers."""

import json

import pytest

import selective
from selective.catalog.release import load_release

pytestmark = pytest.mark.native


def test_they_are_selected_typed_and_verified(compiled_build):
    manifest = compiled_build.manifest
    for name in ("detector", "regions"):
        assert f"{name}.pt2: matches {name}.npz" in compiled_build.printed
    for name, operator in load_release().torchvision.operators.items():
        assert name in manifest["operators"]
        assert "Float" in manifest["kernel_dtypes"][operator.tag]
    assert manifest["kernel_dtypes"]["roi_pool_forward_kernel"].keys() == {"Float"}
    assert b"roi_align_backward_kernel" not in compiled_build.library


def test_they_are_audited_and_their_licence_is_carried(compiled_build):
    report = json.loads(
        selective.render_report(selective.run_audit([compiled_build.folder]), "json")
    )
    (row,) = (each for each in report["entries"] if each["name"] == "torchvision::roi_align")
    assert row["cost"]["exclusive"] > 0
    carried = (each for each in (compiled_build.folder / "packaging").iterdir() if each.is_file())
    assert any(b"torchvision: LICENSE" in each.read_bytes() for each in carried)
