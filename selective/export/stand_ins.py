"""Operators whose sizes export would constrain for no reason of the model's.

It runs a recurrent layer's loop, which fixes its length, and to see whether a tensor is contiguous
it asks whether each size is 1. So it is shown operators of ours that only state their results'
sizes, and PyTorch's own are then put back.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensor
from torch.overrides import TorchFunctionMode

_NAMESPACE = "selective_stand_ins"
_REAL: dict[Any, Any] = {}
_LIBRARY: Any = torch.library.Library(_NAMESPACE, "DEF")  # type: ignore[no-untyped-call]


def _recurrent_results(is_lstm: bool, sequence: Any, hidden: Any, *options: Any) -> tuple[Any, ...]:
    *_, is_bidirectional, is_batch_first = options
    states = hidden if is_lstm else [hidden]
    batch = sequence.shape[0 if is_batch_first else 1]
    steps = sequence.shape[1 if is_batch_first else 0]
    output = sequence.new_empty(steps, batch, states[0].shape[2] * (1 + is_bidirectional))
    last = (each.new_empty(each.shape) for each in states)
    return output.transpose(0, 1) if is_batch_first else output, *last


def _stand_in(real: Any, results: Callable[..., Any], signature: str = "") -> Any:
    name, schema = real._opname, str(real._schema)
    _LIBRARY.define(name + (signature or schema[schema.index("(") :]))
    torch.library.register_fake(f"{_NAMESPACE}::{name}", results)
    stand_in = getattr(getattr(torch.ops, _NAMESPACE), name).default
    _REAL[stand_in] = real
    return stand_in


_CONTIGUOUS = _stand_in(
    torch.ops.aten.contiguous.default, lambda x: x.new_empty(x.shape), "(Tensor self) -> Tensor"
)
_RECURRENT: dict[Any, Any] = {}
for _name in ("lstm", "gru", "rnn_tanh", "rnn_relu"):
    _layer = getattr(torch.ops.aten, _name).input
    _RECURRENT[_layer] = _stand_in(_layer, partial(_recurrent_results, _name == "lstm"))
    _RECURRENT[getattr(torch, _name)] = _RECURRENT[_layer]


class StandIns(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        # For a packed sequence, the weights come fourth.
        if func in _RECURRENT and not kwargs and isinstance(args[3], bool):
            func = _RECURRENT[func]
        elif func is torch.Tensor.contiguous and not kwargs and _has_open_sizes(args[0]):
            func = _CONTIGUOUS
        return func(*args, **(kwargs or {}))


def _has_open_sizes(tensor: torch.Tensor) -> bool:
    return isinstance(tensor, FakeTensor) and any(isinstance(n, torch.SymInt) for n in tensor.shape)


def restore_operators(program: torch.export.ExportedProgram) -> None:
    for part in program.graph_module.modules():
        if isinstance(part, torch.fx.GraphModule):
            for node in part.graph.nodes:
                node.target = _REAL.get(node.target, node.target)
            part.recompile()
