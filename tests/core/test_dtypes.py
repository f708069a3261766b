"""The registry of dtypes, layouts and backends, against torch and PyTorch's headers."""

import re

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from selective.core.backends import LAYOUTS, STRIDED, backend_of, layout_from_number
from selective.core.dtypes import DTYPES, dtype_from_number, dtype_from_numpy, parse_dtype
from selective.core.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore")

LAYOUT_OF = {each.python: each for each in LAYOUTS}


def test_dtypes_match_the_header(pytorch_source):
    header = (pytorch_source / "c10/core/ScalarType.h").read_text()
    listed = re.findall(r"_\(.*, (\w+)\) /\* (\d+) \*/", header)
    assert listed == [(dtype.name, str(dtype.number)) for dtype in DTYPES]


def test_layouts_match_the_header(pytorch_source):
    header = (pytorch_source / "c10/core/Layout.h").read_text()
    listed = re.findall(
        r"\w+", re.search(r"enum class Layout[^{]*{(.*)NumOptions", header, re.S)[1]
    )
    assert list(enumerate(listed)) == [(layout.number, layout.name) for layout in LAYOUTS]


def test_dtypes_match_torch():
    @torch.jit.script
    def number_of(dtype: torch.dtype) -> int:
        return dtype

    for dtype in DTYPES:
        theirs = getattr(torch, dtype.python)
        assert (number_of(theirs), theirs.itemsize) == (dtype.number, dtype.itemsize)
        assert parse_dtype(str(theirs)) is dtype


def test_every_alias_and_storage_class_of_torch_is_known():
    known = {getattr(torch, dtype.python): dtype for dtype in DTYPES}
    for name, value in vars(torch).items():
        if isinstance(value, torch.dtype) and value in known:
            assert parse_dtype(name) is known[value]
    for theirs, storage in torch.storage._dtype_to_storage_type_map().items():
        assert known[theirs].storage == storage
        assert known[theirs].is_quantized == str(theirs).startswith("torch.q")


def test_numpy_names_match_torch():
    for dtype in DTYPES:
        try:
            name = torch.empty(0, dtype=getattr(torch, dtype.python)).numpy().dtype.name
        except (TypeError, RuntimeError):
            name = None
        assert dtype.numpy == name
        if name:
            assert dtype_from_numpy(np.dtype(name).name) is dtype


@given(
    st.sampled_from(DTYPES), st.sampled_from([str.lower, str.upper, str.swapcase, " {} ".format])
)
def test_any_spelling_in_any_case(dtype, respell):
    for text in (
        dtype.name,
        f"torch.{dtype.python}",
        f"torch.{dtype.storage}",
        f"at::ScalarType::{dtype.name}",
    ):
        assert parse_dtype(respell(text)) is dtype_from_number(dtype.number)


@pytest.mark.parametrize(
    ("attempt", "expected"),
    [
        (lambda: parse_dtype("flaot"), "Did you mean Float?"),
        (lambda: parse_dtype("torch.flot32"), "Did you mean float32?"),
        (lambda: parse_dtype("?", where="ops.yaml:3"), "ops.yaml:3: unknown dtype '?'"),
        (lambda: parse_dtype("np.byte"), "NumPy's byte"),
        (lambda: dtype_from_number(-1), "0 to 43"),
        (lambda: dtype_from_number(44), "0 to 43"),
        (lambda: dtype_from_numpy("object"), "float32"),
        (lambda: layout_from_number(8), "0 to 7"),
        (lambda: backend_of("cude:0", STRIDED, DTYPES[0]), "Did you mean cuda?"),
        (lambda: backend_of("cuda", LAYOUT_OF["_mkldnn"], DTYPES[0]), "no backend"),
        (lambda: backend_of("vulkan", LAYOUT_OF["sparse_coo"], DTYPES[0]), "no backend"),
    ],
)
def test_unknown_names_get_a_suggestion(attempt, expected):
    with pytest.raises(InputError, match=re.escape(expected)):
        attempt()


def test_layouts_match_torch():
    theirs = {str(value) for value in vars(torch).values() if isinstance(value, torch.layout)}
    assert theirs == {f"torch.{name}" for name in LAYOUT_OF}


def test_backends_match_the_dispatch_keys_of_real_tensors():
    dense = torch.eye(2)
    for tensor in (
        dense,
        dense.to("meta"),
        dense.to_sparse(),
        dense.to_sparse().to("meta"),
        dense.to_sparse_csr(),
        dense.to_sparse_csc(),
        dense.to_sparse_bsr((1, 1)),
        dense.to_sparse_bsc((1, 1)),
        torch.quantize_per_tensor(dense, 0.1, 0, torch.quint8),
    ):
        layout, dtype = (
            LAYOUT_OF[str(tensor.layout).removeprefix("torch.")],
            parse_dtype(str(tensor.dtype)),
        )
        first_key = re.match(r"DispatchKeySet\((\w+)", str(torch._C._dispatch_keys(tensor)))[1]
        assert backend_of(str(tensor.device), layout, dtype) == first_key


@pytest.mark.parametrize(
    ("device", "layout", "dtype", "backend"),
    [
        ("cuda:1", "strided", "float", "CUDA"),
        ("cuda", "strided", "qint8", "QuantizedCUDA"),
        ("cuda", "sparse_bsr", "half", "SparseCsrCUDA"),
        ("cpu", "_mkldnn", "float", "MkldnnCPU"),
        ("vulkan", "strided", "quint8", "Vulkan"),
    ],
)
def test_backends_of_other_devices(device, layout, dtype, backend):
    assert backend_of(device, LAYOUT_OF[layout], parse_dtype(dtype)) == backend
    assert torch._C._parse_dispatch_key(backend) is not None
