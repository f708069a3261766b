"""ExecuTorch's error codes, which are all that an app has if the runtime logs nothing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from selective.executorch.gate import causes
from selective.executorch.gate.causes import KernelEvidence
from selective.executorch.plan import serve
from selective.gate.diagnosis import CAUSES, Diagnosis
from selective.gate.messages import Found, Message

# From runtime/core/error.h.
NAMES = {
    0x01: "Internal",
    0x02: "InvalidState",
    0x03: "EndOfMethod",
    0x04: "AlreadyLoaded",
    0x10: "NotSupported",
    0x11: "NotImplemented",
    0x12: "InvalidArgument",
    0x13: "InvalidType",
    0x14: "OperatorMissing",
    0x15: "RegistrationExceedingMaxKernels",
    0x16: "RegistrationAlreadyRegistered",
    0x20: "NotFound",
    0x21: "MemoryAllocationFailed",
    0x22: "AccessFailed",
    0x23: "InvalidProgram",
    0x24: "InvalidExternalData",
    0x25: "OutOfResources",
    0x30: "DelegateInvalidCompatibility",
    0x31: "DelegateMemoryAllocationFailed",
    0x32: "DelegateInvalidHandle",
}
_SPELLINGS = {
    spelling: name
    for code, name in NAMES.items()
    for spelling in (name, str(code), f"0x{code:x}", f"0x{code:02x}", f"0x:{code:x}")
}
_LOG_MORE = "Build ExecuTorch with EXECUTORCH_ENABLE_LOGGING, and it logs the cause."
_OF_INPUTS = Diagnosis(
    "input",
    (),
    "Pass as many inputs as the model was exported with, cast to those dtypes, in those shapes.",
    f"A kernel that refuses its arguments gives this code too. {_LOG_MORE}",
)
_PLAIN = {
    "InvalidArgument": _OF_INPUTS,
    "InvalidType": _OF_INPUTS,
    "RegistrationExceedingMaxKernels": Diagnosis("capacity", (), causes.MAKE_ROOM),
    "RegistrationAlreadyRegistered": Diagnosis("duplicate", (), causes.LINK_ONE_REGISTRY),
    "AccessFailed": Diagnosis("file", (), "The runtime cannot open or read it. Check the path."),
    "InvalidProgram": Diagnosis("file", (), causes.NOT_A_PROGRAM),
}
# The causes that the runtime may have logged in words, just before it returned such a code.
_IN_WORDS = {
    "operator": ("operator", "library", "linker", "no-kernel"),
    "delegate": ("delegate", "no-method"),
    "input": ("input", "no-method", "no-kernel", "dtype", "dim-order"),
    "error-code": tuple(CAUSES),
}


def _operator_missing(known: KernelEvidence) -> list[Diagnosis]:
    held, models = known.held, known.models
    if held and models:
        needs = models.selection
        if absent := sorted(needs.operators.keys() - held.selection.operators.keys()):
            return _merged([causes.missing_operator(known, name) for name in absent])
        if narrow := [n for n, keys in needs.et_kernel_metadata.items() if _lacks(known, n, keys)]:
            fix = f"Their kernels are for other dtypes or dim orders. {causes.GEN_AGAIN}"
            return [Diagnosis("operator", tuple(sorted(narrow)), fix)]
        if apps := sorted({k.operator for k in held.kernels if not k.symbol} & {*needs.operators}):
            return [causes.missing_operator(known, name) for name in apps]
        fix = f"The selection has every operator of the model. {causes.LINK_THE_REGISTRY}"
        return [Diagnosis("linker", (), fix, causes.OR_OLDER_SELECTION)]
    tell = "Give --model FILE with --build DIR or --lock FILE to tell, and to name the operator."
    if models and models.missing:
        doubt = f"The app may have other kernels than those on offer here. {tell}"
        return [replace(causes.missing_operator(known, n), doubt=doubt) for n in models.missing]
    fix = f"The code says that an operator is missing, but not which. {causes.GEN_AGAIN}"
    return [Diagnosis("operator", (), fix, f"Or the linker dropped the registry. {tell}")]


def _lacks(known: KernelEvidence, name: str, keys: frozenset[str]) -> bool:
    assert known.held
    registered = tuple(kernel for kernel in known.held.kernels if kernel.operator == name)
    return bool(registered and serve(registered, keys)[1])


def _merged(found: list[Diagnosis]) -> list[Diagnosis]:
    """Those that differ only in their names become one."""
    names: dict[Diagnosis, tuple[str, ...]] = {}
    for each in found:
        alike = replace(each, names=())
        names[alike] = names.get(alike, ()) + each.names
    return [replace(each, names=its) for each, its in names.items()]


def _not_found(known: KernelEvidence) -> Diagnosis | None:
    delegates = sorted(known.models.delegates) if known.models else []
    if known.models and not delegates:
        return None
    doubt = f"Weights that are in a separate .ptd file give this code too. {_LOG_MORE}"
    return Diagnosis("delegate", tuple(delegates), causes.LINK_THE_BACKEND, doubt)


def _explain(known: KernelEvidence, name: str) -> Found:
    if name == "OperatorMissing":
        return [replace(each, yields_to=_IN_WORDS["operator"]) for each in _operator_missing(known)]
    plain = _not_found(known) if name == "NotFound" else _PLAIN.get(name)
    found = plain or Diagnosis("error-code", (name,), _LOG_MORE)
    return [replace(found, yields_to=_IN_WORDS.get(found.cause, (found.cause,)))]


def _code(known: KernelEvidence, message: Message) -> Found:
    name = _SPELLINGS.get(message.word(r"0x:?\w+|\w+", _SPELLINGS))
    return _explain(known, name) if name else []


def _code_of_the_app(known: KernelEvidence, message: Message) -> Found:
    """An app's own words could be about anything, unless ExecuTorch is known to be in question."""
    name = _SPELLINGS.get(message.word(r"0x:?\w+|\w+", _SPELLINGS))
    is_in_question = known.held or known.models
    return _explain(known, name) if name == "OperatorMissing" and is_in_question else []


def _operators_missing(known: KernelEvidence, _: Message) -> Found:
    return _explain(known, "OperatorMissing")


_IS = r"(?:code)? [:=]? (?:Error::)?"
_FAILED = rf"failed,? (?:with)? (?:status|error|error status) {_IS}"
_NAME = r"'?\w{0,60}?'?"
_IS_MISSING = "(?=0x:?14|20)"
_SOON = r"[^\0]{0,80}?"
RULES: dict[str, Callable[[KernelEvidence, Message], Found]] = {
    # The runners, and older Android bindings.
    rf"method {_NAME} {_FAILED}": _code,
    rf"Method execution {_FAILED}": _code,
    rf"Kernel registration {_FAILED}": _code,
    # The Python bindings.
    rf"method->\w+\(\) {_FAILED}": _code,
    rf"Failed to (?:load|execute) (?:method|program) {_NAME} [,:] (?:[Ee]rror|status) {_IS}": _code,
    # Newer Android bindings, Apple's NSError, and wrappers.
    **{
        rf"{name} (?:[Ee]rror {_IS} (?=\d) | {_SOON} (?:rror|tatus|ode) {_IS} {_IS_MISSING})": _code
        for name in ("ExecuTorch", "Executorch")
    },
    r"pytorch\.executorch\.error (?:Code=|error)": _code,
    "Error::OperatorMissing": _operators_missing,
    "instructions don't have corresponding operator registered": _operators_missing,
    # With a capital or without.
    **{rf"{word} {_IS} {_IS_MISSING}": _code_of_the_app for word in ("rror", "tatus")},
}
