import json
from itertools import pairwise

import pytest
import torch
from graph_programs import Program, Ref, call, operators, run_graph, scripted, traced

from selective.core.errors import InputError
from selective.graph.functionalize import ViewSequence, functionalize
from selective.graph.ir import Graph, Location, Node, Type, Value
from selective.graph.text import render_graph
from selective.read.ir.torchscript_ir import parse_torchscript_ir
from selective.read.pt2.archive import read_pt2


def numbers(*shape):
    return torch.arange(torch.Size(shape).numel()).reshape(shape).float() - 3


def check(function, graph, *inputs):
    """Compares outputs and inputs with the eager ones in both modes, and gives the operators."""
    for keep_views in (True, False):
        theirs, ours = ([x.clone() if torch.is_tensor(x) else x for x in inputs] for _ in range(2))
        result = functionalize(graph, keep_views=keep_views).graph
        expected = function(*theirs)
        expected = list(expected) if isinstance(expected, tuple) else [expected]
        torch.testing.assert_close([*run_graph(result, *ours), *ours], [*expected, *theirs])
    return {name.removeprefix("aten::") for name in operators(result)}


def check_traced(function, *inputs):
    return check(function, traced(function, *(x.clone() for x in inputs)), *inputs)


def test_a_write_through_a_view_needs_neither_the_view_nor_the_write():
    def program(x):
        y = x * 2
        y[0].add_(1)
        return y

    expected = {"mul.Tensor", "select_copy.int", "add.Tensor", "select_scatter"}
    assert check_traced(program, numbers(2, 3)) == expected


def test_each_added_operator_has_a_reason(graphs):
    (graph,) = read_pt2(graphs / "model.pt2")
    reasons = [(node.operator, node.reason) for node in functionalize(graph).graph.nodes]
    assert reasons == [
        ("aten::linear", ""),
        ("aten::select_copy.int", "replaces the view `select` at model.py:15"),
        ("aten::add.Tensor", "replaces `add_` at model.py:15"),
        ("aten::select_scatter", "writes `add_` at model.py:15 back through `select`"),
        ("aten::slice_copy.Tensor", "replaces the view `slice` at model.py:16"),
        ("aten::sigmoid", "replaces `sigmoid_` at model.py:16"),
        ("aten::slice_scatter", "writes `sigmoid_` at model.py:16 back through `slice`"),
        ("aten::add.Tensor", "replaces `add_` at model.py:18"),
        ("aten::split_copy.Tensor", "replaces the view `split` at model.py:17"),
        ("aten::mul.Tensor", ""),
        ("aten::hardswish", ""),
        ("aten::copy_", "copies the input b_calls back after `add_` at model.py:18"),
    ]


def test_the_original_graph_is_left_as_it_was(graphs):
    (graph,) = read_pt2(graphs / "model.pt2")
    before = render_graph(graph)
    functionalize(graph)
    assert render_graph(graph) == before


def test_dead_nodes_go_but_random_draws_stay():
    graph = parse_torchscript_ir(
        "graph(%x):\n %0 : int = prim::Constant[value=0]()\n %n : NoneType = prim::Constant()\n"
        " %a = aten::sin(%x)\n %b = aten::select(%a, %0, %0)\n %c = aten::neg_(%b)\n"
        " %d = aten::bernoulli(%x, %n)\n %e = aten::cos(%x)\n return (%e)"
    )
    assert operators(functionalize(graph).graph) == {"aten::bernoulli", "aten::cos"}


@pytest.mark.parametrize(
    ("steps", "outputs", "needed"),
    [
        ([("abs", 0), ("resize_", 2, (2, 2)), ("neg_", 3)], [2], "as_strided_scatter"),
        ([("abs", 0), ("resize_", 2, (4, 4)), ("zero_", 3)], [2], "resize"),
        ([("abs", 0), ("_unsafe_view", 2, (6,)), ("neg_", 3)], [2, 3], "_unsafe_view"),
        ([("abs", 0), ("select.int", 2, 0, 1), ("t_", 2), ("neg_", 3)], [2, 3], "t_copy"),
        ([("add_.Tensor", 0, 1)], [0], "_to_copy"),
        ([("t_", 0), ("select.int", 0, 0, 1), ("neg_", 3)], [0], "t_"),
        ([("resize_", 0, (3, 3)), ("zero_", 0)], [0], "resize_"),
        ([("abs", 0), ("unfold", 2, 1, 1, 2), ("neg_", 3)], [2], "unfold_backward"),
        ([("abs", 0), ("set_.source_Tensor", 2, 0), ("neg_", 2)], [2], "copy_"),
        ([("abs", 0), ("fill_diagonal_", 2, 5)], [2], "clone"),
    ],
)
def test_special_writes(steps, outputs, needed):
    tensor_counts = {"add_.Tensor": 2, "set_.source_Tensor": 2}
    calls = [
        (f"aten::{name}", *map(Ref, rest[: (n := tensor_counts.get(name, 1))]), *rest[n:])
        for name, *rest in steps
    ]
    program = Program([numbers(2, 3), numbers(2, 3).double()], calls, outputs)
    assert needed in check(program, program.graph(), *program.inputs())


def test_out_variants_with_several_results():
    function, graph = scripted("""
def f(x, values, places):
    torch.max(x, 1, False, max=values[:2], max_values=places)
    return values
""")
    inputs = numbers(2, 3), torch.zeros(4), torch.zeros(2, dtype=torch.long)
    assert {"max.dim", "slice_scatter", "copy_"} <= check(function, graph, *inputs)


BLOCKS = {
    "a write in one branch": """
    y = x * 1
    row = y[0]
    if flag:
        row.add_(5)
    return y, row * 2""",
    "different writes in nested branches": """
    y = x * 1
    if flag:
        y[1].neg_()
        if y.sum() > 0:
            x[0].zero_()
    else:
        y.t()[0].fill_(2)
    return y, x + 1""",
    "a loop that writes through a view taken before it": """
    y = x * 1
    first = y[0]
    for i in range(3):
        y[i].add_(first * 2)
    return y, first""",
    "nested loops with a branch": """
    y = x * 1
    for i in range(3):
        for j in range(2):
            if flag or i == j:
                y[i][j] = y.sum()
    return y, x""",
    "a carried tensor that is written in place": """
    for i in range(3):
        x += 1
    return x, x[0]""",
    "a carried tensor that is replaced": """
    y = x * 1
    for i in range(3):
        y.add_(1)
        y = y * 2
    return y, x""",
    "a branch that may return its input": """
    y = x * 1
    if flag:
        y = y.sin()
    y.relu_()
    return y, x""",
    "items of a split": """
    y = x * 1
    parts = y.split(2)
    parts[-1].neg_()
    for part in y.chunk(2, 1):
        part.add_(part.sum())
    return y, torch.cat(parts)""",
    "a list that is filled in a loop": """
    rows = []
    for i in range(3):
        rows.append((x[i] * 2).relu_())
    return torch.stack(rows), x""",
    "a reshape whose source is not used again": """
    y = x * 1
    z = y.reshape(-1)
    z[0] = y.size(0)
    return z, x""",
}


@pytest.mark.parametrize("flag", [True, False])
@pytest.mark.parametrize("body", BLOCKS.values(), ids=BLOCKS.keys())
def test_scripted_control_flow(body, flag):
    function, graph = scripted(f"def f(x, flag: bool):{body}")
    for keep_views in (True, False):
        theirs, ours = numbers(3, 2), numbers(3, 2)
        result = functionalize(graph, keep_views=keep_views).graph
        torch.testing.assert_close(
            [*run_graph(result, ours, flag), ours], [*function(theirs, flag), theirs]
        )
        assert {name for name in operators(result) if name.partition(".")[0].endswith("_")} <= {
            "aten::copy_",
            "aten::__getitem__.t",
        }


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("y = x * 1; y.reshape(-1).add_(1); return y", "came through `reshape`"),
        ("x.contiguous().add_(1); return x.sin()", "came through `contiguous`"),
        ("y = x * 1; z = y if flag else x.sin(); z.add_(1); return y", "came through `If`"),
        ("y = x * 1; l = [x * 2]; l.append(y); y.add_(1); return torch.cat(l)", "`append`"),
        ("x[0].resize_([9]); return x", "may make a view larger than its base"),
        (
            "y = x * 1; z = -x\n  for i in range(3):\n    x = x + z.neg_()\n    z = y; return x",
            "came through `Loop`",
        ),
        ("y = x * 1\n  if flag:\n    y.t_()\n  return y", "from outside its block"),
    ],
)
def test_what_the_graph_does_not_settle_is_an_error(body, cause):
    _, graph = scripted(f"def f(x, flag: bool):\n  {body}".replace("; ", "\n  "))
    with pytest.raises(InputError, match=f"cannot functionalize: .*{cause}"):
        functionalize(graph)


def test_a_written_attribute_is_copied_back_once():
    class Counter(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("count", torch.zeros(2))

        def forward(self, x):
            self.count[0].add_(1)
            self.count += x
            return self.count * 2

    graph = parse_torchscript_ir(str(torch.jit.script(Counter()).inlined_graph))
    nodes = functionalize(graph).graph.nodes
    names = ["GetAttr", "select_copy.int", "add.Scalar", "select_scatter", "add.Tensor"]
    assert [node.operator.partition("::")[2] for node in nodes] == [*names, "mul.Scalar", "copy_"]
    assert nodes[-1].arguments[:2] == (nodes[0].outputs[0], nodes[4].outputs[0])
    assert nodes[5].arguments[0] is nodes[4].outputs[0]


def test_operators_without_a_schema():
    text = "graph(%x):\n %y = my::scale(%x)\n return (%y)"
    assert functionalize(parse_torchscript_ir(text)).notes == (
        "my::scale has no schema here, so it is taken to write to nothing",
    )
    with pytest.raises(InputError, match="`scale_` seems to write"):
        functionalize(parse_torchscript_ir(text.replace("scale", "scale_")))


def test_a_view_sequence_replays_on_another_base_after_a_round_trip():
    def view(x):
        return x.t()[1:].split(2, 1)[1]

    graph = traced(view, numbers(4, 3))
    sequence = functionalize(graph).view_sequence(graph.outputs[0])
    steps = [(step.operator, step.output_index) for step in sequence.steps]
    assert steps == [("aten::t", None), ("aten::slice.Tensor", None), ("aten::split.Tensor", 1)]
    assert not sequence.has_symbolic_sizes
    assert ViewSequence.from_json(sequence.to_json()) == sequence

    other, replayed = numbers(4, 3) * 10, Graph([Value()])
    assert torch.equal(sequence.apply(other, call), view(other))
    replayed.outputs = [sequence.replay(replayed.inputs[0], replayed)]
    assert torch.equal(run_graph(replayed, other)[0], view(other))
    assert "aten::t_copy" in operators(replayed)


def test_a_sequence_says_that_it_has_symbolic_sizes_and_asks_for_them():
    _, graph = scripted("def f(x, row: int):\n  return x[row]")
    sequence = ViewSequence.from_json(
        functionalize(graph).view_sequence(graph.outputs[0]).to_json()
    )
    assert sequence.has_symbolic_sizes
    assert torch.equal(sequence.apply(numbers(3, 2), call, {"row.1": 2}), numbers(3, 2)[2])
    with pytest.raises(InputError, match=r"has symbolic sizes: row\.1"):
        sequence.apply(numbers(3, 2), call)


@pytest.mark.parametrize("text", ["", "[]", json.dumps({"format_version": 2, "steps": []})])
def test_a_sequence_that_cannot_be_read(text):
    with pytest.raises(InputError, match="unreadable view sequence"):
        ViewSequence.from_json(text)


def test_a_deep_chain_of_views_costs_a_few_nodes_for_each_step():
    depth, of = 5000, Type("Tensor", "Float", (2, 2))
    values = [Value(of) for _ in range(depth + 1)]
    nodes = [Node("aten::t", (a,), (b,)) for a, b in pairwise(values)]
    nodes.append(Node("aten::neg_", (values[-1],), (Value(of),), Location("model.py", 1)))
    result = functionalize(Graph(values[:1], nodes, list(values))).graph
    # Forwards, the write, backwards, forwards again for the outputs, and the copy back.
    assert len(result.nodes) == 3 * depth + 2
