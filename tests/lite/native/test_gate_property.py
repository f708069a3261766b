"""Whenever `check` passes a changed model, in any mode, that build gives PyTorch's answers."""

import runpy
import shutil
import zipfile
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

import selective
from selective.builds.tolerance import Tolerance, compare

pytestmark = [pytest.mark.native, pytest.mark.long, pytest.mark.filterwarnings("ignore")]

# Unchanged, it calls only operators that the three models have.
NET = """
import torch

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.kernel = torch.nn.Parameter(torch.randn(4, 4 // {groups}, *[{kernel}] * 2) / 4)
        self.head = torch.nn.Linear(4, 3)
        self.register_buffer("mean", torch.randn(4))
        self.register_buffer("variance", torch.rand(4) + 1)

    def forward(self, image):
        x = torch._convolution(
            image, self.kernel, None, [{stride}, {stride}], [{padding}, {padding}],
            [{dilation}, {dilation}],
            {transposed}, [0, 0], {groups}, False, False, True, True,
        )
        x = torch.batch_norm(x, None, None, {statistics}, 0.1, 1e-5, True)
        x = {activation}
        if {condition}:
            x = {branch}
        x = torch._C._nn.adaptive_avg_pool2d(x, [{pool}, {pool}])
        return self.head(torch.dropout(x.flatten(2).select(2, 0), 0.5, False))

    {export}
    def other(self, image):
        x = image
        return {method}
"""
STEPS = ["x + x", "x.cumsum(2)", "x * x.argmax(1, True)", "x + (x > 0).cumsum(1)", "x.exp()"]
BASE = {
    **dict.fromkeys(["groups", "stride", "dilation", "pool"], 1),
    **{"kernel": 3, "transposed": False, "statistics": "self.mean, self.variance, False"},
    **{"activation": "x.relu()", "branch": None, "method": None},
    **{"dtype": torch.float32, "exporter": "script"},
}
CHANGES = {
    "dtype": [torch.float64, torch.float16],
    "pool": [2, 3],
    "activation": ["x.tanh()", "x.softmax(1)", "x.sigmoid()", "x @ x.transpose(2, 3)"],
    "statistics": ["None, None, True"],
    "kernel": [1],
    "stride": [2],
    "dilation": [2],
    "groups": [2, 4],
    "transposed": [True],
    "branch": STEPS,
    "method": STEPS,
    "exporter": ["trace", "freeze", "flatbuffer"],
}
changes = st.lists(
    st.sampled_from([(key, value) for key, values in CHANGES.items() for value in values]),
    max_size=3,
).map(dict)


def flattened(value):
    if isinstance(value, tuple | list):
        return [each for item in value for each in flattened(item)]
    return [value.detach().numpy() if isinstance(value, torch.Tensor) else np.asarray(value)]


def save_sample(path, method, *inputs):
    arrays = {f"input_{place}": np.asarray(each) for place, each in enumerate(inputs)}
    outputs = {f"output_{place}": each for place, each in enumerate(flattened(method(*inputs)))}
    np.savez(path, **arrays, **outputs)
    return path


def export_net(folder, seed, chosen):
    """The model, and pairs of a method and a sample: first its own, then some of other shapes."""
    torch.manual_seed(seed)
    net = BASE | chosen
    fields = {
        "condition": "bool(image.sum() < 0)" if net["branch"] else "False",
        "branch": net["branch"] or "x",
        "padding": net["dilation"] * (net["kernel"] // 2),
        "export": "@torch.jit.export" if net["method"] else "",
    }
    (source := folder / "net.py").write_text(NET.format(**net | fields))
    module = runpy.run_path(source, run_name=__name__)["Net"]().eval().to(net["dtype"])
    shapes = [(1, 4, 8, 8), (3, 4, 9, 5), (5, 4, 1, 2), (17, 4, 6, 6)]
    # The sample's sum is positive, so it never takes the branch.
    images = [(torch.randn(s) + (-1) ** n).to(net["dtype"]) for n, s in enumerate(shapes)]
    methods = ["forward", "other"] if net["method"] else ["forward"]
    if net["exporter"] == "trace":
        module = torch.jit.trace_module(module, dict.fromkeys(methods, images[0]))
    else:
        module = torch.jit.script(module)
    if net["exporter"] == "freeze":
        module = torch.jit.freeze(module, methods)
    model = folder / "net.ptl"
    module._save_for_lite_interpreter(str(model), _use_flatbuffer=net["exporter"] == "flatbuffer")
    own = save_sample(model.with_suffix(".npz"), module, images[0])
    return model, [("forward", own)] + [
        (name, save_sample(folder / f"{name}{n}.npz", getattr(module, name), image))
        for name in methods
        for n, image in enumerate(images[1:])
    ]


def retrain(original, model, seed):
    """Scales each weight in the file itself, so that the graph is the same under any torch."""
    random = np.random.default_rng(seed)
    with zipfile.ZipFile(original) as old, zipfile.ZipFile(model, "w") as new:
        for name in old.namelist():
            data = old.read(name)
            # Counters are smaller than any weight.
            if "/data/" in name and len(data) > 8:
                values = np.frombuffer(data, np.float32)
                data = (values * random.uniform(0.9, 1.1, len(values))).astype(np.float32).tobytes()
            new.writestr(name, data)
    return torch.jit.load(model)


class Gate:
    def __init__(self, builds, models, folder, run_cli):
        self.builds, self.folder, self.run_cli = builds, folder, run_cli
        self.verdicts = Counter()
        for mode in builds:
            assert run_cli("lock", *models, "--mode", mode, "--lock", folder / mode).code == 0

    def judge(self, model, samples):
        for mode, build in self.builds.items():
            ways = {
                "lock": ("--lock", self.folder / mode),
                "build": ("--no-lock", "--build", build),
            }
            codes = []
            for way, options in ways.items():
                run = self.run_cli("check", model, "--no-github", *options)
                assert run.code in (0, 1), run.err
                self.verdicts[mode, way, run.code == 0] += 1
                codes.append(run.code)
            if 0 in codes:
                for method, sample in samples[:1] if mode == "traced" else samples:
                    outputs = selective.run_model(build, model, sample, method=method)
                    with np.load(sample) as arrays:
                        expected = [arrays[n] for n in arrays if n.startswith("output")]
                    assert compare(outputs, expected, Tolerance())[0] == [], (mode, sample)


def test_a_model_that_passes_runs(
    typed_build, traced, safe, three_models, fixtures, run_cli, tmp_path_factory
):
    builds = {"typed": typed_build.folder, "traced": traced.folder, "safe": safe.folder}
    gate = Gate(builds, three_models, tmp_path_factory.mktemp("locks"), run_cli)

    @settings(max_examples=25)
    @given(seed=st.integers(0, 99), chosen=changes)
    @example(0, {})
    @example(0, {"dilation": 2, "dtype": torch.float64})
    @example(0, {"branch": "x.exp()"})
    @example(0, {"branch": "x + (x > 0).cumsum(1)"})
    def another_graph(seed, chosen):
        gate.judge(*export_net(tmp_path_factory.mktemp("net"), seed, chosen))

    @settings(max_examples=6)
    @given(
        name=st.sampled_from(["scripted", "mobilenet_v2"]),
        seed=st.integers(0, 99),
        sign=st.sampled_from([1, -1]),
        batch=st.sampled_from([1, 2]),
        steps=st.sampled_from([(), (1,)]),
    )
    @example("mobilenet_v2", 1, 1, 1, ())
    @example("scripted", 1, -1, 1, ())
    def other_weights_and_samples(name, seed, sign, batch, steps):
        model = tmp_path_factory.mktemp("retrained") / f"{name}.ptl"
        module = retrain(fixtures / model.name, model, seed)
        x = torch.from_numpy(np.load(fixtures / f"{name}.npz")["input_0"]) * sign
        more = steps if name == "scripted" else ()
        own = save_sample(model.with_suffix(".npz"), module, torch.cat([x] * batch), *more)
        other = save_sample(model.with_name("other.npz"), module, torch.cat([-x] * 3))
        gate.judge(model, [("forward", own), ("forward", other)])

    another_graph()
    assert all(gate.verdicts[mode, "lock", True] for mode in builds.keys() - {"traced"})
    other_weights_and_samples()
    # Both verdicts, for each mode and each way to check.
    assert len(gate.verdicts) == len(builds) * 2 * 2, gate.verdicts


def test_a_cached_build_is_held_to_the_weights_that_it_was_verified_with(
    build, safe, three_models, run_cli, tmp_path
):
    *others, original = three_models
    model, sample = tmp_path / original.name, tmp_path / "scripted.npz"
    x = torch.from_numpy(np.load(original.with_suffix(".npz"))["input_0"])
    save_sample(sample, retrain(original, model, 0), x)
    rebuilt = build(*others, model, "--mode", "safe")
    assert rebuilt.manifest["library"] == safe.manifest["library"]

    def check(runtime):
        return run_cli("check", model, "--no-github", "--no-lock", "--build", runtime.folder)

    shutil.copy(original.with_suffix(".npz"), sample)
    runs = check(safe), check(rebuilt)
    assert [(run.code, "weights are new" in run.out) for run in runs] == [(1, True), (1, False)]


def test_another_library_on_the_search_path_is_not_the_one_that_runs(
    safe, traced, tmp_path, monkeypatch
):
    # The traced one has no doubles.
    monkeypatch.setenv("LD_LIBRARY_PATH", str(traced.folder / "lib"))
    other, ((_, own), *_) = export_net(tmp_path, 0, {"dtype": torch.float64})
    assert selective.run_model(safe.folder, other, own)[0].dtype == np.float64
