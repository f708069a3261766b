"""The C API itself, called with what no binding would give it."""

import ctypes
import json
import mmap
import os
import re
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_int64, c_size_t, c_void_p
from importlib.metadata import version

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selective.builds.names import API_HEADER, API_SOURCES

pytestmark = pytest.mark.native

HEADER = re.sub(r"(?s)/\*.*?\*/", "", (API_SOURCES / API_HEADER).read_text())
FUNCTIONS = re.findall(r"(?s)\nSELECTIVE_API ([\w *]+?) selective_(\w+)\((.*?)\);", HEADER)
SCALARS = {"void": None, "int64_t": c_int64, "size_t": c_size_t, "double": ctypes.c_double}
FLOAT32 = 6
Release = ctypes.CFUNCTYPE(None, c_void_p)


def c_type(text):
    return c_void_p if "*" in text else SCALARS.get(text.split()[0], ctypes.c_int)


def numbers(values):
    return (c_int64 * len(values))(*values)


class Api:
    """Each function of the header, without its prefix."""

    def __init__(self, folder):
        library = ctypes.CDLL(str(folder / "lib/libselective_runtime.so"))
        for result, name, arguments in FUNCTIONS:
            function = getattr(library, f"selective_{name}")
            function.restype = c_type(result)
            function.argtypes = [c_type(each) for each in arguments.split(",") if each != "void"]
            setattr(self, name, function)

    @property
    def error(self):
        return ctypes.string_at(self.last_error()).decode()

    def borrow(self, array, release=None):
        shape, strides = numbers(array.shape), numbers([each // 4 for each in array.strides])
        size = (array if array.base is None else array.base).nbytes
        data = array.ctypes.data
        return self.tensor_borrow(FLOAT32, shape, strides, array.ndim, data, size, release, None)

    def run(self, model, method, *values):
        result = self.model_run(model, method.encode(), self.array(values), len(values))
        assert result, self.error
        return result

    def array(self, values):
        return (c_void_p * len(values))(*values)

    def read(self, tensor):
        array = np.empty(self.tensor_size(tensor) // 4, "float32")
        assert self.tensor_read(tensor, array.ctypes.data, array.nbytes) == 0
        return array.tolist()


@pytest.fixture(scope="module")
def api(built):
    return Api(built)


@pytest.fixture(scope="module")
def probe(api, models):
    return api.model_load(bytes(models / "probe.ptl"))


def mapped(path):
    """Any write to it is a crash."""
    with path.open("rb") as file:
        return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), "uint8")


def test_the_library_and_its_manifest_name_this_version(api, built):
    manifest = json.loads((built / "manifest.json").read_text())
    assert ctypes.string_at(api.version()).decode() == version("selective")
    assert manifest["selective_version"] == version("selective")


def test_every_function_fails_on_null(api):
    pointing = [(name, words) for _, name, words in FUNCTIONS if "*" in words]
    assert len(pointing) > 25
    for name, words in pointing:
        function = getattr(api, name)
        result = function(
            *(None if "*" in word else "enabled" not in word for word in words.split(","))
        )
        assert function.restype is None or (result in (None, -1) and "NULL" in api.error), name


def test_every_reader_fails_on_a_value_of_another_kind(api):
    scratch, nothing = (c_int64 * 1)(), api.none()
    for _, name, words in FUNCTIONS:
        if words.strip().startswith("const selective_value*") and name != "value_kind":
            rest = (scratch if "*" in word else 0 for word in words.split(",")[1:])
            assert getattr(api, name)(nothing, *rest) in (None, -1), name
            assert api.error.startswith("expected "), name
    for make in (api.list, api.tuple):
        assert not api.value_item(make(api.array([nothing]), 1), 2**63)
    assert not api.string(b"", 2**63)


@pytest.mark.parametrize("count", [0, -1, -(2**31), 1025, 2**31 - 1])
def test_an_absurd_number_of_threads_is_refused(api, count):
    assert api.set_threads(count) == -1 and "from 1 to 1024" in api.error


EXTREMES = st.sampled_from([-(2**63), -1, 0, 1, 2, 3, 2**31, 2**32, 2**62, 2**63 - 1])


@given(
    dims=st.lists(st.tuples(EXTREMES, EXTREMES), max_size=4),
    dtype=st.sampled_from([FLOAT32] * 5 + [-1, 12, 30, 256 + FLOAT32]),
    size=st.sampled_from([0, 4, 16]),
)
def test_a_tensor_never_reaches_past_its_bytes(api, dims, dtype, size):
    shape, strides = [each for each, _ in dims], [each for _, each in dims]
    data, count = np.zeros(4, "float32"), np.prod(shape, dtype=object)
    is_sound = dtype == FLOAT32 and min(shape, default=0) >= 0
    if api.tensor(dtype, numbers(shape), len(dims), data.ctypes.data, size):
        assert is_sound and count * 4 == size
    given = (dtype, numbers(shape), numbers(strides), len(dims), data.ctypes.data, size)
    if api.tensor_borrow(*given, None, None):
        last = sum((length - 1) * step for length, step in dims)
        assert is_sound and (count == 0 or (min(strides, default=0) >= 0 and last * 4 < size))


def test_a_refused_tensor_is_not_released(api):
    calls, data = [], np.zeros(4, "float32")
    release = Release(calls.append)
    assert not api.tensor_borrow(FLOAT32, None, None, 0, data.ctypes.data + 1, 8, release, None)
    assert "multiple" in api.error and not calls
    assert not api.tensor(FLOAT32, numbers([1]), 2**40, data.ctypes.data, 4)


def test_memory_is_shared_and_released_after_its_last_use(api, probe):
    calls, data = [], np.arange(6, dtype="float32")
    release = Release(calls.append)
    tensor = api.borrow(data.reshape(2, 3), release)
    turned, rank = api.run(probe, "turned", tensor), c_size_t()
    assert api.tensor_data(turned) == data.ctypes.data
    strides = api.tensor_strides(turned, ctypes.byref(rank))
    assert list((c_int64 * rank.value).from_address(strides)) == [1, 3]
    api.value_free(tensor)
    assert not calls and api.read(turned) == [0, 3, 1, 4, 2, 5]
    api.value_free(turned)
    assert len(calls) == 1


@pytest.mark.parametrize("name", ["built", "traced"])
def test_strided_inputs_work_in_every_mode(request, name, models, fixtures):
    build = request.getfixturevalue(name)
    api, sample = Api(getattr(build, "folder", build)), np.load(fixtures / "mobilenet_v2.npz")
    model = api.model_load(bytes(fixtures / "mobilenet_v2.ptl"))
    channels_last = np.zeros((1, 96, 96, 3), "float32").transpose(0, 3, 1, 2)
    tensor = api.borrow(channels_last)
    api.run(model, "forward", tensor)
    channels_last[:] = sample["input_0"]
    scores = api.read(api.run(model, "forward", tensor))
    np.testing.assert_allclose(scores, sample["output_0"][0], atol=1e-3)

    data = np.array([9, 9, -9, -9], "float32")
    in_place = api.model_load(bytes(models / "in_place.ptl"))
    api.run(in_place, "forward", api.list(api.array([api.borrow(data[::2])]), 1))
    assert data.tolist() == [6, 9, 0, -9]


@pytest.mark.parametrize("name", ["probe.ptl", "flat_probe.ptl"])
def test_a_model_that_writes_to_its_weights_leaves_a_borrowed_buffer_alone(api, models, name):
    content, one = mapped(models / name), np.ones(1, "float32")
    first, second = (api.model_load_borrowed(content.ctypes.data, content.size) for _ in "12")
    assert api.read(api.run(first, "accumulate", api.borrow(one))) == [1, 2, 3, 4]
    assert api.read(api.run(first, "weight")) == [1, 2, 3, 4]
    assert api.read(api.run(second, "weight")) == [0, 1, 2, 3]


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_weights_that_are_compressed_or_misaligned_are_copied(api, models, tmp_path, method):
    with zipfile.ZipFile(models / "probe.ptl") as old, zipfile.ZipFile(tmp_path / "m", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name), method)
    for shift in range(16):
        content = np.frombuffer(bytes(shift) + (tmp_path / "m").read_bytes(), "uint8")[shift:]
        model = api.model_load_borrowed(content.ctypes.data, content.size)
        assert api.read(api.run(model, "weight")) == [0, 1, 2, 3]


def test_a_descriptor_is_read_from_its_offset_and_keeps_its_position(api, models, write):
    content = (models / "probe.ptl").read_bytes()
    with write("app.apk", b"abc" + content + bytes(99)).open("rb") as file:
        descriptor, size = file.fileno(), len(content)
        model = api.model_load_descriptor(descriptor, 3, size)
        for bad in ((3, size - 30), (4, size), (-1, size), (3, 0), (3, 2**40), (2**63 - 1, 9)):
            assert not api.model_load_descriptor(descriptor, *bad)
        assert os.lseek(descriptor, 0, os.SEEK_CUR) == 0
    assert api.read(api.run(model, "weight")) == [0, 1, 2, 3]
    assert not api.model_load_descriptor(-1, 0, size) and "descriptor" in api.error
    assert not api.model_load(bytes(models))


@pytest.mark.parametrize("name", ["probe.ptl", "flat_probe.ptl"])
def test_a_damaged_model_is_refused(api, models, name):
    content = (models / name).read_bytes()
    damaged = [content[:size] for size in range(0, len(content) * 3 // 4, 97)]
    if name == "probe.ptl":
        with zipfile.ZipFile(models / name) as archive:
            start = archive.getinfo("probe/data/0").header_offset
        damaged += [content[:start] + b"X" + content[start + 1 :]]
        damaged += [content.replace(b"/data/0", b"/data/x")]
    for each in damaged:
        assert not api.model_load_borrowed(each, len(each))
        assert not api.model_load_buffer(each, len(each))


def test_threads_share_a_model_while_the_pool_changes(api, models, fixtures):
    model, one = api.model_load(bytes(models / "probe.ptl")), np.ones(1, "float32")
    image = np.load(fixtures / "mobilenet_v2.npz")["input_0"].copy()

    def work(place):
        mobilenet = api.model_load(bytes(fixtures / "mobilenet_v2.ptl"))
        for round in range(10):
            assert api.set_threads(1 + (place + round) % 3) == 0
            api.run(mobilenet, "forward", api.borrow(image))
            api.run(model, "accumulate", api.borrow(one))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert api.read(api.run(model, "weight")) == [40, 41, 42, 43]


def test_no_way_of_loading_makes_a_second_copy(built, models, fixtures, tmp_path, require_tool):
    program, model = tmp_path / "load", models / "table.ptl"
    flags = (f"-I{built}/include", f"-L{built}/lib", f"-Wl,-rpath,{built}/lib")
    source = fixtures / "consumers/load.c"
    subprocess.check_call(
        [require_tool("cc"), source, *flags, "-lselective_runtime", "-o", program]
    )
    for how, copies in {"path": 1, "descriptor": 1, "borrowed": 1, "buffer": 2}.items():
        peak = int(subprocess.check_output([program, how, model]))
        assert peak / model.stat().st_size == pytest.approx(copies, abs=0.2), how


def test_running_leaves_the_weights_in_the_borrowed_buffer(api, models):
    """XNNPACK's callers ask to write to what they only read. No app may change the buffer so."""
    content = bytearray((models / "probe.ptl").read_bytes())
    start = ctypes.addressof(ctypes.c_char.from_buffer(content))
    model = api.model_load_borrowed(start, len(content))
    assert api.read(api.run(model, "project")) == [30, 30]
    place = content.index(np.full(8, 5, "float32").tobytes())
    content[place : place + 16] = bytes(16)
    assert api.read(api.run(model, "project")) == [0, 30]
