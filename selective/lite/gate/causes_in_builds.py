"""What a build leaves out besides operators: by its mode, or by PyTorch's configuration."""

from __future__ import annotations

from collections.abc import Callable

from selective.builds.input_dtypes import weights_dtype
from selective.core.dtypes import DTYPES
from selective.gate.diagnosis import Diagnosis
from selective.gate.messages import Found, Message, always
from selective.lite.gate import remedies as say
from selective.lite.gate.known import Evidence

_DTYPE_NAMES = frozenset(each.name for each in DTYPES)
_LAPACK = "lapack"
# As PyTorch's messages name the callers of the routines that the part has.
_IN_THE_LAPACK_PART = ("cholesky", "cholesky_solve", "lu_factor", "lu_solve")
_WITHOUT_IT = "Selecting more changes nothing. Export the model without the call."
_OURS_HAS_IT = (
    "The app's runtime lacks it, whatever is selected. `selective build` makes one with it."
)
_NOT_IN_3D = "QNNPACK cannot load them. Leave 3-D convolutions out when quantizing the model."
_NO_FORK = "Export the model without torch.jit.fork, `with` blocks or awaitables."
_NO_CAST = "The lite interpreter cannot run this instruction. Trace the model instead."
_NAME_LEFT_OUT = (
    "The tuning symbol_names keeps only the names that the selected schemas and the models spell."
    " PyTorch asked for another, perhaps to word an error. Try the model and this input with"
    " `selective check --build DIR`. If they run on desktop PyTorch, report this as a bug."
)
_OR_QNNPACK = (
    "Mobile runtimes have QNNPACK alone, and selecting more changes nothing. Set"
    ' torch.backends.quantized.engine = "qnnpack", quantize the weights to qint8, not float16,'
    " and export the model again."
)


def _missing_dtype(known: Evidence, message: Message) -> Found:
    (dtype,) = message.groups
    # A tag is free text, so only the catalog can say where one with a space in it ends.
    whole = "".join(message.rest.split())
    spaced = [t for t in known.catalog.dtypes if " " in t and whole.startswith(t.replace(" ", ""))]
    word = message.word(r"[\w/-]+(?:(?:\.|::)[\w/-]+)*", known.catalog.dtypes)
    tag = max([*spaced, word], key=len)
    if known.held and (tag, dtype) in known.held.kernels:
        yield say.stale(f"{dtype} in {tag}")
    elif tag and dtype in _DTYPE_NAMES:
        name = f"{dtype} in {tag}"
        yield _cast(known, name, dtype) or say.dtype(tag, dtype, known.mode, known.input_dtypes)


def _cast(known: Evidence, name: str, dtype: str) -> Diagnosis | None:
    wanted = dtype not in known.input_dtypes and weights_dtype(known.models, dtype)
    return say.cast(name, dtype, wanted) if wanted else None


def _no_case(_: Evidence, message: Message) -> Found:
    (dtype,) = message.groups
    if dtype in _DTYPE_NAMES:
        fix = "The kernel has no code for this dtype, whatever is selected. Cast the tensor."
        yield Diagnosis("no-kernel", (dtype,), fix)


def _part(known: Evidence, message: Message) -> Found:
    (name,) = message.groups
    if known.held and name in known.held.parts:
        yield say.stale(name)
    else:
        yield (name == "double_blas" and _cast(known, name, "Double")) or say.part(name)


def _cut(known: Evidence, message: Message) -> Found:
    name, what = message.groups
    if known.held and name not in known.cuts:
        yield say.stale(what if what != "afunction" else name)
    else:
        yield say.cut(name, known.release.cuts.get(name))


def _method(known: Evidence, message: Message) -> Found:
    (name,) = message.groups
    is_held = known.held and name not in known.held.left_out_methods
    yield say.stale(name) if is_held else say.method(name)


def _feature(known: Evidence, message: Message) -> Found:
    yield say.feature(message.groups[0], known.mode)


def _configured_out(name: str, fix: str = _WITHOUT_IT) -> Diagnosis:
    return Diagnosis("configuration", (name,), fix)


def _needs_library(known: Evidence, call: str, library: str) -> Found:
    name = f"{library}, for {call}"
    in_part = library == "LAPACK" and call.rpartition(".")[2] in _IN_THE_LAPACK_PART
    if in_part and known.held and _LAPACK in known.held.parts:
        yield say.stale(name)
    elif in_part:
        fix = f"Stock mobile runtimes lack it. Ours have it in the part {_LAPACK}. "
        yield _configured_out(name, fix + say.ADD_THE_MODEL)
    else:
        yield _configured_out(name, _OURS_HAS_IT if library == "BLAS" else _WITHOUT_IT)


def _calling(known: Evidence, message: Message) -> Found:
    call, library = message.groups
    return _needs_library(known, call.replace("oreigvalsh", ""), library)


def _lapack_not_found(known: Evidence, _: Message) -> Found:
    return _needs_library(known, "cholesky_solve", "LAPACK")


def _not_compiled(library: str) -> Diagnosis:
    is_ours = library.upper() in ("FFT", "XNNPACK")
    return _configured_out(library, _OURS_HAS_IT if is_ours else _WITHOUT_IT)


def _not_qnnpack(name: str) -> Callable[[object, Message], Found]:
    return lambda _, __: [_configured_out(name, _OR_QNNPACK)]


def _replaced(name: str) -> Diagnosis:
    fix = "It gives wrong results, so no build has it. Call the ATen operator from your C++."
    return _configured_out(f"XNNPACK's {name}", fix)


RULES: dict[str, Callable[[Evidence, Message], Found]] = {
    r"""dtype '(\w+)' not selected for kernel tag "?""": _missing_dtype,
    r"the part '(\w+)' was left out of this runtime": _part,
    r"the cut '(\w+)' left ([^\0]{1,200}?) out of this runtime": _cut,
    r"the method '(\w+)' was left out of this runtime": _method,
    r"the name of PyTorch's symbol number [\w:]{1,40}? was left out": always(
        lambda: _configured_out("the name of a symbol", _NAME_LEFT_OUT)
    ),
    r"Required feature '([\w.:+-]+)' is not available": _feature,
    "\" not implemented for '(\\w+)'": _no_case,
    r"Calling ([\w.]{1,60}?) on a (?:sparse)? CPU tensor requires compiling PyTorch with"
    " (LAPACK|BLAS|MKL)": _calling,
    r"needs the LAPACK routine (\w+), which no build": always(
        lambda routine: _configured_out(f"LAPACK's {routine}")
    ),
    "LAPACK library not found in compilation": _lapack_not_found,
    "fft: ATen not compiled with (?:FFT|MKL)": always(lambda: _not_compiled("FFT")),
    r"ATen not compiled with (?<!fft:ATen not compiled with)"
    "(MKLDNN|MKL|NNPACK|FBGEMM|cuDNN|MIOpen)": always(_not_compiled),
    r"PyTorch compiled without (nnpack|mkldnn) support": always(_not_compiled),
    r"PyTorch not built with (XNNPACK) support": always(_not_compiled),
    "MKL-DNN build is disabled": always(lambda: _not_compiled("MKLDNN")),
    "was not built with FBGEMM operators": _not_qnnpack("FBGEMM"),
    "QNNPACK only supports INT8 bit width": _not_qnnpack("FBGEMM, for float16 weights"),
    "_fp16 is currently not supported by QNNPACK": _not_qnnpack("FBGEMM, for float16 weights"),
    "QNNPACK only supports Conv2d now": always(
        lambda: _configured_out("quantized 3-D convolutions", _NOT_IN_3D)
    ),
    "This model uses an outdated version of quantized": _not_qnnpack("an old way of packing"),
    "Need to provide pin_memory allocator": always(lambda: _configured_out("pinned memory")),
    "Cannot access accelerator device when none": always(lambda: _configured_out("accelerators")),
    "is not supported in mobile module": always(
        lambda: _configured_out("an instruction of the full JIT", _NO_FORK)
    ),
    "UNCHECKED_CAST is invalid": always(lambda: _configured_out("UNCHECKED_CAST", _NO_CAST)),
    "Unimplemented as onednn is not available": _not_qnnpack("oneDNN"),
    "Didn't find engine for": _not_qnnpack("the quantized engine"),
    "Unknown qengine": _not_qnnpack("the quantized engine"),
    r"quantized engine \w{1,20} is not supported": _not_qnnpack("the quantized engine"),
    "XNNPACK's hardswish is not in this runtime": always(lambda: _replaced("hardswish")),
    "XNNPACK's global average pool is not in this runtime": always(
        lambda: _replaced("global average pool")
    ),
}
