"""Distances ρ(r): what a plane pays for lying away from its own rows."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Ints
from core.objectives.penalty import DELTA, Penalty


@dataclass(frozen=True)
class Squared(Penalty):
    """t²."""

    def value(self, t: Floats) -> Floats:
        return t * t

    def weight(self, t: Floats) -> Floats:
        return np.ones_like(t)

    curvature = weight


@dataclass(frozen=True)
class Power(Penalty):
    """|t|ᵖ for p < 2."""

    p: float

    def value(self, t: Floats) -> Floats:
        return (t * t + DELTA**2) ** (self.p / 2)

    def weight(self, t: Floats) -> Floats:
        return self.p / 2 * self.value(t) / (t * t + DELTA**2)

    def curvature(self, t: Floats) -> Floats:
        return self.weight(t) * ((self.p - 1) * t * t + DELTA**2) / (t * t + DELTA**2)


def power(p: float) -> Penalty:
    """|t|ᵖ for any p in (0, 2]."""
    return Squared() if p == 2 else Power(p)


@dataclass(frozen=True)
class Capped(Penalty):
    """min(φ, cap): a row past the cap no longer moves the plane."""

    inner: Penalty
    cap: float | list[float] | Floats
    """One value, a list with one for each class, or an array with one for each row."""

    def value(self, t: Floats) -> Floats:
        return np.minimum(self.inner.value(t), self.cap)

    def weight(self, t: Floats) -> Floats:
        return self.inner.weight(t) * (self.inner.value(t) < self.cap)

    def curvature(self, t: Floats) -> Floats:
        return self.inner.curvature(t) * (self.inner.value(t) < self.cap)

    def gradient(self, t: Floats) -> Floats:
        return self.inner.gradient(t) * (self.inner.value(t) < self.cap)

    def of_classes(self, labels: Ints) -> Penalty:
        return Capped(self.inner, np.take(self.cap, labels)) if isinstance(self.cap, list) else self
