import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selective.commands.inputs import read_inputs
from selective.core.errors import InputError, VerificationError
from selective.core.profile import Profile
from selective.core.samples import SampleKey
from selective.gate.lock import NAME_SETS, Lock, Needs
from selective.gate.lock_file import read_lock, render_lock

LOCK = Path("selective.lock")
TRACED = ("--mode", "traced")
PASSED = "check passed: no rebuild needed\n"

names = st.text("ab: #-'\"é[]", min_size=1, max_size=6) | st.sampled_from(["null", "on", "1.10"])
entries = st.builds(
    Needs,
    kind=st.sampled_from(["model", "list", "trace"]),
    fingerprint=st.none() | names,
    graph=st.none() | names,
    kernels=st.frozensets(st.tuples(names, names), max_size=2),
    profile=st.none()
    | st.builds(
        Profile,
        **dict.fromkeys(["inputs", "calls"], st.frozensets(st.tuples(names, names), max_size=2)),
        **dict.fromkeys(["dtypes", "cuts"], st.frozensets(names, max_size=2)),
    ),
    **dict.fromkeys(NAME_SETS, st.frozensets(names, max_size=2)),
)


@given(inputs=st.dictionaries(names, entries, min_size=1, max_size=2), size=st.integers(1, 2**40))
def test_a_lock_reads_back_as_it_was_written(tmp_path_factory, inputs, size):
    lock = Lock(
        runtime="lite", runtime_version="2.10", mode="safe", inputs=inputs, sizes={"a": size}
    )
    path = tmp_path_factory.getbasetemp() / "any.lock"
    path.write_text(render_lock(lock), encoding="utf-8")
    assert read_lock(path) == lock


def test_the_lock_depends_on_neither_order_nor_place(run_cli, fixtures):
    models = [fixtures / "scripted.ptl", fixtures / "more/quantized.ptl"]
    assert "written" in run_cli("lock", *models).out
    assert "up to date" in run_cli("lock", *reversed(models)).out
    assert str(fixtures) not in LOCK.read_text()
    entry = read_lock(LOCK).inputs["quantized.ptl"]
    assert "quantized::linear" in entry.roots
    assert "LinearPackedParamsBase" in entry.classes
    assert "QInt8" in entry.tensor_dtypes


@pytest.mark.parametrize("mode", ["typed", "traced", "safe"])
def test_new_weights_need_no_rebuild(run_cli, models, alone, mode):
    assert (models / "base.ptl").read_bytes() != (models / "retrained.ptl").read_bytes()
    run_cli("lock", models / "base.ptl", "--mode", mode)
    for model in (models / "retrained.ptl", alone(models / "retrained.ptl")):
        run = run_cli("check", model)
        assert (run.code, run.out.endswith(PASSED)) == (0, True)


@pytest.mark.parametrize(("model", "words"), [("twice", "other kernel paths"), ("half", "Half")])
def test_the_same_operators_prove_a_safe_runtime_only(run_cli, models, model, words):
    run_cli("lock", models / "base.ptl", *TRACED)
    run = run_cli("check", models / f"{model}.ptl")
    assert run.code == 1
    assert f"not proven: {model}.ptl" in run.out
    assert words in run.out
    run_cli("lock", models / "base.ptl", "--mode", "safe")
    assert run_cli("check", models / f"{model}.ptl").code == 0


def test_a_sample_of_a_new_shape_is_not_proven(run_cli, models, alone):
    run_cli("lock", models / "base.ptl", *TRACED)
    np.savez("base.npz", input_0=np.ones((2, 3)))
    run = run_cli("check", alone(models / "base.ptl"))
    assert run.code == 1
    assert "not traced with forward(float64[2, 3])" in run.out


def test_a_lock_with_no_samples_is_safe_until_there_are_some(run_cli, models, alone):
    assert "safe runtime" in run_cli("lock", alone(models / "base.ptl"), *TRACED).err
    assert run_cli("check", alone(models / "twice.ptl")).code == 0
    assert "now there are some" in run_cli("check", models / "base.ptl").out


def test_every_failure_is_listed_at_once(run_cli, models, fixtures, write):
    run_cli("lock", models / "base.ptl", *TRACED)
    others = ["more/flatbuffer.ptl", "more/quantized.ptl", "more/stateful.ptl", "custom/custom.ptl"]
    arguments = [models / "wider.ptl", models / "twice.ptl", *(fixtures / name for name in others)]
    arguments += [write("new.yaml", "- aten::rellu"), "--deny", "aten::sigm*"]
    run = run_cli("check", *arguments, "--max-size", "1kB", "--max-growth", "0")
    assert run.code == 1
    for words in (
        "outside the lock: wider.ptl",
        "operator aten::sigmoid in encode",
        "Stateful.__setstate__",
        "operator example::squash in forward",
        "class Gain",
        "optional part flatbuffer",
        "backend QuantizedCPU",
        "aten::_empty_affine_quantized (called to load quantized.ptl)",
        "not proven: twice.ptl",
        "Did you mean aten::relu?",
        "denied operator: aten::sigmoid",
        "size budget",
        "growth budget",
    ):
        assert words in run.out
    assert "no rebuild needed" not in run.out


def test_a_listed_operator_needs_more_than_a_trace_of_it(run_cli, models, write):
    listed = write("app.yaml", "- aten::add.Tensor")
    run_cli("lock", models / "base.ptl", *TRACED)
    assert "not proven: app.yaml" in run_cli("check", listed).out
    run_cli("lock", models / "base.ptl", listed)
    assert run_cli("check", listed).code == 0


def test_a_trace_may_not_gain_a_dtype(run_cli, fixtures, write):
    traced = fixtures / "operators/traced.yaml"
    wider = write("wider.yaml", traced.read_text().replace("- Long", "- Double"))
    run_cli("lock", traced)
    assert run_cli("check", traced).code == 0
    assert "- Double in clamp_min_scalar_cpu" in run_cli("check", wider).out


def test_a_project_keeps_its_lock_beside_it_and_its_settings_in_it(run_cli, fixtures):
    project = shutil.copytree(fixtures / "custom", Path("app")) / "selective.yaml"
    settings, source = project.read_text(), Path("app/scale.cpp")
    run_cli("lock", project, *TRACED)
    assert Path("app/selective.lock").exists()
    source.write_bytes(source.read_bytes().replace(b"\n", b"\r\n"))
    assert run_cli("check", project).code == 0
    source.write_text("// changed")
    project.write_text(settings + "mode: safe\nparts: [flatbuffer]\n")
    out = run_cli("check", project).out
    for words in ("scale.cpp is new or has changed", "traced mode, not safe", "part flatbuffer"):
        assert words in out


def test_a_denied_operator_comes_with_its_chain(run_cli, fixtures, write):
    models = f"version: 1\nmodels: ['{fixtures}/mobilenet_v2.ptl']\n"
    write("selective.yaml", models + "deny: [aten::native_batch_norm]")
    run_cli("lock", *TRACED)
    run = run_cli("check")
    assert run.code == 1
    assert "- aten::batch_norm: a root of mobilenet_v2.ptl\n" in run.out
    assert "- aten::native_batch_norm: called by aten::_batch_norm_impl_index\n" in run.out
    write("selective.yaml", models + "deny: ['aten::fft_*']")
    assert run_cli("check").code == 0


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("lock_version: 1", "lock_version: 2", "Upgrade selective"),
        ("lock_version: 1", "", "is not a lock file"),
        ("mode: traced", "<<<<<<< HEAD\nmode: traced", ":5: has an unresolved merge conflict"),
        ("mode: traced", "mode: traced\nmode: safe", "is given twice"),
        ("mode: traced", "mode: fast", "is not a mode"),
        ("mode: traced", "", "has no mode"),
        ("roots:", "root:", "Did you mean roots?"),
        ("kind: model", "kind: [model]", "a list is not a kind of input"),
        ("    kind: model\n", "", "'base.ptl' has no kind"),
        ("mode: traced", "mode: traced\nsizes: {host: big}", ":6: 'sizes' is damaged"),
        ("optimize: speed", "optimize:", ":6: 'optimize' has no value"),
        ("- forward(", "- (", "which is not a sample"),
    ],
)
def test_a_damaged_lock_is_neither_trusted_nor_replaced(run_cli, models, old, new, words):
    run_cli("lock", models / "base.ptl", *TRACED)
    LOCK.write_text(damaged := LOCK.read_text().replace(old, new))
    for command in ("check", "lock"):
        run = run_cli(command, models / "base.ptl")
        assert (run.code, words in run.err) == (2, True)
    assert LOCK.read_text() == damaged


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_lock_saved_on_windows_reads_the_same(run_cli, models, write, encoding):
    run_cli("lock", models / "base.ptl")
    saved = write("other.lock", LOCK.read_text().replace("\n", " \r\n").encode(encoding))
    assert read_lock(saved) == read_lock(LOCK)


@pytest.mark.parametrize("option", [[], ["--lock"], ["--build"], ["--baseline"]])
def test_a_missing_file_is_never_a_pass(run_cli, models, option):
    run_cli("lock", models / "base.ptl")
    run = run_cli("check", models / "base.ptl", *option, "absent")
    assert (run.code, run.out) == (2, "")
    assert "absent" in run.err


def test_a_check_needs_something_to_check_against(run_cli, models):
    assert run_cli("check", models / "base.ptl").code == 2
    assert run_cli("check", models / "base.ptl", "--no-lock").code == 2


def test_what_no_build_could_run_is_not_locked(run_cli, fixtures):
    run = run_cli("lock", fixtures / "custom/custom.ptl")
    assert (run.code, "another library" in run.err, LOCK.exists()) == (2, True, False)


def test_a_locked_build_refuses_what_has_left_the_lock(plan_of_build, run_cli, models, alone):
    base = read_inputs([models / "base.ptl"])
    with pytest.raises(InputError, match="no such lock file"):
        plan_of_build(base, LOCK)
    run_cli("lock", models / "base.ptl", *TRACED)
    plan_of_build(read_inputs([models / "retrained.ptl"]), LOCK)
    with pytest.raises(VerificationError, match=r"(?s)twice\.ptl.*aten::sigmoid in encode"):
        plan_of_build(
            read_inputs([models / "wider.ptl", models / "twice.ptl"]), LOCK, mode="traced"
        )
    with pytest.raises(VerificationError, match="traced mode, not safe"):
        plan_of_build(base, LOCK, mode="safe")
    with pytest.raises(VerificationError, match="now there are none"):
        plan_of_build(read_inputs([alone(models / "base.ptl")]), LOCK)


def test_a_check_needs_no_torch_no_tools_and_no_cache(run_cli, models, tmp_path):
    run_cli("lock", models / "base.ptl")
    program = "import sys; sys.modules['torch'] = None; import selective.cli as c; c.main()"
    command = [sys.executable, "-c", program, "check", models / "base.ptl", "--max-size", "1GB"]
    environment = {"PATH": "", "SELECTIVE_CACHE": str(tmp_path / "cache")}
    assert subprocess.check_output(command, env=environment, text=True).endswith(PASSED)
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize("mode", [(), ("--mode", "safe")])
@pytest.mark.parametrize(
    "name", ["scripted", "more/quantized", "more/flatbuffer", "more/prepacked"]
)
def test_a_lock_of_a_scan_passes_the_model_that_it_came_from(run_cli, fixtures, name, mode):
    run_cli("scan", fixtures / f"{name}.ptl", "-o", "scan.yaml")
    run_cli("lock", "scan.yaml", *mode)
    assert run_cli("check", fixtures / f"{name}.ptl").out.endswith(PASSED)
    assert run_cli("check", fixtures / "mobilenet_v2.ptl").code == 1


def test_a_lock_without_scalars_warns_and_lets_a_build_trace_them(
    plan_of_build, run_cli, fixtures, alone
):
    model = alone(fixtures / "scripted.ptl")
    np.savez("scripted", input_0=np.ones((2, 8), np.float32), input_1=2)
    run_cli("lock", model, *TRACED)
    LOCK.write_text(LOCK.read_text().replace(", int:2", ""))
    run = run_cli("check", model)
    assert (run.code, "which scalar arguments were traced" in run.err) == (0, True)
    plan_of_build(read_inputs([model]), LOCK)


@pytest.mark.parametrize(
    ("arguments", "gives"),
    [
        ("float32[2], none, ...", False),
        ("dict:2, str:a, list:1, int8[], str:b, list:0", False),
        ("dict:1, str:a, int:1", True),
        ("dict:1, str:a, int8[], str:b", True),
        ("tuple:2, int8[], bool:true", True),
    ],
)
def test_which_samples_give_scalars(arguments, gives):
    assert SampleKey.parse(f"forward({arguments})").gives_scalars == gives


def test_a_build_that_has_less_than_the_lock_is_refused(run_cli, models, mock_build):
    arguments = ("lock", models / "base.ptl", "--build", mock_build(models / "base.ptl"))
    run = run_cli(*arguments)
    assert (run.code, "is a traced build" in run.err) == (1, True)
    assert run_cli(*arguments, *TRACED).code == 0
