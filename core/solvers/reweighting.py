"""The CWTELM paper's Algorithm 1 for one plane: weigh the rows, solve the subproblem, and repeat."""

from dataclasses import replace

import numpy as np

from core.arrays import Floats
from core.errors import SolverError
from core.layers.hidden import HiddenMatrix
from core.objectives.losses import Hinge
from core.objectives.objective import Objective
from core.solvers.solution import Descent
from core.solvers.subproblem import Subproblem

_LEAST_FALL = 1e-3
_MOST_STEPS = 50
"""The paper's stopping rule: two steps in a row give nearly the same J, or there have been this many."""
_ERROR_SHARE = 0.01
"""A step may miss its minimum by this share of the fall that would stop the algorithm."""
_ROUNDING = 1e-10
"""As a share of J, which is a sum over the rows in float64."""


def from_unit_weights(objective: Objective, hidden: HiddenMatrix, tol: float, max_iter: int) -> Descent:
    """With no warm start and the whole dual at each step."""
    plane, values = np.zeros(hidden.width), np.zeros(len(hidden.labels))
    path: list[float] = []
    used_osqp = False
    while len(path) <= max_iter:
        subproblem = Subproblem(objective, hidden, plane, values, unit_weights=not path)
        step, shift = subproblem.solve_whole()
        value = _value(objective, hidden, plane + step, values + shift)
        fall = path[-1] - value if path else np.inf
        if fall > 0:
            plane, values = plane + step, values + shift
            path.append(value)
            used_osqp |= subproblem.has_dual
        if fall <= least_fall(value, tol):
            return Descent(plane, path, converged=True, used_osqp=used_osqp)
    return Descent(plane, path, converged=False, used_osqp=used_osqp)


def from_warm_start(objective: Objective, hidden: HiddenMatrix, start: Descent, tol: float) -> Descent:
    """From a plane that has converged in the primal. It is an error if no step can be taken."""
    plane, values, path = start.plane, hidden.values(start.plane), list(start.path)
    value = _value(objective, hidden, plane, values)
    precise, used_osqp = objective.has_corner, False
    while len(path) < len(start.path) + _MOST_STEPS:
        enough, before = float(least_fall(value, tol)), value
        error = max(_ERROR_SHARE * enough, _ROUNDING * value)
        subproblem = Subproblem(objective, hidden, plane, values, unit_weights=False)
        step, shift = subproblem.solve_near(error, precise=precise)
        value = _value(objective, hidden, plane + step, values + shift)
        if value > before + 2 * error:
            # Rounding in M can outweigh a small ridge where nodes are nearly alike.
            if not precise:
                precise, value = True, before
                continue
            if plane is start.plane:
                raise SolverError("The first step of the reweighting raised the objective.")
            # The last step was already as good as the solver's precision allows.
            break
        plane, values = plane + step, values + shift
        path.append(min(value, path[-1]))
        used_osqp |= subproblem.has_dual
        if before - value <= enough:
            break
    return Descent(plane, path, converged=True, used_osqp=used_osqp)


def least_fall(value: float | Floats, tol: float) -> Floats:
    """The algorithm stops once J falls by no more: the paper's figure, or a share `tol` if that is less."""
    least: Floats = np.minimum(_LEAST_FALL, tol * np.asarray(value))
    return least


def _value(objective: Objective, hidden: HiddenMatrix, plane: Floats, values: Floats) -> float:
    """A dual takes a hinge as it is, with no rounding."""
    if isinstance(objective.loss, Hinge):
        objective = replace(objective, loss=replace(objective.loss, delta=0))
    return objective.value(plane[None], values[None], hidden).item()
