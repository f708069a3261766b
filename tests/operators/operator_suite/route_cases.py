"""What the fast routes take, on both sides of each tile, block and condition that they have."""

from dataclasses import replace

import torch

from .export import Call, variants
from .mobile_cases import INF, images, inputs, rows, weights, without_onednn

ATEN = "torch.ops.aten"
FINITE = {"odd_values": ()}
ACTIVATIONS = ("gelu", "hardswish", "sigmoid", "silu", "tanh")


def _calls(code, samples, **shapes):
    return variants(Call(code, samples, weights(**shapes), checks_strides=True))


def _plain(code, samples, **shapes):
    return Call(code, samples, weights(**shapes), checks_strides=True, trainable=True)


def _linear():
    yield from _calls(f"{ATEN}.linear(x, w, b)", rows(7), w=(37, 7), b=37)
    yield from _calls(f"{ATEN}.linear(x, w)", rows(1), w=(1, 1))
    # Few rows take the transposed product, and many the direct one. A deep one has many blocks.
    tall = inputs(*((count, 70) for count in (1, 5, 16, 17, 33, 100, 700)))
    yield _plain(f"{ATEN}.linear(x, w, b)", tall, w=(531, 70), b=531)
    yield _plain(f"{ATEN}.linear(x, w)", inputs((3, 3300), (40, 3300)), w=(67, 3300))
    for weight in ("w[:, :70]", "w[:, ::2]", "w[:70, :75].t()", "w[:1, :70].expand(75, 70)"):
        yield _plain(f"{ATEN}.linear(x, {weight}, b)", tall[:6], w=(75, 140), b=75)
    for bias in ("b[::2]", "b[:1]", "b[:9].unsqueeze(0)", "b[:8]", "b[0]"):
        yield _plain(f"{ATEN}.linear(x, w, {bias})", inputs((4, 5), **FINITE), w=(9, 5), b=18)
    yield _plain(f"{ATEN}.linear(x[:1].expand(6, 5), w)", inputs((4, 5)), w=(9, 5))


def _vectors():
    """One row or one column, at depths that do and do not suit dot products."""
    for depth in (60, 64, 66, 1028):
        samples = inputs((1, depth), (depth,), (2, depth))
        yield from _calls(f"{ATEN}.linear(x, w, b)", samples, w=(45, depth), b=45)
    row, tall = inputs((1, 72)), inputs((700, 72), (1, 72))
    for weight in ("w[:, :72]", "w[:, 1::2]", "w[:1, :72].expand(600, 72)"):
        yield _plain(f"{ATEN}.linear(x, {weight})", row, w=(600, 144))
    yield from _calls(f"{ATEN}.linear(x, w, b)", tall, w=(1, 72), b=1)
    yield from _calls("x @ w", inputs((72,), (5, 72), (2, 5, 72)), w=72)
    yield _plain("torch.bmm(x, w.transpose(1, 2))", inputs((3, 1, 64), (3, 5, 64)), w=(3, 1, 64))
    yield _plain("torch.conv2d(x, w, b)", inputs((2, 96, 1, 1)), w=(80, 96, 1, 1), b=80)


def _products():
    samples = inputs(*((count, 50) for count in (33, 0, 1, 6, 200)), (2, 49), (50,))
    yield from _calls("torch.addmm(b, x, w)", samples, w=(50, 1100), b=1100)
    yield from _calls("torch.mm(x, w)", samples, w=(50, 17))
    yield _plain("torch.mm(x, x.t())", samples)
    # One packed weight with two biases, and slices of one.
    yield _plain("torch.addmm(b, x, w) + torch.mm(x, w)", samples, w=(50, 40), b=40)
    yield _plain("torch.mm(x, w[:, :20]) + torch.mm(x, w[:, 20:])", samples, w=(50, 40))
    for beta, alpha in [(0, 1), (0, 2), (1, 3), (0.5, 1), (2, 0)]:
        code = f"torch.addmm(b, x, w, beta={beta}, alpha={alpha})"
        yield from _calls(code, samples[:1], w=(50, 40), b=(33, 40))
    batches = inputs((3, 20, 30), (1, 1, 30), (3, 0, 30), (3, 200, 30), (3, 2, 31))
    yield from _calls("torch.bmm(x, w)", batches, w=(3, 30, 45))
    yield from _calls("torch.matmul(x, w)", batches, w=(30, 45))
    yield _plain("torch.bmm(x, x.transpose(1, 2))", batches)
    yield _plain("torch.baddbmm(b, x, w, beta=2.0)", batches, w=(3, 30, 45), b=45)


def _convolutions():
    for shape, rest in [
        ((19, 6, 3, 3), "[1, 1], [1, 1]"),
        ((5, 6, 1, 1), "[1, 1], [0, 0]"),
        ((5, 6, 1, 1), "[2, 2], [1, 0]"),
        ((4, 3, 2, 3), "[2, 1], [0, 4], [1, 1], 2"),
        ((6, 2, 2, 2), "[1], [2], [3, 2], 3"),
        ((1, 6, 2, 2), "[1, 1], [1, 1]"),
        ((12, 1, 3, 3), "[1, 1], [1, 1], [1, 1], 6"),
    ]:
        yield from _calls(f"torch.conv2d(x, w, b, {rest})", images(6), w=shape, b=shape[0])
    large = inputs((2, 300, 9, 11), (1, 300, 30, 31))
    last = "w.contiguous(memory_format=torch.channels_last)"
    for weight in ("w", last, "w.transpose(2, 3)"):
        yield _plain(f"torch.conv2d(x, {weight}, None, [1], [1])", large, w=(45, 300, 3, 3))
    yield _plain("torch.conv2d(x, w, b)", large, w=(45, 300, 1, 1), b=45)
    yield _plain("torch.conv2d(x, w, None, [4])", inputs((1, 1, 37, 41)), w=(40, 1, 5, 5))
    signals = inputs((2, 4, 300), (1, 4, 1), (1, 4, 3), (4, 9), (0, 4, 5), (1, 3, 9))
    for rest in ("[1], [1]", "[2], [0], [3]"):
        yield from _calls(f"torch.conv1d(x, w, b, {rest})", signals, w=(33, 4, 3), b=33)
    # No route takes this one, but its products go to one.
    yield _plain("torch.conv_transpose2d(x, w, None, [2, 2])", large[:1], w=(300, 5, 3, 3))
    # The padding leaves nothing of the second.
    thin = inputs((2, 3, 2, 4), (2, 3, 1, 4), **FINITE)
    yield _plain("torch.conv_transpose2d(x, w, b, [1], [1])", thin, w=(3, 4, 2, 2), b=4)


def _depthwise():
    """With each kernel's number of taps, with fewer, and with more than any has."""
    for size, rest in [
        ((3, 3), "[1], [1], [1]"),
        ((3, 3), "[2], [0], [1]"),
        ((1, 1), "[1], [0], [1]"),
        ((3, 1), "[1, 2], [3, 2], [2, 1]"),
        ((2, 2), "[3, 1], [0, 1], [1, 3]"),
        ((2, 5), "[1], [2], [1]"),
        ((5, 5), "[2], [2], [1]"),
        ((7, 8), "[1], [4], [1]"),
    ]:
        yield from _calls(f"torch.conv2d(x, w, b, {rest}, 19)", images(19), w=(19, 1, *size), b=19)
    # Several bands, several stretches in a row, and a weight that decides the result's strides.
    large = inputs((1, 35, 50, 131), (2, 35, 300, 3))
    last = "w.clone(memory_format=torch.channels_last)"
    for weight, stride in [("w", 1), ("w", 2), (last, 1), ("w.transpose(2, 3)", 1)]:
        code = f"torch.conv2d(x, {weight}, None, [{stride}], [1], [1], 35)"
        yield from _calls(code, large, w=(35, 1, 3, 3))
    yield _plain(
        "torch.conv2d(x[:, ::2, 1:, ::3], w, None, [1], [1], [1], 18)", large, w=(18, 1, 3, 3)
    )
    signals = inputs((2, 4, 300), (1, 4, 1), (1, 4, 3), (4, 9), (0, 4, 5), (1, 3, 9))
    for taps, rest in [(4, "[1], [3], [1]"), (31, "[2], [15], [1]"), (3, "[1], [0], [4]")]:
        yield from _calls(f"torch.conv1d(x, w, b, {rest}, 4)", signals, w=(4, 1, taps), b=4)


def _attention():
    attend = f"{ATEN}.scaled_dot_product_attention"
    queries = inputs((2, 3, 9, 8), (2, 3, 1, 8), (2, 3, 47, 8), (2, 3, 300, 8), (2, 3, 0, 8))
    memory = {"k": (2, 3, 47, 8), "v": (2, 3, 47, 8)}
    for call in _calls(f"{attend}(x, k, v)", queries, **memory):
        # The desktop has the fault that `overlapping_queries` corrects.
        overlaps = call.layouts.get("x") == "overlapping"
        yield replace(call, reference=f"{attend}(x.contiguous(), k, v)" if overlaps else None)
    finite = queries[:4]
    yield _plain(f"{attend}(x, k, v, None, 0.0, True, scale=0.7)", finite, **memory)
    yield _plain(f"{attend}(x, k[:, :, :1], v[:, :, :1])", finite, **memory)
    for size in [(1, 47), (2, 1, 1, 47), (1, 3, 9, 47), (9, 47), (9, 1), (2, 3, 9, 46)]:
        # With the highest bar, some queries may see nothing.
        for mask in ("m", "m > 0", "m > 2"):
            yield _plain(f"{attend}(x, k, v, {mask})", finite, m=size, **memory)
    # A few queries read the keys where they lie, and hidden keys are left out if they are finite.
    for length in (1, 2, 7, 70):
        few, hidden = inputs((2, 3, length, 40), **FINITE), "torch.ones_like(m).tril(60) > 0"
        long = {"k": (2, 3, 150, 40), "v": (2, 3, 150, 40), "m": (length, 150)}
        last = "torch.cat([{0}[:, :, 1:], {0}[:, :, :1] / 0], 2)"
        for keys, values in (("k", "v"), (last.format("k"), "v"), ("k", last.format("v"))):
            yield _plain(f"{attend}(x, {keys}, {values}, {hidden})", few, **long)
    heads = "x.transpose(1, 2)"
    tokens = inputs((1, 70, 2, 33), (2, 1, 1, 1), (1, 400, 1, 16), **FINITE)
    yield _plain(f"{attend}({heads}, {heads}, {heads}, None, 0.0, True)", tokens)
    yield _plain(f"{attend}({heads}[..., :5], {heads}[..., :5], {heads}[..., :5])", tokens)


def _elementwise(code):
    # The approximations must hold far from zero too.
    steps = torch.logspace(-30, 30, 241)
    extremes = [{"x": torch.tensor([each, -each])} for each in steps[::10]]
    samples = [*inputs((3, 5, 7, 9), (), (0, 3), (1,), (2, 1, 1, 4), (70_000,)), *extremes]
    return _calls(code, [*samples, {"x": torch.linspace(-20, 20, 4001)}])


def _softmax():
    masked = torch.tensor([[0, -INF, 1], [-INF, -INF, -INF], [-1e30, -1e30, -1e30], [200, 0, -200]])
    masked = torch.cat([masked, torch.tensor([[0, -(10.0**power), 1] for power in range(2, 39)])])
    samples = [*rows(37), *inputs((300, 301), (), (4, 1)), {"x": masked}, {"x": masked[2:]}]
    for dim in (-1, 0):
        yield from _calls(f"torch.softmax(x, {dim})", samples)


def _layout():
    samples = inputs((2, 35, 9, 7), (1, 3, 40, 33), (1, 1, 50, 50), (3, 70, 1, 33))
    yield from _calls("x.contiguous()", samples)
    yield from _calls("x.contiguous(memory_format=torch.channels_last)", samples)
    for order in ("0, 1, 3, 2", "3, 0, 1, 2", "1, 0, 3, 2", "0, 2, 1, 3"):
        yield _plain(f"x.permute({order}).contiguous()", samples)
    yield _plain("x[:, 1:, :, 1:].transpose(2, 3).contiguous()", samples)
    yield _plain("x[:1].expand(3, -1, -1, -1).transpose(2, 3).contiguous()", samples)


def _written_weights():
    """Each write is undone, so that no sample depends on the one before."""
    writes = [
        ("w.mul_(2)", "w.mul_(0.5)"),
        ("w[1].neg_()", "w.view(-1)[w[0].numel() : 2 * w[0].numel()].neg_()"),
        ("w.copy_(w * 4)", "w.detach().div_(4)"),
        ("w.transpose_(0, 1)", "w.transpose_(0, 1)"),
        ("b.mul_(2)", "b.mul_(0.5)"),
    ]
    for use, samples, shape in [
        ("torch.conv2d(x, w, b)", inputs(*[(1, 6, 5, 5)] * 3, **FINITE), (6, 6, 3, 3)),
        ("torch.addmm(b, x, w)", inputs(*[(3, 6)] * 3, **FINITE), (6, 6)),
        (f"{ATEN}.linear(x, w, b)", inputs(*[(3, 6)] * 3, **FINITE), (6, 6)),
    ]:
        for write, undo in writes:
            code = f"[{use}, {write}.clone(), {use}, {undo}.clone(), {use}]"
            yield replace(_plain(code, samples, w=shape, b=6), checks_strides=False)


def _activations(*names):
    for name in names:
        for code in (f"{ATEN}.{name}(x)", f"{ATEN}.{name}_(x.clone())"):
            exact = without_onednn(code) if name == "gelu" else None
            yield from (replace(call, reference=exact) for call in _elementwise(code))


def cases():
    by_tanh = _elementwise(f"{ATEN}.gelu(x, approximate='tanh')")
    for name, calls in {
        "linear_route": [*_linear(), *_vectors(), *_products()],
        "convolution_route": _convolutions(),
        "depthwise": _depthwise(),
        "attention_route": _attention(),
        "softmax_route": _softmax(),
        "activation_route": [*_activations(*ACTIVATIONS), *by_tanh],
        "layout_route": _layout(),
        "written_weights": _written_weights(),
    }.items():
        yield name, "float32", list(calls)
