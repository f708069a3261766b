"""Typed builds run what no sample showed them, and name what they left out."""

import re
import shutil

import numpy as np
import pytest
import torch
from torch.jit.mobile import _load_for_lite_interpreter

import selective

pytestmark = pytest.mark.native

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.standard_normal(shape, dtype=np.float32)


class Varied(torch.nn.Module):
    """Its kernels choose their paths by values and by scalar arguments."""

    def forward(self, x):
        return torch.sort(x[x > 0])[0]

    @torch.jit.export
    def resize(self, x, side: int):
        return torch.nn.functional.adaptive_avg_pool2d(x, [side, side])

    @torch.jit.export
    def unwanted(self, x):
        return torch.erfinv(x)


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    path = tmp_path_factory.mktemp("varied") / "varied.ptl"
    selective.save_model(
        Varied(),
        -torch.rand(2, 4),
        path,
        methods={"resize": (torch.rand(1, 3, 8, 8), 1), "unwanted": torch.rand(2)},
    )
    project = path.with_name("selective.yaml")
    project.write_text(
        "version: 1\nmodels:\n- path: varied.ptl\n  samples: {resize: varied.resize.npz}\n"
        "  methods: [forward, resize]\n"
    )
    return path, project


@pytest.fixture(scope="module")
def varied_build(build, varied):
    return build(varied[1])


def sample(folder, expected, *inputs):
    arrays = {f"input_{place}": each for place, each in enumerate(inputs)}
    np.savez(folder / "sample.npz", **arrays, output_0=expected.numpy())
    return folder / "sample.npz"


def test_it_is_the_default_and_is_small(typed_mobilenet):
    assert "typed mode" in typed_mobilenet.printed
    assert len(typed_mobilenet.library) < 2_100_000
    assert typed_mobilenet.manifest["kernel_dtypes"]["batch_norm"].keys() == {"Float"}


@pytest.mark.parametrize("shape", [(3, 3, 32, 32), (1, 3, 1, 1), (2, 3, 7, 93), (0, 3, 32, 32)])
def test_any_shape_runs(typed_mobilenet, fixtures, shape, tmp_path):
    model, image = fixtures / "mobilenet_v2.ptl", floats(*shape)
    expected = _load_for_lite_interpreter(str(model))(torch.from_numpy(image))
    typed_mobilenet.assert_matches(model, sample(tmp_path, expected.detach(), image))


def test_any_value_and_scalar_argument_runs(varied_build, varied, tmp_path):
    values, image = np.abs(floats(2, 4)), floats(1, 3, 8, 8)
    expected = Varied()(torch.from_numpy(values))
    varied_build.assert_matches(varied[0], sample(tmp_path, expected, values))
    expected = Varied().resize(torch.from_numpy(image), 3)
    varied_build.assert_matches(varied[0], sample(tmp_path, expected, image, 3), method="resize")


def test_a_method_that_was_left_out_fails_by_name(varied_build, varied, run_cli):
    assert "aten::erfinv" not in varied_build.manifest["operators"]
    model, arguments = varied[0], varied[0].with_suffix(".unwanted.npz")
    run = run_cli("run", varied_build.folder, model, arguments, "--method", "unwanted")
    assert (run.code, "the method 'unwanted' was left out" in run.err) == (1, True)


@pytest.mark.parametrize(
    ("layer", "cut"),
    [
        (lambda: torch.nn.ConvTranspose2d(3, 2, 3), "transposed_convolution"),
        (lambda: torch.nn.BatchNorm2d(3, track_running_stats=False), "batch_statistics"),
    ],
)
def test_a_cut_ends_in_its_name_and_fails_the_gate(typed_mobilenet, run_cli, tmp_path, layer, cut):
    model, image = tmp_path / "other.ptl", torch.rand(2, 3, 8, 8)
    torch.jit.trace(layer().eval(), image)._save_for_lite_interpreter(str(model))
    np.savez(tmp_path / "image.npz", input_0=image.numpy())
    run = run_cli("run", typed_mobilenet.folder, model, tmp_path / "image.npz")
    assert (run.code, f"the cut '{cut}' left" in run.err) == (1, True)
    # With no sample beside the model, the manifest alone must tell.
    run = run_cli("check", model, "--no-lock", "--no-github", "--build", typed_mobilenet.folder)
    assert (run.code, f"the cut {cut}" in run.out) == (1, True)


def test_printing_a_tensor_is_cut(typed_mobilenet, tmp_path):
    class Printing(torch.nn.Module):
        def forward(self, x):
            return f"this: {x}"

    model = tmp_path / "printing.ptl"
    torch.jit.script(Printing())._save_for_lite_interpreter(str(model))
    np.savez(model.with_suffix(".npz"), input_0=floats(2))
    with pytest.raises(selective.VerificationError, match="the cut 'printing' left"):
        selective.run_model(typed_mobilenet.folder, model, model.with_suffix(".npz"))


def test_the_gate_passes_the_models_dtypes_alone(
    typed_mobilenet, export, doubler, run_cli, fixtures
):
    def check(model):
        return run_cli(
            "check", model, "--no-lock", "--no-github", "--build", typed_mobilenet.folder
        )

    assert check(fixtures / "mobilenet_v2.ptl").code == 0
    assert check(export("floats", doubler, floats(5))[0]).code == 0
    run = check(export("shorts", doubler, np.ones(3, np.int16))[0])
    assert run.code == 1 and re.search("dtype Short in .*add_stub", run.out)


def test_run_compares_and_a_model_has_its_own_tolerance(typed_mobilenet, fixtures, run_cli, write):
    project = "version: 1\nmodels: [{path: mobilenet_v2.ptl, atol: 0.3}]"
    project = write("selective.yaml", project)
    model = shutil.copy(fixtures / "mobilenet_v2.ptl", project.parent)
    arrays, off = (
        dict(np.load(fixtures / "mobilenet_v2.npz")),
        project.with_name("mobilenet_v2.npz"),
    )
    np.savez(off, **arrays | {"output_0": arrays["output_0"] + 0.255})
    command = ("run", typed_mobilenet.folder, model)
    assert "matches" in run_cli(*command, fixtures / "mobilenet_v2.npz", "--compare").out
    run = run_cli(*command, off, "--compare")
    assert (run.code, "It would pass with --rtol 0.001 --atol 0.26" in run.err) == (1, True)
    assert run_cli(*command, off, "--compare", "--atol", "0.26").code == 0
    assert run_cli("build", project, "-o", project.parent / "out").code == 0


def test_a_traced_build_says_what_unsampled_methods_cost(traced, mobilenet):
    assert traced.manifest["models"]["scripted.ptl"]["unsampled_methods"] == ["combine"]
    assert 0 < traced.manifest["unsampled_bytes"] < len(traced.library) - len(mobilenet.library)
    assert "unsampled_bytes" not in mobilenet.manifest


def test_audit_does_not_say_of_a_root_that_ran_that_it_never_did(traced):
    (scripted,) = (e for e in selective.run_audit([traced.folder]).inputs if "scripted" in e.name)
    assert "aten::cumsum" in scripted.unreached_roots
    assert "aten::add.Tensor" in set(scripted.partly_reached_roots) - set(scripted.unreached_roots)
