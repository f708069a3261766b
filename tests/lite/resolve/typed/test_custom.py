"""A user's own operators in typed mode, as far as no object is needed."""

from dataclasses import replace

import numpy as np
import pytest

from selective.catalog.release import load_release
from selective.core.reasons import Reason
from selective.lite.resolve.typed.closure import typed_closure
from selective.lite.resolve.typed.custom import CustomReach, with_custom_reach

FLOATS = np.ones((2, 3), np.float32)
ANY_DTYPE = {"Float", "Double", "Half", "Int", "Bool", "ComplexFloat"}
BETWEEN = "def forward(self, x):\n  return torch.neg(torch.ops.mine.change(torch.sigmoid(x)))\n"


@pytest.fixture(scope="module", autouse=True)
def operators():
    import torch

    library = torch.library.Library("mine", "DEF")
    library.define("change(Tensor x) -> Tensor")
    library.define("pair(Tensor x) -> (Tensor, ScalarType)")
    library.define("fill(Tensor[](a!) all) -> ()")
    library.define("look(Any what) -> Tensor")
    yield
    library._destroy()


@pytest.fixture
def project(scripted, write):
    def make(source):
        write("mine.cpp", "// Nothing here is compiled.\n")
        model = scripted(source, FLOATS)
        return write("selective.yaml", f"version: 1\nmodels: [{model}]\ncustom_sources: [mine.cpp]")

    return make


def given(kept, operator):
    return {dtype for name, dtype in kept.demand.profile.calls if name == operator}


def test_only_what_takes_its_result_gets_every_dtype(project, typed):
    kept = typed(project(BETWEEN))
    assert given(kept, "aten::sigmoid") == {"Float"}
    assert given(kept, "aten::neg") >= ANY_DTYPE
    assert not kept.resolution.keeps_all_dtypes


@pytest.mark.parametrize(
    "body",
    [
        "y, _ = torch.ops.mine.pair(x)",
        "y = x.to(torch.ops.mine.pair(x)[1])",
        "ys = [x]\n  torch.ops.mine.fill(ys)\n  y = ys[0]",
    ],
)
def test_any_dtype_can_leave_it_in_any_way(project, typed, body):
    kept = typed(project(f"def forward(self, x):\n  {body}\n  return torch.neg(y)\n"))
    assert kept.demand.profiles and given(kept, "aten::neg") >= ANY_DTYPE


def test_it_may_call_the_methods_of_an_object_that_it_is_given(project, typed):
    kept = typed(project("def forward(self, x):\n  return torch.ops.mine.look(self)\n"))
    assert kept.resolution.keeps_all_dtypes


def test_the_users_own_nms_need_not_return_what_torchvisions_does(fixtures, study_of, write):
    from selective import read_inputs

    write("mine.cpp", "")
    text = f"version: 1\nmodels: [{fixtures}/detection/detector.pt2]\ncustom_sources: [mine.cpp]"
    inputs = read_inputs([write("selective.yaml", text)])
    assert study_of(inputs).demand.profile.dtypes >= ANY_DTYPE
    assert "ComplexFloat" not in study_of(replace(inputs, project=None)).demand.profile.dtypes


def test_what_it_calls_is_kept_for_any_dtypes_and_arguments(project, typed):
    demand, release = typed(project(BETWEEN)).demand, load_release()

    def closure(*calls, cuts=()):
        reasons = dict.fromkeys(calls, Reason("objects", source="mine.cpp"))
        reach = CustomReach(calls=reasons, cuts=frozenset(cuts))
        widened = with_custom_reach(demand.all_needs, demand.profile, reach, release, {})
        return typed_closure(*widened, release, {})

    assert "aten::reflection_pad2d" in closure("aten::pad").operators
    assert "aten::bernoulli_.float" in closure("aten::dropout").operators
    assert closure("aten::flip").dtypes_by_tag()["flip_cpu"] >= ANY_DTYPE
    assert closure("aten::flip").dtypes_by_tag()["sigmoid_cpu"] == {"Float"}
    assert "printing" in closure().cuts and "printing" not in closure(cuts=["printing"]).cuts


def test_a_lock_refuses_a_model_that_gives_its_result_to_another_root(
    project, scripted, run_cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert run_cli("lock", project(BETWEEN)).code == run_cli("check", "model.ptl").code == 0
    swapped = BETWEEN.replace("neg", "SIGMOID").replace("sigmoid", "neg").lower()
    run = run_cli("check", scripted(swapped, FLOATS, name="swapped"))
    assert (run.code, "dtype Double in aten::sigmoid" in run.out) == (1, True)
