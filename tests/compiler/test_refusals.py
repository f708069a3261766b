"""What cannot be compiled is refused by name, and a damaged program gets a clear error."""

import contextlib
import io
import json
import pickle
import zipfile

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from program_cases import Function, values
from torch.nn import functional as F

import selective

GRAPH = "models/model.json"


def repacked(source, target, change):
    """`change(name, content)` gives each entry's new content, or None to leave it out."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            if (content := change(name.partition("/")[2], old.read(name))) is not None:
                new.writestr(name, content)
    return target


def edited(source, target, edit):
    def change(name, content):
        if name != GRAPH:
            return content
        edit(program := json.loads(content))
        return json.dumps(program)

    return repacked(source, target, change)


def error_of(path):
    with pytest.raises(selective.InputError) as refused:
        selective.compile_model(path, path.with_name("out.ptl"))
    assert not list(path.parent.glob("out.*"))
    assert str(refused.value).startswith(str(path))
    return str(refused.value)


@torch.library.custom_op("tests::twice", mutates_args=())
def twice(x: torch.Tensor, *, plus: int = 0, minus: int = 0) -> torch.Tensor:
    return x * 2 + plus - minus


twice.register_fake(lambda x, **_: torch.empty_like(x))


class Newer(torch.nn.Module):
    def forward(self, x):
        resized = F.interpolate(x.view(1, 1, 8, 8), scale_factor=2, mode="lanczos", antialias=True)
        spectrum = torch.stft(
            x, 8, win_length=4, center=False, return_complex=True, align_to_window=True
        )
        return resized, spectrum.abs(), twice(x)


def test_what_the_runtime_lacks_is_named_with_its_line(exported):
    message, line = error_of(exported(Newer(), values(64))), Newer.forward.__code__.co_firstlineno
    assert f"aten::_upsample_lanczos2d_aa.vec at test_refusals.py:{line + 1}" in message
    assert f"at test_refusals.py:{line + 2} is given the argument align_to_window" in message
    assert "tests::twice at test_refusals.py:" in message


def test_a_custom_operator_runs_unless_its_arguments_have_no_places(compiled, exported):
    model = compiled(exported(Function(lambda _, x: twice(x)), values(3)), custom_operators=True)
    torch.testing.assert_close(model(values(3)), values(3) * 2)
    with pytest.raises(selective.InputError, match='is given "minus" by keyword'):
        compiled(
            exported(Function(lambda _, x: twice(x, minus=1)), values(3)), custom_operators=True
        )


def test_what_it_lacks_and_can_do_without_is_rewritten(compiled, exported):
    def function(self, x):
        window, aten = torch.ones(8), torch.ops.aten
        spectrum = torch.stft(
            x[0], 8, window=window, center=False, return_complex=True, align_to_window=False
        )
        return (
            spectrum.abs(),
            aten.linalg__powsum(x, 3, [1]),
            *aten._fused_rms_norm(x, [16], self.w, 1e-5),
        )

    module = Function(function, w=values(16))
    torch.testing.assert_close(
        compiled(exported(module, values(2, 16)))(values(3, 16)[:2]), module(values(3, 16)[:2])
    )


@pytest.fixture
def model(fixtures):
    return fixtures / "graphs/model.pt2"


def nodes(program):
    return program["graph_module"]["graph"]["nodes"]


def first_input(program):
    graph = program["graph_module"]["graph"]
    return graph["tensor_values"][graph["inputs"][-1]["as_tensor"]["name"]]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda p: p.update(guards_code=["__import__('os').system('x')"]), "cannot be checked"),
        (lambda p: p.update(guards_code=["L['y'].size()[0] == 2"]), "cannot be checked"),
        (lambda p: p.update(guards_code=["open(L['x'].size()[0])"]), "uses open"),
        (lambda p: first_input(p)["device"].update(type="cuda"), "`x` is on the device cuda"),
        (lambda p: first_input(p).update(dtype=33), "float8_e8m0fnu"),
        (lambda p: nodes(p)[1]["inputs"][1].update(arg={"as_string": "0"}), "has a str for dim"),
        (
            lambda p: nodes(p)[0].update(target="torch.ops.higher_order.other"),
            "higher_order::other",
        ),
        (lambda p: nodes(p)[0].update(outputs=[]), "damaged"),
        (lambda p: p["graph_module"]["signature"]["input_specs"].pop(), "damaged"),
    ],
)
def test_an_edited_program(model, tmp_path, edit, message):
    assert message in error_of(edited(model, tmp_path / "edited.pt2", edit))


@pytest.mark.parametrize(
    ("cut", "message"),
    [
        (lambda _: None, "is missing"),
        (lambda d: d[:8], "reaches byte"),
        (lambda _: b"", "has no data"),
    ],
)
def test_a_weight_that_is_not_all_there(model, tmp_path, cut, message):
    path = repacked(
        model, tmp_path / "cut.pt2", lambda n, d: cut(d) if n.endswith("weight_0") else d
    )
    assert message in error_of(path)


def test_a_flipped_bit_in_a_weight(model, write):
    with zipfile.ZipFile(model) as archive:
        weight = archive.read(
            next(each for each in archive.namelist() if each.endswith("weight_0"))
        )
    assert "CRC" in error_of(write("flipped.pt2", model.read_bytes().replace(weight, weight[::-1])))


def test_nothing_in_a_pickle_is_run(model, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    saved = io.BytesIO()
    torch.save(((Trap(),), {}), saved, pickle_protocol=pickle.HIGHEST_PROTOCOL)
    path = repacked(
        model, tmp_path / "trap.pt2", lambda n, d: saved.getvalue() if "sample" in n else d
    )
    selective.compile_model(path, tmp_path / "out.ptl")
    assert not (tmp_path / "sprung").exists()


def test_it_replaces_only_its_own_files(model, write, run_cli, tmp_path):
    for name in ("mine.ptl", "other.lines.json"):
        theirs = write(name, "the user's")
        run = run_cli("compile", model, "-o", tmp_path / f"{name.partition('.')[0]}.ptl")
        assert (run.code, theirs.read_text()) == (2, "the user's")
    assert [run_cli("compile", model, "-o", tmp_path / "new.ptl").code for _ in "12"] == [0, 0]
    assert "is an input" in run_cli("compile", tmp_path / "new.ptl", "-o", tmp_path / "new.ptl").err


@settings(max_examples=100)
@given(
    st.randoms(use_true_random=False), st.sampled_from([None, -1, 2**70, "x", 1.5, [], {}, True])
)
def test_any_damage_to_the_graph_is_an_input_error(fixtures, tmp_path_factory, random, junk):
    def edit(program):
        holder, key = program, random.choice(list(program))
        while isinstance(inner := holder[key], dict | list) and inner and random.random() < 0.95:
            holder, key = (
                inner,
                random.choice(list(inner if isinstance(inner, dict) else range(len(inner)))),
            )
        holder[key] = junk

    folder = tmp_path_factory.getbasetemp()
    path = edited(
        fixtures / "graphs/model.pt2", folder / "damaged.pt2", lambda p: edit(p["graph_module"])
    )
    with contextlib.suppress(selective.InputError):
        assert selective.read_inputs([path]).selection.operators
