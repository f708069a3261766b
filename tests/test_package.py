"""The wheel, as someone without the checkout gets it."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import lazy_loader
import pytest

ROOT = Path(__file__).parent.parent
INSTALLED_AS = {"selective": "selective", "cli": "selective/cli", "configs": "selective/configs"}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    for name in INSTALLED_AS:
        shutil.copytree(ROOT / name, folder / "checkout" / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder / "checkout")
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", folder, "checkout"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    (path,) = folder.glob("*.whl")
    with zipfile.ZipFile(path) as archive:
        yield archive


def test_the_wheel_holds_every_source_file_under_one_top_folder(wheel):
    expected = {
        f"{prefix}/{path.relative_to(ROOT / name).as_posix()}"
        for name, prefix in INSTALLED_AS.items()
        for path in (ROOT / name).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
    assert {"selective/py.typed", "selective/lite/cpp/hooks/ATen/Dispatch.h"} <= expected


def test_the_wheel_runs_outside_the_checkout_without_torch(
    wheel, fixtures, pytorch_source, tmp_path
):
    wheel.extractall(tmp_path / "site")
    program = (
        "import sys; sys.path.insert(0, 'site'); sys.modules['torch'] = None\n"
        "import selective.cli; assert 'site' in selective.cli.__file__; selective.cli.main()"
    )
    arguments = ["gen", fixtures / "scripted.ptl", "-o", "out", "--source", pytorch_source]
    subprocess.run([sys.executable, "-c", program, *arguments], cwd=tmp_path, check=True)
    assert '"cumsum"' in (tmp_path / "out/registries/RegisterCPU.cpp").read_text()


def test_the_checkout_runs_when_another_copy_is_installed(wheel, tmp_path):
    """As after a plain `pip install .`: Python finds the package in the current folder first."""
    wheel.extractall(tmp_path / "site")
    # -S leaves out the hook of an editable install, which would find these packages itself.
    paths = [tmp_path / "site", Path(lazy_loader.__file__).parents[1]]
    program = (
        f"import sys; sys.path += {list(map(str, paths))!r}\n"
        "import selective.cli, selective.configs; print(selective.configs.__file__)\n"
        "selective.cli.main(['audit', 'fixtures/operators/flat.yaml'])"
    )
    printed = subprocess.check_output([sys.executable, "-S", "-c", program], cwd=ROOT, text=True)
    assert printed.startswith(str(ROOT / "configs")) and "operators" in printed
