import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from selective import InputError
from selective.builds.tolerance import Tolerance, compare
from selective.commands.run import outputs_as_npz
from selective.core.model import Argument, Method
from selective.read.models import read_model
from selective.read.samples import expected_outputs, find_method, read_sample

ONES = np.ones((2, 3), np.float32)


@pytest.fixture
def words(tmp_path):
    """The command line for a method of these types, with `T` for each tensor."""

    def encode(types, **contents):
        np.savez(tmp_path / "sample.npz", **contents)
        arguments = tuple(Argument("x", each.rstrip("="), each.endswith("=")) for each in types)
        call = read_sample(tmp_path / "sample.npz", Method("Net.forward", (), True, arguments))
        return " ".join(word if isinstance(word, str) else "T" for word in call.words)

    return encode


@pytest.mark.parametrize(
    ("types", "contents", "expected"),
    [
        (["Tensor", "int", "float"], {"input_0": 1, "input_1": 2, "input_2": 3}, "T int:2 float:3"),
        (["str", "bool"], {"input_0": "a:é", "input_1": True}, "str:a:é bool:true"),
        (["List[int]"], {"input_0": [4, 5]}, "list:2 int:4 int:5"),
        (["List[int]"], {"input_0": []}, "list:0"),
        (
            ["List[List[float]]"],
            {"input_0": [[0.5], [2]]},
            "list:2 list:1 float:0.5 list:1 float:2.0",
        ),
        (["Tuple[Tensor, int]"], {"input_0.1": 7, "input_0.0": ONES}, "tuple:2 T int:7"),
        (
            ["Dict[str, Tensor]"],
            {"input_0.b.c": ONES, "input_0.a": ONES},
            "dict:2 str:b.c T str:a T",
        ),
        (["Optional[Tensor]", "int"], {"input_1": 1}, "none int:1"),
        (["Tensor", "int="], {"input_0": ONES}, "T"),
    ],
)
def test_arrays_become_what_the_method_declares(words, types, contents, expected):
    assert words(types, **contents) == expected


@pytest.mark.parametrize(
    ("types", "contents", "problem"),
    [
        (["Tensor"], {"arr_0": ONES}, "an array called 'arr_0'"),
        (["Tensor", "Tensor"], {"input_0": ONES}, "input_1 is missing"),
        (["Tensor"], {"input_0": ONES, "input_1": ONES}, "takes 1 arguments"),
        (["Tensor"], {"input_0": ONES, "output_1": ONES}, "no output_0"),
        (["Tensor"], {"input_0": ONES, "input_0.x": ONES}, "no place for input_0.x"),
        (["int"], {"input_0": 0.5}, "needs a value of type int"),
        (["Tensor"], {"input_0": "text"}, "needs a value of type Tensor"),
        (["Tensor"], {"input_0": np.array([{}], object)}, "not a usable .npz"),
    ],
)
def test_a_sample_that_does_not_fit_is_refused(words, types, contents, problem):
    with pytest.raises(InputError, match=problem):
        words(types, **contents)


def test_byte_order_and_layout_do_not_change_a_tensor(tmp_path):
    tensor = np.arange(6, dtype="<f4").reshape(2, 3)
    np.savez_compressed(tmp_path / "odd.npz", input_0=np.asfortranarray(tensor.astype(">f4")))
    (word,) = read_sample(tmp_path / "odd.npz", Method("Net.forward", (), True)).words
    assert word.flags.c_contiguous and word.tobytes() == tensor.tobytes()


def test_a_damaged_sample_stops_a_build_before_any_work(run_cli, fixtures, write, cache):
    model = write("net.ptl", (fixtures / "scripted.ptl").read_bytes())
    write("net.npz", (fixtures / "scripted.npz").read_bytes()[:100])
    result = run_cli("build", model, "-o", model.parent / "out")
    assert (result.code, "net.npz" in result.err, cache.exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("actual", "expected", "problem"),
    [
        ([ONES], [ONES, ONES], "returned 1 outputs, and 2"),
        ([ONES], [ONES.T], "has shape (2, 3), and (3, 2)"),
        ([ONES], [ONES.astype(int)], "holds float32"),
        ([np.array([1.0, 2.0])], [np.array([1.0, 2.1])], "1 of 2 elements, by up to 0.1 at [1]"),
        ([np.array(np.nan)], [np.array(1.0)], "nan against 1.0"),
        ([np.array(10**9)], [np.array(10**9 + 1)], "1000000000 against 1000000001"),
        ([np.array("cat")], [np.array("dog")], "'cat' against 'dog'"),
    ],
)
def test_each_kind_of_mismatch_is_described(actual, expected, problem):
    (found,), _ = compare(actual, expected, Tolerance())
    assert problem in found


@given(arrays(st.sampled_from(["f4", "f2", "c8", "i8", "?"]), st.sampled_from([(), (0,), (2, 3)])))
def test_saved_outputs_match_themselves_exactly(array):
    saved = np.load(io.BytesIO(outputs_as_npz([array])))["output_0"]
    assert compare([saved], [array], Tolerance(0, 0)) == ([], 0)


def test_the_tolerance_decides():
    assert compare([ONES + 0.25], [ONES], Tolerance(0, 0.3)) == ([], 0.25)
    assert compare([ONES + 0.25], [ONES], Tolerance(0.2, 0))[0]


def test_later_calls_follow_the_first_with_their_outputs(tmp_path, fixtures):
    model = read_model(fixtures / "mobilenet_v2.ptl")
    later = {"call_1.method": "forward", "call_1.input_0": ONES * 3, "call_1.output_0": 4}
    np.savez(path := tmp_path / "run.npz", **later, input_0=ONES, output_0=2)
    call = read_sample(path, find_method(model, "forward"), model)
    words = [word if isinstance(word, str) else word.max() for word in call.words]
    assert (words, call.expected) == ([1, "--then", "forward", 3], (2, 4))
    assert expected_outputs(path) == [2, 4]


@pytest.mark.parametrize(
    ("later", "message"),
    [
        ({"call_1.input_0": ONES}, "has later calls but no call_1.method"),
        ({"call_2.method": "forward"}, "has later calls but no call_1.method"),
        ({"call_1.method": 3}, "call_1.method must be the name of a method"),
        ({"call_1.method": "forwards"}, "has no method forwards"),
        ({"call_1.method": "forward"}, "run.npz, call_1: input_0 is missing"),
    ],
)
def test_a_wrong_later_call_is_named(tmp_path, fixtures, later, message):
    model = read_model(fixtures / "mobilenet_v2.ptl")
    np.savez(tmp_path / "run.npz", **later, input_0=ONES)
    with pytest.raises(InputError, match=message):
        read_sample(tmp_path / "run.npz", find_method(model, "forward"), model)
