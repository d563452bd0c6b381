"""What a distance and a loss have in common."""

from abc import ABC, abstractmethod

from core.arrays import Floats, Ints

DELTA = 1e-4
"""Corners are rounded over this width, |t| ≈ √(t² + δ²), so that weights stay finite."""


class Penalty(ABC):
    """A function φ of a row's residual t, with what the solvers need to know of its shape."""

    @abstractmethod
    def value(self, t: Floats) -> Floats:
        """φ(t)."""

    @abstractmethod
    def weight(self, t: Floats) -> Floats:
        """φ′(t)/2t: the curvature of the parabola that lies above φ and touches it at t."""

    @abstractmethod
    def curvature(self, t: Floats) -> Floats:
        """φ″(t)/2."""

    def gradient(self, t: Floats) -> Floats:
        """φ′(t)/2."""
        return self.weight(t) * t

    def of_classes(self, labels: Ints) -> "Penalty":
        """This penalty for rows with the given labels, where a parameter differs from class to class."""
        return self
