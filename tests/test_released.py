"""All that the first release offered still works, and every file that it stored still opens."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

import selective
from selective.builds.folder import open_build
from selective.builds.manifest import render_manifest
from selective.catalog.store import dump_catalog, load_catalog
from selective.gate.lock_file import read_lock, render_lock
from selective.graph.functionalize import ViewSequence
from selective.lite.resolve.recorded import resolution_of
from selective.lite.sizes.sizes_file import read_sizes, render_sizes
from selective.packaging.package_folder import CONTENTS, write_package
from selective.toolchain.targets import load_target

RELEASED = Path(__file__).parents[1] / "fixtures/released"
PUBLIC = json.loads((RELEASED / "public.json").read_text())


@pytest.fixture(scope="module")
def today():
    return runpy.run_path(str(RELEASED / "describe.py"))["describe"]()


def test_every_public_name_takes_the_calls_that_it_took(today):
    def positional(parameters):
        return [each for each in parameters if each[1] != "KEYWORD_ONLY"]

    for name, old in PUBLIC["python"].items():
        new = today["python"][name]
        assert positional(new)[: len(positional(old))] == positional(old), name
        assert all(each in new for each in old), name
        assert all(each in old or each[2] is not None for each in new), name


def test_every_command_flag_and_choice_is_still_there(today):
    assert set(PUBLIC["command_line"]) - set(today["command_line"]) == set()


def test_the_project_file():
    inputs = selective.read_inputs([RELEASED / "selective.yaml"])
    assert [source.name for source in inputs.sources] == ["scripted.ptl", "traced.yaml"]


def test_the_target_file():
    target = load_target("board.yaml", RELEASED)
    assert (target.name, target.tested, target.backends) == ("board", False, ("CPU",))
    assert (target.flags, target.cmake["USE_XNNPACK"]) == (("-mcpu=cortex-a53",), "OFF")


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("traced", "selective.yaml"),
        ("safe", "selective.yaml"),
        ("executorch", "../executorch/methods.pte"),
    ],
)
def test_a_lock_passes_its_own_inputs_and_no_others(name, inputs, run_cli, write):
    lock = RELEASED / f"{name}.lock"
    assert render_lock(read_lock(lock)) == lock.read_text()
    assert run_cli("check", RELEASED / inputs, "--lock", lock).code == 0
    other = write("other.txt", "aten::tan.out")
    run = run_cli("check", RELEASED / inputs, other, "--lock", lock)
    assert run.code == 1 and "aten::tan.out" in run.out


def test_a_traced_lock_stands_for_its_shapes_and_warns_of_scalars(fixtures, run_cli, tmp_path):
    model = shutil.copy(fixtures / "scripted.ptl", tmp_path)
    arrays = dict(np.load(fixtures / "scripted.npz"))

    def check(**changes):
        np.savez(tmp_path / "scripted.npz", **arrays | changes)
        return run_cli("check", model, "--lock", RELEASED / "traced.lock")

    plain, with_scalar = check(), check(input_1=4)
    assert (plain.code, "scalar arguments" in plain.err) == (0, False)
    assert (with_scalar.code, "scalar arguments" in with_scalar.err) == (0, True)
    assert check(input_0=np.concatenate([arrays["input_0"]] * 2)).code == 1


def test_the_manifest_and_the_sizes_are_written_as_they_were():
    build = open_build(RELEASED / "build")
    assert render_manifest(build.manifest) == (build.path / "manifest.json").read_text()
    assert render_sizes(read_sizes(build.path)) == (build.path / "sizes.json").read_text()
    reason = resolution_of(build.manifest).operators["aten::native_batch_norm"]
    assert (reason.source, reason.sample) == ("mobilenet_v2.ptl", "mobilenet_v2.npz")


def test_the_build_is_audited(fixtures):
    report = selective.run_audit([RELEASED / "build", fixtures / "mobilenet_v2.ptl"])
    assert report.sizes.rows_are_measured and report.sizes.total == 1_554_872
    assert {finding.code for finding in report.findings} == {"changed-library", "uncorrected"}
    assert "global_average_pool" in {finding.subject for finding in report.findings}


def test_the_build_must_be_made_again_to_be_packaged_or_loaded(tmp_path):
    for use in (selective.open_runtime, lambda build: selective.package_cmake([build], tmp_path)):
        with pytest.raises(selective.InputError, match="built by the first release"):
            use(RELEASED / "build")


def test_executorchs_folder(fixtures, run_cli):
    assert run_cli("audit", RELEASED / "kernels", "--strict").code == 0
    check = ("check", "--no-lock", "--build", RELEASED / "kernels")
    assert run_cli(*check, fixtures / "executorch/methods.pte").code == 0
    assert run_cli(*check, fixtures / "executorch/classifier.pte").code == 1


def test_the_catalog(write):
    catalog = load_catalog(RELEASED / "catalog.json.gz")
    assert catalog.operators["aten::relu"].kernels["CPU"].calls == {"aten::clamp_min"}
    assert load_catalog(write("again.gz", dump_catalog(catalog))) == catalog


def test_the_view_sequence():
    text = (RELEASED / "view_sequence.json").read_text()
    sequence = ViewSequence.from_json(text)
    assert sequence.steps[-1].operator == "aten::select.int"
    assert json.loads(sequence.to_json()) == json.loads(text)


def test_a_packages_contents_say_what_may_be_replaced(write, tmp_path):
    write(CONTENTS, (RELEASED / "contents.json").read_bytes())
    ours, theirs = write("lib/libselective_runtime.so", "old"), write("lib/libmine.so", "")
    write_package({"lib/new": b""}, tmp_path)
    assert theirs.exists() and not ours.exists()
