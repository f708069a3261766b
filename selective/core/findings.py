"""What is wrong with some inputs, whatever the runtime, and the error that it becomes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from selective.core.errors import InputError, VerificationError, first_few

ERROR, WARNING = "error", "warning"
DENIED = "denied-operator"
ALLOW = "Change the model, or take it off the deny list."
TRAINING = "training-mode"
EVALUATE = (
    "Call eval() on the module before exporting it, and pass training=self.training to functional"
    " layers. If this is meant, give the model `allow_training: true` in selective.yaml."
)
_MAX_SHOWN = 20


@dataclass(frozen=True)
class Finding:
    severity: str
    """`ERROR` if no runtime can be built as it is, or else `WARNING`."""
    code: str
    where: str
    message: str
    fix: str
    subject: str = ""
    """The operator, class, tag or backend that it is about, if there is one."""
    chain: tuple[str, ...] = ()
    """What leads from the inputs to a denied operator."""
    may_fail: bool = False
    """A warning that some input stops a model. Every command shows it, not only `audit`."""


def denial(operator: str, chain: Iterable[str], severity: str = ERROR) -> Finding:
    message = f"the deny list forbids {operator}"
    return Finding(severity, DENIED, operator, message, ALLOW, operator, tuple(chain))


def faults(findings: Iterable[Finding]) -> list[Finding]:
    """The errors that no change to the deny list would mend."""
    return [each for each in findings if each.severity == ERROR and each.code != DENIED]


def cautions(findings: Iterable[Finding]) -> list[str]:
    return [f"{each.where}: {each.message}. {each.fix}" for each in findings if each.may_fail]


def refuse(findings: Iterable[Finding]) -> None:
    """Raises `InputError` for what cannot run, or else `VerificationError` for what is denied."""
    errors = [each for each in findings if each.severity == ERROR]
    if found := faults(errors):
        first, *others = shown = found[:_MAX_SHOWN]
        lines = [first.message, *(f"{each.where}: {each.message}" for each in others)]
        if rest := len(found) - len(shown):
            lines.append(f"and {rest} more, which `selective audit` lists")
        hint = "\n".join(dict.fromkeys(each.fix for each in shown))
        raise InputError("\n".join(lines), where=first.where, hint=hint)
    if errors:
        names = first_few([each.subject for each in errors], _MAX_SHOWN)
        chains = ("\n  ".join(each.chain) for each in errors[:_MAX_SHOWN])
        raise VerificationError(
            f"the deny list forbids operators that the inputs need: {names}\n" + "\n".join(chains),
            hint="Change the model, or take them off the deny list.",
        )
