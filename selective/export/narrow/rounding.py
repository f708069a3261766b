"""Rounding one weight or one activation. torchao chooses the scales and the integers of weights."""

from __future__ import annotations

from dataclasses import replace

import torch

from selective.compiler.passes.narrow_weights import INT4_BLOCK, LEAST_SCALE, Format, Narrow
from selective.core.errors import ToolError
from selective.graph.arrays import computed_weight

# A sixteenth of it, which the int4 kernels use, is still a normal number.
_LEAST_WEIGHT_SCALE = 1e-30


def rows_of(weight: torch.Tensor) -> torch.Tensor:
    """In the order of `Narrow.rows`."""
    return weight.movedim(1, -1).reshape(len(weight), -1).float()


def narrowed(weight: torch.Tensor, format_: Format) -> Narrow:
    """`weight` has its outputs first."""
    weight, shape = weight.detach(), tuple(weight.shape)
    if format_ == "float16":
        return Narrow(format_, computed_weight("Half", shape, weight.half().contiguous().numpy))
    try:
        from torchao.quantization import MappingType, choose_qparams_affine, quantize_affine
    except ImportError as error:
        message = f"{format_} weights need torchao: {error}"
        raise ToolError(message, hint="Install it: pip install 'selective[quantize]'") from error

    rows = rows_of(weight)
    blocks = rows.reshape(-1, INT4_BLOCK) if format_ == "int4" else rows
    block, limits = (1, blocks.shape[1]), (-8, 7) if format_ == "int4" else (-127, 127)
    # Below zero there is one integer more, so a block's largest magnitude is turned that way.
    signs = torch.where(blocks.amax(1) > -blocks.amin(1), -1.0, 1.0)
    scales, zeros = choose_qparams_affine(
        blocks * signs[:, None] if format_ == "int4" else blocks,
        MappingType.SYMMETRIC_NO_CLIPPING_ERR,
        block,
        torch.int8,
        *limits,
        eps=_LEAST_WEIGHT_SCALE,
    )
    if format_ == "int4":
        scales = (scales * signs).bfloat16().float()
    integers = quantize_affine(blocks, block, scales, zeros, torch.int8, *limits)
    values = integers.reshape(shape[0], *shape[2:], shape[1]).movedim(-1, 1).contiguous()
    narrow = Narrow(format_, computed_weight("Char", shape, values.numpy))
    return replace(narrow, scales=scales.reshape(shape[0], -1).numpy())


def weight_steps(weight: torch.Tensor, format_: str) -> torch.Tensor:
    """About how far apart the values are that each block can hold. A block is a row here."""
    rows = rows_of(weight).abs()
    return rows.reshape(-1, INT4_BLOCK).amax(1) / 8 if format_ == "int4" else rows.amax(1) / 127


def activation_steps(rows: torch.Tensor) -> torch.Tensor:
    spread = rows.amax(1).clamp_min(0).double() - rows.amin(1).clamp_max(0)
    return (spread / 255).clamp_min(LEAST_SCALE).float()


def rounded(rows: torch.Tensor) -> torch.Tensor:
    """As the runtime's integer layers see each row."""
    scales = activation_steps(rows)[:, None]
    zero_points = (-128 - (rows.amin(1, keepdim=True).clamp_max(0) / scales).round()).clamp_max(127)
    integers = ((rows * (1 / scales)).round() + zero_points).clamp(-128, 127)
    return torch.as_tensor((integers - zero_points) * scales)
