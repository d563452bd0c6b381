"""The one problem behind every twin model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from core.arrays import Floats, Ints, Mask
from core.layers.hidden import HiddenMatrix
from core.linalg import times
from core.objectives.penalty import Penalty

ALL = slice(None)


@dataclass(frozen=True)
class Objective:
    """J(β) = Σ_own ρ(target − f) + C Σ_other ℓ(1 + f) + ridge ‖β‖², for several planes at once.

    `values` holds f with one row for each plane, and so does every result.
    """

    distance: Penalty
    loss: Penalty
    classes: Ints
    """The class that owns each plane."""
    C: Floats
    ridge: float
    target: float = 0.0
    """Where a plane wants its own rows: 0 for a twin, 1 for the single-plane baselines."""

    @property
    def has_corner(self) -> bool:
        """Whether a penalty has a rounded corner, where its weight is hundreds of times the usual 1."""
        penalties = self.distance.of_classes(self.classes[:1]), self.loss
        return any(each.weight(np.zeros(1)).item() > 100 for each in penalties)

    def select(self, planes: Ints | Mask | list[int]) -> Self:
        return replace(self, classes=self.classes[planes], C=self.C[planes])

    def own(self, hidden: HiddenMatrix, block: slice = ALL) -> Mask:
        is_own: Mask = hidden.labels[block] == self.classes[:, None]
        return is_own

    def each(
        self,
        part: Callable[[Penalty, Floats], Floats],
        values: Floats,
        hidden: HiddenMatrix,
        block: slice = ALL,
        own_sign: int = 1,
    ) -> Floats:
        """`part` of each row's penalty at its residual, times the row's share of the objective."""
        own = np.flatnonzero(self.own(hidden, block))
        distance = self.distance.of_classes(self.classes[own // values.shape[1]])
        result = part(self.loss, 1 + values) * self.C[:, None]
        result.put(own, own_sign * part(distance, self.target - values.take(own)))
        result *= hidden.weights[block]
        return result

    def cost(self, values: Floats, hidden: HiddenMatrix, block: slice = ALL) -> Floats:
        """J without the ridge."""
        costs: Floats = self.each(lambda penalty, t: penalty.value(t), values, hidden, block).sum(axis=1)
        return costs

    def gradient(self, values: Floats, hidden: HiddenMatrix, block: slice = ALL) -> Floats:
        """½ ∂J/∂f."""
        return self.each(lambda penalty, t: penalty.gradient(t), values, hidden, block, own_sign=-1)

    def weight(self, values: Floats, hidden: HiddenMatrix) -> Floats:
        return self.each(lambda penalty, t: penalty.weight(t), values, hidden)

    def curvature(self, values: Floats, hidden: HiddenMatrix) -> Floats:
        return self.each(lambda penalty, t: penalty.curvature(t), values, hidden)

    def residuals(self, values: Floats, hidden: HiddenMatrix) -> Floats:
        """How far f lies above the value wanted of it."""
        return values - np.where(self.own(hidden), self.target, -1.0)

    def value(self, planes: Floats, values: Floats, hidden: HiddenMatrix) -> Floats:
        total: Floats = self.cost(values, hidden) + self.ridge * (planes * planes).sum(axis=1)
        return total

    def value_and_gradient(self, planes: Floats, hidden: HiddenMatrix) -> tuple[Floats, Floats]:
        """J and ∇J/2, in one pass over H."""

        def of_block(matrix: Floats, block: slice) -> tuple[Floats, Floats]:
            values = times(planes, matrix.T).astype(np.float64, copy=False)
            return self.cost(values, hidden, block), times(self.gradient(values, hidden, block), matrix)

        value, gradient = self.ridge * (planes * planes).sum(axis=1), self.ridge * planes
        for cost, part in hidden.map(of_block):
            value += cost
            gradient += part
        return value, gradient
