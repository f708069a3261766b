"""Views that PyTorch turns into simpler ones before it functionalizes: `reshape`, `chunk`, `to`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import prod

from selective.core.dtypes import parse_dtype
from selective.graph.functionalize.layout import can_view, is_contiguous
from selective.graph.functionalize.state import State
from selective.graph.functionalize.storage import View
from selective.graph.ir import Argument, Node, Type, Value, all_numbers

Call = tuple[str, tuple[Argument, ...]]
"""An operator, and its arguments after the tensor."""

_CONTIGUOUS_FORMAT, _PRESERVE_FORMAT = 0, 1


@dataclass(frozen=True)
class Plan:
    """A copy, then a view of it. With neither, the result is the tensor that was given."""

    copy: Call | None = None
    view: Call | None = None


@dataclass(frozen=True)
class _Use:
    state: State
    node: Node
    source: View
    arguments: dict[str, Argument]

    @property
    def result(self) -> Type:
        return self.node.outputs[0].type

    @property
    def rank(self) -> int | None:
        return None if self.source.type.shape is None else len(self.source.type.shape)

    def value(self, argument: Argument = None) -> Value:
        """The source, or another tensor argument, for the sake of its sizes."""
        tensor = self.state.tensor(argument)
        value = self.state.memory.peek(tensor.view if tensor else self.source)
        self.state.emit.because(f"finds a size for {self.node.describe()}", self.node.location)
        return value

    def get(self, *names: str) -> tuple[Argument, ...]:
        return self.state.current(self.arguments[name] for name in names)

    def sizes_of(self, name: str) -> Argument:
        return self.state.emit.sizes(self.value(self.arguments[name]))


def plan_for(state: State, node: Node, source: View) -> Plan | None:
    """None when there is no rule for the operator, or the graph lacks what its rule needs."""
    rule = _RULES.get(node.operator.removeprefix("aten::"))
    if rule is None:
        return None
    names = (each.name for each in state.schemas[node.operator].parameters)
    return rule(_Use(state, node, source, dict(zip(names, node.arguments, strict=False))))


def has_rule(operator: str) -> bool:
    return operator.removeprefix("aten::") in _RULES


def _view(name: str, *arguments: Argument) -> Plan:
    return Plan(view=(f"aten::{name}", arguments))


def _reshape(use: _Use, shape: Argument) -> Plan | None:
    is_view = can_view(use.source.type, use.result)
    if is_view is None or shape is None:
        return None
    if is_view:
        return _view("view", shape)
    return Plan(("aten::clone", (_CONTIGUOUS_FORMAT,)), ("aten::_unsafe_view", (shape,)))


def _spliced(use: _Use, start: Argument, end: Argument, middle: Argument) -> Argument:
    """The source's sizes, with `middle` in the place of the dimensions from `start` to `end`."""
    if use.result.fixed_shape is not None:
        return use.result.fixed_shape
    if use.rank and isinstance(start, int) and isinstance(end, int) and isinstance(middle, tuple):
        sizes = use.state.emit.sizes(use.value())
        assert isinstance(sizes, tuple)
        return (*sizes[: start % use.rank], *middle, *sizes[end % use.rank + 1 :])
    return None


def _flatten(use: _Use) -> Plan | None:
    if use.rank and use.result.shape is not None and len(use.result.shape) == use.rank:
        return Plan()
    start, end = use.get("start_dim", "end_dim")
    return _reshape(use, _spliced(use, start, end, (-1,)))


def _unflatten(use: _Use) -> Plan | None:
    dim, sizes = use.get("dim", "sizes")
    shape = _spliced(use, dim, dim, sizes)
    return None if shape is None else _view("view", shape)


def _contiguous(use: _Use) -> Plan | None:
    (wanted,) = use.get("memory_format")
    is_kept = is_contiguous(use.source.type)
    if wanted != _CONTIGUOUS_FORMAT and is_kept is not None:
        is_kept = use.source.type.strides == use.result.strides
    if is_kept is None:
        return None
    return Plan() if is_kept else Plan(copy=("aten::clone", (wanted,)))


def _ravel(use: _Use) -> Plan | None:
    is_kept = is_contiguous(use.source.type)
    if is_kept is None:
        return None
    return Plan(
        None if is_kept else ("aten::clone", (_CONTIGUOUS_FORMAT,)), ("aten::view", ((-1,),))
    )


def _convert(use: _Use) -> Plan | None:
    before, after = use.source.type, use.result
    copy, wanted = use.arguments.get("copy", False), use.arguments.get("memory_format")
    if before.dtype is None or after.dtype is None or isinstance(copy, Value):
        return None
    keeps_layout = wanted in (None, _PRESERVE_FORMAT) or before.strides == after.strides
    if before.dtype == after.dtype and not copy and keeps_layout:
        return Plan()
    options = (parse_dtype(after.dtype).number, None, None, None, False)
    return Plan(copy=("aten::_to_copy", (*options, *use.state.current([wanted]))))


def _narrow(use: _Use) -> Plan | None:
    dim, start, length = use.get("dim", "start", "length")
    emit, source = use.state.emit, use.value()
    if not isinstance(start, int) or start < 0:
        past_end = emit.compute("add", emit.size(source, dim), 1)
        # A start counts from the end if negative, and may equal the size.
        is_negative = emit.compute("mul", emit.compute("floordiv", start, past_end), -1)
        start = emit.compute("add", start, emit.compute("mul", is_negative, emit.size(source, dim)))
    return _view("slice.Tensor", dim, start, emit.compute("add", start, length), 1)


def _chunk(use: _Use) -> Plan | None:
    chunks, dim = use.get("chunks", "dim")
    emit = use.state.emit
    size = emit.size(use.value(), dim)
    if size == 0 and isinstance(chunks, int):
        return _view("split_with_sizes", (0,) * chunks, dim)
    padded = emit.compute("add", size, emit.compute("add", chunks, -1))
    return _view("split.Tensor", emit.compute("floordiv", padded, chunks), dim)


def _tensor_split(use: _Use) -> Plan | None:
    (dim,), whole = use.get("dim"), use.source.type.fixed_shape
    shapes = [shape for each in use.node.outputs if (shape := each.type.fixed_shape)]
    # Indices that go backwards make parts that overlap.
    if not whole or not isinstance(dim, int) or sum(map(prod, shapes)) != prod(whole):
        return None
    return _view("split_with_sizes", tuple(shape[dim] for shape in shapes), dim)


def _movedim(use: _Use) -> Plan | None:
    given = use.get("source", "destination")
    old, new = (all_numbers(each if isinstance(each, tuple) else (each,)) for each in given)
    if (rank := use.rank) is None or old is None or new is None:
        return None
    if rank == 0:
        return _view("alias")
    moved = {to % rank: dim % rank for dim, to in zip(old, new, strict=True)}
    rest = (dim for dim in range(rank) if dim not in moved.values())
    return _view("permute", tuple(moved[to] if to in moved else next(rest) for to in range(rank)))


def _reverse_dims(use: _Use) -> Plan | None:
    return None if use.rank is None else _view("permute", tuple(reversed(range(use.rank))))


def _if_real(plan: Plan) -> Callable[[_Use], Plan | None]:
    return lambda use: None if "Complex" in (use.source.type.dtype or "Complex") else plan


def _dropout(use: _Use) -> Plan | None:
    return Plan() if use.arguments["train"] is False or use.arguments["p"] == 0 else None


_RULES: dict[str, Callable[[_Use], Plan | None]] = {
    "reshape": lambda use: _reshape(use, *use.get("shape")),
    "reshape_as": lambda use: _reshape(use, use.sizes_of("other")),
    "view_as": lambda use: _view("view", use.sizes_of("other")),
    "flatten.using_ints": _flatten,
    "unflatten.int": _unflatten,
    "ravel": _ravel,
    "contiguous": _contiguous,
    "expand_as": lambda use: _view("expand", use.sizes_of("other"), False),
    "broadcast_to": lambda use: _view("expand", *use.get("size"), False),
    "narrow": _narrow,
    "chunk": _chunk,
    "split.sizes": lambda use: _view("split_with_sizes", *use.get("split_size", "dim")),
    "split": lambda use: _view("split_with_sizes", *use.get("split_sizes", "dim")),
    "tensor_split.sections": _tensor_split,
    "tensor_split.indices": _tensor_split,
    "swapaxes": lambda use: _view("transpose.int", *use.get("axis0", "axis1")),
    "swapdims": lambda use: _view("transpose.int", *use.get("dim0", "dim1")),
    "linalg_diagonal": lambda use: _view("diagonal", *use.get("offset", "dim1", "dim2")),
    "positive": lambda use: Plan(),
    **dict.fromkeys(("mT", "mT.a"), lambda use: _view("transpose.int", -2, -1)),
    **dict.fromkeys(("numpy_T", "numpy_T.a"), _reverse_dims),
    **dict.fromkeys(("mH", "adjoint"), _if_real(_view("transpose.int", -2, -1))),
    **dict.fromkeys(("real", "conj", "resolve_conj", "resolve_neg"), _if_real(Plan())),
    **dict.fromkeys(
        ("movedim.int", "movedim.intlist", "moveaxis.int", "moveaxis.intlist"), _movedim
    ),
    **dict.fromkeys(("to.dtype", "to.dtype_layout", "to.device", "to.other", "type_as"), _convert),
    **dict.fromkeys(
        ("dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout"), _dropout
    ),
}
