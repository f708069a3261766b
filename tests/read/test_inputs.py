"""Folders, list files, samples and project files."""

import re
from pathlib import Path

import pytest

from selective import InputError, read_inputs
from selective.core.inputs import Sample
from selective.core.project import Project, ProjectModel
from selective.core.sizes import parse_size


@pytest.fixture(autouse=True)
def in_the_test_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def model(write, fixtures):
    write("net.ptl", (fixtures / "mobilenet_v2.ptl").read_bytes())
    return Path("net.ptl")


def names(inputs):
    return [source.name for source in inputs.sources]


def test_a_flat_list_keeps_all_dtypes_of_a_traced_file_and_is_named(fixtures):
    traced, flat = fixtures / "operators/traced.yaml", fixtures / "operators/flat.yaml"
    inputs = read_inputs([traced, flat])
    assert inputs.selection.is_kernel_dtype_selected("copy_kernel", "Double")
    assert inputs.selection.origins_of("operators", "aten::relu") == {"flat.yaml", "traced.yaml"}
    assert [source.is_traced for source in inputs.sources] == [False, True]
    (note,) = inputs.notes
    assert "because of flat.yaml," in note
    assert read_inputs([flat, traced, flat]) == inputs


def test_content_decides_and_not_the_extension(write, model):
    inputs = read_inputs([write("list.ptl", "aten::relu"), write("net.yaml", model.read_bytes())])
    assert [source.model is not None for source in inputs.sources] == [False, True]


def test_the_sample_beside_a_model_is_found(write, model):
    assert read_inputs([model]).sources[0].samples == ()
    write("net.npz", b"")
    assert read_inputs([model]).sources[0].samples == (Sample(Path("net.npz")),)


def test_names_are_unique_and_never_absolute(write):
    paths = [write(name, "aten::relu") for name in ("a/x/ops", "b/x/ops", "c/ops", "other")]
    assert names(read_inputs(paths)) == ["a/x/ops", "b/x/ops", "c/ops", "other"]


def test_a_folder_gives_its_inputs_and_says_what_it_skipped(write, model, fixtures):
    write("deep/er/ops.txt", "# needed\naten::tanh")
    write("net.npz", (fixtures / "mobilenet_v2.npz").read_bytes())
    write("net.lines.json", '{"format_version":1,"lines_of":"0","places":[["f","aten::add"]]}')
    write("README.md", "- aten::sin is not used")
    write("export.py", "print('aten::cos')")
    write("labels.txt", "cat\ndog")
    write("config.json", '{"model": "net", "version": 2}')
    write("graph.yaml", "- name: aten::a")
    write(".cache/ops.yaml", "- aten::exp")
    write("out/selected_operators.yaml", "- aten::log")
    write("out/selected_mobile_ops.h", "")
    inputs = read_inputs(["."])
    assert names(inputs) == ["net.ptl", "ops.txt"]
    assert re.fullmatch(r"\.: skipped graph.yaml, README.md, .* and 1 more", *inputs.notes)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ops.yaml", ""),
        ("ops.yaml", "- oops\n- aten::a"),
        ("ops.txt", "aten::a\noops"),
        ("ops.json", '{"operators": {'),
        ("net.ptl", b""),
        ("net.ptl", b"PK\3\4 cut short"),
    ],
)
def test_a_damaged_input_in_a_folder_is_not_skipped(write, name, content):
    write("good.yaml", "- aten::relu")
    write(name, content)
    with pytest.raises(InputError, match=re.escape(name)):
        read_inputs(["."])


def test_a_list_file(write):
    for name in ("a", "b", "with space", "lists/beside"):
        write(name, "aten::relu")
    write("lists/all", "# inputs\r\na b\r\nwith space\r\nbeside\r\n".encode("utf-16"))
    assert names(read_inputs(["@lists/all"])) == ["a", "b", "beside", "with space"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "selective init"),
        ([""], "empty path"),
        (["opz.yaml"], "Did you mean ops.yaml"),
        (["@absent"], "absent: cannot be read"),
        (["@empty"], "empty:1: names no files"),
        (["@stale"], "stale:2: 'gone' does not exist"),
        (["docs"], "holds no model"),
    ],
)
def test_inputs_that_give_nothing(write, arguments, words):
    write("ops.yaml", "- aten::relu")
    write("empty", "\n")
    write("stale", "ops.yaml\ngone")
    write("docs/notes.txt", "hello")
    with pytest.raises(InputError, match=words):
        read_inputs(arguments)


def test_a_project_file(write, model):
    for name in ("net.npz", "app/large.npz", "app/op.cpp"):
        write(name, b"")
    write("app/lists/extra.yaml", "- aten::tanh")
    text = r"""
version: 1
models:
  - path: ../net.ptl
    samples: {forward: [large.npz]}
  - lists\extra.yaml
operators: [aten::zeros]
deny: aten::fft_*
targets: [host]
mode: Safe
rtol: 1e-3
atol: 0
max_size: 2.5 MB
custom_sources: [op.cpp]
"""
    write("app/selective.yaml", text)
    inputs = read_inputs(["app/selective.yaml"])
    assert inputs.project == Project(
        Path("app/selective.yaml"),
        models=(
            ProjectModel(Path("app/../net.ptl"), {"forward": (Path("app/large.npz"),)}),
            ProjectModel(Path("app/lists/extra.yaml")),
        ),
        operators=("aten::zeros",),
        deny=("aten::fft_*",),
        targets=("host",),
        mode="safe",
        rtol=0.001,
        atol=0.0,
        max_size=2_500_000,
        custom_sources=(Path("app/op.cpp"),),
    )
    assert names(inputs) == ["extra.yaml", "net.ptl", "selective.yaml"]
    assert [sample.path.name for sample in inputs.sources[1].samples] == ["net.npz", "large.npz"]
    assert inputs.selection.origins_of("operators", "aten::zeros") == {"selective.yaml"}


def test_the_default_project_may_list_its_own_folder(write, model):
    write("selective.yaml", "version: 1\nmodels: .")
    assert names(read_inputs([])) == names(read_inputs(["."])) == ["net.ptl"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("version: 1\nmodles: [net.ptl]", ":2: unknown key 'modles'\nDid you mean models"),
        ("verison: 1\nmodels: [net.ptl]", ":1: unknown key 'verison'\nDid you mean version"),
        ("models: [net.ptl]", ":1: has no version"),
        ("new: 1\nversion: 2", ":2: the version is '2'"),
        ("version: 1\nmodels:", "selective.yaml: names no models"),
        ("version: 1\nmodels: selective.yaml", "selective.yaml: names no models"),
        ("version: 1\nmodels: [nett.ptl]", ":2: 'nett.ptl' does not exist\nDid you mean net.ptl"),
        ("version: 1\nmodels:\n- samples: []", ":3: this model has no path"),
        ("version: 1\nmodels:\n- {path: net.ptl, sample: a}", ":3: .*\nDid you mean samples"),
        ("version: 1\nmodels:\n- {path: ., samples: net.ptl}", "is not a model"),
        ("version: 1\nmodels:\n- {path: net.ptl, samples: {foward: .}}", "Did you mean forward"),
        ("version: 1\nmode: safe\nmode: traced", ":3: mode is given twice"),
        ("version: 1\nmode: trace", ":2: .*\nDid you mean traced"),
        ("version: 1\nrtol: nan", ":2: 'nan' is not a tolerance"),
        ("version: 1\natol: -1", ":2: '-1' is not a tolerance"),
        ("version: 1\nmax_size: big", ":2: 'big' is not a size"),
        ("version: 1\ndeny: [fft]", ":2: 'fft' is not an operator pattern"),
        ("version: 1\nmodels: net.ptl\n---\n- aten::a", ":4: a project file holds one document"),
    ],
)
def test_faults_in_a_project_file(write, model, text, words):
    write("selective.yaml", text)
    with pytest.raises(InputError, match=words):
        read_inputs([])


def test_a_folder_does_not_skip_what_its_project_names(write, model):
    write("graph.yaml", "- name: aten::a")
    write("selective.yaml", "version: 1\nmodels: [graph.yaml]\noperators: [aten::relu]")
    with pytest.raises(InputError, match="dependency graph"):
        read_inputs(["."])


def test_two_projects_are_refused(write):
    with pytest.raises(InputError, match="second project"):
        read_inputs([write(name, "version: 1\noperators: aten::a") for name in "ab"])


@pytest.mark.parametrize(
    ("text", "size"),
    [("4055024", 4055024), ("4,055,024", 4055024), ("2.3mb", 2_300_000), ("1.5 KiB", 1536)],
)
def test_sizes(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("text", ["0", "-1", "1.5", "1,500 MB", "4 M", "4 parsecs", ""])
def test_sizes_that_are_wrong_or_ambiguous(text):
    with pytest.raises(InputError, match="not a size"):
        parse_size(text)
