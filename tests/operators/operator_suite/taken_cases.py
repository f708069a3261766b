"""For each operator that has a route, plain calls that the route must take."""

from .export import Call
from .mobile_cases import NAN, inputs, weights
from .route_cases import ACTIVATIONS, ATEN

_ROWS, _IMAGE, _HEADS = (40, 64), (1, 16, 12, 12), (1, 2, 20, 16)
_CONVOLUTION = "torch.conv2d(x, w, None, [1], [{}], [1], {})"
# By the operator that is routed: the code, the input's shape, and the weight's.
TAKEN = {
    "linear": [(f"{ATEN}.linear(x, w)", _ROWS, (30, 64))],
    "mm": [("torch.mm(x, w)", _ROWS, (64, 30))],
    "addmm": [("torch.addmm(w[0], x, w)", _ROWS, (64, 30))],
    "bmm": [("torch.bmm(x, w)", (2, *_ROWS), (2, 64, 30))],
    "_convolution": [
        (_CONVOLUTION.format(1, 1), _IMAGE, (8, 16, 3, 3)),
        (_CONVOLUTION.format(0, 1), _IMAGE, (8, 16, 1, 1)),
        *((_CONVOLUTION.format(1, 16), _IMAGE, (16, 1, size, size)) for size in (3, 7)),
    ],
    "_scaled_dot_product_flash_attention_for_cpu": [
        (f"{ATEN}.scaled_dot_product_attention(x, w, w)", _HEADS, _HEADS)
    ],
    "_softmax": [("torch.softmax(x, -1)", _ROWS, 1)],
    # A borrowed input has no padding, so its own copy is declined.
    "copy_": [(f"{each}.t().contiguous()", _ROWS, _ROWS) for each in ("(x + x)", "w")],
    **{
        name + ending: [(f"{ATEN}.{name}{ending}(x)", _ROWS, 1)]
        for name in ACTIVATIONS
        for ending in ("", "_")
    },
}


def _call(code, shape, weight):
    return Call(code, inputs(shape, odd_values=()), weights(w=weight))


def cases():
    for name, calls in TAKEN.items():
        yield name, "taken", [_call(*call) for call in calls]
    product = _call("torch.addmm(w[0], x, w, alpha=2)", _ROWS, (64, 30))
    yield "blas", "inside", [product]
    yield "tanh", "declined", [Call("x.tanh()", inputs(_ROWS, odd_values=[NAN])[1:])]
