"""The classifiers that are a distance and a loss: all but Twin-KSOCP."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.estimators import parameters
from core.estimators.base import ROUGH_TOL, PlaneClassifier
from core.layers.hidden import HiddenMatrix
from core.models.rules import DecisionRule, TwinRule
from core.objectives.objective import Objective
from core.objectives.penalty import Penalty
from core.solvers import dual, planes
from core.solvers.solution import Solution
from core.tuning.candidates import Params


@dataclass(kw_only=True, repr=False, eq=False)
class ReweightedClassifier(PlaneClassifier):
    solver: parameters.Solver = "auto"

    @abstractmethod
    def penalties(self, params: Params) -> tuple[Penalty, Penalty]:
        """What a plane pays for each of its own rows, and for each other row."""

    def _objective(self, params: Params, classes: int) -> Objective:
        return Objective(
            *self.penalties(params), np.arange(classes), np.full(classes, params.C), params.ridge
        )

    def _decision_rule(self, params: Params, classes: int) -> DecisionRule:
        return TwinRule()

    def _solve(self, hidden: HiddenMatrix, params: Params, *, rough: bool, start: Floats | None) -> Solution:
        solver: planes.SolverName = "primal" if rough else params.solver
        tol = max(params.tol, ROUGH_TOL) if rough else params.tol
        objective = self._objective(params, len(hidden.classes))
        return planes.solve(objective, hidden, solver, tol, params.max_iter, start)

    def _grams(self, params: Params, rows: int, classes: int) -> float:
        # A corner calls for Newton's method, whose ten steps or so each make one for each plane.
        return 10 * classes if self._objective(params, classes).has_corner else 1

    def _working_bytes(self, rows: int, width: int, classes: int) -> int:
        whole_dual = dual.BYTES_PER_CELL * rows**2 if self.solver == "osqp" else 0
        return super()._working_bytes(rows, width, classes) + whole_dual
