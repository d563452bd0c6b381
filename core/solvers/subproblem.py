"""One step of the CWTELM paper's Algorithm 1: the convex problem that lies above J and touches it at a plane.

With A the rows that are drawn to the plane, B those held beyond a margin and M = AᵀFA + ridge·I:

    min ½ αᵀ(B M⁻¹ Bᵀ + (CU)⁻¹)α − 1ᵀα,  0 ≤ α ≤ bound;    β = −M⁻¹Bᵀα

A smooth loss has weights U and no bound. A hinge has a bound and no (CU)⁻¹. Under equality constraints B is
empty, and what is left is a linear system.

The dual has a variable for each row of B, but only a row near the margin is in doubt. One beyond it has
α = 0. One short of it has α = bound under a hinge, and otherwise α = CUξ, which moves it into M as if it were
a row of A. So OSQP is given a working set, and the sides taken for the other rows are checked afterwards.

All is written for the step from the plane, so that rounding in M costs a share of the step alone.
"""

import numpy as np

from core.arrays import Floats, Mask
from core.errors import SolverError
from core.layers.hidden import HiddenMatrix
from core.linalg import Cholesky
from core.objectives.losses import Hinge, OneSided
from core.objectives.objective import Objective
from core.objectives.penalty import DELTA, Penalty
from core.solvers import dual

_NEGLIGIBLE_WEIGHT = 1e-12
"""A row with less stays out of the dual, where its 1/CU would swamp the rest."""
_NEARLY_FULL = 0.9
"""A weight of this share of the row's own may be rounded up in M. The subproblem then still lies above J,
and its step gains at least 99% of what the exact one would."""
_LEAST_WORKING_ROWS = 64
"""OSQP solves a dual of this size in about the time that it takes to call it."""
_MOST_WORKING_ROWS = 1500
"""OSQP's time grows with the cube of the rows, and here it reaches seconds."""
_ON_MARGIN = 50 * DELTA
"""The primal route rounds a hinge, which leaves the rows that belong on the margin about this near it."""


class Subproblem:
    """Of the one plane in `objective`, whose values on the rows are `values`."""

    def __init__(
        self, objective: Objective, hidden: HiddenMatrix, plane: Floats, values: Floats, *, unit_weights: bool
    ) -> None:
        self._hidden, self._plane, self._ridge = hidden, plane, objective.ridge
        self._unit_weights = unit_weights
        # For each row: its weight F if it is in A, its weight CU if it is in B, and its multiplier's bound.
        self._drawn, self._held, self._bounds = (
            objective.each(part, values[None], hidden)[0]
            for part in (self._two_sided_weight, self._one_sided_weight, self._bound)
        )
        self._signs = np.where(objective.own(hidden)[0], -1.0, 1.0)
        self._slack = self._signs * objective.residuals(values[None], hidden)[0]
        self._has_multiplier: Mask = (self._held > _NEGLIGIBLE_WEIGHT) | (self._bounds > 0)

    @property
    def has_dual(self) -> bool:
        """False under equality constraints, and where the loss gives no row any weight."""
        return bool(self._has_multiplier.any())

    def solve_whole(self) -> tuple[Floats, Floats]:
        """The step to the minimum and its values on the rows, from the dual as the paper writes it."""
        return self._solve(self._has_multiplier, self._hidden.gram(self._drawn, precise=True))

    def solve_near(self, allowed_gap: float, *, precise: bool) -> tuple[Floats, Floats]:
        """The same, to within a duality gap, for a plane so near the minimum that few rows change sides.

        Unless M is to be `precise`, it is made the quickest way, which may be in float32.
        """
        distances = np.where(self._has_multiplier, np.abs(self._slack), np.inf)
        working = _least(distances, _LEAST_WORKING_ROWS) | ((distances < _ON_MARGIN) & (self._bounds > 0))
        gram = None
        while working.sum() <= _MOST_WORKING_ROWS:
            if gram is None:
                gram = self._gram(working, precise=precise)
            step, shift = self._solve(working, gram)
            slack = self._slack + self._signs * shift
            crossed = self._has_multiplier & ~working & ((slack > 0) != (self._slack > 0))
            if (self._held * slack**2 + 2 * self._bounds * np.abs(slack)) @ crossed <= allowed_gap:
                return step, shift
            # One row on the wrong side can swing the plane past many, so the set at most doubles.
            joining = _least(np.where(crossed, distances, np.inf), working.sum())
            gram -= self._hidden.gram(self._held * (joining & (self._slack > 0)), precise=True)
            working |= joining
        raise SolverError("Too many rows lie on the margin for OSQP.")

    def _is_short(self, working: Mask) -> Mask:
        """The rows that are taken to stay short of the margin."""
        is_short: Mask = self._has_multiplier & ~working & (self._slack > 0)
        return is_short

    def _gram(self, working: Mask, *, precise: bool) -> Floats:
        """M without its ridge: summed over the rows, or taken from the shared one if few of them differ."""
        hidden, weights = self._hidden, self._drawn + self._held * self._is_short(working)
        is_light = weights < _NEARLY_FULL * hidden.weights
        if precise or (weights > hidden.weights).any() or 2 * is_light.sum() > len(weights):
            return hidden.gram(weights, precise=precise)
        return hidden.shared_gram - hidden.gram((hidden.weights - weights) * is_light)

    def _solve(self, working: Mask, gram: Floats) -> tuple[Floats, Floats]:
        hidden, factor = self._hidden, Cholesky(gram, self._ridge)
        at_plane = (self._held * self._slack + self._bounds) * (self._slack > 0)
        slopes = self._drawn * self._slack + at_plane * self._is_short(working)
        gradient = factor.whiten(hidden.combine(self._signs * slopes) + self._ridge * self._plane)
        if working.any():
            rows = factor.whiten(hidden.take(working) * self._signs[working, None])
            held, bounds = self._held[working], self._bounds[working]
            gradient += rows.T @ dual.multipliers(
                hessian=rows @ rows.T + np.diag(1 / np.where(held > 0, held, np.inf)),
                linear=self._slack[working] - rows @ gradient,
                bounds=np.where(bounds > 0, bounds, np.inf),
                guess=at_plane[working],
            )
        step = -factor.unwhiten(gradient)
        return step, hidden.values(step)

    def _two_sided_weight(self, penalty: Penalty, t: Floats) -> Floats:
        if isinstance(penalty, OneSided | Hinge):
            return np.zeros_like(t)
        return np.ones_like(t) if self._unit_weights else penalty.weight(t)

    def _one_sided_weight(self, penalty: Penalty, t: Floats) -> Floats:
        if not isinstance(penalty, OneSided):
            return np.zeros_like(t)
        return self._two_sided_weight(penalty.inner, np.maximum(t, 0))

    def _bound(self, penalty: Penalty, t: Floats) -> Floats:
        if not isinstance(penalty, Hinge):
            return np.zeros_like(t)
        return penalty.bound(np.zeros_like(t) if self._unit_weights else t)


def _least(distances: Floats, count: int) -> Mask:
    """The `count` least, of those that are finite."""
    is_least = np.zeros(len(distances), bool)
    is_least[distances.argpartition(min(count, len(distances) - 1))[:count]] = True
    return is_least & np.isfinite(distances)
