"""A digest of what chooses a model's kernel paths, where its fingerprint is not that.

It leaves out the scales and zero points that calibration chose. Most kernels only compute with
them; the exceptions, from aten/src/ATen/native/quantized/cpu, are named below.
It adds the tensors that are not weights: sizes that tracing made constants, and the strides and
the like of a packed convolution.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from selective.catalog.facts import Catalog
from selective.core.bytecode import Dictionary, Function, Object, Tensor
from selective.core.model import Model
from selective.core.signatures import parse_signature
from selective.graph.lifting.sites import call_sites
from selective.read.ptl.summary import fingerprint_of
from selective.read.ptl.weights import stored_bytes
from selective.system.cache import digest

# Not softmax, which goes to QNNPACK for one scale and zero point alone.
_ONLY_COMPUTING = re.compile(
    r"aten::quantize_per_tensor(\.tensor_qparams)?$|quantized::(add|mul|matmul|cat|conv|linear"
    r"|(batch|group|instance|layer)_norm|hardswish|sigmoid|c?elu|leaky_relu|prelu|dropout)"
)
_CALIBRATED = re.compile(r"(output_|Y_)?(scale|zero_point)(_i)?")
# These choose a path by their input's calibration, or hand it to the model's code.
_BRANCHING = re.compile(r"quantized::add\w*(_scalar|\.Scalar)|aten::(q_scale|q_zero_point|equal)$")
# A signed product with this zero point does not go to XNNPACK.
_PRODUCT, _LAST_ZERO_POINT = "quantized::mul", 127

# A scripted model that is not frozen has them in PyTorch's own modules.
_QUANTIZED_MODULE = re.compile(r"__torch__\.torch\.(ao\.)?nn\.(intrinsic\.)?quantized\.")
_CONVOLUTION_STATE = 15
_PACKED_CONVOLUTION = re.compile(r"\.classes\.quantized\.Conv\ddPackedParamsBase$")
_INTEGERS = ("Bool", "Short", "Int", "Long")


def graph_digest(model: Model, catalog: Catalog) -> str | None:
    """None if the fingerprint says the same."""
    if not (code := model.code):
        return None
    names, settings = model.operators, list[Tensor]()
    is_free = any(map(_ONLY_COMPUTING.match, names)) and not any(map(_BRANCHING.match, names))
    has_product = any(name.startswith(_PRODUCT) for name in names)

    def state_of(each: Object) -> object:
        if _PACKED_CONVOLUTION.search(each.type_name):
            settings.extend(_integer_tensors(each.state))
        return _state_of(each, has_product=has_product) if is_free else each.state

    functions = [
        _with_own_constants(each, dict(_calibrated_places(each, catalog)) if is_free else {})
        for each in code.functions
    ]
    settings += (
        value
        for function in functions
        for value in function.constants
        if isinstance(value, Tensor) and not value.shape and value.dtype.name in _INTEGERS
    )
    if not (is_free or settings or any(name.startswith("quantized::conv") for name in names)):
        return None
    structure = fingerprint_of(replace(code, functions=functions), state_of)
    return digest(structure, *stored_bytes(model, settings))


def _integer_tensors(state: object, depth: int = 2) -> Iterator[Tensor]:
    if isinstance(state, Tensor) and state.dtype.name in _INTEGERS:
        yield state
    elif isinstance(state, tuple | list) and depth:
        for each in state:
            yield from _integer_tensors(each, depth - 1)


def _blanked(value: object, *, is_of_product: bool = False) -> object:
    if isinstance(value, Tensor):
        return f"{value.dtype.name} {value.shape}"
    stays = type(value) not in (int, float) or (is_of_product and value == _LAST_ZERO_POINT)
    return value if stays else type(value).__name__


def _with_own_constants(function: Function, calibrated: Mapping[int, str]) -> Function:
    """With a constant for each use: equal ones are stored once, and calibration changes which."""
    instructions, constants = [], []
    for place, (opcode, x, n) in enumerate(function.instructions):
        if opcode in ("LOADC", "INTERFACE_CALL") and 0 <= x < len(function.constants):
            value, x = function.constants[x], -1
            if place in calibrated:
                value = _blanked(value, is_of_product=calibrated[place].startswith(_PRODUCT))
            constants.append(replace(value) if isinstance(value, Tensor) else value)
        instructions.append((opcode, x, n))
    return replace(function, instructions=instructions, constants=constants)


def _calibrated_places(function: Function, catalog: Catalog) -> Iterator[tuple[int, str]]:
    """Each instruction that pushes a scale or a zero point, with the operator that takes it."""
    for _, place, name, count, pushes in call_sites(function):
        if not (_ONLY_COMPUTING.match(name) and name in catalog.operators):
            continue
        parameters = parse_signature(catalog.operators[name].schema).parameters
        given = parameters if count < 0 else parameters[:count] * (count <= len(parameters))
        # The last arguments are pushed last, and nothing here is followed further back.
        for distance, parameter in enumerate(given[::-1][:pushes], 1):
            if _CALIBRATED.fullmatch(parameter.name) and parameter.type != "Scalar":
                yield place - distance, name


def _state_of(module: Object, *, has_product: bool) -> object:
    state, kind = module.state, module.type_name.rpartition(".")[2]
    if not _QUANTIZED_MODULE.match(module.type_name) or kind == "Softmax":
        return state
    if isinstance(state, Dictionary):
        is_of_product = has_product and kind == "QFunctional"
        return Dictionary(
            [
                (key, _blanked(value, is_of_product=is_of_product))
                if key in ("scale", "zero_point")
                else (key, value)
                for key, value in state.items
            ]
        )
    if kind.startswith("Conv") and isinstance(state, tuple) and len(state) == _CONVOLUTION_STATE:
        *start, scale, zero_point, training = state
        return (*start, _blanked(scale), _blanked(zero_point), training)
    return state
