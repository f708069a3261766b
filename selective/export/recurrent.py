"""Recurrent layers of any length.

Export works out their sizes by running their loop, which fixes its length. So it is shown an
operator of ours that only states the sizes, and PyTorch's own is then put back.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

_NAMESPACE = "selective_recurrent"
_LAYERS = ("lstm", "gru", "rnn_tanh", "rnn_relu")
_LIBRARY: Any = torch.library.Library(_NAMESPACE, "DEF")  # type: ignore[no-untyped-call]


def _results(is_lstm: bool, sequence: Any, hidden: Any, *options: Any) -> tuple[Any, ...]:
    *_, is_bidirectional, is_batch_first = options
    states = hidden if is_lstm else [hidden]
    batch = sequence.shape[0 if is_batch_first else 1]
    steps = sequence.shape[1 if is_batch_first else 0]
    output = sequence.new_empty(steps, batch, states[0].shape[2] * (1 + is_bidirectional))
    last = (each.new_empty(each.shape) for each in states)
    return output.transpose(0, 1) if is_batch_first else output, *last


def _stand_in(name: str) -> Any:
    schema = str(getattr(torch.ops.aten, name).input._schema)
    _LIBRARY.define(name + schema[schema.index("(") :])
    torch.library.register_fake(f"{_NAMESPACE}::{name}", partial(_results, name == "lstm"))
    return getattr(getattr(torch.ops, _NAMESPACE), name).default


_STAND_INS = {name: _stand_in(name) for name in _LAYERS}
_BY_FUNCTION = {
    function: _STAND_INS[name]
    for name in _LAYERS
    for function in (getattr(torch, name), getattr(torch.ops.aten, name).input)
}


class AnyLength(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        # For a packed sequence, the weights come fourth.
        if func in _BY_FUNCTION and not kwargs and isinstance(args[3], bool):
            func = _BY_FUNCTION[func]
        return func(*args, **(kwargs or {}))


def restore_layers(program: torch.export.ExportedProgram) -> None:
    real = {each: getattr(torch.ops.aten, name).input for name, each in _STAND_INS.items()}
    for part in program.graph_module.modules():
        if isinstance(part, torch.fx.GraphModule):
            for node in part.graph.nodes:
                node.target = real.get(node.target, node.target)
            part.recompile()
