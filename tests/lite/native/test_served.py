"""What PyTorch's own mobile builds cannot run, and ours can: LAPACK, and a newer `stft`."""

import json
import warnings
import zipfile

import numpy as np
import pytest
import torch

import selective
from selective.core.errors import SelectiveError

pytestmark = [pytest.mark.native, pytest.mark.long]


class Algebra(torch.nn.Module):
    def forward(self, a):
        return torch.inverse(a), torch.linalg.inv(a), torch.linalg.inv_ex(a)[0]

    @torch.jit.export
    def solve(self, a, b):
        return torch.linalg.solve(a, b), torch.linalg.solve(a, b.mT, left=False)

    @torch.jit.export
    def det(self, a):
        sign, logarithm = torch.linalg.slogdet(a)
        return torch.det(a), torch.linalg.det(a), sign, logarithm

    @torch.jit.export
    def cholesky(self, a):
        lower = torch.linalg.cholesky(a)
        return lower, torch.linalg.cholesky(a, upper=True), torch.cholesky_solve(a, lower)

    @torch.jit.export
    def factor(self, a):
        factors, pivots = torch.linalg.lu_factor(a)
        return factors, pivots

    @torch.jit.export
    def svd_unless_square(self, a):
        return a if a.size(0) == a.size(1) else torch.linalg.svdvals(a)


class Spectrum(torch.nn.Module):
    def forward(self, x, window):
        return torch.view_as_real(torch.stft(x, 16, window=window, return_complex=True))

    @torch.jit.export
    def solve(self, a, b):
        a, b = torch.view_as_complex(a), torch.view_as_complex(b)
        return torch.view_as_real(torch.linalg.solve(a, b))


class AlignedSpectrum(torch.nn.Module):
    def forward(self, x, window):
        spectrum = torch.stft(
            x, 16, window=window, center=False, return_complex=True, align_to_window=True
        )
        return torch.view_as_real(spectrum)


MODULES = {"algebra": Algebra(), "spectrum": Spectrum(), "aligned": AlignedSpectrum()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name, module in MODULES.items():
            torch.jit.script(module)._save_for_lite_interpreter(str(folder / f"{name}.ptl"))
    models = [
        {"path": "algebra.ptl", "dtypes": ["float32", "float64"]},
        {"path": "spectrum.ptl", "dtypes": ["float32"]},
    ]
    (folder / "selective.yaml").write_text(json.dumps({"version": 1, "models": models}))
    return folder


@pytest.fixture(scope="module")
def served(build, folder):
    return build(folder / "selective.yaml")


@pytest.fixture
def run(served, folder, tmp_path):
    def call(model, method, *inputs):
        np.savez(tmp_path / "in.npz", **{f"input_{n}": x.numpy() for n, x in enumerate(inputs)})
        path = folder / f"{model}.ptl"
        return selective.run_model(served.folder, path, tmp_path / "in.npz", method=method)

    return call


@pytest.fixture
def assert_agrees(run):
    def check(model, method, *inputs):
        expected = getattr(MODULES[model], method)(*inputs)
        expected = expected if isinstance(expected, tuple) else (expected,)
        tolerance = 1e-9 if inputs[0].dtype == torch.float64 else 1e-3
        for actual, wanted in zip(run(model, method, *inputs), expected, strict=True):
            np.testing.assert_allclose(actual, wanted.numpy(), tolerance, tolerance, strict=True)

    return check


def random(*shape, dtype=torch.float32):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(sum(shape)))


def well_conditioned(batch, size, dtype):
    """With rows out of order, so that they need pivoting."""
    noise = random(*batch, size, size, dtype=dtype) / (4 * size + 1)
    return (torch.eye(size, dtype=dtype) + noise).roll(2, -2)


# Eigen changes its algorithms above 16 and 32 rows.
@pytest.mark.parametrize(("batch", "size"), [((), 3), ((2, 3), 5), ((2,), 70), ((), 1), ((), 0)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_answers_are_pytorchs(assert_agrees, batch, size, dtype):
    a = well_conditioned(batch, size, dtype)
    assert_agrees("algebra", "forward", a)
    assert_agrees("algebra", "solve", a, random(*batch, size, 2, dtype=dtype))
    assert_agrees("algebra", "det", a)
    assert_agrees("algebra", "cholesky", a @ a.mT)


def test_one_matrix_is_broadcast_over_a_batch(assert_agrees):
    assert_agrees("algebra", "solve", well_conditioned((), 4, torch.float32), random(3, 4, 2))


@pytest.mark.parametrize("shape", [(3, 5), (5, 3), (20, 45), (45, 20)])
def test_a_matrix_that_is_not_square_is_factored_whole(assert_agrees, shape):
    assert_agrees("algebra", "factor", random(*shape, dtype=torch.float64))


def test_complex_systems(assert_agrees):
    assert_agrees("spectrum", "solve", random(4, 4, 2), random(4, 3, 2))


@pytest.mark.parametrize(
    ("method", "inputs"),
    [
        ("forward", [torch.ones(3, 3)]),
        ("forward", [torch.stack([torch.eye(2), torch.zeros(2, 2)]).double()]),
        ("solve", [torch.ones(3, 3), torch.ones(3, 1)]),
        ("cholesky", [torch.diag(torch.tensor([1.0, -1.0]))]),
        ("cholesky", [torch.diag(torch.tensor([1.0, torch.nan]))]),
    ],
)
def test_a_singular_matrix_gives_pytorchs_error(run, method, inputs):
    with pytest.raises(torch.linalg.LinAlgError) as expected:
        getattr(Algebra(), method)(*inputs)
    with pytest.raises(SelectiveError) as actual:
        run("algebra", method, *inputs)
    assert str(expected.value) in str(actual.value)


def test_the_determinant_of_a_singular_matrix(assert_agrees):
    assert_agrees("algebra", "det", torch.ones(3, 3))


def test_another_routine_fails_by_name(run):
    with pytest.raises(SelectiveError, match="needs the LAPACK routine gesdd"):
        run("algebra", "svd_unless_square", random(2, 3))


def test_the_gate_knows_the_part(served, folder, run_cli):
    assert "lapack" in served.manifest["parts"]
    project = folder / "selective.yaml"
    assert run_cli("check", project, "--no-lock", "--build", served.folder).code == 0
    assert "lapack" in run_cli("audit", served.folder).out


def test_the_recipe_names_all_that_lapack_makes_kernels_call(study_of, served, folder):

    inputs = selective.read_inputs([folder / "selective.yaml"])
    foreseen = study_of(inputs, "typed").kept.resolution.operators
    assert served.manifest["operators"].keys() <= foreseen.keys()


def test_a_newer_argument_that_has_its_default(assert_agrees):
    assert_agrees("spectrum", "forward", random(64), torch.hann_window(16))


def test_any_other_value_fails_by_name(run):
    with pytest.raises(SelectiveError, match="aten::stft is given an argument that only a newer"):
        run("aligned", "forward", random(64), torch.hann_window(16))


def test_so_does_an_argument_that_nobody_foresaw(run, folder):
    with (
        zipfile.ZipFile(folder / "spectrum.ptl") as old,
        zipfile.ZipFile(folder / "future.ptl", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"aten::stft", b"aten::view"))
    with pytest.raises(SelectiveError, match="aten::view is given an argument that only a newer"):
        run("future", "forward", random(64), torch.hann_window(16))
