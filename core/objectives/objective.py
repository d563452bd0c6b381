"""The one problem behind every twin model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from core.arrays import Floats, Ints, Mask
from core.layers.hidden import Design, times
from core.objectives.distances import Penalty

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

    def select(self, planes: Ints | Mask | list[int]) -> Self:
        return replace(self, classes=self.classes[planes], C=self.C[planes])

    def own(self, design: Design, block: slice = ALL) -> Mask:
        is_own: Mask = design.labels[block] == self.classes[:, None]
        return is_own

    def each(
        self,
        part: Callable[[Penalty, Floats], Floats],
        values: Floats,
        design: Design,
        block: slice = ALL,
        own_sign: int = 1,
    ) -> Floats:
        """`part` of each row's penalty at its residual, times the row's share of the objective."""
        own = np.flatnonzero(self.own(design, block))
        distance = self.distance.of_classes(self.classes[own // values.shape[1]])
        result = part(self.loss, 1 + values) * self.C[:, None]
        result.put(own, own_sign * part(distance, self.target - values.take(own)))
        result *= design.weights[block]
        return result

    def cost(self, values: Floats, design: Design, block: slice = ALL) -> Floats:
        """J without the ridge."""
        costs: Floats = self.each(lambda penalty, t: penalty.value(t), values, design, block).sum(axis=1)
        return costs

    def pull(self, values: Floats, design: Design, block: slice = ALL) -> Floats:
        """½ ∂J/∂f."""
        return self.each(lambda penalty, t: penalty.pull(t), values, design, block, own_sign=-1)

    def weight(self, values: Floats, design: Design) -> Floats:
        return self.each(lambda penalty, t: penalty.weight(t), values, design)

    def bend(self, values: Floats, design: Design) -> Floats:
        return self.each(lambda penalty, t: penalty.bend(t), values, design)

    def residuals(self, values: Floats, design: Design) -> Floats:
        """How far f lies above the value wanted of it."""
        return values - np.where(self.own(design), self.target, -1.0)

    def value(self, planes: Floats, values: Floats, design: Design) -> Floats:
        total: Floats = self.cost(values, design) + self.ridge * (planes * planes).sum(axis=1)
        return total

    def value_and_gradient(self, planes: Floats, design: Design) -> tuple[Floats, Floats]:
        """J and ∇J/2, in one pass over H."""

        def of_block(hidden: Floats, block: slice) -> tuple[Floats, Floats]:
            values = times(planes, hidden.T).astype(np.float64, copy=False)
            return self.cost(values, design, block), times(self.pull(values, design, block), hidden)

        value, gradient = self.ridge * (planes * planes).sum(axis=1), self.ridge * planes
        for cost, pulled in design.map(of_block):
            value += cost
            gradient += pulled
        return value, gradient
