"""PyTorch's own operator samples, and degenerate forms of them. Needs `expecttest`."""

import random
from dataclasses import replace
from pathlib import Path

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_flatten, tree_unflatten

from .export import LAYOUTS, SHARING_LAYOUTS, Call, desktop_outputs, fits
from .mobile_cases import without_onednn

_DTYPES = {"float32": torch.float32, "int64": torch.int64, "bool": torch.bool}
_PLAIN_OUTPUTS = {*_DTYPES, "int32"}
_MOST_SAMPLES = 10
_MOST_ELEMENTS = 20_000
# The desktop itself does not check their shapes.
_CRASH_WHEN_CUT = {"nn.functional.embedding_bag"}
# Tracing fails on a bool given for a scalar, and changes how the last one promotes its integers.
_UNTRACEABLE = {
    *((name, "bool") for name in ("add", "full_like", "index_add", "index_fill", "new_full")),
    ("local_response_norm", "int64"),
}


def cases():
    lines = Path(__file__).with_name("op_db_operators.txt").read_text().splitlines()
    # Where a name is both `torch.NAME` and `nn.functional.NAME`, the former is meant.
    entries = {entry.full_name.removeprefix("nn.functional."): entry for entry in op_db}
    entries |= {entry.full_name: entry for entry in op_db}
    for name in (word for line in lines for word in line.partition("#")[0].split()):
        for dtype_name, dtype in _DTYPES.items():
            if (name, dtype_name) not in _UNTRACEABLE and entries[name].supports_dtype(
                dtype, "cpu"
            ):
                calls = list(_calls(entries[name], dtype, random.Random(name + dtype_name)))
                yield from [(name, dtype_name, calls)] if calls else []


def _calls(entry, dtype, chance):
    torch.manual_seed(0)
    samples = entry.sample_inputs("cpu", dtype)
    calls = [_call(entry, sample) for sample in samples if not sample.kwargs.get("dropout_p")]
    chance.shuffle(calls)
    taken = 0
    for call in filter(_is_usable, calls):
        yield call
        degenerate = [] if entry.name in _CRASH_WHEN_CUT else _degenerate(call)
        not_finite = _not_finite(call) if taken < 3 else []
        for forms in (_restrided(call), _sharing(call), degenerate, not_finite):
            chance.shuffle(forms)
            for form in [form for form in forms[:3] if _is_usable(form)][:1]:
                yield replace(form, known_difference=_depends_on_processor(entry.name, form))
        if (taken := taken + 1) == _MOST_SAMPLES:
            return


def _call(entry, sample):
    leaves, structure = tree_flatten(([sample.input, *sample.args], dict(sample.kwargs)))
    places = [place for place, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]

    def function(*tensors):
        given = dict(zip(places, tensors, strict=True))
        filled = [given.get(place, leaf) for place, leaf in enumerate(leaves)]
        arguments, keywords = tree_unflatten(filled, structure)
        return entry(*arguments, **keywords)

    inputs = {f"x{n:02}": leaves[place].detach() for n, place in enumerate(places)}
    shown = tree_unflatten(["_" if n in places else v for n, v in enumerate(leaves)], structure)
    code = f"f({', '.join(inputs)})"
    exact = without_onednn(code, "x00") if entry.name == "nn.functional.gelu" else None
    return Call(code, [inputs], reference=exact, function=function, note=str(shown))


def _depends_on_processor(name, call):
    """Why PyTorch's own answer does, if it does."""
    x = call.samples[0].get("x00", torch.zeros(1))
    is_finite, is_expanded = x.isfinite().all(), call.layouts.get("x00") == "expanded_last"
    match name.removeprefix("nn.functional."):
        case "long" if not is_finite:
            return "A NaN or an infinity has no integer."
        case "median" if not (x.numel() or x.is_floating_point()):
            return "The median of nothing is a NaN, which has no integer."
        case "scaled_dot_product_attention" if not is_finite:
            return "With fewer keys than a vector holds, PyTorch's kernel loses a NaN."
        case "group_norm" | "instance_norm" if is_expanded:
            return "With no variance, rounding is magnified, and a fused multiply-add changes it."
    return ""


def _is_usable(call):
    tensors = (call.samples[0] | call.weights).values()
    if any(t.numel() > _MOST_ELEMENTS or str(t.dtype)[6:] not in _PLAIN_OUTPUTS for t in tensors):
        return False
    outputs = desktop_outputs(call, call.samples[0])
    return bool(outputs) and all(output.dtype.name in _PLAIN_OUTPUTS for output in outputs)


def _restrided(call):
    """In other layouts, and with all inputs, or all but the first, as weights."""
    inputs = call.samples[0]
    forms = [
        replace(call, layouts=layouts)
        for layout in list(LAYOUTS)[1:]
        if layout not in SHARING_LAYOUTS
        if (layouts := {name: layout for name, tensor in inputs.items() if fits(layout, tensor)})
    ]
    forms.append(replace(call, samples=[{}], weights=inputs))
    if len(inputs) > 1:
        first, *rest = inputs.items()
        stored = replace(call, samples=[dict([first])], weights=dict(rest))
        forms += [stored, replace(stored, trainable=True)]
    return forms


def _sharing(call):
    """With one input expanded or overlapping."""
    return [
        replace(call, layouts={name: layout})
        for name, tensor in call.samples[0].items()
        for layout in SHARING_LAYOUTS
        if fits(layout, tensor)
    ]


def _degenerate(call):
    """With every dimension of one length cut down to 0 or 1, and without the batch dimension."""
    inputs = call.samples[0]
    lengths = sorted(
        {length for tensor in inputs.values() for length in tensor.shape if length > 1}
    )
    samples = [
        {
            name: tensor[tuple(slice(kept if size == length else None) for size in tensor.shape)]
            for name, tensor in inputs.items()
        }
        for length in lengths
        for kept in (0, 1)
    ]
    if "x00" in inputs and inputs["x00"].dim() and len(inputs["x00"]):
        samples.append(inputs | {"x00": inputs["x00"][0]})
    return [replace(call, samples=[sample]) for sample in samples]


def _not_finite(call):
    """With a NaN and both infinities among the first input's values."""
    inputs = call.samples[0]
    if "x00" not in inputs or not inputs["x00"].is_floating_point() or inputs["x00"].numel() < 6:
        return []
    odd = inputs["x00"].clone(memory_format=torch.contiguous_format)
    values = odd.view(-1)
    values[0], values[len(values) // 2], values[-1] = torch.nan, torch.inf, -torch.inf
    return [replace(call, samples=[inputs | {"x00": odd}])]
