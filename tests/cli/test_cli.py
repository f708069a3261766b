"""The command's frame, `scan`, `init`, and how outputs are written."""

import errno
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from selective.cli.group import COMMANDS

import selective
from selective.system.files import write_if_changed


@pytest.fixture
def flat(fixtures):
    return fixtures / "operators/flat.yaml"


def test_help_and_version(run_cli):
    assert all(f"  {name} " in run_cli("--help").out for name in COMMANDS)
    assert re.fullmatch(r"selective \d+\.\d+\S*\n", run_cli("--version").out)
    assert run_cli("nonsense").code == 2


def test_every_public_name_exists():
    assert all(getattr(selective, name).__name__ == name for name in selective.__all__)
    assert not hasattr(selective, "nonsense")


def test_scan_prints_results_to_stdout_and_notes_to_stderr(run_cli, flat, fixtures, tmp_path):
    inputs = [flat, fixtures / "operators/traced.yaml"]
    code, out, err = run_cli("scan", *inputs)
    assert code == 0
    assert len(yaml.safe_load(out)["operators"]) == 5
    assert err.startswith("note: all dtypes")
    saved = tmp_path / "new/merged.yaml"
    assert run_cli("scan", *inputs, "-o", saved).out == ""
    assert saved.read_text() == out == run_cli("scan", saved).out


def test_scan_reads_and_writes_pipes():
    command = [sys.executable, "-m", "selective", "scan", "/dev/stdin", "-o", "/dev/stdout"]
    result = subprocess.run(command, input=b"aten::relu", capture_output=True, check=True)
    assert list(yaml.safe_load(result.stdout)["operators"]) == ["aten::relu"]


def test_a_closed_pipe_is_not_an_error_message(flat):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "selective", "scan", flat]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("error", "code", "message"),
    [
        (selective.VerificationError("differs"), 1, "differs"),
        (selective.InputError("bad", where="a:1", hint="Mend it."), 2, "a:1: bad\n  Mend it."),
        (selective.ToolError("no compiler"), 3, "no compiler"),
        (OSError(errno.EIO, "Input/output error", "cache"), 3, "cache: Input/output error"),
        (KeyboardInterrupt(), 130, "interrupted"),
    ],
)
def test_errors_become_exit_codes(run_cli, monkeypatch, error, code, message):
    def fail(arguments, **options):
        raise error

    monkeypatch.setattr("selective.cli.scan.read_inputs", fail)
    assert run_cli("scan") == (code, "", f"error: {message}\n")


def test_a_flat_list_needs_no_heavy_import(flat, tmp_path):
    program = "import sys, selective.cli\ntry: selective.cli.main()\nfinally: print(*sys.modules)"
    command = [sys.executable, "-c", program, "header", flat, "-o", tmp_path]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "selective.emit.header" in modules
    assert not {"yaml", "rich", "numpy", "torch"} & set(modules)


def test_bad_input_leaves_the_previous_header_whole(run_cli, flat, write, tmp_path):
    run_cli("header", flat, "-o", tmp_path / "out")
    before = (tmp_path / "out/selected_mobile_ops.h").read_bytes()
    assert run_cli("header", write("empty.yaml", ""), "-o", tmp_path / "out").code == 2
    assert [path.read_bytes() for path in (tmp_path / "out").iterdir()] == [before]


def test_an_output_path_that_cannot_be_used(run_cli, flat, write, tmp_path):
    for arguments in (["header", flat, "-o", write("file", "")], ["scan", flat, "-o", tmp_path]):
        code, _, err = run_cli(*arguments)
        assert code == 2
        assert "cannot be written" in err


def test_init_lists_the_models_here_and_keeps_an_existing_file(
    run_cli, write, fixtures, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write("a: b/#net é.ptl", (fixtures / "mobilenet_v2.ptl").read_bytes())
    assert run_cli("init").code == 0
    assert run_cli("scan").out == run_cli("scan", fixtures / "mobilenet_v2.ptl").out != ""
    assert run_cli("init", write("ops.txt", "aten::relu")).code == 2
    assert run_cli("init", "--force", "absent.ptl").code == 2
    assert [source.name for source in selective.read_inputs([]).sources] == ["#net é.ptl"]
    assert run_cli("init", "--force", tmp_path / "ops.txt").code == 0
    assert yaml.safe_load(Path("selective.yaml").read_text())["models"] == ["ops.txt"]


def test_the_keys_that_init_suggests_are_valid(run_cli, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("ops/my_op.cpp", "")
    run_cli("init")
    write("selective.yaml", re.sub(r"# (\w+: )", r"\1", Path("selective.yaml").read_text()))
    project = selective.read_inputs([]).project
    # The last two are in the file that is written for ExecuTorch.
    unset = [name for name, value in vars(project).items() if not value]
    assert unset == ["models", "runtime", "kernels"]


def test_an_unchanged_file_is_not_touched(tmp_path):
    path = tmp_path / "new/file"
    assert write_if_changed(path, "é")
    os.utime(path, (1, 1))
    assert not write_if_changed(path, "é".encode())
    assert path.stat().st_mtime == 1


def test_a_replaced_file_keeps_its_mode_and_its_links(write, tmp_path):
    target, link = write("target", "old"), tmp_path / "link"
    target.chmod(0o640)
    link.symlink_to(target)
    assert write_if_changed(link, "new")
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o640)


def test_a_full_disk_leaves_the_old_file_and_no_litter(write, tmp_path, monkeypatch):
    path = write("file", "old")

    def write_half(self, data):
        self.write_text("ne")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_half)
    with pytest.raises(selective.ToolError, match="No space left"):
        write_if_changed(path, "new")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
