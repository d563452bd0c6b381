"""Twin-KSOCP, from "A robust formulation for twin multiclass support vector machine"."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from core import resources
from core.arrays import Floats, Ints
from core.errors import CollapseError, quote
from core.estimators import parameters
from core.estimators.base import ROUGH_TOL, PlaneClassifier
from core.layers.hidden import HiddenMatrix
from core.models.rules import PairwiseRule
from core.solvers import cone
from core.solvers.moments import ClassMoments
from core.solvers.solution import Descent, Solution
from core.tuning.candidates import Params

_LEAST_GAP = 1e-3
"""A plane counts as constant if its own class lies less than this above its opponent, on average."""
_LEAST_ETA = 1e-5
_LEAST_RIDGE = 1e-3
"""A plane that is still constant at these values has classes whose means coincide, and no less would help."""


@dataclass(kw_only=True, repr=False, eq=False)
class TwinKSOCP(PlaneClassifier):
    """Two planes for each pair of classes, held off the other classes' ellipsoids by cone constraints.

    With μ and SSᵀ the mean and covariance of h(x) in the opponent (2) and in all remaining classes (3):

        min Σ_own f² + ridge ‖β‖²
        s.t. −β·μ₂ ≥ 1 + κ‖S₂ᵀβ‖,    −β·μ₃ ≥ 1 − band + κ‖S₃ᵀβ‖,    κ = √(eta/(1 − eta))

    By Chebyshev's bound, at least a share `eta` of any distribution with those moments is beyond the margin.
    """

    eta: parameters.Eta = None
    band: parameters.Band = None

    tuned_layers: ClassVar[Collection[str]] = ("rbf", "linear")

    def _decision_rule(self, params: Params, classes: int) -> PairwiseRule:
        return PairwiseRule(classes, params.band)

    def _solve(self, hidden: HiddenMatrix, params: Params, *, rough: bool, start: Floats | None) -> Solution:
        moments, classes = ClassMoments(hidden), hidden.classes
        eta = np.full(2, params.eta)
        kappa = np.sqrt(eta / (1 - eta))
        tol = max(params.tol, ROUGH_TOL) if rough else params.tol

        def solve(pair: Ints) -> Descent:
            own, opponent = pair
            cones = [cone.Cone(*moments.of(opponent), kappa[0], margin=1)]
            if len(classes) > 2:
                cones.append(cone.Cone(*moments.outside(own, opponent), kappa[1], margin=1 - params.band))
            descent = cone.descend(moments.gram(own), params.ridge, cones, tol, params.max_iter)
            if not rough and descent.plane @ (moments.means[own] - moments.means[opponent]) < _LEAST_GAP:
                raise CollapseError(
                    f"With eta={params.eta}, the plane of class {quote(classes[own])} against "
                    f"{quote(classes[opponent])} is constant: the classes overlap too much for that "
                    "guarantee. Lower eta or ridge, or choose another algorithm."
                )
            return descent

        pairs = self._decision_rule(params, len(classes)).pairs
        return Solution(list(resources.spread(solve, pairs)), "clarabel")

    def _fallback(self, params: Params) -> Params | None:
        if self.eta is None and (eta := float(np.max(params.eta))) > _LEAST_ETA:
            return Params(**vars(params) | {"eta": eta**2 / 2})
        if self.ridge is None and params.ridge > _LEAST_RIDGE:
            return Params(**vars(params) | {"ridge": params.ridge / 30})
        return None

    def _grams(self, params: Params, rows: int, classes: int) -> float:
        # A cone program's factorisations cost about as much as a Gram matrix of 10,000 rows.
        return 4 + classes**2 * 10_000 / rows

    def _working_bytes(self, rows: int, width: int, classes: int) -> int:
        moments_and_planes = 8 * ((classes + 8) * width**2 + classes**2 * (4 * width + 4 * min(rows, 2048)))
        return super()._working_bytes(rows, width, classes) + moments_and_planes
