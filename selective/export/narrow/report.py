"""What narrowing did to a model."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class WiderLayer:
    name: str
    """That of its weight."""
    format: str
    activations: str
    """`16-bit` or `float32`. Empty if they are int8, or if it multiplies none."""
    reason: str

    def __str__(self) -> str:
        activations = f" with {self.activations} activations" if self.activations else ""
        return f"{self.name} is {self.format}{activations}: {self.reason}"


@dataclass(frozen=True)
class WeightsReport:
    format: str
    size: int
    """The bytes of the module's parameters as they are stored."""
    float32_size: int
    error: float
    """How far the outputs for the examples moved, as a share of their norm."""
    wider: tuple[WiderLayer, ...]

    def __str__(self) -> str:
        share = self.size / max(self.float32_size, 1)
        first = (
            f"{self.format} weights take {self.size:,} bytes, {share:.2f} of float32's,"
            f" and the error is {self.error:.2g}"
        )
        return "\n  ".join([first, *map(str, self.wider)])
