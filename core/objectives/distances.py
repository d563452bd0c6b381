"""Distances ρ(r): what a plane pays for lying away from its own rows."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Ints

DELTA = 1e-4
"""Corners are rounded over this width, |t| ≈ √(t² + δ²), so that weights stay finite."""


class Penalty:
    """A function φ of a row's residual t, with what the solvers need to know of its shape."""

    def value(self, t: Floats) -> Floats:
        """φ(t)."""
        raise NotImplementedError

    def weight(self, t: Floats) -> Floats:
        """φ′(t)/2t: the curvature of the parabola that lies above φ and touches it at t."""
        raise NotImplementedError

    def bend(self, t: Floats) -> Floats:
        """φ″(t)/2: the true curvature."""
        raise NotImplementedError

    def pull(self, t: Floats) -> Floats:
        """φ′(t)/2: the force with which the row moves the plane."""
        return self.weight(t) * t

    def of_classes(self, labels: Ints) -> "Penalty":
        """This penalty for rows with the given labels, where a parameter differs from class to class."""
        return self


@dataclass(frozen=True)
class Squared(Penalty):
    """t²."""

    def value(self, t: Floats) -> Floats:
        return t * t

    def weight(self, t: Floats) -> Floats:
        return np.ones_like(t)

    bend = weight


@dataclass(frozen=True)
class Power(Penalty):
    """|t|ᵖ for p < 2."""

    p: float

    def value(self, t: Floats) -> Floats:
        return (t * t + DELTA**2) ** (self.p / 2)

    def weight(self, t: Floats) -> Floats:
        return self.p / 2 * self.value(t) / (t * t + DELTA**2)

    def bend(self, t: Floats) -> Floats:
        return self.weight(t) * ((self.p - 1) * t * t + DELTA**2) / (t * t + DELTA**2)


def power(p: float) -> Penalty:
    """|t|ᵖ for any p in (0, 2]."""
    return Squared() if p == 2 else Power(p)


@dataclass(frozen=True)
class Capped(Penalty):
    """min(φ, cap): a row past the cap no longer moves the plane."""

    inner: Penalty
    cap: float | Floats

    def value(self, t: Floats) -> Floats:
        return np.minimum(self.inner.value(t), self.cap)

    def weight(self, t: Floats) -> Floats:
        return self.inner.weight(t) * (self.inner.value(t) < self.cap)

    def bend(self, t: Floats) -> Floats:
        return self.inner.bend(t) * (self.inner.value(t) < self.cap)

    def pull(self, t: Floats) -> Floats:
        return self.inner.pull(t) * (self.inner.value(t) < self.cap)

    def of_classes(self, labels: Ints) -> Penalty:
        return Capped(self.inner, self.cap[labels]) if isinstance(self.cap, np.ndarray) else self
