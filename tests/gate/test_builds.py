import re
import shutil
import subprocess
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selective.binary.library import read_library
from selective.builds.names import LIBRARY
from selective.core.errors import InputError
from selective.core.platforms import platform_of

FAILS = "echo \"dtype 'Half' not selected for kernel tag add_stub\" >&2; exit 1"
ARM = ["aarch64-linux-gnu", "armv7a-linux-gnueabihf"]


@pytest.fixture
def check(run_cli):
    return lambda model, build, *more: run_cli("check", model, "--no-lock", "--build", build, *more)


def test_samples_settle_a_changed_graph(run_cli, models, mock_build, check):
    run_cli("lock", models / "base.ptl")
    run = run_cli("check", models / "twice.ptl", "--build", mock_build(models / "base.ptl"))
    assert (run.code, "its samples run on" in run.out) == (0, True)
    run = check(models / "half.ptl", mock_build(models / "base.ptl", runner=FAILS, name="other"))
    assert (run.code, "half.npz failed: dtype 'Half'" in run.out) == (1, True)


def test_a_changed_graph_that_was_not_run_is_not_proven(models, mock_build, check, alone):
    build = mock_build(models / "base.ptl")
    foreign = mock_build(models / "base.ptl", runner=None, name="foreign")
    for model, folder, words in [
        (alone(models / "twice.ptl"), build, "has no sample"),
        (models / "two_methods.ptl", build, "no sample runs double_it"),
        (models / "twice.ptl", foreign, "cannot be run here"),
    ]:
        run = check(model, folder)
        assert (run.code, run.out.startswith("not proven"), words in run.out) == (1, True, True)


@pytest.mark.parametrize(
    ("mode", "verified", "code"), [("traced", True, 0), ("traced", False, 1), ("safe", False, 0)]
)
def test_a_build_that_cannot_run_here(models, mock_build, check, mode, verified, code):
    build = mock_build(models / "base.ptl", mode=mode, runner=None, verified=verified)
    assert check(models / "retrained.ptl", build).code == code


def test_other_outputs_fail_with_a_new_graph_or_new_weights(
    models, mock_build, check, alone, tmp_path
):
    np.save("given.npy", np.zeros(3, np.float32))
    build = mock_build(models / "base.ptl", runner=f"cp '{tmp_path}/given.npy' output_0.npy")
    for name in ("retrained", "twice"):
        np.savez(name, input_0=np.ones(3, np.float32), output_0=np.ones(3, np.float32))
        run = check(alone(models / f"{name}.ptl"), build)
        assert (run.code, "output_0 differs" in run.out) == (1, True)


def test_an_inner_operator_serves_as_a_root_unless_it_is_the_interpreters(
    fixtures, mock_build, check, write
):
    inner = {"root": False, "reason": {"kind": "runtime"}}
    build = mock_build(fixtures / "mobilenet_v2.ptl", mode="safe")
    assert check(write("a.yaml", "[aten::native_batch_norm, aten::dim]"), build).code == 0
    operators = {"aten::len.t": inner}
    build = mock_build(fixtures / "scripted.ptl", mode="safe", operators=operators, name="other")
    assert "- operator aten::len.t" in check(write("b.yaml", "[aten::len.t]"), build).out


def test_a_traced_build_does_not_cover_a_list(models, mock_build, check, write):
    run = check(write("app.yaml", "[aten::add.Tensor]"), mock_build(models / "base.ptl"))
    assert (run.code, "not proven: app.yaml" in run.out) == (1, True)


def test_the_deny_list_goes_by_what_a_build_holds(fixtures, mock_build, check):
    model = fixtures / "mobilenet_v2.ptl"
    traced, safe = (mock_build(model, mode=m, name=m, runner=None) for m in ("traced", "safe"))
    assert check(model, traced, "--deny", "aten::native_batch_norm").code == 0
    assert "called by aten::batch_norm" in check(model, safe, "--deny", "*native_batch_norm").out


def test_a_build_must_be_whole(models, mock_build, check, link):
    build = mock_build(models / "base.ptl")
    shutil.copy(link("x86_64-linux-gnu", 16384), build / LIBRARY)
    assert "not the library that the manifest describes" in check(models / "base.ptl", build).out
    (build / LIBRARY).unlink()
    assert check(models / "base.ptl", build).code == 2
    (build / "manifest.json").write_text('{"format_version": 1}')
    assert "damaged or incomplete" in check(models / "base.ptl", build).err


def test_the_size_budget_is_exact(models, mock_build, check):
    build = mock_build(models / "base.ptl")
    size = (build / LIBRARY).stat().st_size
    assert check(models / "base.ptl", build, "--max-size", size).code == 0
    run = check(models / "base.ptl", build, "--max-size", size - 1)
    assert run.code == 1
    assert f"{size:,} bytes, which is 1 over the limit of {size - 1:,}" in run.out


def test_growth_counts_from_the_size_in_the_lock(run_cli, models, write):
    model, library = models / "base.ptl", write("libapp.a", b"!<arch>\n".ljust(1000))

    def check(limit, *more):
        return run_cli("check", model, "--build", library, "--max-growth", limit, *more)

    run_cli("lock", model)
    assert "no size of libapp.a" in check("5%").out
    run_cli("lock", model, "--build", library)
    shutil.copy("selective.lock", "main.lock")
    write("libapp.a", b"!<arch>\n".ljust(1050))
    run_cli("lock", model)
    assert [check(limit).code for limit in ("5%", "4.9 %", "50", "49", "0", "-1")] == [
        *(0, 1, 0, 1, 1, 2)
    ]
    assert "1,050 bytes, +50 from 1,000, which is 10 over the limit of +40" in check("4%").out
    assert "static archive, so this is not the size that ships" in check("5%").err
    run_cli("lock", model, "--build", library)
    assert (check("0").code, check("0", "--baseline", "main.lock").code) == (0, 1)


def test_budgets_before_a_build_are_marked_as_estimates(run_cli, fixtures, write):
    project = f"version: 1\nmodels: ['{fixtures}/mobilenet_v2.ptl']\nmax_growth: 0\n"
    write("selective.yaml", project)
    run_cli("lock", "--mode", "traced")
    # It measures 1.6 MB traced and 4.4 MB safe.
    for limit, code, words in [
        ("500kB", 1, "over"),
        ("3MB", 1, "not proven"),
        ("9MB", 0, "within"),
    ]:
        run = run_cli("check", "--max-size", limit)
        assert run.code == code
        assert any(words in line and "an estimated" in line for line in run.out.splitlines())
    write("selective.yaml", project + "max_size: 3 MB")
    run = run_cli("check")
    assert (run.code, "`selective build` will enforce it" in run.err) == (0, True)
    assert run_cli("check", "--no-lock").code == 2


@pytest.mark.parametrize("triple", ARM)
@pytest.mark.parametrize(("page_size", "code"), [(4096, 1), (8192, 1), (16384, 0), (65536, 0)])
def test_arm_libraries_need_16_kb_pages(models, check, link, require_tool, triple, page_size, code):
    library = link(triple, page_size)
    headers = subprocess.check_output([require_tool("readelf"), "-lW", library], text=True)
    expected = [int(each, 16) for each in re.findall(r"(?m)^ +LOAD .* (0x\w+)$", headers)]
    assert list(read_library(library).alignments) == expected
    run = check(models / "base.ptl", library)
    assert (run.code, "-z,max-page-size=16384" in run.out) == (code, bool(code))
    assert "no rebuild needed" not in run.out


def test_x86_needs_them_only_on_android(models, mock_build, check):
    model = models / "base.ptl"
    assert check(model, mock_build(model)).code == 0
    platform = asdict(platform_of("x86_64-linux-android21"))
    assert "alignment: " in check(model, mock_build(model, platform=platform, name="other")).out


def test_a_bare_library_is_known_for_androids_by_its_note(models, check, write, require_tool):
    note = '.section .note.android.ident,"a",@note\n.long 8, 4, 1\n.asciz "Android"\n.long 24\n'
    command = [require_tool("clang-19", "clang"), "--target=i686-linux-gnu", "-fuse-ld=lld"]
    subprocess.run([*command, "-shared", "-nostdlib", write("n.s", note), "-o", "n.so"], check=True)
    assert "alignment: n.so" in check(models / "base.ptl", "n.so").out


def test_a_segment_that_only_claims_its_alignment_fails(models, check, link, write):
    claim = (4096).to_bytes(8, "little"), (16384).to_bytes(8, "little")
    library = write("lib.so", link(ARM[0], 4096).read_bytes().replace(*claim))
    assert check(models / "base.ptl", library).code == 1


@given(place=st.integers(0, 400), patch=st.binary(max_size=8), length=st.integers(0, 3000))
def test_a_damaged_library_is_an_input_error(link, place, patch, length):
    whole = link(ARM[0], 4096)
    data, path = whole.read_bytes(), Path(whole.parent, "damaged.so")
    path.write_bytes((data[:place] + patch + data[place + len(patch) :])[:length])
    try:
        assert read_library(path).size == path.stat().st_size
    except InputError as error:
        assert error.where == str(path)
