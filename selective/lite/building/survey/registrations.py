"""Finding the operators that an object file registers by hand, and the code behind each."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from selective.binary.link_graph import LinkGraph, Node
from selective.catalog.facts import BUILT_IN, INTERPRETER, LIBRARY

OPERATOR_TEXT = re.compile(r"(\w+::\w+(?:\.\w+)?)(\(.*\)\s*->.*)?", re.DOTALL)
"""An operator's name, alone or as the start of its schema."""

_LIBRARY_FUNCTION = re.compile(r"TORCH_LIBRARY\w*_init_")
_STARTUP_FUNCTION = re.compile(r"^\.text\.startup|_GLOBAL__sub_I|static_initialization")
_INTERPRETER_REGISTRY = "_ZN5torch3jit16registerOperator"
_BUILT_IN_REGISTRY = "_ZN5torch3jit6mobile23registerPrimOpsFunction"
# What a registration calls to do its own work, as opposed to the kernel that it hands over.
_MACHINERY = re.compile(
    r"_ZN(5torch(7Library(5_impl|4_def|[CD])|11CppFunctionD|6schema|3jit(8OperatorC|11parse"
    r"|17parseSchema|6mobile23registerPrimOps)|6detail21constructSchema)|3c106detail12infer_schema)"
)


@dataclass
class Registration:
    """One operator, as one file registers it."""

    key: str
    schema: str = ""
    entries: set[Node] = field(default_factory=set)


def machinery(graph: LinkGraph) -> set[Node]:
    return {node for symbol, node in graph.definitions.items() if _MACHINERY.match(symbol)}


def find_registrations(graph: LinkGraph, name: str) -> tuple[dict[str, Registration], set[Node]]:
    """The file's registrations by operator, and the sections that hold them.

    A registration is a string and a function side by side, in a table or in start-up code. In
    a table the function follows its string. In code the compiler may put it on either side, so
    an operator is given both neighbours: too much is safe, too little is not.
    """
    file = graph.objects[name]
    if not file.initializers():
        return {}, set()
    functions = [
        section
        for section in file.sections()
        if file.is_code(section)
        if _LIBRARY_FUNCTION.search(label := file.name(section)) or _STARTUP_FUNCTION.search(label)
    ]
    if any(symbol.startswith(_BUILT_IN_REGISTRY) for symbol in file.undefined):
        key = BUILT_IN
    elif any(symbol.startswith(_INTERPRETER_REGISTRY) for symbol in file.undefined):
        key = INTERPRETER
    elif any(symbol.startswith("_ZN5torch7Library") for symbol in file.undefined):
        key = LIBRARY
    else:
        return {}, set()
    tables = {
        reference.section
        for section in functions
        for reference in file.references(section)
        if reference.symbol is None and not file.is_code(reference.section)
    }

    found: dict[str, Registration] = {}
    holders: set[Node] = set()
    for section in (*functions, *sorted(tables)):
        node = graph.node(name, section)
        current: Registration | None = None
        since_last: set[Node] = set()
        for reference in file.references(section):
            if match := OPERATOR_TEXT.fullmatch(reference.text or ""):
                # Short names in other places are the standard library's error messages.
                if match[1].startswith(("basic_string::", "vector::")):
                    continue
                holders.add(node)
                current = found.setdefault(match[1], Registration(key))
                current.schema = " ".join(match[0].split()) if match[2] else current.schema
                if key == LIBRARY:
                    current.entries |= since_last
                since_last = set()
            elif (target := graph.target(node, reference)) is not None and reference.text is None:
                since_last.add(target)
                if current:
                    current.entries.add(target)
    return found, holders
