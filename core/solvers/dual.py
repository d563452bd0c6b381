"""One step of the CWTELM paper's Algorithm 1: the convex problem that lies above J at the current plane.

With A the rows that are drawn to the plane, B those held beyond a margin and M = AᵀFA + ridge·I:

    min ½ αᵀ(B M⁻¹ Bᵀ + (CU)⁻¹)α − 1ᵀα,  0 ≤ α ≤ bound;    β = −M⁻¹Bᵀα

A smooth loss has weights U and no bound. A hinge has a bound and no (CU)⁻¹.
"""

import numpy as np
import osqp
from scipy import sparse

from core.arrays import Floats, Mask
from core.errors import SolverError
from core.layers.hidden import Design
from core.linalg import Cholesky
from core.objectives.distances import Penalty
from core.objectives.losses import Hinge, OneSided
from core.objectives.objective import Objective

_NEAR_MARGIN = 0.02
"""A row this near the margin may end up on either side of it."""
_NEGLIGIBLE_WEIGHT = 1e-12


class Subproblem:
    """The subproblem of one plane, with weights taken at `plane`, or unit weights if that is None."""

    def __init__(self, objective: Objective, design: Design, plane: Floats | None) -> None:
        self._objective, self._design = objective, design
        self._is_first = plane is None
        values = design.values(np.zeros((1, design.width)) if plane is None else plane[None])
        self._weights, self._firmness, self._bounds = (
            objective.each(part, values, design)[0] for part in (self._drawn, self._held, self._bound)
        )
        self._signs = np.where(objective.own(design)[0], -1.0, 1.0)
        self._targets = (values - objective.residuals(values, design))[0]
        self._slack = 1 + self._signs * values[0]
        self.rows: Mask = (self._firmness > _NEGLIGIBLE_WEIGHT) | (self._bounds > 0)
        """The rows that have a multiplier."""
        self.active: Mask = self.rows & (self._slack > -_NEAR_MARGIN)

    def solve(self, *, screened: bool = False) -> Floats:
        """The minimiser. A screened dual first takes the rows far from the margin to stay on their side.

        Their multipliers are then known: 0 beyond the margin, and a hinge's bound short of it.
        """
        design = self._design
        factor = Cholesky(design.gram(self._weights, precise=True), self._objective.ridge)
        if not self.rows.any():
            return factor.solve(design.combine(self._weights * self._targets))
        free = self.active & ((self._slack < _NEAR_MARGIN) | (self._bounds == 0)) if screened else self.rows
        while True:
            pinned = self.active & ~free
            push = factor.whiten(design.combine(self._signs * self._bounds * pinned))
            whitened = factor.whiten(design.take(free) * self._signs[free, None])
            plane = -factor.unwhiten(push + self._multipliers(whitened, 1 - whitened @ push, free) @ whitened)
            crossed = self.rows & ~free & ((self._signs * design.values(plane) > -1) != pinned)
            if not crossed.any():
                return plane
            free = free | crossed

    def _multipliers(self, whitened: Floats, gains: Floats, rows: Mask) -> Floats:
        if not rows.any():
            return np.zeros(0)
        firmness, bounds = self._firmness[rows], self._bounds[rows]
        curvature = whitened @ whitened.T
        curvature[np.diag_indices_from(curvature)] += 1 / np.where(firmness > 0, firmness, np.inf)
        # On a unit diagonal OSQP needs none of its own scaling, which is slow on a dense matrix.
        scale = 1 / np.sqrt(curvature.diagonal())
        curvature *= scale * scale[:, None]
        problem = osqp.OSQP()
        problem.setup(
            P=sparse.csc_matrix(np.triu(curvature)),
            q=-gains * scale / scale.mean(),
            A=sparse.identity(len(scale), format="csc"),
            l=np.zeros(len(scale)),
            u=np.where(bounds > 0, bounds, np.inf) / scale / scale.mean(),
            scaling=0,
            rho=0.5,
            adaptive_rho_interval=100,
            eps_abs=1e-9,
            eps_rel=1e-9,
            eps_dual_inf=1e-12,
            max_iter=50_000,
            verbose=False,
        )
        result = problem.solve(raise_error=False)
        if result.info.status_val != osqp.SolverStatus.OSQP_SOLVED:
            raise SolverError(
                f'OSQP stopped with the status "{result.info.status}". Raise ridge, or use solver="primal".'
            )
        multipliers: Floats = result.x * scale * scale.mean()
        return multipliers

    def _drawn(self, penalty: Penalty, t: Floats) -> Floats:
        if isinstance(penalty, OneSided | Hinge):
            return np.zeros_like(t)
        return np.ones_like(t) if self._is_first else penalty.weight(t)

    def _held(self, penalty: Penalty, t: Floats) -> Floats:
        if not isinstance(penalty, OneSided):
            return np.zeros_like(t)
        return self._drawn(penalty.inner, np.maximum(t, 0))

    def _bound(self, penalty: Penalty, t: Floats) -> Floats:
        if not isinstance(penalty, Hinge):
            return np.zeros_like(t)
        return penalty.price(np.zeros_like(t) if self._is_first else t)
