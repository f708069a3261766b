"""What is known of a graph's values, even where their types say nothing."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from selective.compiler.passes.own.followers import plain_name
from selective.graph.ir import LIST_UNPACK, Argument, Graph, Node, Value, Weight, type_of, values_in

# Given one image and no other tensor that could widen it, they give its dtype, rank and layout.
_ALIKE = frozenset(
    (
        *("abs", "neg", "exp", "sqrt", "rsqrt", "square", "clamp", "clip", "clamp_min", "mish"),
        *("relu", "relu6", "hardtanh", "leaky_relu", "elu", "selu", "celu", "gelu", "silu"),
        *("hardswish", "hardsigmoid", "sigmoid", "tanh", "softplus", "add", "sub", "mul", "div"),
        *("avg_pool2d", "adaptive_avg_pool2d", "_adaptive_avg_pool2d", "max_pool2d"),
        *("upsample_nearest2d", "upsample_bilinear2d", "upsample_bicubic2d", "constant_pad_nd"),
    )
)
_WITH_STATISTICS = frozenset(("batch_norm", "group_norm", "prelu"))
PARTS = frozenset(("chunk", "split", "split_with_sizes", "slice", "narrow"))
"""They give views with as many dimensions."""


@dataclass
class Facts:
    """Of one block. An inner block has a copy, since what it learns holds only if it runs."""

    uses: Counter[Value]
    makers: dict[Value, Node]
    normalised: dict[Argument, Weight]
    """The inputs of batch norms, each with its stored means."""
    ranks: dict[Value, int] = field(default_factory=dict)
    """Of float32 images, or of those in a list."""
    near: set[Value] = field(default_factory=set)
    """The images that come from a convolution of ours, and so likely have their channels last."""

    @staticmethod
    def of(graph: Graph) -> Facts:
        nodes = list(graph.walk())
        blocks = [graph, *(block for node in nodes for block in node.blocks)]
        lists = [*(node.arguments for node in nodes), *(tuple(each.outputs) for each in blocks)]
        makers = {value: node for node in nodes for value in node.outputs}
        norms = (node.arguments for node in nodes if node.operator == "aten::batch_norm")
        means = {given[0]: given[3] for given in norms if isinstance(given[3], Weight)}
        return Facts(Counter(values_in(lists)), makers, means)

    def copy(self) -> Facts:
        return Facts(self.uses, self.makers, self.normalised, dict(self.ranks), set(self.near))

    def rank(self, tensor: Argument) -> int | None:
        """If it is known to be float32."""
        if isinstance(tensor, Value) and tensor in self.ranks:
            return self.ranks[tensor]
        of = type_of(tensor)
        return len(of.shape) if of.dtype == "Float" and of.shape is not None else None

    def common_rank(self, *tensors: Argument) -> int | None:
        """If all are float32 images of one rank, and one of them is near."""
        ranks = set(map(self.rank, tensors))
        is_near = not self.near.isdisjoint(values_in(tensors))
        return ranks.pop() if is_near and len(ranks) == 1 and ranks <= {3, 4} else None

    def note(self, value: Value, rank: int) -> None:
        self.ranks[value] = rank
        self.near.add(value)

    def follow(self, node: Node) -> None:
        """Learns from a call of PyTorch's."""
        tensors = [each for each in values_in(node.arguments) if each.type.is_tensor]
        if plain_name(node) in PARTS or node.operator in (LIST_UNPACK, "aten::__getitem__.t"):
            rank = self.common_rank(node.arguments[0])
        else:
            rank = self.common_rank(*tensors) if keeps_kind(node) else None
        for each in node.outputs if rank else ():
            self.note(each, rank or 0)

    def maker(self, argument: Argument, *names: str) -> Node | None:
        node = self.makers.get(argument) if isinstance(argument, Value) else None
        return node if node and plain_name(node) in names else None

    def number(self, argument: Argument) -> Argument:
        """A trace passes each size through a tensor."""
        outer = self.maker(argument, "Int")
        wrapped = outer.arguments[0] if outer else None
        inner = self.makers.get(wrapped) if isinstance(wrapped, Value) else None
        is_wrapped = inner and inner.operator.startswith("prim::NumToTensor")
        return inner.arguments[0] if inner and is_wrapped else argument


def keeps_kind(node: Node) -> bool:
    """Whether its result is like the float32 images that it is given, if they are all alike."""
    name = plain_name(node)
    if name == "pad":
        return node.arguments[2] == "constant"
    if name in _WITH_STATISTICS:
        return all(not each.type.is_tensor for each in values_in(node.arguments[1:]))
    return name in _ALIKE and all(map(_is_small, node.arguments))


def _is_small(argument: Argument) -> bool:
    if isinstance(argument, Weight):
        dtype, shape = argument.type.dtype or "", argument.type.shape or ()
        return "Complex" not in dtype and (not shape or (dtype == "Float" and len(shape) <= 3))
    if isinstance(argument, Value):
        return argument.type.name in ("Tensor", "int", "float", "int[]", "float[]")
    return not isinstance(argument, complex)
