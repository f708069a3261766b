"""`selective why`."""

from __future__ import annotations

from typing import Any

import click

from selective.audit.render.as_chains import chains_text
from selective.audit.why import explain, explain_cuts, explain_tunings, why_not

from .audit import load, selection_options
from .output import result


@click.command("why")
@click.argument("name")
@click.argument("arguments", metavar="[INPUT... | DIR [MODEL]...]", nargs=-1)
@selection_options
def command(name: str, arguments: tuple[str, ...], **chosen: Any) -> None:
    """Print the shortest chain from a model to an operator, tag, class, feature or part.

    NAME may be a glob or the name of a cut or a tuning, and TAG[DTYPE] asks for one dtype. A
    build's own models, given after its folder, add the method and the source line.
    """
    for target, report in load(arguments, **chosen).items():
        entries = explain(report, name)
        answers = [chains_text(entries, report)] * bool(entries) + explain_cuts(report, name)
        answers += explain_tunings(report, name)
        lines = ("\n".join(answers) or why_not(report, name)).split("\n")
        result(*([f"{target}:", *(f"  {line}" for line in lines)] if target else lines))
