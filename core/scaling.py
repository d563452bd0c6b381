"""Bring columns to one scale before a layer mixes them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from core.arrays import Floats

ScalingName = Literal["robust", "standard", "none"]

CLIP = 3.0
_IQR_OF_NORMAL = 1.349
_FARTHEST = 1e15
"""Values are held within this many spreads, so that their squares stay finite in float32."""


@dataclass(frozen=True)
class Scaler:
    """z = (x − centre)/spread, then 3·tanh(z/3) if `soft_clip`."""

    centre: Floats
    spread: Floats
    soft_clip: bool

    @property
    def is_identity(self) -> bool:
        return not (self.soft_clip or self.centre.any() or (self.spread != 1).any())

    def __call__(self, rows: Floats) -> Floats:
        with np.errstate(over="ignore"):
            scaled = (rows - self.centre) / self.spread
        if self.soft_clip:
            return CLIP * np.tanh(scaled / CLIP)
        return scaled.clip(-_FARTHEST, _FARTHEST, out=scaled)


def fit_scaler(name: ScalingName, rows: Floats) -> Scaler:
    if name == "none":
        return Scaler(np.zeros(rows.shape[1]), np.ones(rows.shape[1]), soft_clip=False)
    # A power of two changes no digit, and keeps the squares of huge and tiny columns in range.
    size = np.ldexp(1.0, np.frexp(np.abs(rows).max(axis=0))[1] - 1)
    rows = rows / size
    low, first, median, third, high = np.quantile(rows, [0, 0.25, 0.5, 0.75, 1], axis=0)
    spread = rows.std(axis=0)
    if name == "robust":
        spread = np.where(third > first, (third - first) / _IQR_OF_NORMAL, spread)
    # A flag is measured by its step. Its deviation would make the rarest category the loudest.
    is_flag = ((rows == low) | (rows == high)).all(axis=0)
    spread = np.where(is_flag, (high - low) / 2, spread)
    centre = median if name == "robust" else rows.mean(axis=0)
    return Scaler(centre * size, np.where(spread * size > 0, spread * size, 1.0), soft_clip=name == "robust")
