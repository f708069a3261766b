import importlib
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from selective.catalog.release import load_release
from selective.core.platforms import this_machine

# The sources come from a mirror. No test may load Debian's archive, unless it is named here.
os.environ.setdefault("SELECTIVE_ARCHIVE", "")

settings.register_profile(
    "quick",
    max_examples=50,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


class Run(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(scope="session")
def unavailable():
    """`unavailable(reason)` skips the test, or fails it in CI, where nothing may be left out."""

    def stop(reason):
        if os.environ.get("CI"):
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)

    return stop


@pytest.fixture(scope="session")
def require_tool(unavailable):
    """`require_tool(*names)` gives the path of the first of these programs that is installed."""

    def find(*names):
        found = next(filter(None, map(shutil.which, names)), None)
        return found or unavailable(f"{' or '.join(names)} is not installed")

    return find


@pytest.fixture(scope="session")
def pytorch_source(unavailable):
    """PyTorch 2.6.0's source tree. Tests must not write into it."""
    if tree := os.environ.get("SELECTIVE_TEST_SOURCE"):
        return Path(tree)
    from selective.core.errors import ToolError
    from selective.lite.building.source.fetch import fetch_sources

    try:
        return fetch_sources(load_release())
    except ToolError as error:
        return unavailable(f"PyTorch's sources could not be fetched: {error}")


@pytest.fixture(scope="session")
def fixtures():
    return Path(__file__).parent.parent / "fixtures"


@pytest.fixture
def pretrained(fixtures, monkeypatch):
    """The benchmark of that name."""
    monkeypatch.syspath_prepend(fixtures.parent / "benchmarks")
    return importlib.import_module("pretrained")


@pytest.fixture
def export_pretrained(pretrained, tmp_path, unavailable):
    def export(name, exporter):
        try:
            return pretrained.export(name, exporter, tmp_path)
        except (ImportError, OSError) as error:
            unavailable(f"{name} could not be loaded from the model hub: {error}")

    return export


@pytest.fixture
def run_cli(capsys):
    """`run_cli("scan", path)` runs the command in this process: its exit code, stdout, stderr."""
    from selective.cli import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Run(stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def on_windows():
    """`on_windows(folder, "scan a.ptl", ...)` is `run_cli` of each, on an imitation of Windows."""

    def run(folder, *commands):
        words = json.dumps([command.split() for command in commands])
        script = Path(__file__).parent / "system/as_windows.py"
        start = [sys.executable, "-X", "warn_default_encoding", script, words]
        return [Run(*each) for each in json.loads(subprocess.check_output(start, cwd=folder))]

    return run


@pytest.fixture
def write(tmp_path):
    """`write(name, content)` saves text or bytes in the test's folder, and gives the path."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache folder of the test's own."""
    monkeypatch.setenv("SELECTIVE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def complete_manifest():
    """`complete_manifest(fields)` fills in all that a made-up manifest leaves out."""
    platform = {"system": "linux", "architecture": this_machine().architecture}
    names = ("shared_libraries", "models", "operators", "kernel_dtypes", "custom_classes")
    defaults = {
        "format_version": 1,
        "runtime": "lite",
        "pytorch_version": "2.6.0",
        "target": "host",
        "platform": platform | {"android_abi": None, "android_api_level": None},
        "compiler": "cc",
        "mode": "traced",
        "traced_on": "host",
        "verified": True,
        "lto": False,
        "inputs": [],
        "backends": ["CPU"],
        "keeps_all_dtypes": False,
        "compiled_files": [],
        **{name: {} for name in (*names, "build_features", "parts")},
    }
    model = {"roots": [], "methods": {}, "unreached_roots": None, "samples": []}

    def complete(fields):
        if models := fields.get("models", {}):
            models = {name: model | entry for name, entry in models.items()}
        return defaults | fields | {"models": models}

    return complete


@pytest.fixture
def with_version(tmp_path):
    """`with_version(model, n)` is a copy that claims version n of our own operators."""

    def copy(model, version):
        path = tmp_path / f"version-{version}.ptl"
        with zipfile.ZipFile(model) as old, zipfile.ZipFile(path, "w") as new:
            for name in old.namelist():
                data = old.read(name)
                if name.endswith("/selective.json"):
                    data = json.dumps(json.loads(data) | {"operators_version": version})
                new.writestr(name, data)
        return path

    return copy


@pytest.fixture(scope="session")
def study_of():
    """`study_of(inputs, mode, **more)` studies them for the lite interpreter, as a command does."""
    from dataclasses import replace

    from selective.catalog.release import load_release
    from selective.core.plan import Choice, decide
    from selective.lite.resolve.study import Study

    def study(inputs, mode=None, **more):
        return Study.of(inputs, load_release(), replace(decide(inputs, Choice(mode)), **more))

    return study


@pytest.fixture
def plan_of_build(monkeypatch, tmp_path):
    """`plan_of_build(inputs, lock, **options)` is the plan with which it would start to compile."""
    import selective
    from selective.lite.planned import PlannedLite

    class Started(Exception):
        pass

    def stop(planned, *_):
        raise Started(planned.study.plan)

    def build(inputs, lock=None, **options):
        options = selective.BuildOptions(**options)
        try:
            selective.build_runtimes(inputs, tmp_path / "out", options=options, lock=lock)
        except Started as started:
            return started.args[0]

    monkeypatch.setattr(PlannedLite, "build", stop)
    return build
