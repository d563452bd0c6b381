"""Twin-KSOCP, from "A robust formulation for twin multiclass support vector machine"."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from core import resources
from core.arrays import Floats, Ints
from core.errors import CollapseError, quote
from core.estimators import parameters
from core.estimators.base import ROUGH_TOL, PlaneClassifier
from core.layers.base import LayerName
from core.layers.hidden import Design
from core.models.rules import Pairs
from core.solvers import cone
from core.solvers.moments import ClassMoments
from core.solvers.solution import Descent, Solution
from core.tuning.shapes import Shape

_LEAST_GAP = 1e-3
"""A plane counts as constant if its own class lies less than this above its opponent, on average."""
_LEAST_ETA = 1e-5
_LEAST_RIDGE = 1e-3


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

    tuned_layers: ClassVar[tuple[LayerName, ...]] = ("rbf", "linear")

    def _readout(self, shape: Shape) -> Pairs:
        return Pairs(len(self.classes_), shape.band)

    def _solve(self, design: Design, shape: Shape, *, final: bool, start: Floats | None) -> Solution:
        moments = ClassMoments(design, len(self.classes_))
        eta = np.full(2, shape.eta)
        kappa = np.sqrt(eta / (1 - eta))
        tol = self.tol if final else max(self.tol, ROUGH_TOL)

        def solve(pair: Ints) -> Descent:
            own, opponent = pair
            cones = [cone.Cone(*moments.of(opponent), kappa[0], margin=1)]
            if len(self.classes_) > 2:
                cones.append(cone.Cone(*moments.outside(own, opponent), kappa[1], margin=1 - shape.band))
            descent = cone.descend(moments.gram(own), shape.ridge, cones, tol, self.max_iter)
            if final and descent.plane @ (moments.means[own] - moments.means[opponent]) < _LEAST_GAP:
                raise CollapseError(
                    f"With eta={shape.eta}, the plane of class {quote(self.classes_[own])} against "
                    f"{quote(self.classes_[opponent])} is constant: the classes overlap too much for that "
                    "guarantee. Lower eta or ridge, or choose another algorithm."
                )
            return descent

        return Solution(list(resources.spread(solve, self._readout(shape).pairs)), "clarabel")

    def _retreat(self, shape: Shape) -> Shape | None:
        if self.eta is None and (eta := float(np.max(shape.eta))) > _LEAST_ETA:
            return replace(shape, eta=eta**2 / 2)
        if self.ridge is None and shape.ridge > _LEAST_RIDGE:
            return replace(shape, ridge=shape.ridge / 30)
        return None

    def _grams(self, rows: int, classes: int) -> float:
        # A cone program's factorisations cost about as much as a Gram matrix of 10,000 rows.
        return 4 + classes**2 * 10_000 / rows

    def _working_bytes(self, rows: int, width: int, classes: int) -> int:
        moments_and_planes = 8 * ((classes + 8) * width**2 + classes**2 * (4 * width + 4 * min(rows, 2048)))
        return super()._working_bytes(rows, width, classes) + moments_and_planes
