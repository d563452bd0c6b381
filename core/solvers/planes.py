"""Find the planes of an objective by the route that `solver` names."""

from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from core import resources
from core.arrays import Floats
from core.errors import SolverError
from core.layers.hidden import HiddenMatrix
from core.objectives.objective import Objective
from core.solvers import lbfgs, newton, reweighting
from core.solvers.solution import Descent, Solution

SolverName = Literal["auto", "osqp", "primal"]

_ALWAYS_ROWS = 10_000
"""Up to this many rows, "auto" ends with Algorithm 1 whatever it costs."""
_MOST_PLANE_ROWS = 60_000
"""Up to this many planes × rows, Algorithm 1 adds about half to a fit with a wide layer. It takes about two
steps, each with a Gram matrix for each plane, and the layer's search costs as much as one of 200,000 rows."""
_CHEAP_STEP_WORK = 5e10
"""Planes × rows × nodes²: about half a second a step, where the search of a narrow layer takes seconds."""
_FEW_PLANES = 2


def solve(
    objective: Objective,
    hidden: HiddenMatrix,
    solver: SolverName,
    tol: float,
    max_iter: int,
    start: Floats | None = None,
) -> Solution:
    """The solution names what produced its planes, which under "auto" may be the primal route."""
    by_plane = [objective.select([index]) for index in range(len(objective.classes))]
    if solver == "osqp":
        return _reweighted([reweighting.from_unit_weights(each, hidden, tol, max_iter) for each in by_plane])

    rows, planes = len(hidden.labels), len(by_plane)
    is_cheap = planes * rows * hidden.width**2 <= _CHEAP_STEP_WORK
    if solver == "primal" or not (is_cheap or rows <= _ALWAYS_ROWS or planes * rows <= _MOST_PLANE_ROWS):
        return Solution(_primal(objective, hidden, tol, max_iter, start), "primal")

    # The primal route goes on until Algorithm 1 would stop at its first step. Where a step is costly, it goes
    # ten times further, and Algorithm 1 gets a `tol` of 1, which leaves only the paper's stopping rule.
    def aim(values: Floats) -> Floats:
        return reweighting.least_fall(values, tol) / (1 if is_cheap else 10)

    def reweight(index: int) -> Descent:
        start = primal.descents[index]
        return reweighting.from_warm_start(by_plane[index], hidden, start, tol if is_cheap else 1)

    primal = Solution(_primal(objective, hidden, tol, max_iter, start, aim), "primal")
    if primal.converged:
        with suppress(SolverError):
            return _reweighted(list(resources.spread(reweight, range(planes))))
    return primal


def _reweighted(descents: list[Descent]) -> Solution:
    return Solution(descents, "osqp" if any(each.used_osqp for each in descents) else "cholesky")


def _primal(
    objective: Objective,
    hidden: HiddenMatrix,
    tol: float,
    max_iter: int,
    start: Floats | None,
    aim: Callable[[Floats], Floats] | None = None,
) -> list[Descent]:
    # L-BFGS goes on until it has cost about as much as the Newton steps that would replace it.
    cheap_steps = min(20 + hidden.width // 4, max_iter // 2)
    descents = lbfgs.descend(objective, hidden, tol, cheap_steps, start, aim)

    def finish(index: int) -> Descent:
        if (so_far := descents[index]).converged:
            return so_far
        steps_left = max_iter + 1 - len(so_far.path)
        return so_far.then(newton.descend(objective.select([index]), hidden, so_far.plane, tol, steps_left))

    # A few planes leave the threads to the blocks of H.
    spread = resources.spread if sum(not each.converged for each in descents) > _FEW_PLANES else map
    return list(spread(finish, range(len(descents))))
