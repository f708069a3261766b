"""Rewrites the operators that make views, and those that change a tensor's shape in place."""

from __future__ import annotations

from dataclasses import replace
from math import prod

from selective.graph.functionalize.composites import plan_for
from selective.graph.functionalize.errors import UnsupportedError
from selective.graph.functionalize.layout import contiguous_strides, is_contiguous
from selective.graph.functionalize.relations import copying_variant
from selective.graph.functionalize.state import State, Tensor
from selective.graph.functionalize.storage import Outputs, View
from selective.graph.ir import INT, TENSOR, Argument, Node, Type, Value, all_numbers
from selective.graph.schemas import Schema

# Its schema says that it makes a new tensor, but it shares the storage.
UNSAFE_VIEW = "aten::_unsafe_view"


def rewrite_view(state: State, node: Node, schema: Schema, tensor: Tensor) -> None:
    views = _views(state, node, schema, tensor.view)
    if views is None:
        state.keep(node)
        state.may_share((node.arguments[0], *node.outputs), node)
    elif views == [tensor.view]:
        state.define_as(node.outputs[0], node.arguments[0])
    else:
        for output, view in zip(node.outputs, views, strict=True):
            state.define_view(output, view)


def rewrite_in_place_view(state: State, node: Node, view: Schema, tensor: Tensor) -> None:
    """`t_` and its like add a step to the tensor's own sequence."""
    if view.name != "aten::detach":
        views = _views(state, replace(node, operator=view.name), view, tensor.view, origin=node)
        if views is None:
            hint = "Use the operator that returns a new tensor."
            raise UnsupportedError(f"{node.describe()} has no functional form", hint)
        state.rebind(tensor, views[0], node)


def _views(
    state: State, node: Node, schema: Schema, source: View, origin: Node | None = None
) -> list[View] | None:
    """None when the graph does not say whether the outputs are views or copies."""
    origin = origin or node
    if schema.name == UNSAFE_VIEW or copying_variant(schema, state.schemas):
        arguments = state.current(node.arguments[1:])
        if schema.name == "aten::as_strided":
            return _as_strided(state, origin, source, arguments)
        return state.take_view(source, schema.name, arguments, origin)
    if (plan := plan_for(state, node, source)) is None:
        return None
    if plan.copy:
        value = state.memory.read(source)
        state.emit.because(f"makes the copy in {node.describe()}", node.location)
        of = Type(dtype=source.type.dtype, shape=source.type.shape)
        of = of if plan.view else node.outputs[0].type
        source = state.memory.new(state.emit.call(plan.copy[0], value, *plan.copy[1], of=of), of)
    return state.take_view(source, *plan.view, origin) if plan.view else [source]


def _as_strided(
    state: State, node: Node, source: View, arguments: tuple[Argument, ...]
) -> list[View]:
    """It counts from the start of the storage, so it is a view of the base and not of `source`."""
    sizes, strides, offset = arguments
    if source.root:
        offset = source.type.offset if offset is None else offset
        if offset is None:
            raise UnsupportedError(
                f"{node.describe()} takes a view whose place in the storage is not in the graph",
                "Give it a storage_offset, or give a .pt2 file.",
            )
    return state.take_view(
        source.root or source, "aten::as_strided", (sizes, strides, offset), node
    )


def rewrite_resize(state: State, node: Node, tensor: Tensor) -> None:
    """A view of the same storage if that is large enough, and else a larger copy."""
    source = tensor.view
    sizes, memory_format = state.current(node.arguments[1:])
    if isinstance(sizes, Value) and sizes.type.is_tensor:
        state.emit.because(f"finds a size for {node.describe()}", node.location)
        sizes = state.emit.sizes(sizes)
    shape = all_numbers(sizes)
    if shape is not None and not memory_format and _fits(source, shape):
        arguments = (shape, contiguous_strides(shape), None)
        state.rebind(tensor, _as_strided(state, node, source, arguments)[0], node)
    elif source.root:
        raise UnsupportedError(f"{node.describe()} may make a view larger than its base")
    else:
        value = state.memory.read(source)
        state.emit.because(f"replaces {node.describe()}", node.location)
        of = node.outputs[0].type
        larger = state.emit.call("aten::resize", value, sizes, memory_format, of=of)
        move_to_new_storage(state, tensor, larger, of, node)


def _fits(view: View, shape: tuple[int, ...]) -> bool:
    base = (view.root or view).type
    offset = view.type.offset if view.root else 0
    if base.fixed_shape is None or offset is None:
        return False
    if view.root:
        offset -= base.offset or 0
    is_dense = is_contiguous(base) or view.root is None
    return is_dense and offset + prod(shape) <= prod(base.fixed_shape)


def move_to_new_storage(state: State, tensor: Tensor, value: Value, of: Type, node: Node) -> None:
    """Views that were taken before still share the memory in PyTorch, but no longer here."""
    old = tensor.view.storage
    state.rebind(tensor, state.memory.new(value, of), node)
    state.memory.may_share([old, tensor.view.storage], node)


def rewrite_list_item(state: State, node: Node, whole: View) -> bool:
    """Follows `x.split(n)[i]` where the graph keeps the list. Returns whether it was that."""
    if not whole.link or not whole.link[1].gives_list or whole.link[1].output_index is not None:
        return False
    source, step, outputs = whole.link
    (index,) = state.current(node.arguments[1:])
    if not isinstance(index, int) or index < 0:
        items = state.memory.peek(whole)
        state.emit.because(f"finds the place of {node.describe()}", node.location)
        index = state.emit.compute(
            "remainder", index, state.emit.call("aten::len.t", items, of=INT)
        )
    assert isinstance(index, int | Value)
    item = replace(step, output_index=index)
    state.symbols += item.symbols
    view = source.then(item, TENSOR, Outputs(outputs.origin, outputs.born))
    state.define_view(node.outputs[0], view)
    return True
