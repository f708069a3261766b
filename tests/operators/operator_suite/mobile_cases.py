"""The operators that take other paths in a mobile build, on shapes and values at the edges."""

from dataclasses import replace
from itertools import permutations

import torch

from .export import Call, variants

NAN, INF = float("nan"), float("inf")


def inputs(*shapes, dtype=torch.float32, odd_values=(NAN, INF, -INF)):
    """Random values in each shape, and the first shape again with each odd value in it."""
    tensors = [torch.randn(shape) * 2 for shape in shapes]
    for value in odd_values:
        tensors.append(tensors[0].clone())
        tensors[-1].view(-1)[::23] = value
    return [{"x": tensor.to(dtype)} for tensor in tensors]


def images(channels, **options):
    """Among them an empty batch, no batch, maps too small for a kernel, and a wrong depth."""
    sizes = [(2, 7, 6), (1, 1, 1), (3, 1, 1), (1, 1, 9), (2, 9, 1), (1, 2, 2), (0, 5, 5)]
    shapes = [(batch, channels, height, width) for batch, height, width in sizes]
    shapes += [(channels, 5, 6), (1, channels - 1, 5, 5), (1, channels + 1, 5, 5)]
    return inputs(*shapes, **options)


def rows(width, **options):
    """Of every rank, and of two wrong widths."""
    leading = [(3,), (), (1,), (0,), (2, 0), (2, 5), (2, 3, 4), (2, 3, 1), (1, 1, 1), (2, 3, 2, 2)]
    shapes = [(*sizes, width) for sizes in leading]
    return inputs(*shapes, (2, width + 1), (2, abs(width - 1)), **options)


def weights(dtype=torch.float32, **shapes):
    return {name: torch.randn(shape).to(dtype) for name, shape in shapes.items()}


def without_onednn(code, name="x"):
    """With AVX-512, its GELU of infinity is NaN. It does not take float64."""
    return code.replace(f"({name}", f"({name}.double()") + ".float()"


def model(operator, calls, dtype="float32"):
    checked = (replace(call, checks_strides=True) for call in calls)
    return f"{operator}-edges", dtype, [each for call in checked for each in variants(call)]


def _pooling():
    maps = images(3) + inputs((1, 64, 1, 1), (1, 1, 64, 64), (2, 1, 1, 1), odd_values=())
    code = "torch.ops.aten.adaptive_avg_pool2d(x, {})"
    yield model("adaptive_avg_pool2d", [Call(code.format(s), maps) for s in ([1, 1], [2, 1])])
    code = "torch.adaptive_avg_pool1d(x, [1])"
    yield model(
        "adaptive_avg_pool1d", [Call(code, inputs((2, 3, 5), (2, 1, 5), (3, 5), (0, 2, 2)))]
    )
    # Kernel, stride, padding, dilation and ceil_mode.
    windows = [
        "[2, 2]",
        "[1, 1], [2, 2]",
        "[3, 3], [2, 2], [1, 1]",
        "[3, 2], [2, 1], [1, 0], [1, 1], True",
        "[5, 5], [1, 1], [2, 2]",
        "[2, 2], [1, 1], [1, 1], [2, 2]",
        "[3, 3], [2, 2], [1, 1], [2, 3]",
        "[2, 3], [1, 2], [1, 1], [3, 1]",
        "[2, 2], [1, 1], [2, 2], [3, 3]",
    ]
    yield model("max_pool2d", [Call(f"torch.max_pool2d(x, {each})", maps) for each in windows])


def _pointwise():
    shapes = [(2, 5, 4, 3), (), (1,), (0,), (2, 0, 3), (2, 4, 1, 1), (2,) * 7, (7000,)]
    for name in ("hardswish", "hardswish_", "isinf", "abs"):
        yield model(name, [Call(f"torch.ops.aten.{name}(x)", inputs(*shapes))])
    gelu = "torch.ops.aten.gelu(x)"
    yield model("gelu", [Call(gelu, inputs(*shapes), reference=without_onednn(gelu))])
    yield model("mul", [Call("x * x", inputs(*shapes))])
    yield model("item", [Call("x + x.item()", inputs((1,), (), (1, 1), (2,)))])
    yield model("copy", [Call("x.to(torch.float64)", inputs(*shapes, (70, 70)))])
    shuffles = [Call(f"torch.channel_shuffle(x, {groups})", images(6)) for groups in (1, 2, 6)]
    yield model("channel_shuffle", shuffles)


def _products():
    layers = [
        Call("torch.ops.aten.linear(x, w, b)", rows(width), weights(w=(out, width), b=bias))
        for out, width, bias in [(3, 5, 3), (4, 1, 4), (1, 5, 1), (0, 5, 0), (3, 5, 1)]
    ]
    no_bias = "torch.ops.aten.linear(x, w)"
    layers.append(Call(no_bias, rows(5), weights(w=(17, 5))))
    layers.append(Call(no_bias, rows(0, odd_values=()), weights(w=(3, 0))))
    yield model("linear", layers)
    # Batches of this size are shared among threads.
    batches = inputs((5, 4, 16), (5, 1, 16), (5, 0, 16), (4, 4, 16))
    yield model("bmm", [Call("torch.bmm(x, w)", batches, weights(w=(5, 16, 17)))])
    code = "torch.baddbmm(b, x, w, beta=0.5, alpha=2.0)"
    yield model("baddbmm", [Call(code, batches, weights(w=(5, 16, 17), b=17))])
    half = torch.float16
    for name, code, shapes in [
        ("linear", "torch.ops.aten.linear(x, w, b)", {"w": (3, 5), "b": 3}),
        ("mv", "torch.mv(x, w)", {"w": 5}),
    ]:
        yield model(name, [Call(code, rows(5, dtype=half), weights(half, **shapes))], "float16")


def _blas():
    """Mobile builds have Eigen's BLAS, which takes fewer steps between elements than others."""
    for dtype in ("float32", "float64"):
        kind = getattr(torch, dtype)
        vectors = inputs((70,), (1,), (0,), dtype=kind)
        matrices = inputs((70, 70), (1, 70), (70, 1), (0, 70), dtype=kind)
        for name, code, samples, shapes in [
            ("dot", "x @ w", vectors, {"w": 70}),
            ("mv", "x @ w", matrices, {"w": 70}),
            ("addmv", "torch.addmv(b, w, x, beta=0.5)", vectors, {"w": (9, 70), "b": 9}),
            ("mm", "x @ w", matrices, {"w": (70, 9)}),
        ]:
            yield model(name, [Call(code, samples, weights(kind, **shapes))], dtype)
        bags = "torch.embedding_bag(x, torch.arange(6), torch.arange(2) * 4, False, {})[0]"
        tables = inputs((6, 5), dtype=kind)
        yield model("embedding_bag", [Call(bags.format(mode), tables) for mode in range(3)], dtype)
    pairs, numbers = inputs((2, 7, 2)), "torch.view_as_complex(x.contiguous())"
    calls = [
        Call(f"torch.view_as_real(torch.{name}({left}, {right}))", pairs[:1])
        for name in ("dot", "vdot")
        for left, right in permutations([f"{numbers}[0]", f"{numbers}[1, :1].expand(7)"])
    ]
    yield "complex_dot-edges", "float32", calls


# Input channels, the weight's shape, then stride, padding, dilation and groups.
CONVOLUTIONS = [
    (4, (4, 1, 3, 3), "[1, 1], [1, 1], [1, 1], 4"),
    (4, (8, 1, 3, 3), "[2, 2], [0, 0], [1, 1], 4"),
    (4, (4, 1, 2, 5), "[1, 2], [3, 2], [2, 1], 4"),
    (4, (4, 1, 1, 1), "[1, 1], [0, 0], [1, 1], 4"),
    (1, (5, 1, 3, 3), "[1, 1], [0, 0], [1, 1], 1"),
    (3, (5, 3, 3, 3), "[1, 1], [1, 1], [1, 1], 1"),
    (3, (5, 3, 1, 1), "[1, 1], [0, 0], [1, 1], 1"),
    (4, (6, 2, 3, 2), "[1, 1], [2, 1], [2, 2], 2"),
]
# The same, with the output padding after the padding.
TRANSPOSED_CONVOLUTIONS = [
    (3, (3, 4, 3, 3), "[2, 2]", "[1, 1]", "[1, 1]", 1),
    (4, (4, 3, 2, 3), "[1, 2]", "[1, 0]", "[0, 0]", 2),
    (4, (4, 1, 2, 2), "[2, 2]", "[0, 0]", "[0, 0]", 4),
]


def _convolutions():
    calls = [
        Call(f"torch.conv2d(x, w, b, {rest})", images(depth), weights(w=shape, b=shape[0]))
        for depth, shape, rest in CONVOLUTIONS
    ]
    code = "torch.conv2d(x, w.clone(memory_format=torch.channels_last))"
    yield model("conv2d", [*calls, Call(code, images(3), weights(w=(4, 3, 2, 2)))])
    signals = inputs((2, 4, 9), (1, 4, 1), (4, 5), (0, 4, 5), (1, 3, 5))
    code = "torch.conv1d(x, w, None, [1], [1], [1], 4)"
    yield model("conv1d", [Call(code, signals, weights(w=(4, 1, 3)))])
    calls = [
        Call(
            f"torch.conv_transpose2d(x, w, None, {stride}, {padding}, {extra}, {groups})",
            images(depth),
            weights(w=shape),
        )
        for depth, shape, stride, padding, extra, groups in TRANSPOSED_CONVOLUTIONS
    ]
    yield model("conv_transpose2d", calls)


def cases():
    for family in (_pooling, _pointwise, _products, _blas, _convolutions):
        yield from family()
