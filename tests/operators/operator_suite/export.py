"""From calls of an operator to a .ptl model, and samples with desktop PyTorch's answers."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch.utils._pytree import tree_leaves

from .folder import Model, Sample, save_sample, write_index

# Samples and weights are stored contiguous, and the model itself gives them other strides.
LAYOUTS = {
    "contiguous": "{0}",
    "channels_last": "{0}.clone(memory_format=torch.channels_last)",
    "transposed": "{0}.transpose(0, -1).contiguous().transpose(0, -1)",
    "strided": "torch.stack([{0}, {0}], -1).select(-1, 1)",
}
# In these, several elements are at one address.
SHARING_LAYOUTS = {
    "expanded_first": "{0}.narrow(0, 0, 1).expand({0}.size())",
    "expanded_last": "{0}.narrow(-1, 0, 1).expand({0}.size())",
    "overlapping": "{0}.as_strided({0}.size(), [1 for _ in range({0}.dim())])",
}
LAYOUTS |= SHARING_LAYOUTS
# Of a transposed convolution, which is valid although only oneDNN takes it.
_EMPTY_RESULT = re.compile(r"output size per channel: \([\d x]+\)\. Output size is too small")


@dataclass(frozen=True)
class Call:
    """One method of a model."""

    code: str
    """An expression in the inputs and the weights, which is both TorchScript and Python."""
    samples: list[dict[str, torch.Tensor]]
    weights: dict[str, torch.Tensor] = field(default_factory=dict)
    reference: str | None = None
    """What gives the right answer on the desktop, if `code` does not."""
    function: Callable | None = None
    """Traced, and called `f` in the code."""
    layouts: dict[str, str] = field(default_factory=dict)
    """For each input or weight that is not to be contiguous."""
    trainable: bool = False
    checks_strides: bool = False
    note: str = ""
    known_difference: str = ""
    """Why the runtime's values may differ, if they are known to."""
    reads_padding: bool = False
    """The kernel multiplies unset padding by zero, and valgrind takes the product for unset."""


def fits(layout, tensor):
    if layout in SHARING_LAYOUTS:
        return tensor.dim() > 0 and tensor.numel() > 1
    ranks = {"channels_last": tensor.dim() == 4, "transposed": tensor.dim() > 1}
    return ranks.get(layout, True)


def variants(call):
    """The call with `x` or the weights in each layout, and with weights that require gradients."""
    for layout in LAYOUTS:
        if samples := [sample for sample in call.samples if fits(layout, sample["x"])]:
            samples = samples[:3] if layout in SHARING_LAYOUTS else samples
            yield replace(call, samples=samples, layouts={"x": layout})
            if call.weights and layout in ("contiguous", "channels_last"):
                yield replace(call, samples=samples, layouts={"x": layout}, trainable=True)
    for layout in ("transposed", *SHARING_LAYOUTS):
        if layouts := {name: layout for name, each in call.weights.items() if fits(layout, each)}:
            yield replace(call, samples=call.samples[:2], layouts=layouts)


def strides(y: torch.Tensor) -> list[int]:
    """Those that decide whether a later `view` works."""
    return [y.stride(d) if y.size(d) > 1 and y.numel() > 0 else 0 for d in range(y.dim())]


def _arguments(call, sample):
    """New tensors, as the method's code will see them."""
    tensors = {name: _dense_copy(tensor) for name, tensor in (sample | call.weights).items()}
    for name in call.weights:
        tensors[name].requires_grad_(call.trainable and tensors[name].is_floating_point())
    with torch.no_grad():
        return {
            name: eval(
                LAYOUTS[call.layouts.get(name, "contiguous")].format("x"),
                {"torch": torch, "x": tensor},
            )
            for name, tensor in tensors.items()
        }


def _dense_copy(tensor):
    return tensor.clone(memory_format=torch.contiguous_format)


def desktop_outputs(call, sample):
    """Flattened as in a sample file, or None if PyTorch refuses."""
    # The answer is that of the default, oneDNN, but it accepts some inputs that are invalid.
    for uses_onednn in (False, True):
        try:
            scope = {"torch": torch, "f": call.function, **_arguments(call, sample)}
            with torch.no_grad(), torch.backends.mkldnn.flags(enabled=uses_onednn):
                result = eval(call.reference or call.code, scope)
        except (RuntimeError, IndexError, ValueError, AssertionError, ZeroDivisionError) as error:
            if uses_onednn or not _EMPTY_RESULT.search(str(error)):
                return None
    return list(map(_array, tree_leaves([result, strides(result) if call.checks_strides else []])))


def _array(value):
    if not isinstance(value, torch.Tensor):
        return np.asarray(value)
    return np.array((value.int_repr() if value.is_quantized else value).detach().numpy(), order="C")


def _source(method, call):
    lines = [
        *(f"{name} = self.{method}_{name}" for name in call.weights),
        *(f"{name} = {LAYOUTS[layout].format(name)}" for name, layout in call.layouts.items()),
        f"y = {call.code}",
        "return y, strides(y)" if call.checks_strides else "return y",
    ]
    parameters = ", ".join(["self", *call.samples[0]])
    return "\n    ".join([f"def {method}({parameters}):", *lines]) + "\n"


def _script(methods):
    # A class of its own, because scripted modules of one class share their methods.
    module = type("Calls", (torch.nn.Module,), {})()
    for method, call in methods.items():
        for name, tensor in call.weights.items():
            trains = call.trainable and tensor.is_floating_point()
            module.register_parameter(
                f"{method}_{name}", torch.nn.Parameter(_dense_copy(tensor), trains)
            )
    scripted = torch.jit.script(module.eval())
    for method, call in methods.items():
        scope = {"torch": torch, "strides": strides}
        if call.function:
            arguments = _arguments(call, call.samples[0])
            with torch.no_grad():
                scope["f"] = torch.jit.trace(
                    call.function,
                    [arguments[name] for name in sorted(arguments)],
                    check_trace=False,
                )
        # TorchScript looks names up in its caller's frame.
        eval("define(source)", scope | {"define": scripted.define, "source": _source(method, call)})
    return scripted


def _describe(call, sample):
    tensors = [
        f"{name}{list(tensor.shape)}"
        + (f" {call.layouts[name]}" if name in call.layouts else "")
        + ("" if tensor.isfinite().all() else " not finite")
        for name, tensor in (sample | call.weights).items()
    ]
    return ", ".join([call.note or call.code, *tensors, *["trainable"] * call.trainable])


def write_model(folder, group, operator, dtype, calls):
    name = f"{operator}.{dtype}"
    methods = {f"call_{place}": call for place, call in enumerate(calls)}
    tensors = (tensor for call in calls for sample in call.samples for tensor in sample.values())
    dtypes = sorted({str(tensor.dtype).removeprefix("torch.") for tensor in tensors})
    model = Model(group, operator, dtype, f"models/{name}.ptl", [], dtypes or ["float32"])
    (folder / "models").mkdir(parents=True, exist_ok=True)
    _script(methods)._save_for_lite_interpreter(str(folder / model.file))
    for method, call in methods.items():
        for place, sample in enumerate(call.samples):
            outputs = desktop_outputs(call, sample)
            file = f"samples/{name}/{method}.{place}.npz"
            save_sample(folder / file, map(_array, sample.values()), outputs or [])
            description, refused = _describe(call, sample), outputs is None
            excuses = call.known_difference, call.reads_padding
            model.samples.append(Sample(method, file, description, refused, *excuses))
    return model


def write_suite(folder, groups):
    """`groups` maps a name to a function that yields an operator, a dtype and the calls."""
    models = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for group, cases in groups.items():
            torch.manual_seed(0)
            models += [write_model(folder, group, *case) for case in cases()]
    write_index(folder, models)
    return models
