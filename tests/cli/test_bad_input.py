"""Bad input, and a machine that lacks something, get a message and never a traceback."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import selective
from selective.audit.render import REPORT_FORMATS
from selective.core.printing import defused_in_quotes, plain_lines
from selective.toolchain.targets import load_target

SELECTIVE = [sys.executable, "-m", "selective"]
RUNNER_COMMAND = re.compile(r"(?m)^\s*::|##(vso)?\[|[\x1b\r]")
HOSTILE = "::error::a\n::error::b\r::error::c##[error]##vso[task.complete]\x1b[2J"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, write):
    monkeypatch.chdir(tmp_path)
    write("relu.yaml", "[aten::relu]")


@pytest.mark.parametrize(
    "command",
    [
        "scan MISSING",
        "scan --MISSING",
        "MISSING",
        "cache MISSING",
        *(f"audit MODEL LIST --format {format}" for format in REPORT_FORMATS),
        "diff relu.yaml MODEL",
        "why aten::relu LIST",
        "why MISSING LIST",
        "header MISSING -o out",
        "gen PROGRAM -o MISSING",
        "build LIST -o out",
        "lock relu.yaml --lock MISSING",
        "check MODEL --no-lock --deny aten::*",
        "doctor --target TARGET",
    ],
)
def test_a_name_gives_no_command_to_a_terminal_or_a_ci_runner(command, run_cli, write, fixtures):
    names = {
        "MODEL": shutil.copy(fixtures / "scripted.ptl", f"{HOSTILE}.ptl"),
        "PROGRAM": shutil.copy(fixtures / "executorch/classifier.pte", f"{HOSTILE}.pte"),
        "LIST": write(f"{HOSTILE}.txt", "aten::relu\naten::no_such_operator").name,
        "TARGET": write(f"{HOSTILE}.yaml", "version: 1\nbase: ios-arm64").name,
        "MISSING": HOSTILE,
        "--MISSING": f"--{HOSTILE}",
    }
    _, out, err = run_cli(*(names.get(word, word) for word in command.split()))
    assert "error" in out + err
    assert not RUNNER_COMMAND.search(f"{out}\n{err}")


def test_a_builds_summary_gives_no_command(run_cli, monkeypatch):
    from selective.builds.verify import Check

    check = Check(model=HOSTILE, method=None, sample=None, largest_difference=None)
    sizes = {"size": 1, "shared_libraries": {}, "operators": 1, "roots": 1}
    built = selective.BuildResult(library=Path(HOSTILE), mode="safe", checks=[check], **sizes)
    monkeypatch.setattr("selective.cli.build.build_runtimes", lambda *_, **__: [built])
    out = run_cli("build", "relu.yaml", "-o", "out").out
    assert out.count("\n") == 3 and not RUNNER_COMMAND.search(out)


@given(st.lists(st.sampled_from([":", "#", "[", "vso", " ", "\n", "\r", "\t", "\\"])).map("".join))
def test_any_text_is_printed_as_text_and_data_reads_back_the_same(text):
    quoted = defused_in_quotes(json.dumps(text))
    selection = selective.SelectiveBuilder(
        debug_info=(text,), kernel_metadata={f"{text}!": {"Int"}}
    )
    listed = selective.render_yaml(selection)
    assert not RUNNER_COMMAND.search("\n".join([plain_lines(text), quoted, listed]))
    assert json.loads(quoted) == yaml.safe_load(listed)["debug_info"][-1] == text


@pytest.mark.parametrize(
    ("script", "code", "message"),
    [
        ('"$@" scan relu.yaml >/dev/full', 3, "error: No space left on device\n"),
        ('"$@" --help >/dev/full', 3, "error: No space left on device\n"),
        ('"$@" scan relu.yaml -o /dev/full', 3, "error: /dev/full: cannot be written"),
        ('"$@" scan missing.yaml 2>/dev/full', 2, ""),
        ('"$@" audit relu.yaml >&-', 0, ""),
        ('"$@" scan missing.yaml 2>&-', 2, ""),
        ('PYTHONIOENCODING=latin-1 "$@" lock relu.yaml --lock 鍵', 0, ""),
    ],
)
def test_a_full_closed_or_narrow_stream(script, code, message):
    if "/dev/full" in script and sys.platform != "linux":
        pytest.skip("only Linux has /dev/full")
    result = subprocess.run(["sh", "-c", script, "sh", *SELECTIVE], capture_output=True, text=True)
    assert result.returncode == code and message in result.stderr
    assert "Traceback" not in result.stderr and "Exception" not in result.stderr


@pytest.mark.parametrize("options", [(), ("-o", "/dev/stdout")])
def test_a_reader_that_has_left_is_no_error_to_report(options):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*SELECTIVE, "scan", "relu.yaml", *options]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert result.returncode == 141 and b"rror" not in result.stderr


def test_running_out_of_memory(run_cli, monkeypatch):
    monkeypatch.setattr("selective.cli.scan.read_inputs", lambda *_, **__: bytearray(2**62))
    result = run_cli("scan", "relu.yaml")
    assert result.code == 3 and result.err.startswith("error: out of memory")


@pytest.mark.parametrize("path", ["loop", "loop/x", "x" * 300, "relu.yaml/x"])
@pytest.mark.parametrize(
    "command",
    [
        "scan {}",
        "scan relu.yaml -o {}",
        "header relu.yaml -o {}",
        "build relu.yaml -o {}",
        "build relu.yaml -o out --target {}.yaml",
        "lock relu.yaml --lock {}",
        "check relu.yaml --no-lock --build {}",
        "check relu.yaml --lock {}",
        "capture model:example --emit-graph {}",
        "package {} -o out",
    ],
)
def test_a_path_that_cannot_be(command, path, run_cli):
    Path("loop").symlink_to("loop")
    assert run_cli(*command.format(path).split()).code == 2


@pytest.mark.parametrize("name", ["board.YAML", "board.Yml", "board.CMAKE"])
def test_a_targets_file_may_have_its_suffix_in_capitals(name, write):
    write(name, "version: 1\nbase: host")
    target = load_target(name)
    assert target.name == "board" and bool(target.toolchain_file) == name.endswith("CMAKE")


@pytest.mark.parametrize(
    "name", ["é", "a\xa0b", "a\u2028b", "a\nb", "a\tb", " a", "#a", "a\\b", "\ufeffa"]
)
def test_init_and_lock_write_what_they_can_read(name, run_cli, write):
    write(f"{name}.txt", "aten::relu")
    assert run_cli("init", f"{name}.txt").code == run_cli("lock").code == 0
    assert "is up to date" in run_cli("lock").out
    assert run_cli("check")[::2] == (0, "")


def test_init_refuses_a_name_that_is_not_utf8(run_cli, write):
    result = run_cli("init", write(os.fsdecode(b"caf\xe9.yaml"), "[aten::relu]").name)
    assert result.code == 2 and "has a name that is not UTF-8" in result.err
    assert not Path("selective.yaml").exists()


def test_every_path_of_the_api_may_be_a_string(write):
    write("graph.yaml", "- name: aten::relu\n  depends:\n  - name: aten::tanh")
    report = selective.run_audit(["relu.yaml"], op_deps="graph.yaml")
    assert "aten::tanh" in {entry.name for entry in report.entries}
    inputs = selective.read_inputs(["relu.yaml"])
    selective.write_lock(inputs, "my.lock")
    options = selective.CheckOptions(lock="my.lock", baseline="my.lock")
    assert selective.run_check(inputs, options).passed

    Path("tree").mkdir()
    for call in (
        lambda: selective.run_audit(["relu.yaml"], source="tree"),
        lambda: selective.generate_sources(inputs, "out", source="tree"),
        lambda: selective.build_runtime(inputs, "out", selective.BuildOptions(source="tree")),
        lambda: selective.build_runtimes(inputs, "out", [Path("tree")]),
        lambda: selective.build_runtime(inputs, "out", selective.BuildOptions(target=Path("tree"))),
        lambda: selective.run_check(
            inputs, selective.CheckOptions(lock="my.lock", builds=["tree"])
        ),
        lambda: selective.run_model("tree", "model.ptl", "sample.npz"),
        lambda: selective.package_cmake(["tree"], "out"),
        lambda: selective.package_aar(["tree"], "out.aar"),
        lambda: selective.diagnose_log("", build="tree"),
    ):
        with pytest.raises(selective.InputError, match="tree"):
            call()


def test_tabs_that_break_a_project_file_are_named(run_cli, write):
    write("selective.yaml", "version: 1\nmodels:\n\t- path: relu.yaml\n\t\trtol: 1")
    result = run_cli("scan")
    assert result.code == 2 and "selective.yaml:4" in result.err and "no tabs" in result.err


@pytest.mark.parametrize("platform", [None, "linux", {}, {"system": 1}, {"android_api_level": "x"}])
def test_a_damaged_platform(platform, run_cli, fixtures, write):
    manifest = json.loads((fixtures / "released/build/manifest.json").read_text())
    manifest["platform"] = (
        manifest["platform"] | platform if isinstance(platform, dict) and platform else platform
    )
    write("out/manifest.json", json.dumps(manifest))
    write("out/sizes.json", "")
    for command in ("audit out", "package out -o package", "run out relu.yaml relu.yaml"):
        result = run_cli(*command.split())
        assert result.code == 2 and "manifest.json: is damaged" in result.err
