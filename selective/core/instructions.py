"""The graph nodes that the interpreter runs as instructions of its own. None is an operator."""

INSTRUCTIONS = frozenset(
    f"prim::{name}"
    for name in (
        *("CallFunction", "CallMethod", "Constant", "CreateObject", "DictConstruct", "Drop"),
        *("GetAttr", "If", "ListConstruct", "ListUnpack", "Loop", "SetAttr", "TupleConstruct"),
        *("TupleSlice", "isinstance"),
    )
) | {"aten::warn"}
