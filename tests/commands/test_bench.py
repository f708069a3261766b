"""`selective bench`, on a build whose program is a script. tests/lite/native has the real one."""

import json
import shlex
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import selective
from selective.builds.bench_generation import Generation, generation_call, generation_of
from selective.builds.bench_report import EMULATED
from selective.builds.names import LIBRARY
from selective.core.compiled import advice_to_compile
from selective.core.generator import Generator
from selective.core.platforms import BENCH
from selective.toolchain.machines import AndroidDevice, Local

MS = 1_000_000
LOADED = {"memory_before": 5 * MS, "load": 20 * MS, "peak_memory": 9 * MS}
TIMED = LOADED | {"first_run": 12 * MS, "cpu": 24 * MS, "runs": [4 * MS, 9 * MS, 2 * MS, 5 * MS]}
ADD, LINEAR, RELU = "aten::add.Tensor", "aten::linear", "aten::relu"
PROFILED = TIMED | {
    "with_timers": 40 * MS,
    "operators": [[ADD, 4, 2 * MS], [LINEAR, 8, 24 * MS], [RELU, 2, 4 * MS], [ADD, 8, 6 * MS]],
}


@pytest.fixture
def model(fixtures):
    return fixtures / "mobilenet_v2.ptl"


@pytest.fixture
def mock_build(write, complete_manifest, tmp_path, cache):
    """`mock_build(figures)` gives a folder whose program saves its words, and reports these."""

    def make(figures=PROFILED, then="", **fields):
        manifest = complete_manifest({"library": {"size": 1, "sha256": "0" * 64}, **fields})
        write("out/manifest.json", json.dumps(manifest))
        write(f"out/{LIBRARY}", "")
        script = f'#!/bin/sh\necho "$@" > {shlex.quote(str(tmp_path / "words"))}\n'
        write(f"out/{BENCH}", f"{script}echo '{json.dumps(figures)}' > $3\n{then}\n").chmod(0o755)
        return tmp_path / "out"

    return make


@pytest.fixture
def words(tmp_path):
    return lambda: (tmp_path / "words").read_text().strip()


def rows_of(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_it_names_the_goal_of_the_build(run_cli, mock_build, model):
    words = ("bench", mock_build(optimize="size"), model)
    assert run_cli(*words).out.splitlines()[0].endswith("; optimized for size")
    assert json.loads(run_cli(*words, "--format", "json").out)["optimize"] == "size"


def test_json_has_every_figure(run_cli, mock_build, model):
    code, out, err = run_cli("bench", mock_build(), model, "--format", "json")
    assert (code, err) == (0, "")
    assert json.loads(out) == {
        "format_version": 1,
        "target": "host",
        "optimize": None,
        "machine": "this machine",
        "emulated": False,
        "model": "mobilenet_v2.ptl",
        "model_bytes": model.stat().st_size,
        "method": "forward",
        "sample": "mobilenet_v2.npz",
        "threads": 1,
        "load": "path",
        "load_ms": 20,
        "first_run_ms": 12,
        "first_result_ms": 32,
        "latency": {"runs": 4, "min_ms": 2, "median_ms": 4.5, "mean_ms": 5}
        | {"p90_ms": 9, "max_ms": 9, "cpu_ms": 6},
        "memory_before_bytes": 5_000_000,
        "peak_memory_bytes": 9_000_000,
        "operators": [
            {"name": LINEAR, "calls": 2, "total_ms": 6, "share": 0.6},
            {"name": ADD, "calls": 3, "total_ms": 2, "share": 0.2},
            {"name": RELU, "calls": 0.5, "total_ms": 1, "share": 0.1},
        ],
        "outside_operators_ms": 1,
        "advice": advice_to_compile("mobilenet_v2.ptl", ["aten::_convolution"]),
        "generation": None,
    }


def test_it_says_that_compiling_would_help(run_cli, mock_build, model):
    assert "`selective compile mobilenet_v2.ptl" in run_cli("bench", mock_build(), model).err


def test_the_table_has_the_top_rows_then_the_rest_and_the_total(run_cli, mock_build, model):
    code, out, _ = run_cli("bench", mock_build(), model, "--top", "1")
    assert code == 0 and EMULATED not in out
    assert {"to the first result 32.000", "latency, median of 4 4.500", "peak 9.0"} < {
        *rows_of(out)
    }
    assert rows_of(out)[-4:] == [
        "aten::linear 2 6.000 60.0%",
        "2 more 3.5 3.000 30.0%",
        "outside operators 1.000 10.0%",
        "total 5.5 10.000 100.0%",
    ]
    assert RELU in run_cli("bench", mock_build(), model, "--top", "0").out


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    runs=st.lists(st.integers(0, 10**12), min_size=1, max_size=30),
    times=st.lists(st.tuples(st.sampled_from([ADD, RELU]), st.integers(0, 10**12)), max_size=5),
)
def test_figures_are_in_order_and_add_up(mock_build, model, runs, times):
    whole = sum(time for _, time in times) + 1
    operators = [[name, 1, time] for name, time in times]
    build = mock_build(TIMED | {"runs": runs, "with_timers": whole, "operators": operators})
    result = selective.bench_model(build, model)
    latency = result.latency
    assert latency.min_ms <= latency.median_ms <= latency.p90_ms <= latency.max_ms
    assert sum(each / MS <= latency.p90_ms for each in runs) >= len(runs) * 9 / 10
    total = result.outside_operators_ms + sum(each.total_ms for each in result.operators)
    assert total == pytest.approx(whole / len(runs) / MS)


def test_options_reach_the_program(run_cli, mock_build, model, words):
    options = ["--threads", "2", "--load", "buffer", "--warmup", "0", "--runs", "4"]
    flags = ["--no-operators", "--functionalize"]
    code, out, _ = run_cli("bench", mock_build(TIMED), model, *options, *flags)
    assert code == 0 and "Operators" not in out and "peak, with the buffer" in out
    for expected in (*map(" ".join, zip(options[::2], options[1::2], strict=True)), *flags):
        assert expected in words()


def test_inputs_are_found_beside_the_model_or_in_it(mock_build, fixtures, words, tmp_path):
    build, scripted = mock_build(), shutil.copy(fixtures / "scripted.ptl", tmp_path)
    shutil.copy(fixtures / "samples/scripted.combine.npz", tmp_path)
    combine = selective.bench_model(build, scripted, None, selective.BenchOptions(method="combine"))
    assert combine.sample == "scripted.combine.npz" and "--method combine str:" in words()

    other = fixtures / "samples/scripted.other_branch.npz"
    assert selective.bench_model(build, fixtures / "scripted.ptl", other).sample == other.name

    bundled = fixtures / "more/bundled.ptl"
    selective.bench_model(build, bundled)
    assert words().endswith("--method forward --bundled get_all_bundled_inputs_for_forward")
    selective.bench_model(build, bundled, None, selective.BenchOptions(method="__len__"))
    assert words().endswith("--method __len__")


def test_with_no_inputs_the_model_is_only_loaded(run_cli, mock_build, model, words, tmp_path):
    arguments = ("bench", mock_build(LOADED), shutil.copy(model, tmp_path))
    code, out, err = run_cli(*arguments)
    assert code == 0 and "only loaded" in err and words().endswith("--load-only")
    assert "loading from its path 20.000" in rows_of(out) and "latency" not in out
    result = json.loads(run_cli(*arguments, "--format", "json").out)
    assert [result[key] for key in ("method", "first_result_ms", "latency")] == [None] * 3


def test_an_emulators_figures_are_labelled(run_cli, mock_build, model, monkeypatch):
    monkeypatch.setattr("selective.commands.bench.machine_for_build", lambda _: Local(("env",)))
    assert EMULATED in run_cli("bench", mock_build(), model).out
    _, out, err = run_cli("bench", mock_build(), model, "--format", "json")
    assert json.loads(out)["emulated"] and EMULATED in err
    assert AndroidDevice("adb", "emulator-5554").is_emulated
    assert not AndroidDevice("adb", "R5CT1234").is_emulated


@pytest.mark.parametrize("missing", [BENCH, LIBRARY])
def test_a_build_that_lacks_a_file_is_refused(run_cli, mock_build, model, missing):
    build = mock_build()
    (build / missing).unlink()
    code, out, err = run_cli("bench", build, model)
    assert (code, out) == (2, "") and f"has no {missing}" in err and "Build it again" in err


@pytest.mark.parametrize(
    ("then", "code", "message"),
    [
        ("echo 'selective-bench: no kernel' >&2; exit 1", 1, "mobilenet_v2.npz failed: no kernel"),
        ("kill -SEGV $$", 1, "Segmentation fault"),
        ("rm $3", 3, "gave no figures"),
        ("echo '{}' > $3", 3, "gave no figures"),
    ],
)
def test_a_failure_gives_no_figures(run_cli, mock_build, model, then, code, message):
    result = run_cli("bench", mock_build(then=then), model)
    assert (result.code, result.out) == (code, "") and message in result.err


@pytest.mark.parametrize(
    "options",
    [
        *("--runs 0", "--threads 0", "--threads 1025", "--warmup -1", "--load mmap"),
        *("--seconds nan", "--seconds inf", "--runs 3 --seconds 1", "--method backward"),
    ],
)
def test_bad_options_run_nothing(run_cli, mock_build, model, options, tmp_path):
    assert run_cli("bench", mock_build(), model, *options.split()).code == 2
    assert not (tmp_path / "words").exists()


@pytest.mark.parametrize("bad", [{"runs": 0}, {"threads": 0}, {"warmup": -1}, {"load": "mmap"}])
def test_the_library_checks_its_options_too(bad):
    with pytest.raises(selective.InputError, match=next(iter(bad))):
        selective.BenchOptions(**bad)


def test_generation_is_the_median_of_each_runs_calls():
    call = generation_call(Generator(max_length=12), None, 10, None)
    runs = [[1, 20, 4, 4], [1, 50, 5, 5], [3, 900, 70, 70]]
    found = generation_of(call, [time * MS for run in runs for time in run])
    assert found == Generation(
        prompt_tokens=10, prompt_tokens_per_s=200, tokens=2, tokens_per_s=200, first_token_ms=51
    )


def test_only_a_generator_takes_a_prompt(run_cli, mock_build, model):
    code, _, err = run_cli("bench", mock_build(), model, "--prompt", "4")
    assert (code, "save_generator" in err) == (2, True)
