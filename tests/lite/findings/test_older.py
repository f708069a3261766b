"""Models from an older PyTorch. tests/lite/native has their answers."""

import shutil
import zipfile

import numpy as np
import pytest
import torch
from torch.jit.mobile import _backport_for_mobile

from selective.catalog.release import load_release
from selective.commands.inputs import read_inputs
from selective.core.bytecode import ERAS
from selective.graph.schemas import default_schemas
from selective.lite.building.objects.older_calls import older_call_texts
from selective.read.models import read_model

RELEASE = load_release()


@pytest.fixture
def as_of(tmp_path):
    """`as_of(path, version)` backports a model, and hides that a recent PyTorch did so."""

    def backport(path, version):
        assert _backport_for_mobile(str(path), str(tmp_path / "between.ptl"), version)
        with zipfile.ZipFile(tmp_path / "between.ptl") as old, zipfile.ZipFile(path, "w") as new:
            for name in old.namelist():
                if not name.endswith("byteorder"):
                    new.writestr(name, old.read(name))
        return path

    return backport


@pytest.mark.parametrize(
    ("name", "era", "divides_with"),
    [("1_9", "1.9", "aten::div.Scalar_mode"), ("1_10", "1.11", "aten::div.Scalar_mode"),
     ("1_12", "2.0", "aten::floor_divide.Scalar")],
)  # fmt: skip
def test_an_old_model_is_followed_with_its_old_meaning(study_of, fixtures, name, era, divides_with):
    path = fixtures / f"older/torch_{name}.ptl"
    assert read_model(path).code.era == era
    kept = study_of(read_inputs([path]), "typed").kept
    assert not kept.resolution.keeps_all_dtypes
    assert {(divides_with, "Long"), ("aten::einsum", "Float")} < kept.demand.profile.calls
    assert {divides_with, "aten::view_as_complex"} < kept.resolution.roots


@pytest.mark.parametrize("command", ["build", "audit", "lock", "check"])
def test_every_command_names_a_call_that_cannot_have_its_old_meaning(
    fixtures, run_cli, tmp_path, monkeypatch, command
):
    monkeypatch.chdir(tmp_path)
    shutil.copy(fixtures / "older/torch_1_9_refused.ptl", "old.ptl")
    np.savez("old.npz", input_0=np.ones(2, np.float32), input_1=np.arange(2))
    options = {"build": ["-o", "out"], "check": ["--no-lock", "--deny", "aten::sin"]}.get(
        command, []
    )
    run = run_cli(command, "old.ptl", *options)
    assert run.code == (1 if command in ("audit", "check") else 2)
    assert "cannot run: it calls aten::clamp with integers" in " ".join((run.out + run.err).split())


def test_an_equation_whose_result_had_another_order(fixtures, verdicts, tmp_path):
    with (
        zipfile.ZipFile(fixtures / "older/torch_1_9.ptl") as old,
        zipfile.ZipFile(tmp_path / "old.ptl", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"ik,jk->ij", b"Ik  ,  jk"))
    assert ("error", "older-call", "aten::einsum") in verdicts(tmp_path / "old.ptl")


def test_a_call_that_only_some_inputs_spoil_is_a_warning(fixtures, verdicts):
    assert verdicts(fixtures / "older/torch_1_12_refused.ptl") == [
        ("warning", "older-call", "aten::floor_divide.Scalar"),
        ("warning", "older-call", "aten::floor_divide"),
    ]


def test_a_model_that_a_recent_pytorch_backported_means_what_it_does_today(
    study_of, model_of, tmp_path
):
    path = model_of("return torch.einsum('ij->j', [x]) // 2")
    assert _backport_for_mobile(str(path), str(tmp_path / "old.ptl"), 5)
    kept = study_of(read_inputs([tmp_path / "old.ptl"]), "typed").kept
    assert ("aten::floor_divide.Scalar", "Long") in kept.demand.profile.calls


@pytest.mark.parametrize(
    ("line", "version", "subject"),
    [
        # It has today's three arguments, in a format that does not count them.
        ("return torch.einsum('ij->j', [x])", 5, "forward"),
        ("return x.scatter_reduce(0, x.long(), x, 'sum')", 7, "aten::scatter_reduce.two"),
    ],
)
def test_other_arguments_than_the_runtime_takes(model_of, as_of, verdicts, line, version, subject):
    assert verdicts(as_of(model_of(line), version))[0] == ("error", "older-call", subject)


class Halving(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.ones(2)

    def forward(self, x):
        return x * self.weight

    @torch.jit.export
    def __getstate__(self):
        return self.weight, self.training

    @torch.jit.export
    def __setstate__(self, state: tuple[torch.Tensor, bool]):
        self.weight, self.training = state[0] // 2, state[1]


def test_a_changed_call_cannot_be_served_while_loading(saved, as_of, verdicts):
    path = as_of(saved(torch.jit.script(Halving().eval())), 7)
    assert verdicts(path) == [("error", "older-call", "aten::floor_divide.Scalar")]


def test_the_table_names_only_operators_and_arguments_that_exist():
    schemas = default_schemas()
    for era in ERAS:
        for name, older in RELEASE.older_calls.by_era[era].items():
            assert {*older.gained} <= {each.name for each in schemas[name].parameters}, name
            assert {*older.values} <= {each.name for each in schemas[older.calls].parameters}
    texts = list(older_call_texts(RELEASE.catalog.operators, RELEASE))
    assert all(texts)
    assert texts[texts.index("aten::einsum") + 5] == "2 0 0 0 n None 1 0 n None -1 0 n None"


def test_the_upgraders_are_in_pytorchs_order(pytorch_source):
    text = (pytorch_source / "torch/csrc/jit/mobile/upgrader_mobile.cpp").read_text()
    names = [each.split('"')[1].rsplit("_", 2)[0] for each in text.split("registerFunc(")[1:]]
    assert names == [each[6:].replace(".", "_") for each in RELEASE.older_calls.upgraders]
