import json
import re
import zipfile

import pytest
import torch
from graph_programs import operators, random_program, run_graph, scripted
from hypothesis import given
from hypothesis import strategies as st
from torchgen.model import FunctionSchema

from selective.catalog.release import load_release
from selective.core.errors import InputError
from selective.graph.functionalize import functionalize
from selective.graph.functionalize.relations import functional_variant
from selective.graph.ir import IF, Location, Symbol, Type
from selective.graph.schemas import default_schemas
from selective.graph.text import quote, render_graph
from selective.read.ir.lazy_dump import parse_lazy_dump
from selective.read.ir.torchscript_ir import parse_torchscript_ir
from selective.read.ir.torchscript_syntax import unquote
from selective.read.pt2.archive import read_pt2


def all_nodes(block):
    for node in block.nodes():
        yield node
        for inner in node.blocks():
            yield from all_nodes(inner)


@pytest.mark.parametrize(("name", "offset"), [("model.pt2", 3), ("model-2.6.pt2", None)])
def test_an_exported_program_has_types_and_lines(graphs, name, offset):
    (graph,) = read_pt2(graphs / name)
    split = next(node for node in graph.nodes if node.operator == "aten::split.Tensor")
    assert split.arguments[1:] == (3, 1)
    assert split.location == Location("model.py", 17)
    assert split.outputs[1].type == Type("Tensor", "Float", (2, 3), (6, 1), offset)
    # The layer's own line is in PyTorch, so the model's line that calls it is given.
    assert (graph.nodes[0].operator, graph.nodes[0].location.line) == ("aten::linear", 14)


class Dynamic(torch.nn.Module):
    def forward(self, x):
        y = x.reshape(x.shape[0] * 2, -1).clone()
        y.flatten()[1:].add_(1)
        with torch.no_grad():
            z = y.t().reshape(-1).sin_().clamp(min=-float("inf"))
        chosen = torch.cond(x.sum() > 0, torch.cos, torch.exp, (z,))
        return chosen, y.chunk(2)[1].neg_(), y.max(0).indices, y


def test_an_exported_program_with_blocks_and_symbolic_sizes(tmp_path):
    shapes = ({0: torch.export.Dim.AUTO},)
    program = torch.export.export(Dynamic(), (torch.ones(3, 4),), dynamic_shapes=shapes)
    torch.export.save(program, tmp_path / "dynamic.pt2")
    (graph,) = read_pt2(tmp_path / "dynamic.pt2")

    theirs = {
        node.target.name()
        for module in program.graph_module.modules()
        for node in module.graph.nodes
        if isinstance(node.target, torch._ops.OpOverload)
    }
    assert operators(graph) == theirs | {"aten::mul.int", "aten::Bool.Tensor"}
    assert [len(node.blocks) for node in graph.nodes if node.operator == IF] == [2]
    assert isinstance(graph.inputs[0].type.shape[0], Symbol)

    result = functionalize(graph)
    assert result.view_sequence(graph.outputs[1]).has_symbolic_sizes
    for x in (torch.rand(5, 4), -torch.rand(2, 4)):
        torch.testing.assert_close(run_graph(result.graph, x), list(Dynamic()(x)))


def with_program(graphs, write, change):
    with zipfile.ZipFile(graphs / "model.pt2") as old:
        entry = next(name for name in old.namelist() if name.endswith("models/model.json"))
        program = json.loads(old.read(entry))
    change(program)
    path = write("changed.pt2", b"")
    with zipfile.ZipFile(path, "w") as new:
        new.writestr(entry, json.dumps(program))
    return path


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda p: p["schema_version"].update(major=99), "has schema version 99"),
        (lambda p: p.pop("graph_module"), "'graph_module' is missing"),
        (lambda p: p["graph_module"]["graph"]["nodes"].pop(0), "'linear' is missing"),
        (lambda p: p["graph_module"]["graph"]["nodes"][1]["inputs"].pop(), "no argument index"),
        (lambda p: p["graph_module"]["graph"]["nodes"][0].update(target='a"b'), "not an operator"),
    ],
)
def test_a_damaged_program_names_its_entry(graphs, write, change, message):
    with pytest.raises(InputError, match=f"changed.pt2, entry models/model.json: .*{message}"):
        read_pt2(with_program(graphs, write, change))


SCRIPT = """
def f(x, sizes: List[int], table: Dict[str, Tensor], extra: Optional[Tensor], scale: float):
    rows = []
    for i in range(len(sizes)):
        if x.sum() > float("inf") or sizes[i] % 2 == 0:
            rows.append(x[i] * scale + table["a#\\"b"])
        else:
            while float(x.max()) < 1e-5:
                x = x.div(2, rounding_mode="floor") + float(i)
    assert extra is not None, "no extra"
    left, right = x.split([1, 2])
    return torch.cat(rows + [extra]).view(sizes), left.to(torch.int32).max(0)[1], str(right.size())
"""


def test_scripted_nodes_get_the_overloads_that_pytorch_gives_them():
    function, graph = scripted(SCRIPT)
    schemas = (node.schema() for node in all_nodes(function.inlined_graph))
    assert operators(graph) == {text.partition("(")[0] for text in schemas if text != "(no schema)"}
    assert "aten::div.Scalar_mode" in operators(graph)


def test_a_transformer_gets_the_overloads_that_pytorch_gives_it():
    theirs = torch.jit.script(torch.nn.TransformerEncoderLayer(8, 2).eval()).inlined_graph
    schemas = {node.schema().partition("(")[0] for node in all_nodes(theirs)} - {""}
    assert operators(parse_torchscript_ir(str(theirs))) == schemas - {"aten::warn"}
    assert len(schemas) > 50


@given(st.integers(0, 1000))
def test_written_text_reads_back_as_the_same_graph(seed):
    graph = random_program(seed, length=6).graph()
    text = render_graph(graph)
    again = parse_torchscript_ir(text)
    assert [(n.operator, n.location) for n in again.nodes] == [
        (n.operator, n.location) for n in graph.nodes
    ]
    assert render_graph(again) == text


@given(st.text(st.characters(codec="utf-8")))
def test_any_text_stays_text(text):
    assert unquote(quote(text)) == text
    graph = torch._C.parse_ir(
        f"graph():\n %a : str = prim::Constant[value={quote(text)}]()\n return (%a)"
    )
    assert next(graph.nodes()).s("value") == text


def test_a_traced_graph_has_shapes_strides_and_lines(graphs):
    graph = parse_torchscript_ir((graphs / "model.traced.txt").read_text())
    view = next(node for node in graph.nodes if node.operator == "aten::select.int")
    assert view.outputs[0].type == Type("Tensor", "Float", (6,), (1,))
    assert (view.arguments[1:], view.location) == ((0, 0), Location("model.py", 15))


@pytest.mark.parametrize(
    ("body", "line", "message"),
    [
        ("%y = aten::relu(%z)\nreturn (%y)", 2, "'%z' is used before it is defined"),
        ("%y = aten::relu(%x)", 2, "ends before its `return`"),
        ("%y = aten::relu(%x\nreturn (%y)", 2, "a bracket is not closed"),
        ("%x = aten::relu(%x)\nreturn (%x)", 2, "%x is defined twice"),
        ("%y, %z = aten::relu(%x)\nreturn (%y)", 2, "has 1 outputs, not 2"),
        ("%y = aten::select(%x, %x, %x)\nreturn (%y)", 2, "no overload of aten::select"),
        ('%y = prim::CallMethod[name="forward"](%x)\nreturn (%y)', 2, "inlined_graph"),
        ("%y = ^Scale()(%x)\nreturn (%y)", 2, "runs Python code"),
        ("%y = prim::If(%x)\nblock0():\n-> (%x)\nreturn (%y)", 4, "blocks of prim::If do not fit"),
        ("return (%x)\ngraph(%x):", 3, "more after the graph's `return`"),
        ("prim::If(%x)\nblock0():\n" * 200, 203, "nested more than 100 deep"),
    ],
)
def test_bad_torchscript_text(body, line, message):
    with pytest.raises(InputError, match=re.escape(message)) as raised:
        parse_torchscript_ir(f"graph(%x : Tensor):\n{body}")
    assert raised.value.line == line


def test_a_lazy_dump(graphs):
    graph = parse_lazy_dump((graphs / "lazy.txt").read_text(), "lazy.txt")
    by_name = {node.operator.removeprefix("aten::"): node for node in graph.nodes}
    assert list(by_name) == [
        *("detach_copy", "t_copy", "addmm", "select_copy.int", "add.Tensor", "select_scatter"),
        *("mul.Tensor", "slice_copy.Tensor", "cat", "max.dim"),
    ]
    assert by_name["slice_copy.Tensor"].arguments[1:] == (1, 1, 2**63 - 1, 1)
    assert [each.type.name for each in by_name["addmm"].arguments[3:]] == ["int", "int"]
    assert [each.type.dtype for each in graph.outputs] == ["Float", "Long"]


def dump(*nodes):
    return "\n".join(["IR {", "%0 = [Float[2]] lazy_tensors::device_data()", *nodes, "}"])


def test_several_dumps_with_lines_and_without_class_names():
    first = dump("%1 = [Float[2]] aten::mul(%0, %0), location=forward@net.py:7, ROOT=0")
    second = dump("%1 = [Long[]] lazy_tensors::device_data()", "%2 = [Bool[2]] aten::gt(%0, %1)")
    graph = parse_lazy_dump(f"[Sync]\n## BEGIN_GRAPH\n{first}\n## END_GRAPH\n{second}", "d")
    assert [(node.operator, node.location) for node in graph.nodes] == [
        ("aten::mul.Tensor", Location("net.py", 7)),
        ("aten::gt.Scalar", None),
    ]
    assert [each.type.name for each in graph.inputs] == ["Tensor", "Tensor", "int"]


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (
            "[Float[2]] xla::magic(%0), location=f@net.py:7",
            "d:3: cannot lower xla::magic at net.py:7",
        ),
        ("[Float[2], Float[2]] aten::relu(%0), num_outputs=2", "2 outputs, and aten::relu has 1"),
        ("[Float[2]] aten::relu(%0.1)", "'%0.1' is used before it is defined"),
        ("[Flout[2]] aten::relu(%0)", "unknown dtype 'Flout'"),
        ("relu", "expected a node"),
    ],
)
def test_bad_dumps(node, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse_lazy_dump(dump(f"%1 = {node}"), "d")


def test_a_dump_that_was_cut_short():
    with pytest.raises(InputError, match="ends before its closing brace"):
        parse_lazy_dump(dump()[:-1], "d")


def test_functional_variants_have_the_signature_that_torchgen_groups_by():

    facts, schemas = load_release().catalog.operators, default_schemas()

    def signature(name):
        return FunctionSchema.parse(facts[name].schema.removeprefix("aten::")).signature()

    native = [schemas[name] for name in facts if schemas.is_native(name)]
    writers = [each for each in native if each.written and not each.is_composite]
    writers = [each for each in writers if "Dimname" not in facts[each.name].schema]
    variants = {each.name: functional_variant(each, schemas) for each in writers}
    assert len(variants) > 1200
    assert {name for name, variant in variants.items() if variant is None} == {
        *("aten::_cummax_helper", "aten::_cummin_helper", "aten::_fill_mem_eff_dropout_mask_"),
        *(
            "aten::_slow_conv2d_backward.grad_input",
            "aten::adaptive_avg_pool3d_backward.grad_input",
        ),
        *("aten::polygamma_", "aten::record_stream"),
    }
    assert [n for n, v in variants.items() if v and signature(n) != signature(v.name)] == []
