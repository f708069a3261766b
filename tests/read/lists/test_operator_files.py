import json
import subprocess
import sys

import pytest
import yaml

from selective import InputError, Operator, SelectiveBuilder, read_inputs
from selective.read.lists.op_deps import read_op_deps

NAMES = ["aten::add.Tensor", "aten::relu"]
SCHEMA = "aten::add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor"


@pytest.fixture
def read(write):
    return lambda content: read_inputs([write("input", content)])


@pytest.mark.parametrize(
    "text",
    [
        "- aten::add.Tensor\n- aten::relu\n",
        "---\n- aten::relu  # why\n   - 'aten::add.Tensor' \n-\taten::relu\n...\n",
        '- " aten::relu "\n-\n- aten::add.Tensor\n',
        "aten::add.Tensor\n\n  aten::relu # note: needed\n",
        "aten::relu # note: needed\naten::add.Tensor",
        "aten::add.Tensor, aten::relu,\n",
        "aten::add.Tensor;aten::relu;",
        '"aten::add.Tensor;aten::relu"',
        'set(OPS "aten::add.Tensor;aten::relu")',
        "set(OPS\n  aten::add.Tensor\n  aten::relu\n)\n",
        "list(APPEND OPS aten::add.Tensor aten::relu)",
        "OP_LIST:STRING=aten::add.Tensor;aten::relu",
        '-DOP_LIST="aten::add.Tensor,aten::relu"',
        "[aten::add.Tensor, aten::relu]",
        f"ops = {NAMES}",
        str(NAMES),
        str(tuple(NAMES)),
        "{'aten::add.Tensor', 'aten::relu'}",
        "frozenset({'aten::add.Tensor', 'aten::relu'})",
        str(dict.fromkeys(NAMES).keys()),
        json.dumps(NAMES, indent="\t"),
        json.dumps({"root_operators": NAMES}, separators=(",", ":")),
        json.dumps(dict.fromkeys(NAMES, 3)),
        yaml.safe_dump(set(NAMES)),
        yaml.dump(tuple(NAMES)),
        f"- {SCHEMA}\n- aten::relu(Tensor self) -> Tensor",
        f"{SCHEMA}\naten::relu\n",
        str((SCHEMA, "aten::relu")),
        "- aten::add.Tensor\n---\n---\nroot_operators: aten::relu\n",
        "root_operators:\n  aten::add.Tensor: 12\n  aten::relu: 1\n",
        "operators: [aten::add.Tensor, aten::relu]",
    ],
)
def test_every_spelling_of_a_list(read, text):
    inputs = read(text)
    assert inputs.selection == SelectiveBuilder.from_operator_names(NAMES)
    assert not inputs.sources[0].is_traced


SAVINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a bom": lambda text: text.encode("utf-16-le"),
    "carriage returns": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: text.replace("  ", "\t"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "trailing spaces": lambda text: text.replace("\n", " \t\n\n"),
    "utf-8 comment": lambda text: f"# 算子 für\u2028alle\n{text}",
    "windows-1252 comment": lambda text: f"# größe – €\n{text}".encode("cp1252"),  # noqa: RUF001
    "two documents": lambda text: f"{text}---\n{text}",
    "joined files": lambda text: text.encode("utf-8-sig") * 2,
    "yes and no": lambda text: text.replace("true", "Yes").replace("false", "NO"),
    "dtype spellings": lambda text: text.replace("Float", "FLOAT").replace("Long", "torch.int64"),
    "json": lambda text: json.dumps(yaml.safe_load(text)),
    "printed": lambda text: str(yaml.safe_load(text)),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", ["flat.yaml", "traced.yaml", "lists.yaml"])
def test_files_as_people_save_them(read, fixtures, name, saving):
    clean = fixtures / "operators" / name
    assert read(SAVINGS[saving](clean.read_text())).selection == read_inputs([clean]).selection


@pytest.mark.parametrize("name", ["traced.yaml", "lists.yaml"])
def test_traced_dialects(fixtures, name):
    inputs = read_inputs([fixtures / "operators" / name])
    assert inputs.sources[0].is_traced
    assert inputs.notes == ()
    assert inputs.selection == SelectiveBuilder(
        operators={
            "aten::relu": Operator("aten::relu"),
            "aten::clamp_min": Operator("aten::clamp_min", is_root_operator=False),
        },
        kernel_metadata={"clamp_min_scalar_cpu": {"Float", "Long"}, "copy_kernel": {"Float"}},
        custom_classes={"LinearOpContext"},
    )


def test_omitted_flags_are_true(read):
    operators = read(
        "operators:\n  aten::a:\n  aten::b: {is_root_operator: No}"
    ).selection.operators
    assert operators["aten::a"] == Operator("aten::a", True, True, True)
    assert operators["aten::b"] == Operator("aten::b", False, True, True)


def test_anchors_and_merge_keys_mean_what_they_do_in_yaml(read):
    text = """
operators:
  aten::a: &base {is_root_operator: true, include_all_overloads: false}
  aten::b: *base
  aten::c: {<<: *base, is_root_operator: false}
include_all_non_op_selectives: true
"""
    assert read(text).selection == SelectiveBuilder.from_yaml_dict(yaml.safe_load(text))


def test_an_untraced_document_is_not_narrowed_by_a_traced_one(read, fixtures):
    inputs = read((fixtures / "operators/traced.yaml").read_text() + "---\noperators: [aten::mul]")
    assert inputs.selection.is_kernel_dtype_selected("mul_cpu", "Double")
    assert not inputs.sources[0].is_traced


def test_roots_with_dtypes_are_not_a_trace(read):
    assert not read("root_operators: [aten::a]\nkernel_metadata: {a: Int}").sources[0].is_traced


def test_a_qualified_class_name_becomes_the_bare_one(read):
    text = "custom_classes: [__torch__.torch.classes.xnnpack.Conv2dOpContext]"
    assert read(text).selection.custom_classes == {"Conv2dOpContext"}


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("", 1, "is empty"),
        ("# nothing\n\n", 1, "is empty"),
        ("---\n", 1, "is empty"),
        ("{}", 1, "is empty"),
        (b"\xff\xfe", 1, "is empty"),
        ("debug_info: [x]", 1, "says nothing of operators"),
        ("- aten::a\n- add\n", 2, "'add' is not an operator name"),
        ("aten::a\naten.add.Tensor\n", 2, "Did you mean aten::add.Tensor"),
        ('- aten::a\n- "aten::b\\n#include <x>"', 2, "not an operator name"),
        ("- aten::a\n- aten::b;int x", 2, "not an operator name"),
        ("- aten::a\n- aten::b\\\n", 2, "not an operator name"),
        ("aten::a\naten::b/*", 2, "not an operator name"),
        ('aten::a\naten::b"', 2, "not an operator name"),
        ("- aten::a\n- aten::r\u0435lu", 2, "not an operator name"),
        (f"{SCHEMA}, aten::relu(Tensor self) -> Tensor", 1, "not an operator name"),
        ("- aten::a\n- [aten::b]", 2, "found a list"),
        ("custom_classes:\n- A;B", 2, "not a custom class name"),
        ("build_features:\n- a//", 2, "not a build feature name"),
        ("kernel_metadata:\n  'a\") || (\"': [Float]", 2, "not a kernel tag"),
        ("kernel_metadata:\n  add:\n  - Flaot", 3, "unknown dtype 'Flaot'"),
        ("kernel_metadata: [Float]", 1, "must be a map"),
        ("operators: {}\nkernel_metdata: {}", 2, "Did you mean kernel_metadata"),
        ("operators:\n  aten::a:\n    is_root: true", 3, "unknown key 'is_root'"),
        ("operators:\n  aten::a:\n    is_root_operator: maybe", 3, "true or false"),
        ("operators:\n  aten::a:\n    is_root_operator:", 3, "true or false"),
        ("operators:\n  aten::a: {name: aten::b}", 2, "has the name"),
        ("aten::a:\n  is_root_operator: false", 1, "under `operators:`"),
        ('["aten::a",\n "aten::b', 2, "invalid YAML"),
        ("- aten::a\n- \x07", 2, "control character"),
        (b"- aten::a\n- aten::b\n\0\0\0\0", 3, "binary data"),
        ("- !!python/object/apply:os.getcwd []", 1, "not plain data"),
        ("operators: &loop [*loop]", 1, "alias"),
        ("- name: aten::a\n  depends: []", 1, "--op-deps"),
        ("_coverage: 50\ncovered_ops: [aten::a]", 1, "coverage report"),
        ("# generated\nai.onnx;12;Add,Relu", 2, "ONNX Runtime"),
        ("!globally_allowed_types;float\nai.onnx;12;Add", 1, "ONNX Runtime"),
    ],
)
def test_refusals_name_the_file_the_line_and_a_next_step(read, tmp_path, content, line, words):
    with pytest.raises(InputError) as refusal:
        read(content)
    assert refusal.value.where == f"{tmp_path / 'input'}:{line}"
    assert words in str(refusal.value)
    assert refusal.value.hint


def alias_bomb():
    levels = [f"- &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(12)]
    return "\n".join(["- &a0 [aten::add]", *levels])


PAST_A_LIMIT = {
    "limit for text files": lambda: "#" * 2**24 + "\n- aten::add",
    "levels deep": lambda: "- " * 10**6,
    "aliases expand": alias_bomb,
    "64 MiB": lambda: f"debug_info: [&a {'x' * 2**20}{', *a' * 10**4}]",
    "not an operator name": lambda: "- aten::a(" + "->" * 10**6 + ";",
    "500,000 values": lambda: "[" + "a," * 10**6 + "]",
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
@pytest.mark.parametrize("words", PAST_A_LIMIT)
def test_limits_hold_under_a_memory_cap(write, words):
    program = (
        "import resource; resource.setrlimit(resource.RLIMIT_AS, (2**28, 2**28));"
        "from selective.cli import main; main()"
    )
    command = [sys.executable, "-c", program, "scan", write("big", PAST_A_LIMIT[words]())]
    result = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr


def test_a_dependency_graph_keeps_its_cycles(fixtures):
    assert read_op_deps(fixtures / "operators/op_deps.yaml") == {
        "aten::clamp_min": {"aten::empty", "aten::relu"},
        "aten::relu": {"aten::clamp_min"},
    }


def test_a_dependency_graph_in_looser_forms(write):
    text = """
- {name: __BASE__, depends: [aten::a]}
- name: aten::a
- {name: __BASE__, depends: my::b}
"""
    assert read_op_deps(write("graph", text)) == {
        "__BASE__": {"aten::a", "my::b"},
        "aten::a": set(),
    }


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("- aten::a", 1),
        ("operators: {}", 1),
        ("- name: aten::a\n  depend: []", 2),
        ("- name: aten::a\n  depends:\n  - name: b", 3),
        ("- name: aten::a\n  name: aten::b", 2),
    ],
)
def test_what_is_not_a_graph_is_refused(write, text, line):
    path = write("graph", text)
    with pytest.raises(InputError) as refusal:
        read_op_deps(path)
    assert refusal.value.where == f"{path}:{line}"


def test_the_operator_files_in_pytorch(pytorch_source):
    def both(name):
        path = pytorch_source / name
        return read_inputs([path]).selection, yaml.load(path.read_text(), yaml.CSafeLoader)

    ours, plain = both("ios/TestApp/custom_build/mobilenetv2.yaml")
    assert set(ours.operators) == set(plain)
    ours, plain = both("test/mobile/model_test/model_ops.yaml")
    assert set(ours.operators) == set(plain["root_operators"])
    ours, plain = both("test/edge/selected_operators.yaml")
    assert ours.to_dict()["operators"] == plain["operators"]
    assert ours.et_kernel_metadata == {k: set(v) for k, v in plain["et_kernel_metadata"].items()}
    with pytest.raises(InputError, match="coverage report"):
        both("test/mobile/model_test/coverage.yaml")
