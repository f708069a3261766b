import os
import subprocess
from dataclasses import replace
from types import SimpleNamespace

import pytest

from selective import InputError, ToolError
from selective.catalog.release import load_release
from selective.lite.building.source import fetch as sources
from selective.lite.building.source.catalogs import RELIED_ON
from selective.lite.building.source.tree import open_tree, require_submodules

pytestmark = pytest.mark.usefixtures("cache")


@pytest.fixture
def git(require_tool, monkeypatch):
    program = require_tool("git")
    settings = {"protocol.file.allow": "always", "user.name": "test", "user.email": "test@test"}
    monkeypatch.setenv("GIT_CONFIG_COUNT", str(len(settings)))
    for place, (key, value) in enumerate(settings.items()):
        monkeypatch.setenv(f"GIT_CONFIG_KEY_{place}", key)
        monkeypatch.setenv(f"GIT_CONFIG_VALUE_{place}", value)

    def run(folder, *arguments):
        return subprocess.check_output([program, "-C", folder, *arguments], text=True).strip()

    return run


@pytest.fixture
def small_tree(write, tmp_path):
    write("tree/version.txt", "2.6.0a0\n")
    write("tree/aten/src/ATen/native/native_functions.yaml", "[]\n")
    write("tree/aten/src/ATen/native/Fill.cpp", '#include "Fill.h"\n#include "Part.cpp"\n')
    write("tree/aten/src/ATen/native/Fill.h", "// a header\n")
    write("tree/aten/src/ATen/native/Part.cpp", "// included by another file\n")
    return tmp_path / "tree"


def test_git_fetches_the_pinned_commit_and_only_the_pinned_submodules(
    git, small_tree, write, tmp_path, monkeypatch
):
    write("library/CMakeLists.txt", "")
    library = write("library/library.h", "// a dependency\n").parent
    for repository in (library, small_tree):
        git(repository, "init")
        git(repository, "add", ".")
        git(repository, "commit", "-m", "first")
    for path in (*load_release().pins.submodules, "third_party/unwanted"):
        git(small_tree, "submodule", "add", library.as_uri(), path)
    git(small_tree, "commit", "-m", "submodules")
    git(small_tree, "tag", load_release().pins.git_tag)
    write("tree/version.txt", "2.7.0a0\n")
    git(small_tree, "commit", "-am", "later")
    monkeypatch.setenv("SELECTIVE_GIT_URL", small_tree.as_uri())
    tagged = git(small_tree, "rev-parse", "HEAD~1")
    with pytest.raises(ToolError, match=f"SELECTIVE_GIT_COMMIT={tagged}"):
        sources.fetch_sources(load_release())
    monkeypatch.setenv("SELECTIVE_GIT_COMMIT", "main")
    with pytest.raises(InputError, match="40 hexadecimal"):
        sources.fetch_sources(load_release())
    monkeypatch.delenv("SELECTIVE_GIT_COMMIT")
    release = SimpleNamespace(pins=replace(load_release().pins, git_commit=tagged))
    assert open_tree(sources.fetch_sources(release)).version == "2.6.0"
    monkeypatch.setenv("SELECTIVE_GIT_COMMIT", git(small_tree, "rev-parse", "HEAD"))
    assert open_tree(sources.fetch_sources(load_release())).version == "2.7.0"
    monkeypatch.setenv("SELECTIVE_GIT_COMMIT", tagged)

    fetched = sources.fetch_sources(load_release())

    tree = open_tree(fetched)
    assert tree.version == "2.6.0"
    require_submodules(tree)
    assert not (fetched / "third_party/unwanted/library.h").exists()
    small_tree.rename(tmp_path / "gone")
    assert sources.fetch_sources(load_release()) == fetched


def test_a_failed_clone_is_not_taken_for_sources(git, tmp_path, monkeypatch):
    monkeypatch.setenv("SELECTIVE_GIT_URL", (tmp_path / "nothing").as_uri())
    for _ in range(2):
        with pytest.raises(ToolError, match="cloning PyTorch failed"):
            sources.fetch_sources(load_release())


@pytest.mark.parametrize(
    ("name", "is_shared"), [("Fill.cpp", False), ("Fill.h", True), ("Part.cpp", True)]
)
def test_an_edit_changes_only_the_digests_that_depend_on_it(small_tree, name, is_shared):
    before = open_tree(small_tree)
    with (small_tree / "aten/src/ATen/native" / name).open("a") as file:
        file.write("// edited\n")
    after = open_tree(small_tree)
    assert after.digest != before.digest
    assert (after.shared_digest != before.shared_digest) == is_shared


def test_dates_and_leftovers_do_not_change_a_trees_digest(small_tree, write):
    before = open_tree(small_tree).digest
    os.utime(small_tree / "version.txt", (0, 0))
    write("tree/torch/lib/libtorch.so", "built")
    write("tree/build/CMakeCache.txt", "built")
    assert open_tree(small_tree).digest == before


def test_linked_folders_are_read_and_loops_are_not(small_tree, tmp_path):
    before = open_tree(small_tree).digest
    native = small_tree / "aten/src/ATen/native"
    native.symlink_to(native.rename(tmp_path / "elsewhere"))
    (native / "loop").symlink_to(small_tree / "aten")
    assert open_tree(small_tree).digest == before


def test_a_checkout_without_submodules_gets_the_command_that_mends_it(small_tree):
    with pytest.raises(InputError, match=r"git submodule update --init .*third_party/XNNPACK"):
        require_submodules(open_tree(small_tree))


def test_other_folders_and_versions_are_refused_at_once(
    small_tree, write, run_cli, fixtures, pytorch_source
):
    arguments = ("build", fixtures / "scripted.ptl", "-o", small_tree.parent / "out", "--source")
    result = run_cli(*arguments, small_tree / "aten")
    assert (result.code, "not a PyTorch source tree" in result.err) == (2, True)
    write("tree/version.txt", "2.9.1\n")
    result = run_cli(*arguments, small_tree)
    assert (result.code, "selective catalog" in result.err) == (2, False)
    assert "2.9.1 cannot be built" in result.err and "Use 2.6.0" in result.err
    assert "cannot be built" in run_cli("catalog", "--source", small_tree).err
    for name in RELIED_ON:
        write(f"tree/{name}", (pytorch_source / name).read_bytes())
    result = run_cli(*arguments, small_tree)
    assert result.code == 2
    assert "2.9.1" in result.err and "2.6.0" in result.err and "selective catalog" in result.err
