"""`--optimize` in the project file, the lock and the gate."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import selective
from selective.catalog.release import load_release
from selective.core.errors import InputError
from selective.gate.lock_file import read_lock, render_lock
from selective.lite.gate import forecast
from selective.lite.planned import PlannedLite

LOCK = Path("selective.lock")
SIZE, SPEED = ("--optimize", "size"), ("--optimize", "speed")


@pytest.fixture
def model(fixtures):
    return shutil.copy(fixtures / "scripted.ptl", "model.ptl")


@pytest.fixture
def built_for(model, mock_build):
    return lambda goal: mock_build(model, mode="safe", name=f"for-{goal}", optimize=goal)


@pytest.fixture
def goal_of_build(run_cli, monkeypatch):
    """The goal with which `build` would start to compile."""

    def stop(planned, *_):
        raise InputError(f"goal={planned.study.plan.optimize}")

    monkeypatch.setattr(PlannedLite, "build", stop)
    return lambda *words: run_cli("build", "-o", "out", *words).err.partition("goal=")[2].strip()


def forget_the_goal():
    LOCK.write_text(render_lock(replace(read_lock(LOCK), optimize=None)))


def test_the_flag_then_the_project_then_the_lock_then_speed(model, run_cli, write, goal_of_build):
    def goals(*words):
        audited = run_cli("audit", *words).out.splitlines()[0].split()[-1]
        return {audited, goal_of_build(*words)}

    write("selective.yaml", "version: 1\nmodels: [model.ptl]")
    assert goals() == {"speed"}
    assert run_cli("lock", *SIZE).out.endswith("; optimized for size\n")
    assert "is up to date" in run_cli("lock").out
    assert goals() == goals("--mode", "safe") == {"size"}
    write("selective.yaml", "version: 1\nmodels: [model.ptl]\noptimize: Speed")
    assert (goals(), goals(*SIZE)) == ({"speed"}, {"size"})
    assert run_cli("check").code == 1
    run_cli("lock")
    assert read_lock(LOCK).optimize == "speed"


@pytest.mark.parametrize("mode", ["typed", "traced", "safe"])
@pytest.mark.parametrize(("goal", "other"), [("speed", "size"), ("size", "speed")])
def test_a_lock_fails_the_other_goal(model, run_cli, goal_of_build, mode, goal, other):
    run_cli("lock", model, "--mode", mode, "--optimize", goal)
    assert f"mode: {mode}\noptimize: {goal}\n" in LOCK.read_text()
    assert run_cli("check", model).code == run_cli("check", model, "--optimize", goal).code == 0
    assert goal_of_build(model, "--locked") == goal
    for command in (["check"], ["build", "--locked", "-o", "out"]):
        code, out, err = run_cli(*command, model, "--optimize", other)
        assert code == 1 and f"it is optimized for {goal}, not {other}" in out + err
        assert "run `selective lock`" in out + err


@pytest.mark.parametrize("goal", ["speed", "size"])
def test_a_released_lock_passes_either_goal(fixtures, run_cli, goal_of_build, goal):
    project, lock = fixtures / "released/selective.yaml", fixtures / "released/safe.lock"
    words = (project, "--lock", shutil.copy(lock, "old.lock"), "--optimize", goal)
    assert run_cli("check", *words, "--max-growth", "0").code == 0
    assert goal_of_build(*words) == goal
    assert Path("old.lock").read_bytes() == lock.read_bytes()


def test_a_named_lock_without_a_goal_takes_none_from_another(model, run_cli, goal_of_build):
    run_cli("lock", model)
    forget_the_goal()
    LOCK.rename("old.lock")
    run_cli("lock", model, *SIZE)
    assert goal_of_build(model, "--lock", "old.lock") == "speed"


def test_a_build_has_the_goal_of_the_lock(model, run_cli, built_for):
    small, fast, old = map(built_for, ("size", "speed", None))
    run_cli("lock", model, "--mode", "safe", "--build", small)
    assert read_lock(LOCK).optimize == "size"
    for build in (small, old):
        assert run_cli("check", model, "--build", build, "--max-growth", "0").code == 0
    code, out, _ = run_cli("check", model, "--build", fast, "--max-growth", "0")
    assert code == 1 and "it is optimized for speed, not size" in out
    assert "no size of host, optimized for speed, to count" in out and "+0 from" not in out
    assert run_cli("check", model, "--no-lock", "--build", small).code == 0
    assert run_cli("check", model, "--no-lock", "--build", small, *SPEED).code == 1


def test_the_locks_sizes_are_of_its_goal(model, run_cli, built_for):
    small, fast = map(built_for, ("size", "speed"))
    run_cli("lock", model, "--build", fast)
    before = LOCK.read_text()
    code, _, err = run_cli("lock", model, "--build", small)
    assert (code, LOCK.read_text()) == (2, before) and "Lock with --optimize size" in err
    assert "no longer has a size of host" in run_cli("lock", model, *SIZE).err
    assert read_lock(LOCK).sizes == {}


def test_a_size_from_before_there_were_goals_counts_with_a_warning(model, run_cli, built_for):
    run_cli("lock", model, "--mode", "safe", "--build", built_for(None))
    forget_the_goal()
    for goal in ("speed", "size"):
        code, _, err = run_cli("check", model, "--build", built_for(goal), "--max-growth", "0")
        assert code == 0 and f"not of a build optimized for {goal}" in err
    run_cli("lock", model)
    assert (read_lock(LOCK).optimize, list(read_lock(LOCK).sizes)) == ("speed", ["host"])


def test_estimated_growth_from_the_other_goal_has_a_warning(model, run_cli):
    run_cli("lock", model, "--lock", "main.lock", *SIZE)
    run_cli("lock", model)
    run = run_cli("check", model, "--baseline", "main.lock", "--max-growth", "90%")
    assert "from a runtime optimized for size to one for speed" in run.err


@pytest.mark.parametrize("mode", ["typed", "traced", "safe"])
def test_the_forecast_is_for_the_goal_of_the_lock(fixtures, monkeypatch, mode):
    inputs = selective.read_inputs([fixtures / "mobilenet_v2.ptl"])
    monkeypatch.setattr(forecast, "estimate_size", lambda resolution, _: resolution.optimize)
    for goal in ("speed", "size"):
        lock = selective.write_lock(inputs, mode=mode, optimize=goal).lock
        assert forecast.estimate_range(lock, load_release()) == (goal, goal)


def test_an_unknown_goal_is_refused(model, run_cli, write):
    inputs = selective.read_inputs([model])
    run_cli("lock", model)
    for call in (
        lambda: selective.write_lock(inputs, optimize="fast"),
        lambda: selective.run_check(inputs, selective.CheckOptions(optimize="fast")),
        lambda: selective.run_audit([model], optimize="fast"),
        lambda: selective.build_runtime(inputs, "out", selective.BuildOptions(optimize="fast")),
    ):
        with pytest.raises(InputError, match="cannot optimize for 'fast'"):
            call()
    LOCK.write_text(LOCK.read_text().replace("optimize: speed", "optimize: fast"))
    code, _, err = run_cli("check", model)
    assert code == 2 and "is not a goal" in err
    code, _, err = run_cli("audit", write("selective.yaml", "version: 1\noptimize: sizes"))
    assert code == 2 and "selective.yaml:2" in err and "Did you mean size" in err


def test_the_template_shows_the_key(model, run_cli):
    run_cli("init")
    project = Path("selective.yaml")
    project.write_text(project.read_text().replace("# optimize:", "optimize:"))
    assert selective.read_inputs([]).project.optimize == "speed"


@pytest.mark.parametrize("command", ["lock", "check", "audit"])
def test_executorch_has_no_goal(fixtures, run_cli, write, command):
    program = shutil.copy(fixtures / "executorch/methods.pte", "model.pte")
    assert run_cli("lock", program).code == 0 and "optimize" not in LOCK.read_text()
    project = write("selective.yaml", "version: 1\nmodels: [model.pte]\noptimize: size")
    for words in ([program, *SIZE], [project]):
        code, _, err = run_cli(command, *words)
        assert code == 2 and "is for the lite interpreter" in err
