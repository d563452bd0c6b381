"""Losses ℓ(ξ): what a plane pays for coming near the other classes' rows."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.objectives.penalty import DELTA, Penalty


@dataclass(frozen=True)
class Welsch(Penalty):
    """2σ²(1 − exp(−ξ²/2σ²)): quadratic near zero and flat far out."""

    sigma: float

    def value(self, t: Floats) -> Floats:
        return -2 * self.sigma**2 * np.expm1(t * t * (-0.5 / self.sigma**2))

    def weight(self, t: Floats) -> Floats:
        return np.exp(t * t * (-0.5 / self.sigma**2))

    def curvature(self, t: Floats) -> Floats:
        return self.weight(t) * (1 - t * t / self.sigma**2)


@dataclass(frozen=True)
class Adaptive(Penalty):
    """(1 + θ)ξ²/(|ξ| + θ): like |ξ| for a small θ and like ξ² for a large one."""

    theta: float

    def value(self, t: Floats) -> Floats:
        return (1 + self.theta) * t * t / (np.abs(t) + self.theta)

    def weight(self, t: Floats) -> Floats:
        shifted = np.abs(t) + self.theta
        return (1 + self.theta) / 2 * (shifted + self.theta) / (shifted * shifted)

    def curvature(self, t: Floats) -> Floats:
        return (1 + self.theta) * self.theta**2 / (np.abs(t) + self.theta) ** 3


@dataclass(frozen=True)
class OneSided(Penalty):
    """ℓ(max(0, ξ)), the inequality constraint: a row beyond the margin costs nothing."""

    inner: Penalty

    def value(self, t: Floats) -> Floats:
        return self.inner.value(np.maximum(t, 0))

    def weight(self, t: Floats) -> Floats:
        return self.inner.weight(t) * (t > 0)

    def curvature(self, t: Floats) -> Floats:
        return self.inner.curvature(t) * (t > 0)

    def gradient(self, t: Floats) -> Floats:
        return self.inner.gradient(np.maximum(t, 0))


@dataclass(frozen=True)
class Hinge(Penalty):
    """min(slope · max(0, ξ), cap), written with max(0, ξ) = (ξ + |ξ|)/2 and its corner rounded.

    The rounding reaches both sides of the margin, so a Newton step feels a row before it crosses.
    """

    slope: float = 1.0
    cap: float = np.inf
    delta: float = DELTA

    def value(self, t: Floats) -> Floats:
        return np.minimum(self.slope / 2 * (t + self._size(t)), self.cap)

    def weight(self, t: Floats) -> Floats:
        return self.bound(t) / (2 * self._size(t))

    def curvature(self, t: Floats) -> Floats:
        return self.weight(t) * (self.delta / self._size(t)) ** 2

    def gradient(self, t: Floats) -> Floats:
        return self.bound(t) / 2 * (1 + t / self._size(t))

    def bound(self, t: Floats) -> Floats:
        """Half the slope of the plain hinge that lies above this one: the bound on a row's multiplier."""
        return self.slope / 2 * (self.slope * t < self.cap)

    def _size(self, t: Floats) -> Floats:
        return np.sqrt(t * t + self.delta**2)
