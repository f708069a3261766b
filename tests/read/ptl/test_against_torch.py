"""The reader against PyTorch's own exporter and loader."""

import io
from dataclasses import replace

import pytest
import torch
from torch import nn
from torch.jit import mobile

from selective.catalog.release import load_release
from selective.core.errors import InputError
from selective.read.models import model_notes, read_model

pytestmark = pytest.mark.filterwarnings("ignore")
both_formats = pytest.mark.parametrize("flatbuffer", [False, True], ids=["zip", "flatbuffer"])


class Holder(nn.Module):
    def __init__(self, value):
        super().__init__()
        self.value = value

    def forward(self):
        return self.value


class Varied(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = nn.Linear(2, 3)
        self.table = {"a": [torch.ones(2, dtype=torch.int16)]}
        self.plain = (1 << 40, -1, 0.5, 2j, "é", [True], [0.5], [7], torch.device("cpu"))

    def forward(self, x, size: int = 2, mask: torch.Tensor | None = None):
        return nn.functional.gelu(self.inner(x)) + torch.ops.prim.NumToTensor(size), f"{size}"


@pytest.fixture
def exported(tmp_path):
    def export(module, *, flatbuffer=False):
        path = tmp_path / "model.ptl"
        torch.jit.script(module)._save_for_lite_interpreter(str(path), _use_flatbuffer=flatbuffer)
        return read_model(path)

    return export


def compare_operators(paths):
    """Returns the names of the files that torch cannot load. We must read those too."""
    unloadable = set()
    for path in paths:
        model = read_model(path)
        try:
            module = mobile._load_for_lite_interpreter(str(path))
        except RuntimeError:
            unloadable.add(path.name)
            continue
        assert set(model.operators) == mobile._export_operator_list(module), path
        assert model.bytecode_version == mobile._get_model_bytecode_version(str(path)), path
    return unloadable


def test_operators_of_pytorchs_test_models(pytorch_source):
    paths = [
        *(pytorch_source / "test").rglob("*.ptl"),
        *(pytorch_source / "test").rglob("*.ptl.ff"),
    ]
    unloadable = compare_operators(paths)
    assert len(paths) >= 39
    # torch lacks the demonstration delegate, and looks for one file's constants in the wrong place.
    delegated = {path.name for path in paths if read_model(path).delegates}
    assert unloadable == delegated | {"script_module_v5.ptl"}


def test_operators_of_the_fixtures(fixtures):
    # The installed torch may lack XNNPACK and QNNPACK, and lacks the custom operators and ours.
    unloadable = {"prepacked.ptl", "quantized.ptl", "custom.ptl"}
    unloadable |= {each.name for each in fixtures.rglob("*-1.ptl")}
    assert compare_operators(fixtures.rglob("*.ptl")) <= unloadable


@pytest.mark.parametrize("version", range(4, 8))
def test_older_bytecode(tmp_path, version):
    newest = torch.jit.script(Varied())._save_to_buffer_for_lite_interpreter()
    path = tmp_path / "old.ptl"
    path.write_bytes(mobile._backport_for_mobile_to_buffer(io.BytesIO(newest), version))
    assert read_model(path).bytecode_version == version
    assert compare_operators([path]) == set()


def test_debug_records_change_nothing(exported):
    plain = exported(Varied())
    torch.jit.script(Varied())._save_for_lite_interpreter(
        str(plain.path), _save_mobile_debug_info=True
    )
    assert read_model(plain.path) == plain


def test_both_formats_give_the_same_model(exported):
    zipped, flat = exported(Varied()), exported(Varied(), flatbuffer=True)
    differing = ("format", "bytecode_version", "fingerprint", "loader_operators")
    assert replace(flat, **{name: getattr(zipped, name) for name in differing}) == zipped
    assert flat.operator_version == 10
    assert flat.inlined_operators == ("aten::format", "prim::NumToTensor.Scalar")
    assert [tensor.name for tensor in flat.tensors] == ["table.a[0]", "inner.weight", "inner.bias"]
    assert [argument.has_default for argument in flat.methods[0].arguments] == [False, True, True]


@both_formats
def test_stored_dtypes(exported, flatbuffer):
    dtypes = {"Half": torch.half, "Bool": torch.bool, "ComplexFloat": torch.cfloat}
    dtypes |= {"BFloat16": torch.bfloat16, "UInt16": torch.uint16, "Byte": torch.uint8}
    holder = Holder([torch.zeros(2, 1, dtype=dtype) for dtype in dtypes.values()])
    tensors = exported(holder, flatbuffer=flatbuffer).tensors
    assert [(tensor.dtype, tensor.shape) for tensor in tensors] == [(d, (2, 1)) for d in dtypes]


def per_tensor(x):
    return torch.quantize_per_tensor(x, 0.1, 0, torch.quint8)


def per_channel(x):
    return torch.quantize_per_channel(x, torch.ones(2), torch.zeros(2).long(), 0, torch.qint8)


@pytest.mark.parametrize(
    ("convert", "backend", "flatbuffer"),
    [
        (torch.clone, "CPU", False),
        (torch.clone, "CPU", True),
        (per_tensor, "QuantizedCPU", False),
        (per_tensor, "QuantizedCPU", True),
        (per_channel, "QuantizedCPU", False),
        (per_channel, "QuantizedCPU", True),
        (torch.Tensor.to_sparse, "SparseCPU", False),
        (torch.Tensor.to_sparse_csr, "SparseCsrCPU", False),
    ],
)
def test_loader_operators_are_those_that_torch_calls(exported, convert, backend, flatbuffer):
    model = exported(Holder(convert(torch.eye(2))), flatbuffer=flatbuffer)
    assert (model.tensors[0].backend, model.tensors[0].shape) == (backend, (2, 2))
    assert model_notes(model, load_release()) == []
    with torch.autograd.profiler.profile() as profile:
        mobile._load_for_lite_interpreter(str(model.path))
    called = {event.name for event in profile.function_events if event.cpu_parent is None}
    assert {name.partition(".")[0] for name in model.loader_operators} == called


@both_formats
def test_fingerprint_follows_code_shapes_and_dtypes_but_not_weights(exported, flatbuffer):
    def fingerprint(*layers):
        return exported(nn.Sequential(*layers), flatbuffer=flatbuffer).fingerprint

    variants = [
        fingerprint(nn.Conv2d(2, 2, 3)),
        fingerprint(nn.Conv2d(2, 4, 3)),
        fingerprint(nn.Conv2d(2, 2, 3, stride=2)),
        fingerprint(nn.Conv2d(2, 2, 3).double()),
        fingerprint(nn.Conv2d(2, 2, 3).to(memory_format=torch.channels_last)),
        fingerprint(nn.Conv2d(2, 2, 3), nn.ReLU()),
    ]
    assert len(set(variants)) == len(variants)
    assert fingerprint(nn.Conv2d(2, 2, 3)) == variants[0]


def test_fingerprint_survives_tracing_again(tmp_path):
    fingerprints = set()
    for _ in range(2):
        traced = torch.jit.trace(nn.Sequential(nn.Linear(2, 2)), torch.ones(2))
        traced._save_for_lite_interpreter(str(tmp_path / "model.ptl"))
        fingerprints.add(read_model(tmp_path / "model.ptl").fingerprint)
    assert len(fingerprints) == 1


@pytest.mark.parametrize(
    ("save", "kind", "next_step"),
    [
        (lambda m, f: torch.jit.script(m).save(f), "TorchScript archive", "torch.jit.load"),
        (lambda m, f: torch.save(m.state_dict(), f), "state_dict", "its nn.Module"),
        (
            lambda m, f: torch.save(m.state_dict(), f, _use_new_zipfile_serialization=False),
            "state_dict",
            "its nn.Module",
        ),
    ],
)
def test_other_files_that_torch_saves_are_named(tmp_path, save, kind, next_step):
    save(nn.Linear(2, 2), str(tmp_path / "model.ptl"))
    with pytest.raises(InputError, match=kind) as caught:
        read_model(tmp_path / "model.ptl")
    assert next_step in caught.value.hint
    assert "selective.save_model(" in caught.value.hint
