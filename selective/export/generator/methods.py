"""The methods that an app calls. They keep the state, and hand it to the exported programs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from selective.compiler.programs.checking import input_error
from selective.core.dtypes import parse_dtype
from selective.graph.arithmetic import compute
from selective.graph.arrays import computed_weight
from selective.graph.builder import Builder
from selective.graph.ir import GET_ATTR, INT, LOOP, SET_ATTR, Argument, Graph, Type, Value
from selective.graph.module import Instance, Method, Module, Stored
from selective.graph.schemas import Schemas

_FLOATS, _FLOAT32 = Type("Tensor", "Float"), parse_dtype("Float").number
# A longer prompt is taken in parts, which bounds the memory of its activations.
# This many fill the tiles of most kernels.
_TOKENS_AT_A_TIME = 210
_PAST, _SOURCE, _IS_ALLOCATED = "past", "source", "is_allocated"


@dataclass(frozen=True)
class Plan:
    max_length: int
    growing: Sequence[tuple[int, ...]]
    """The shape of each room that `forward` writes to."""
    fixed: int
    """How many rooms `encode` fills."""
    input_rank: int
    """Of what `encode` takes."""


def as_generator(module: Module, plan: Plan, schemas: Schemas) -> Module:
    """From the methods `forward` and `encode` that `Step` and `Encode` gave."""
    rooms = [f"room_{place}" for place in range(len(plan.growing) + plan.fixed)]
    # The file holds no room. The first call allocates them, and only used rows become resident.
    nothing = computed_weight("Float", (1,), lambda: np.zeros(1, np.float32))
    state: dict[str, Stored] = {_PAST: 0, _SOURCE: 0 if plan.fixed else 1, _IS_ALLOCATED: False}
    attributes = {**module.root.attributes, **state, **dict.fromkeys(rooms, nothing)}
    root = Instance(module.root.class_name, attributes)
    graphs = {each.name: each.graph for each in module.methods}

    reset = _Writer(root, schemas)
    reset.set(_PAST, 0)
    methods = [
        _forward(_Writer(root, schemas), graphs["forward"], plan, rooms),
        reset.finished("reset", None),
    ]
    if plan.fixed:
        methods.append(_encode(_Writer(root, schemas), graphs["encode"], plan, rooms))
    dtypes = frozenset(pair for pair in module.input_dtypes if pair[0].endswith(".0"))
    return replace(module, root=root, methods=tuple(methods), input_dtypes=dtypes)


class _Writer(Builder):
    def __init__(self, root: Instance, schemas: Schemas) -> None:
        self.object, self._names = Value(Type(root.class_name), "self"), list(root.attributes)
        super().__init__(schemas, Graph([self.object]))

    def get(self, name: str, of: Type) -> Value:
        return self.node(GET_ATTR, (self.object, self._names.index(name)), [of])[0]

    def set(self, name: str, value: Argument) -> None:
        self.node(SET_ATTR, (self.object, self._names.index(name), value))

    def batch_of_one(self, name: str, rank: int) -> Value:
        """A new argument, which may come without the dimension of its batch."""
        self.graph.inputs.append(given := Value(Type(), name))
        lacks_batch = compute(self, "eq", self.call("aten::dim", given), rank - 1)
        batch = self.choose(
            lacks_batch, lambda: self.call("aten::unsqueeze", given, 0), lambda: given
        )
        self.require(
            compute(self, "eq", self.call("aten::dim", batch), rank),
            lambda: input_error(self, f"`{name}` must have {rank - 1} or {rank} dimensions"),
        )
        self.require(
            compute(self, "lt", 0, self.call("aten::numel", batch)),
            lambda: input_error(self, f"`{name}` must not be empty"),
        )
        return batch

    def run(self, graph: Graph, first: Value, *rest: Argument) -> Argument:
        """The graph checks `first` before it relies on its type."""
        first = self.call("prim::unchecked_cast", first, of=graph.inputs[1].type)
        return self.inline(graph, [self.object, first, *rest])[0]

    def finished(self, name: str, result: Argument) -> Method:
        self.graph.outputs.append(result)
        return Method(name, self.graph)


def _forward(code: _Writer, step: Graph, plan: Plan, rooms: Sequence[str]) -> Method:
    ids, past, source = code.batch_of_one("ids", 2), code.get(_PAST, INT), code.get(_SOURCE, INT)
    if plan.fixed:
        is_encoded = compute(code, "lt", 0, source)
        code.require(is_encoded, lambda: input_error(code, "call `encode` before `forward`"))
    count = code.call("aten::size.int", ids, 1)
    total = compute(code, "add", past, count)
    too_many = f" tokens would pass max_length, which is {plan.max_length}. Call `reset` first"
    code.require(
        compute(code, "le", total, plan.max_length),
        lambda: input_error(code, "", past, " + ", count, too_many),
    )

    def allocate() -> Argument:
        for name, shape in zip(rooms, plan.growing, strict=False):
            code.set(name, code.call("aten::empty.memory_format", shape, _FLOAT32, of=_FLOATS))
        code.set(_IS_ALLOCATED, True)
        return None

    code.choose(code.get(_IS_ALLOCATED, Type("bool")), lambda: None, allocate)
    tensors = [code.get(each, _FLOATS) for each in rooms]
    with code.block(part := Value(INT), Value(_FLOATS)) as body:
        start = compute(code, "mul", part, _TOKENS_AT_A_TIME)
        end = compute(code, "add", start, _TOKENS_AT_A_TIME)
        some = code.call("aten::slice.Tensor", ids, 1, start, end)
        before = compute(code, "add", past, start)
        body.outputs += [True, code.run(step, some, before, source, *tensors)]
    rounded_up = compute(code, "add", count, _TOKENS_AT_A_TIME - 1)
    parts = compute(code, "floordiv", rounded_up, _TOKENS_AT_A_TIME)
    nothing = code.call("aten::empty.memory_format", (0,), _FLOAT32, of=_FLOATS)
    (logits,) = code.node(LOOP, (parts, True, nothing), [_FLOATS], [body])
    # Last, so that a call which fails has written only to rows that do not count.
    code.set(_PAST, total)
    return code.finished("forward", logits)


def _encode(code: _Writer, encode: Graph, plan: Plan, rooms: Sequence[str]) -> Method:
    result = code.run(encode, code.batch_of_one("inputs", plan.input_rank))
    tensors = [code.call("prim::TupleIndex", result, at, of=_FLOATS) for at in range(plan.fixed)]
    # Export may have dropped a `contiguous`, and every step reads these.
    tensors = [code.call("aten::contiguous", each, of=_FLOATS) for each in tensors]
    for name, tensor in zip(rooms[len(plan.growing) :], tensors, strict=True):
        code.set(name, tensor)
    code.set(_SOURCE, code.call("aten::size.int", tensors[-1], -2))
    code.set(_PAST, 0)
    return code.finished("encode", None)
