"""The classifiers that are a distance and a loss: all but Twin-KSOCP."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.estimators import parameters
from core.estimators.base import ROUGH_TOL, PlaneClassifier
from core.layers.hidden import Design
from core.models.rules import Readout, Twins
from core.objectives.distances import Penalty
from core.objectives.objective import Objective
from core.solvers import planes
from core.solvers.solution import Solution
from core.tuning.shapes import Shape

_OSQP_BYTES_PER_CELL = 64
"""The dual's matrix, its sparse copies with their indices, and OSQP's factor."""


@dataclass(kw_only=True, repr=False, eq=False)
class ReweightedClassifier(PlaneClassifier):
    solver: parameters.Solver = "auto"

    @abstractmethod
    def penalties(self, shape: Shape) -> tuple[Penalty, Penalty]:
        """What a plane pays for each of its own rows, and for each other row."""

    def _objective(self, shape: Shape) -> Objective:
        owners = np.arange(len(self.classes_))
        return Objective(*self.penalties(shape), owners, np.full(len(owners), shape.C), shape.ridge)

    def _readout(self, shape: Shape) -> Readout:
        return Twins()

    def _solve(self, design: Design, shape: Shape, *, final: bool, start: Floats | None) -> Solution:
        solver, tol = (self.solver, self.tol) if final else ("primal", max(self.tol, ROUGH_TOL))
        return planes.solve(self._objective(shape), design, solver, tol, self.max_iter, start)

    def _grams(self, rows: int, classes: int) -> float:
        distance, loss = self.penalties(self._shapes(self.get_params() | {"ridge": 1})[0])
        # Only a corner, which shows as a huge weight, calls for Newton steps on each plane.
        weights = [each.of_classes(np.zeros(1, int)).weight(np.zeros(1)) for each in (distance, loss)]
        return 10 * classes if np.max(weights) > 100 else 1

    def _working_bytes(self, rows: int, width: int, classes: int) -> int:
        dual = _OSQP_BYTES_PER_CELL * rows**2 if self.solver == "osqp" else 0
        return super()._working_bytes(rows, width, classes) + dual
