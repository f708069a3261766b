"""Turns the contents of a `.ptl` file, in either format, into a `Model`."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from selective.core.backends import backend_of
from selective.core.bytecode import (
    OPCODES,
    Contents,
    Dictionary,
    Function,
    Object,
    Tensor,
    over_limit,
)
from selective.core.model import Argument, Method, Model, StoredTensor
from selective.core.names import OPERATOR_NAME
from selective.read.model_formats import ZIP
from selective.read.ptl.contents import BYTES_PER_VALUE, MAX_NESTING, Budget, Malformed

_OPERATOR = re.compile(OPERATOR_NAME, re.ASCII)
_CUSTOM_CLASS = re.compile(r"__torch__\.torch\.classes\.(\w+)\.(\w+)", re.ASCII)
# TorchScript numbers its classes by how many the exporting process had compiled before.
_MANGLING = re.compile(r"___torch_mangle_\d+\.")
_BUNDLE_GETTER = "get_all_bundled_inputs"
_MAX_TENSOR_NAME = 300

# to_backend() registers a class named after the backend. These three use their own namespaces.
_DELEGATE_NAMESPACES = {"_nnapi": "nnapi", "metal": "metal", "vulkan": "vulkan"}
# The only instructions that run tensor code on the CPU: one fills a tensor, one may print it.
_INLINED_OPERATORS = {"NUM_TO_TENSOR": "prim::NumToTensor.Scalar", "FORMAT": "aten::format"}

# Locks hold fingerprints, which have a flatbuffer's other instructions as numbers.
_FLATBUFFER_SPELLINGS = {
    name: n for n, name in enumerate(OPCODES) if name not in _INLINED_OPERATORS
}


def summarize(path: Path, contents: Contents) -> Model:
    if not contents.functions:
        raise Malformed("it has no methods")
    survey = _Survey(contents)
    methods = tuple(_method(function, contents.module) for function in contents.functions)
    classes = _custom_classes(contents)
    opcodes = {opcode for function in contents.functions for opcode, _, _ in function.instructions}
    return Model(
        path=path,
        format=contents.format,
        bytecode_version=contents.bytecode_version,
        operator_version=contents.operator_version,
        methods=methods,
        custom_classes=_sorted(name for _, name in classes),
        tensors=tuple(survey.tensors),
        delegates=_sorted(filter(None, (_delegate(*each) for each in classes))),
        bundled_inputs=_bundled_inputs({method.name for method in methods if method.is_callable}),
        fingerprint=survey.digest.hexdigest(),
        code=contents,
        loader_operators=_sorted(survey.loader_operators),
        inlined_operators=_sorted(v for k, v in _INLINED_OPERATORS.items() if k in opcodes),
    )


def fingerprint_of(contents: Contents, state_of: Callable[[Object], object]) -> str:
    """As a model's, with `state_of` each object in place of what is stored."""
    return _Survey(contents, state_of).digest.hexdigest()


class _Survey:
    """One walk over everything stored, which lists the tensors and hashes all but their values."""

    def __init__(
        self, contents: Contents, state_of: Callable[[Object], object] = lambda each: each.state
    ) -> None:
        self.tensors: list[StoredTensor] = []
        self.loader_operators: set[str] = set()
        self.digest = hashlib.sha256()
        self._format = contents.format
        self._budget = Budget()
        self._state_of = state_of
        self._states: list[object] = []
        """Held, so that no other value gets the id of one."""
        self._seen: dict[int, int] = {}
        self._hash(f"operator version {contents.operator_version}")
        self._visit(contents.module, "", 0)
        for function in contents.functions:
            self._visit_function(function)

    def _visit_function(self, function: Function) -> None:
        method = function.name
        for text in (function.qualified_name, *function.types):
            self._hash(_MANGLING.sub("", text))
        spellings = {} if self._format == ZIP else _FLATBUFFER_SPELLINGS
        for name, first, second in (*function.instructions, *function.operators):
            self._hash(f"{spellings.get(name, name)} {first} {second}")
        for name, type_name, default in function.arguments or ():
            self._hash(_MANGLING.sub("", type_name))
            self._visit(default, f"{method}.{name}", 0)
        self._visit(function.constants, f"{method}.constants", 0)

    def _visit(self, value: object, name: str, depth: int) -> None:
        if not isinstance(value, Tensor | Object | Dictionary | list | tuple) or value == ():
            self._hash(repr(value))
            return
        if id(value) in self._seen:
            self._hash(f"same as {self._seen[id(value)]}")
            return
        if depth > MAX_NESTING:
            raise over_limit(f"values nested more than {MAX_NESTING} deep")
        self._seen[id(value)] = len(self._seen)
        name = name[-_MAX_TENSOR_NAME:]
        if isinstance(value, Tensor):
            self._visit_tensor(value, name)
            for index, part in enumerate(value.parts):
                self._visit(part, f"{name}[{index}]", depth + 1)
        elif isinstance(value, Object):
            self._hash(_MANGLING.sub("", value.type_name))
            self._states.append(state := self._state_of(value))
            self._visit(state, name, depth + 1)
        elif isinstance(value, Dictionary):
            self._hash(f"dict {len(value.items)}")
            for index, (key, item) in enumerate(value.items):
                label = key if isinstance(key, str | int) else index
                self._visit(key, f"{name}.keys[{index}]", depth + 1)
                self._visit(item, f"{name}.{label}" if name else str(label), depth + 1)
        else:
            self._hash(f"list {len(value)}")
            for index, item in enumerate(value):
                self._visit(item, f"{name}[{index}]", depth + 1)

    def _visit_tensor(self, tensor: Tensor, name: str) -> None:
        backend = backend_of(tensor.device, tensor.layout, tensor.dtype)
        self._hash(f"{tensor.dtype} {tensor.shape} {tensor.strides} {backend}")
        self.tensors.append(StoredTensor(name, tensor.dtype.name, tensor.shape, backend, tensor))
        self.loader_operators.update(_loader_operators(tensor, self._format))

    def _hash(self, text: str) -> None:
        self._budget.spend(1 + len(text) // BYTES_PER_VALUE)
        self.digest.update(text.encode(errors="replace") + b"\0")


def _loader_operators(tensor: Tensor, file_format: str) -> list[str]:
    """Read from serialization/unpickler.cpp and mobile/flatbuffer_loader.cpp."""
    if tensor.layout.name == "Sparse":
        return ["aten::_sparse_coo_tensor_unsafe"]
    if tensor.layout.name == "SparseCsr":
        return ["aten::_sparse_csr_tensor_unsafe"]
    if tensor.dtype.is_quantized:
        create, attach = "aten::_empty_affine_quantized", "aten::set_.source_Storage_storage_offset"
    else:
        create, attach = "aten::empty.memory_format", "aten::set_.source_Storage"
    per_channel = ["aten::_empty_per_channel_affine_quantized"] if tensor.parts else []
    return [create, attach, *per_channel] if file_format == ZIP else per_channel or [create]


def _method(function: Function, module: Object) -> Method:
    operators = _sorted(
        f"{name}.{overload}" if overload else name for name, overload, _ in function.operators
    )
    for operator in operators:
        if not _OPERATOR.fullmatch(operator):
            raise Malformed(f"{operator[:100]!r} is not an operator's name")
    owner, _, name = function.qualified_name.rpartition(".")
    arguments = None
    if function.arguments:
        # The exporter renames classes whose names clash: in types, but not in method names.
        owner = function.arguments[0][1]
        arguments = tuple(
            Argument(argument, type_name, default is not None or type_name.startswith("Optional["))
            for argument, type_name, default in function.arguments[1:]
        )
    is_callable = owner == module.type_name and name != "__setstate__"
    return Method(function.qualified_name, operators, is_callable, arguments)


def _custom_classes(contents: Contents) -> set[tuple[str, str]]:
    """Pairs of a namespace and a name. A class may sit inside a type, as in `List[...]`."""
    type_names = set(contents.type_names)
    for function in contents.functions:
        type_names.update(
            function.types, (type_name for _, type_name, _ in function.arguments or ())
        )
    return {found for type_name in type_names for found in _CUSTOM_CLASS.findall(type_name)}


def _delegate(namespace: str, class_name: str) -> str | None:
    return class_name if namespace == "__backends__" else _DELEGATE_NAMESPACES.get(namespace)


def _bundled_inputs(methods: set[str]) -> tuple[tuple[str, str], ...]:
    getters = {method: f"{_BUNDLE_GETTER}_for_{method}" for method in sorted(methods)}
    if "forward" in getters and getters["forward"] not in methods:
        getters["forward"] = _BUNDLE_GETTER  # Older files bundle inputs for forward alone.
    return tuple((method, getter) for method, getter in getters.items() if getter in methods)


def _sorted(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(names)))
