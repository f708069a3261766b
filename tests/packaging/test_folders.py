"""The folders that packaging reads and writes, and the notices."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selective.builds.folder import open_builds
from selective.core.errors import InputError
from selective.lite.package.notices import collect_notices, ndk_notices, render_notices
from selective.packaging.package_folder import CONTENTS, write_package
from selective.packaging.resources import DATA


def test_a_parent_folder_gives_each_build_once_and_in_order(fake_build, tmp_path):
    second, first = fake_build("out/a", "x86_64"), fake_build("out/b", "arm64-v8a")
    assert [build.path for build in open_builds([second, tmp_path / "out"])] == [first, second]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (
            {"library": {"size": 1, "sha256": "0"}},
            "is not the library that manifest.json describes",
        ),
        ({"target": "../up"}, "manifest.json: is damaged"),
        ({"shared_libraries": {'x")': 1}}, "manifest.json: is damaged"),
        ({"platform": {"system": "android"}}, "manifest.json: is damaged"),
        ({"models": []}, "manifest.json: is damaged"),
        ({"format_version": 99}, "Upgrade selective"),
    ],
)
def test_a_bad_build_is_refused_and_nothing_is_written(
    fake_build, run_cli, tmp_path, fields, message
):
    result = run_cli("package", fake_build("build", **fields), "-o", tmp_path / "package")
    assert result.code == 2 and message in result.err
    assert not (tmp_path / "package").exists()


def test_ambiguous_or_missing_builds_are_refused(fake_build, tmp_path):
    with pytest.raises(InputError, match="is a second build for host"):
        open_builds([fake_build("a"), fake_build("b")])
    with pytest.raises(InputError, match="is a build, and holds another in inner"):
        open_builds([fake_build("a/inner").parent])
    with pytest.raises(InputError, match="Give a folder that `selective build` wrote"):
        open_builds([tmp_path / "nowhere"])


def test_a_build_that_lacks_its_parts_is_refused_with_warnings_about_it(
    fake_build, run_cli, tmp_path
):
    result = run_cli("package", fake_build("b", "x86_64", verified=False), "-o", tmp_path / "p")
    assert result.code == 3
    for text in ("was not verified", "not yet run", "has no licence notices"):
        assert text in result.err


def test_writing_again_touches_only_what_changed_and_removes_only_its_own(tmp_path, write):
    write_package({"lib/same": b"1", "lib/changed": b"2", "include/deep/old.h": b"3"}, tmp_path)
    theirs = write("lib/libcpuinfo.so.0", "someone else's")
    stamp = (tmp_path / "lib/same").stat()
    write_package({"lib/same": b"1", "lib/changed": b"4"}, tmp_path)
    assert (tmp_path / "lib/same").stat().st_ino == stamp.st_ino
    assert not stamp.st_mode & 0o111
    assert (tmp_path / "lib/changed").read_bytes() == b"4"
    assert theirs.exists() and not (tmp_path / "include").exists()


NAMES = st.from_regex(r"((lib|include|é d)/){0,2}[ab]\.h", fullmatch=True)


@given(st.lists(st.dictionaries(NAMES, st.binary(max_size=2), max_size=4), min_size=1, max_size=3))
def test_a_folder_holds_just_the_last_package_written_to_it(tmp_path_factory, packages):
    folder = tmp_path_factory.mktemp("package")
    for files in packages:
        write_package(files, folder)
    (folder / CONTENTS).unlink()
    found = (path for path in folder.rglob("*") if path.is_file())
    assert {str(path.relative_to(folder)): path.read_bytes() for path in found} == packages[-1]


def test_a_list_of_contents_cannot_remove_files_outside_the_package(tmp_path, write):
    outside = write("outside", "")
    write(f"package/{CONTENTS}", json.dumps({"files": ["../outside", str(outside)]}))
    write_package({}, tmp_path / "package")
    assert outside.exists()


def test_notices_follow_the_compiled_files_and_the_header_libraries(tmp_path, write):
    write("LICENSE", "\ufeffPyTorch's terms\r\n")
    write("aten/nested/LICENSE", "nested terms")
    write("third_party/LICENSES_BUNDLED.txt", "a list")
    write("third_party/added/COPYING", "added terms")
    write("third_party/unused/LICENSE", "unused terms")
    write("third_party/fmt/LICENSE.rst", "header terms")
    write("third_party/pocketfft/pocketfft_hdronly.h", "")
    compiled = ["aten/nested/src/a.c", "third_party/added/b.c", "registries/RegisterCPU.cpp"]
    notices = collect_notices(tmp_path, compiled)
    assert notices.pop("selective: LICENSE").startswith("MIT")
    assert notices == {
        "PyTorch: LICENSE": "PyTorch's terms",
        "nested: LICENSE": "nested terms",
        "added: COPYING": "added terms",
        "fmt: LICENSE.rst": "header terms",
    }
    text = render_notices(notices, "2.6.0")
    assert text == render_notices(dict(reversed(notices.items())), "2.6.0")
    assert all(each.encode() in text for each in notices.values())

    with pytest.raises(InputError, match="no licence file for bare"):
        collect_notices(tmp_path, ["third_party/bare/src/c.c"])


def test_a_licence_is_found_in_a_wrapped_submodule_and_none_hides_another(tmp_path, write):
    write("LICENSE", "PyTorch's terms")
    write("third_party/gemmlowp/gemmlowp/LICENSE", "wrapped terms")
    write("third_party/cpuinfo/LICENSE", "cpuinfo's terms")
    write("third_party/cpuinfo/deps/clog/LICENSE", "one clog's terms")
    write("aten/qnnpack/deps/clog/LICENSE", "another clog's terms")
    compiled = ["third_party/cpuinfo/deps/clog/clog.c", "aten/qnnpack/deps/clog/clog.c"]
    notices = collect_notices(tmp_path, compiled)
    assert notices["gemmlowp: LICENSE"] == "wrapped terms"
    assert {"cpuinfo's terms", "one clog's terms", "another clog's terms"} < {*notices.values()}


def test_the_ndks_notice_is_taken_from_above_its_compiler(write):
    write("ndk/NOTICE", "the NDK's terms")
    assert [*ndk_notices(write("ndk/bin/clang++", "")).values()] == ["the NDK's terms"]


def test_the_shipped_licence_is_the_projects(fixtures):
    assert (DATA / "LICENSE").read_text() == (fixtures.parent / "LICENSE").read_text()
