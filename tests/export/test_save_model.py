"""save_model, on small modules and on tiny transformers with random weights."""

import dataclasses
import shutil
import subprocess
import sys
import threading
import warnings
import zipfile
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import torch
from saving import MARKS, Unscriptable, X, arrays, load, save_model
from torch import Tensor, nn
from torch.jit.mobile import _export_operator_list

import selective
from selective.core.errors import InputError, ToolError
from selective.export.save import ExportWarning
from selective.read.ptl.places import read_places

pytestmark = MARKS
RELEASED = Path(__file__).parents[2] / "fixtures/released"


def convolutional():
    module = nn.Sequential(nn.Conv2d(2, 3, 1), nn.BatchNorm2d(3), nn.Dropout())
    module(torch.randn(4, 2, 3, 3))
    return module


@pytest.mark.parametrize("prepare", [lambda m: m, torch.jit.script, Unscriptable])
@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: (x,), lambda x: [x]])
def test_saves_in_evaluation_mode_and_leaves_the_module_as_it_came(path, prepare, wrap):
    inner, image = convolutional(), torch.randn(1, 2, 4, 4)
    inner[0].eval()
    module = prepare(inner)
    modes = [each.training for each in module.modules()]
    state = {key: value.clone() for key, value in module.state_dict().items()}
    random = torch.get_rng_state()
    saved = save_model(module, wrap(image), str(path))
    assert [each.training for each in module.modules()] == modes
    assert torch.get_rng_state().equal(random)
    torch.testing.assert_close(dict(module.state_dict()), state, rtol=0, atol=0)
    assert saved.way == ("scripting" if prepare is torch.jit.script else "exporting")
    assert sorted(path.parent.iterdir()) == [path.with_suffix(".lines.json"), saved.sample, path]
    expected = inner.eval()(image).detach()
    assert list(arrays(saved.sample)) == ["input_0", "output_0"]
    np.testing.assert_array_equal(arrays(saved.sample)["output_0"], expected)
    torch.testing.assert_close(load(path)(image), expected)
    assert "aten::dropout" not in _export_operator_list(load(path))


def test_takes_traced_frozen_and_partly_scripted_modules(path):
    module, image = convolutional().eval(), torch.randn(1, 2, 4, 4)
    scripted = torch.jit.script(module)
    partly = Unscriptable(scripted)
    for each in (torch.jit.trace(module, image), torch.jit.freeze(scripted), partly):
        save_model(each, image, path)
        torch.testing.assert_close(load(path)(image), module(image))
    assert partly.function is scripted


class Options(nn.Module):
    def forward(
        self,
        x: Tensor,
        bias: Tensor | None = None,
        times: float = 2.0,
        axes: list[int] | None = None,
        name: str = "a",
        unused: bool = False,
    ):
        y = x * times if bias is None else x * times + bias
        return {"y": y if axes is None else y.sum(axes)}, None, name, x.size(0)


def test_a_script_keeps_scalars_and_fills_gaps_with_defaults(path):
    saved = save_model(Options(), {"name": "é", "axes": (1,), "x": X}, path)
    assert (saved.way, saved.inputs) == ("scripting", ("x", "bias", "times", "axes", "name"))
    sample = {key: value.tolist() for key, value in arrays(saved.sample).items()}
    inputs = {"input_0": X.tolist(), "input_2": 2.0, "input_3.0": 1, "input_4": "é"}
    outputs = {"output_0": (X * 2).sum(1).tolist(), "output_1": "é", "output_2": 3}
    assert sample == inputs | outputs
    assert save_model(Options(), (X, None, 3, None), path).way == "scripting"


class Keywords(nn.Module):
    def forward(self, a=None, gap=None, b=None, *, flip=False, times=1, **more):
        return (b - a if flip else a - b) * times + more.get("c", 0)


def test_keywords_become_tensors_in_the_order_of_forward(path):
    saved = save_model(Keywords(), {"c": X, "flip": True, "b": X * 5, "gap": None, "a": X}, path)
    assert (saved.inputs, saved.methods["forward"].constants) == (("a", "b", "c"), ("gap", "flip"))
    np.testing.assert_array_equal(arrays(saved.sample)["input_1"], X * 5)
    torch.testing.assert_close(load(path)(X, X * 3, X * 10), X * 12)
    with pytest.raises(Exception, match="`b` must have dtype float32"):
        load(path)(X, X.double(), X)


def test_a_number_that_is_fixed_is_warned_of(path):
    with pytest.warns(ExportWarning, match="times is fixed at 3"):
        save_model(Keywords(), {"a": X, "b": -X, "times": 3}, path)
    torch.testing.assert_close(load(path)(X, -X), X * 6)


class Pair(NamedTuple):
    low: Tensor
    high: Tensor


class Unannotated(nn.Module):
    def forward(self, x, times):
        return x * times


class Annotated(nn.Module):
    def forward(
        self, x, pair: tuple[Tensor, Tensor], rest: list[Tensor], times: float | None = 2.0
    ):
        return x + pair[0] * pair[1] + rest[0] + (0.0 if times is None else times)


def test_a_number_with_no_declared_type_is_fixed(path):
    with pytest.warns(ExportWarning, match="times is fixed at 3"):
        assert save_model(Unannotated(), (X, 3), path).inputs == ("x",)
    assert save_model(Unannotated(), (X, torch.tensor(3)), path).inputs == ("x", "times")


def test_a_last_none_is_not_taken_for_the_default(path):
    assert save_model(Annotated(), (X, [X, X], (X,), 1), path).way == "scripting"
    save_model(Annotated(), (X, (X, X), [X], None), path)
    torch.testing.assert_close(load(path)(X, (X, X), [X]), X * 2 + X * X)


def test_takes_containers_of_tensors(path):
    module = Unscriptable(lambda pair, named: pair.low - pair.high * named["k"])
    saved = save_model(module, (Pair(X, X + 1), {"k": X + 2}), path)
    assert list(arrays(saved.sample)) == ["input_0.0", "input_0.1", "input_1.k", "output_0"]
    torch.testing.assert_close(load(path)((X, X), {"k": X}), X - X * X)


def test_nested_results_are_flattened_in_order(path):
    box = dataclasses.make_dataclass("Box", ["low", "high"])
    module = Unscriptable(
        lambda x: {"z": [x + 1, None], "a": box(x + 2, x.shape[0]), "o": object()}
    )
    with pytest.warns(ExportWarning, match="cannot return o, a object"):
        method = save_model(module, X, path).methods["forward"]
    assert (method.outputs, method.left_out) == (("z.0", "a.low", "a.high"), ("o",))
    torch.testing.assert_close(load(path)(X[:2]), (X[:2] + 1, X[:2] + 2, torch.tensor(2)))


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("count", torch.zeros(()))
        self.lock = threading.Lock()

    def forward(self, x):
        self.count.add_(1)
        return x.mul_(2) + self.count


@pytest.mark.parametrize("prepare", [lambda m: m, torch.jit.script, Unscriptable])
def test_written_buffers_and_inputs_are_saved_as_they_came(path, prepare):
    module, x = prepare(Counter()), X.clone()
    sample = arrays(save_model(module, x, path).sample)
    assert x.equal(X)
    assert next(module.buffers()) == 0
    np.testing.assert_array_equal(sample["input_0"], X)
    np.testing.assert_array_equal(sample["output_0"], X * 2 + 1)
    loaded = load(path)
    torch.testing.assert_close([loaded(X.clone()) for _ in range(2)], [X * 2 + 1, X * 2 + 2])


class OtherWhenScripted(nn.Module):
    def forward(self, x):
        return x + 1 if torch.jit.is_scripting() else x + 2


class CallsPython(nn.Module):
    @torch.jit.ignore
    def shifted(self, x):
        return x + 2

    def forward(self, x):
        return self.shifted(x)


def hooked():
    module = nn.Identity()
    module.register_forward_hook(lambda _, __, result: result + 2)
    return module


@pytest.mark.parametrize("make", [OtherWhenScripted, CallsPython, hooked])
def test_what_a_script_would_get_wrong_is_exported(path, make):
    assert save_model(make(), X, path).way == "exporting"
    torch.testing.assert_close(load(path)(X), X + 2)


def test_batch_norm_is_not_folded_into_the_wrong_axis(path):
    module, x = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4)), torch.randn(2, 4, 4)
    module(x * 9)
    save_model(torch.jit.script(module), X, path)
    torch.testing.assert_close(load(path)(x), module.eval()(x))


def test_random_results_are_not_expected_again(path):
    with pytest.warns(ExportWarning, match="random"):
        saved = save_model(Unscriptable(lambda x: x + torch.rand_like(x)), X, path)
    assert list(arrays(saved.sample)) == ["input_0"]


class TwoMethods(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(4, 2)

    def forward(self, x):
        return self.linear(x)

    def encode(self, x, y):
        return self.linear(x) + y

    @torch.jit.export
    def unwanted(self, x):
        return x.sin()


class TwoLooseMethods(TwoMethods):
    def forward(self, *inputs):
        return self.linear(*inputs)


@pytest.mark.parametrize("make", [TwoMethods, TwoLooseMethods])
def test_keeps_just_the_methods_asked_for(path, make):
    module, y = make(), torch.ones(2)
    saved = save_model(module, X, path, methods={"encode": {"y": y, "x": X}})
    assert saved.methods["encode"].sample == path.with_name("model.encode.npz")
    np.testing.assert_array_equal(arrays(saved.methods["encode"].sample)["input_1"], y)
    torch.testing.assert_close(load(path).run_method("encode", X, y), module.encode(X, y))
    assert not load(path).find_method("unwanted")


def test_works_in_inference_mode(path):
    with torch.inference_mode():
        module, image = convolutional(), torch.randn(1, 2, 4, 4)
        save_model(Unscriptable(module), image, path)
        torch.testing.assert_close(load(path)(image), module.eval()(image))


@pytest.mark.parametrize(
    ("module", "inputs", "options", "message"),
    [
        (torch.relu, X, {}, "takes a torch.nn.Module"),
        (nn.Linear(5, 1), X, {}, "fails on the example inputs: mat1"),
        (nn.ReLU(), {"wrong": X}, {}, "unexpected keyword argument 'wrong'"),
        (nn.ReLU(), X.bfloat16(), {}, "a sample cannot hold input"),
        (nn.Linear(4, 1, device="meta"), X, {}, "on the device meta"),
        (TwoMethods(), X, {"methods": {"encod": X}}, "Did you mean encode"),
        (Unscriptable(lambda x: None), X, {}, "no tensor, number or text"),
        (nn.ReLU(), X, {"dynamic_shapes": {"y": {}}}, "dynamic_shapes does not fit"),
        (
            Unscriptable(lambda x: torch.from_numpy(np.sort(x.numpy())) + 0 * x),
            X,
            {},
            r"exporting: .*numpy.*\n  scripting: .*\n  tracing: .*NumPy.*test_save_model.py:\d+",
        ),
        (
            Unscriptable(lambda x: x + torch.is_tensor(x.size(0)) + torch.compiler.is_compiling()),
            X,
            {},
            r"exporting: with the example, forward gives a wrong answer",
        ),
    ],
)
def test_a_failure_names_its_cause_and_keeps_the_old_file(path, module, inputs, options, message):
    old = earlier_model(path)
    with pytest.raises(InputError, match=message):
        save_model(module, inputs, path, **options)
    assert contents(path.parent) == old


def contents(folder):
    return {each.name: each.read_bytes() for each in folder.iterdir() if each.is_file()}


def earlier_model(path):
    shutil.copy(RELEASED / "saved.ptl", path)
    shutil.copy(RELEASED / "saved.npz", path.with_suffix(".npz"))
    return contents(path.parent)


def test_what_a_release_saved_still_opens_and_may_be_replaced(path):
    earlier_model(path)
    (source,) = selective.read_inputs([path]).sources
    assert "aten::relu" in source.model.operators and len(source.samples) == 1
    sample = arrays(path.with_suffix(".npz"))
    np.testing.assert_array_equal(load(path)(torch.tensor(sample["input_0"])), sample["output_0"])
    save_model(nn.Tanh(), X, path)
    save_model(nn.ReLU(), X, path)
    torch.testing.assert_close(load(path)(X), X.relu())


def users_model(path, **options):
    content = torch.jit.script(nn.ReLU())._save_to_buffer_for_lite_interpreter(**options)
    path.write_bytes(content)


@pytest.mark.parametrize(
    "spoil",
    [
        users_model,
        lambda path: users_model(path, _extra_files={"labels.txt": "cat"}),
        lambda path: torch.jit.script(nn.ReLU())._save_for_lite_interpreter(str(path)),
        lambda path: np.savez(path.with_suffix(".npz"), input_0=X, output_0=X),
        lambda path: path.with_suffix(".lines.json").write_text('{"mine": 1}'),
    ],
)
def test_only_its_own_files_are_replaced(path, spoil):
    earlier_model(path)
    spoil(path)
    before = contents(path.parent)
    with pytest.raises(InputError, match="that selective wrote, so it is not replaced"):
        save_model(nn.ReLU(), X, path)
    assert contents(path.parent) == before


def test_the_model_is_not_replaced_unless_its_sample_can_be(path):
    save_model(nn.Tanh(), X, path).sample.unlink()
    path.with_suffix(".npz").mkdir()
    old = contents(path.parent)
    with pytest.raises(InputError, match="is a folder"):
        save_model(nn.ReLU(), X, path)
    with pytest.raises(InputError, match=r"must end in \.ptl"):
        save_model(nn.ReLU(), X, path.with_suffix(".npz"))
    with pytest.raises(InputError, match="cannot be written"):
        save_model(nn.ReLU(), X, path / "below.ptl")
    assert contents(path.parent) == old


class Secret(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("first", torch.randn(10_000, 4)[7])

    def forward(self, x):
        return x * self.first  # CONFIDENTIAL


@pytest.mark.parametrize(
    "prepare", [lambda m: m, torch.jit.script, lambda m: Unscriptable(torch.jit.script(m))]
)
def test_the_file_holds_no_source_no_path_and_only_the_viewed_part_of_a_tensor(path, prepare):
    save_model(prepare(module := Secret()), X, path)
    with zipfile.ZipFile(path) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert b"CONFIDENTIAL" not in content and b".py" not in content
    assert len(content) < 10_000
    torch.testing.assert_close(load(path)(X), module(X))


def test_the_lines_lead_to_the_users_code(path):
    save_model(nn.Sequential(Secret(), nn.ReLU()), X, path)
    files = {place.operator: Path(place.file).name for place in read_places(path)}
    assert files["aten::mul.Tensor"] == "test_save_model.py"
    assert files["aten::relu"] == "activation.py"


def test_torch_is_needed_only_when_called(path, monkeypatch):
    code = "import sys, selective.export.save; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ToolError, match="needs PyTorch"):
        save_model(None, X, path)


@pytest.mark.parametrize(("kind", "length"), [("BertModel", 5), ("GPT2LMHeadModel", 1)])
def test_transformers_saved_from_one_unpadded_text_take_padded_batches(path, kind, length):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import transformers

        model_class = getattr(transformers, kind)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = model_class.config_class(vocab_size=30, initializer_range=0.5, **sizes)
    model = model_class(config)

    def encoding(ids, mask):
        masks = {"attention_mask": mask}
        return transformers.BatchEncoding({"token_type_ids": ids * 0, **masks, "input_ids": ids})

    ids = torch.arange(9, 9 + length)[None]
    said = pytest.warns(ExportWarning, match="has no cache.*save_generator")
    with said if model.can_generate() else nullcontext():
        saved = save_model(model, encoding(ids, torch.ones_like(ids)), path)
    assert saved.inputs == ("input_ids", "attention_mask", "token_type_ids")
    for batch, tokens in ((3, 7), (2, 1), (1, 1), (1, 4)):
        mask = (torch.arange(tokens) < torch.tensor([[7], [2], [4]])[:batch]).long()
        unseen = encoding(torch.randint(30, (batch, tokens)), mask)
        actual = load(path)(*(unseen[name] for name in saved.inputs))
        torch.testing.assert_close(actual[0], model.eval()(**unseen)[0], rtol=1e-4, atol=1e-4)
