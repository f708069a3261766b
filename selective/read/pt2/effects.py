"""A decomposed program orders its side effects by passing a token. The IR keeps them in order."""

from __future__ import annotations

from typing import Any

from selective.graph.schemas import Schema

WITH_EFFECTS = "higher_order::with_effects"


def wrapped_target(node: dict[str, Any]) -> str:
    return str(node["inputs"][1]["arg"]["as_operator"])


def unwrapped(node: dict[str, Any], schema: Schema | None) -> tuple[dict[str, Any], str]:
    """The JSON of the call inside `with_effects`, and the name of the token that it gives."""
    token, *outputs = node["outputs"]
    inputs = [
        {**each, "name": each["name"] or (schema.parameters[at].name if schema else f"{at}")}
        for at, each in enumerate(node["inputs"][2:])
    ]
    results = [] if outputs == [{"as_none": True}] else outputs
    call = {**node, "target": wrapped_target(node), "inputs": inputs, "outputs": results}
    return call, token["as_tensor"]["name"]
