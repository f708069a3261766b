"""A whole exported program: its graph, weights and signature, and what it asks of its inputs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from selective.core.errors import InputError
from selective.graph.ir import BOOL, FLOAT, INT, Argument, Graph, Size, Storage, Value, Weight
from selective.graph.schemas import Schemas
from selective.read.pt2.archive import decoding, opened, program_entries, read_document
from selective.read.pt2.graph import decode_graph
from selective.read.pt2.saved import Entry
from selective.read.pt2.tensors import StoredTensors
from selective.read.pt2.trees import Tree, parse_tree
from selective.read.pt2.values import (
    constant,
    only_field,
    require_dense_on_cpu,
    size_of,
    tensor_type,
)
from selective.system.text import reading

_WEIGHT_NAMES = {
    "parameter": "parameter_name",
    "buffer": "buffer_name",
    "tensor_constant": "tensor_constant_name",
}
_MUTATED_NAMES = {
    "buffer_mutation": "buffer_name",
    "parameter_mutation": "parameter_name",
    "user_input_mutation": "user_input_name",
}
_TOKEN = "token"
_NUMBERS = {"as_sym_int": INT, "as_sym_float": FLOAT, "as_sym_bool": BOOL}


@dataclass(frozen=True)
class ExportedProgram:
    where: str
    graph: Graph
    """Its inputs are the values among `leaves`, and its outputs the leaves of `result`."""
    arguments: Mapping[str, Tree]
    """By name. The keyword arguments follow the others."""
    leaves: tuple[Argument, ...]
    """Those of the arguments, in order. One that export fixed is a constant."""
    result: Tree
    updates: tuple[tuple[Argument, int], ...]
    """Each weight or input that is overwritten at the end, with the place of its new value among
    the graph's outputs. Those outputs are not part of the result."""
    numbers: Mapping[Value, Size]
    """The symbol of each leaf that is an integer."""
    ranges: Mapping[str, tuple[int | None, int | None]]
    """The least and the greatest value of each symbol, or expression of one."""
    guards: tuple[str, ...]
    """Further conditions, as Python expressions. They are data to parse, never code to run."""
    example: tuple[Argument, ...] | None
    """A value for each leaf."""
    extra_files: Mapping[str, Storage]


@contextmanager
def open_programs(path: Path, schemas: Schemas) -> Iterator[dict[str, ExportedProgram]]:
    """By name. Their weights can be read until the context ends. Raises `InputError`."""
    with ExitStack() as files:
        programs = {}
        with reading(path):
            archive = files.enter_context(opened(path))
            extra_files = {
                name.partition("/")[2]: Entry(archive, name, str(path))
                for name in sorted(archive.entries)
                if name.startswith(("extra/", "extra_files/")) and not name.endswith("/")
            }
            if "byteorder" in archive.entries:
                _require_little_endian(Entry(archive, "byteorder", str(path)))
            for name, entry in program_entries(archive, path).items():
                with decoding(f"{path}, entry {entry}"):
                    document = read_document(archive, entry)
                    stored = StoredTensors(archive, name, str(path), files)
                    programs[name] = _program(document, stored, extra_files, str(path), schemas)
        yield programs


def _require_little_endian(entry: Entry) -> None:
    if next(entry.blocks(), b"").startswith(b"big"):
        hint = "Load it and save it again on a little-endian machine."
        raise InputError("has big-endian weights", where=entry.where, hint=hint)


def _program(
    document: dict[str, Any],
    stored: StoredTensors,
    extra_files: Mapping[str, Storage],
    where: str,
    schemas: Schemas,
) -> ExportedProgram:
    module = document["graph_module"]
    data, signature = module["graph"], module["signature"]
    operands = [_operand(each, data, stored) for each in signature["input_specs"]]
    given = zip(signature["input_specs"], operands, strict=True)
    leaves = tuple(each for spec, each in given if not (isinstance(each, Weight) or _TOKEN in spec))
    graph = decode_graph(document, schemas, operands)
    graph.inputs = [each for each in leaves if isinstance(each, Value)]
    specs = zip(signature["output_specs"], graph.outputs, strict=True)
    graph.outputs = [each for spec, each in specs if _TOKEN not in spec]

    call = module["module_call_graph"][0]["signature"]
    named_tuples = module.get("treespec_namedtuple_fields") or {}
    inputs, result = (parse_tree(call[key], named_tuples) for key in ("in_spec", "out_spec"))
    positional, keywords = inputs.children
    unnamed = [f"input_{place}" for place in range(len(positional.children))]
    names = [*(call.get("forward_arg_names") or unnamed)[: len(unnamed)], *keywords.keys]
    trees = (*positional.children, *keywords.children)
    arguments = dict(zip(map(str, names), trees, strict=True))
    updates = tuple(_updates([s for s in signature["output_specs"] if _TOKEN not in s], operands))
    if (len(arguments), inputs.leaf_count) != (len(trees), len(leaves)):
        raise ValueError("its signature does not fit its inputs")
    if result.leaf_count + len(updates) != len(graph.outputs):
        raise ValueError("its signature does not fit its outputs")
    return ExportedProgram(
        where=where,
        graph=graph,
        arguments=arguments,
        leaves=leaves,
        result=result,
        updates=updates,
        numbers={
            each: size_of(data["sym_int_values"][each.name])
            for each in graph.inputs
            if each.type == INT
        },
        ranges={
            str(symbol): (limits["min_val"], limits["max_val"])
            for symbol, limits in document["range_constraints"].items()
        },
        guards=tuple(map(str, document.get("guards_code") or ())),
        example=stored.example(inputs),
        extra_files=extra_files,
    )


def _operand(spec: dict[str, Any], graph: dict[str, Any], stored: StoredTensors) -> Argument:
    """What stands for one of the graph's inputs."""
    role, item = only_field(spec)
    if role in _WEIGHT_NAMES:
        name, meta = str(item[_WEIGHT_NAMES[role]]), graph["tensor_values"][item["arg"]["name"]]
        require_dense_on_cpu(meta, name)
        weight, expected = stored.weight(name), tensor_type(meta, has_offsets=False)
        if weight.type.dtype != expected.dtype or expected.fixed_shape not in (
            weight.type.shape,
            None,
        ):
            raise ValueError(f"{name} has not the dtype and shape that the graph expects")
        return weight
    if role == "constant_input":
        return constant(*only_field(item["value"]))
    if role == _TOKEN:
        return None
    if role == "custom_obj":
        raise InputError(
            f"`{item['custom_obj_name']:.200}` is a TorchScript object, which cannot be compiled",
            hint="Export a module that holds only tensors.",
        )
    kind, value = only_field(item["arg"])
    if kind == "as_tensor":
        meta = graph["tensor_values"][value["name"]]
        require_dense_on_cpu(meta, value["name"])
        return Value(tensor_type(meta, has_offsets=False), str(value["name"]))
    if kind in _NUMBERS:
        return Value(_NUMBERS[kind], str(value["as_name"]))
    return constant(kind, value)


def _updates(specs: list[Any], operands: list[Argument]) -> Iterator[tuple[Argument, int]]:
    weights = {each.name: each for each in operands if isinstance(each, Weight)}
    inputs = {each.name: each for each in operands if isinstance(each, Value)}
    for place, (role, item) in enumerate(map(only_field, specs)):
        if role in _MUTATED_NAMES:
            name = item[_MUTATED_NAMES[role]]
            yield inputs[name] if role.startswith("user") else weights[name], place
        elif role != "user_output":
            hint = "Export the module for inference, in evaluation mode."
            raise InputError(f"the program is for training: it gives a {role:.40}", hint=hint)
