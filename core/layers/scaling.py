"""Bring columns to one scale before a layer mixes them."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from core.arrays import Floats
from core.graph import Graph

ScalingName = Literal["robust", "relevance", "trimmed", "standard", "none"]

CLIP = 3.0
"""The soft clip leaves the bulk of a normal column almost as it is, and bounds a wild value."""
_IQR_OF_NORMAL = 1.349
FARTHEST = 1e15
"""Values are held within this many scales, so that their squares stay finite in float32."""


@dataclass(frozen=True)
class Scaler:
    """z = (x − centre)/scale, and then amplitude·tanh(z/3) if there is an amplitude."""

    centre: Floats
    scale: Floats
    amplitude: Floats | None = None

    @property
    def is_identity(self) -> bool:
        return self.amplitude is None and not self.centre.any() and bool((self.scale == 1).all())

    def __call__(self, rows: Floats, dtype: type[np.floating[Any]] = np.float64) -> Floats:
        """The centre comes off in float64, so that a large offset such as a timestamp's loses no digits."""
        with np.errstate(over="ignore"):
            scaled: Floats = rows - self.centre
            scaled /= self.scale if self.amplitude is None else CLIP * self.scale
            scaled = scaled.astype(dtype, copy=False)
        if self.amplitude is None:
            return scaled.clip(-FARTHEST, FARTHEST, out=scaled)
        np.tanh(scaled, out=scaled)
        scaled *= self.amplitude.astype(dtype, copy=False)
        return scaled

    def export(self, graph: Graph, rows: str) -> str:
        scaled = graph("Div", graph("Sub", rows, self.centre), self.scale)
        if self.amplitude is None:
            return graph("Clip", scaled, -FARTHEST, FARTHEST)
        return graph("Mul", graph("Tanh", graph("Div", scaled, CLIP)), self.amplitude)


def identity(rows: Floats) -> Scaler:
    return Scaler(np.zeros(rows.shape[1]), np.ones(rows.shape[1]))


def standard(rows: Floats, typical: Floats | None = None) -> Scaler:
    """The mean and deviation of the typical rows if they are given, or else of all."""
    return Scaler(*_measure(rows, rows if typical is None else typical, by_quartiles=False))


def robust(rows: Floats, typical: Floats) -> Scaler:
    """The typical rows' median and interquartile range, then the soft clip 3·tanh(z/3)."""
    return Scaler(*_measure(rows, typical, by_quartiles=True), np.full(rows.shape[1], CLIP))


def _measure(rows: Floats, typical: Floats, *, by_quartiles: bool) -> tuple[Floats, Floats]:
    # A power of two changes no digit, and keeps the squares of huge and tiny columns in range.
    size = np.ldexp(1.0, np.frexp(np.abs(rows).max(axis=0))[1] - 1)
    rows, typical = rows / size, np.sort(typical / size, axis=0)
    low, first, median, third, high = typical[np.rint(np.linspace(0, len(typical) - 1, 5)).astype(int)]
    scale = typical.std(axis=0)
    if by_quartiles:
        scale = np.where(third > first, (third - first) / _IQR_OF_NORMAL, scale)
    # A column of two values is scaled by their gap. By its deviation, the rarest category would be largest.
    is_flag = ((typical == low) | (typical == high)).all(axis=0)
    step = np.where(high > low, high - low, np.ptp(rows, axis=0))
    scale = np.where(is_flag, step / 2, scale) * size
    return (median if by_quartiles else typical.mean(axis=0)) * size, np.where(scale > 0, scale, 1.0)
