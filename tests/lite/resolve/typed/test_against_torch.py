"""The rules' dtypes and ranks, against what PyTorch's operators really return."""

import itertools
import warnings
from contextlib import suppress

import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode

from selective.catalog.recipe import matches
from selective.catalog.release import load_release
from selective.core import promotion
from selective.core.dtypes import parse_dtype
from selective.graph.schemas import Schemas, default_value
from selective.lite.resolve.typed.operators import Operators
from selective.lite.resolve.typed.values import NONE, Scalar, one, tensor_kinds, tensors

RELEASE = load_release()
DTYPES = [torch.float32, torch.int64, torch.bool, torch.uint8, torch.float16, torch.complex64]
MORE_DTYPES = [torch.int8, torch.int16, torch.int32, torch.bfloat16, torch.float64, torch.cdouble]


def name_of(dtype):
    return parse_dtype(str(dtype)).name


operands = st.sampled_from([True, 1, 1.5, 1j]) | st.builds(
    lambda dtype, rank: torch.ones([1] * rank, dtype=dtype),
    st.sampled_from(DTYPES + MORE_DTYPES),
    st.integers(0, 1),
)


@given(st.lists(st.tuples(operands, operands), min_size=10, max_size=10))
def test_promotion(pairs):
    def operand(value):
        if not isinstance(value, torch.Tensor):
            return {(promotion.NUMBER, promotion.DEFAULT_DTYPES[type(value).__name__])}
        priority = promotion.WITH_DIMENSIONS if value.dim() else promotion.WITHOUT_DIMENSIONS
        return {(priority, name_of(value.dtype))}

    for pair in pairs:
        assert promotion.result_types(map(operand, pair)) == {name_of(torch.result_type(*pair))}


class Comparing(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.schemas, self.seen, self.wrong = Schemas(RELEASE.catalog), set(), set()

    def value(self, real, heap):
        if isinstance(real, torch.Tensor):
            return tensors([name_of(real.dtype)], [real.dim()])
        if isinstance(real, list | tuple):
            return one(heap.at(object(), [self.value(each, heap) for each in real]))
        if isinstance(real, torch.dtype):
            real = parse_dtype(str(real)).number
        return one(NONE if real is None else Scalar(type(real).__name__, real))

    def __torch_dispatch__(self, function, _types, args=(), kwargs=None):
        name, kwargs = function.name(), kwargs or {}
        schema = self.schemas.get(name)
        if not schema or len(schema.parameters) != len(function._schema.arguments):
            return function(*args, **kwargs)
        rest = schema.parameters[len(args) :]
        real = [*args, *(kwargs.get(each.name, default_value(each)) for each in rest)]
        operators = Operators(self.schemas, RELEASE.dtype_rules, [name], ())
        arguments = [self.value(each, operators.heap) for each in real]
        result = function(*args, **kwargs)
        # Python passes a number for a tensor. TorchScript has another overload for that.
        pairs = zip(schema.parameters, real, strict=True)
        if all(isinstance(value, torch.Tensor) for each, value in pairs if each.type == "Tensor"):
            self.seen.add(name)
            results = result if len(schema.results) > 1 else [result]
            for got, allowed in zip(results, operators.call(0, name, arguments), strict=False):
                missed = tensor_kinds(self.value(got, operators.heap)) - tensor_kinds(allowed)
                self.wrong |= {(name, kind) for kind in missed}
        return result


def test_no_operator_returns_a_tensor_that_its_rule_rules_out():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from torch.testing._internal.common_methods_invocations import op_db

        comparing = Comparing()
        for operator, dtype in itertools.product(op_db, DTYPES):
            if dtype not in operator.supported_dtypes("cpu") or "jiterator" in operator.name:
                continue
            count = 8 if dtype == torch.float32 else 2
            for sample in list(itertools.islice(operator.sample_inputs("cpu", dtype), count)):
                # In inference mode a composite operator is seen as itself, as a model calls it.
                with suppress(RuntimeError), torch.inference_mode(), comparing:
                    operator(sample.input, *sample.args, **sample.kwargs)
    assert len(comparing.seen) > 500
    assert not comparing.wrong


def test_every_name_in_the_rules_and_cuts_is_the_releases():
    known, tags = RELEASE.catalog.operators.keys(), RELEASE.catalog.dtypes.keys()
    families = {name.partition(".")[0].removesuffix("_") for name in known}
    for name in RELEASE.dtype_rules.by_name:
        assert name in known or name.removesuffix(".default").removesuffix("_") in families, name
    assert set(RELEASE.dtype_rules.converting_tags) <= tags
    patterns = [each for makers in RELEASE.dtype_rules.rare_dtypes.values() for each in makers]
    for cut in RELEASE.cuts.values():
        patterns += [*cut.operators, *cut.callers, *cut.unless_operators, *cut.requires]
        assert all(any(matches(tag, [pattern]) for tag in tags) for pattern in cut.tags)
    assert [p for p in patterns if not any(matches(name, [p]) for name in known)] == []
