"""Find the planes of an objective by the route that `solver` names."""

from contextlib import suppress
from dataclasses import replace
from typing import Literal

from core import resources
from core.arrays import Floats
from core.errors import SolverError
from core.layers.hidden import Design
from core.objectives.losses import Hinge, OneSided
from core.objectives.objective import Objective
from core.solvers import newton, shared_gram
from core.solvers.dual import Subproblem
from core.solvers.solution import Descent, Solution

SolverName = Literal["auto", "osqp", "primal"]

_MOST_ACTIVE_ROWS = 1000
_ROUNDING = 1e-10


def solve(
    objective: Objective,
    design: Design,
    solver: SolverName,
    tol: float,
    max_iter: int,
    start: Floats | None = None,
) -> Solution:
    has_dual = isinstance(objective.loss, OneSided | Hinge)
    if solver == "osqp":
        descents = [_reweight(each, design, tol, max_iter) for each in _dual_objectives(objective)]
        return Solution(descents, "osqp" if has_dual else "cholesky")
    primal = Solution(_primal(objective, design, tol, max_iter, start), "primal")
    if solver == "auto" and has_dual and primal.converged:
        # Planes that have converged in the primal still stand if OSQP cannot better them.
        with suppress(SolverError):
            return _finish_in_dual(objective, design, primal)
    return primal


def _primal(
    objective: Objective, design: Design, tol: float, max_iter: int, start: Floats | None
) -> list[Descent]:
    # The cheap steps go on until they have cost about as much as the Newton steps that would replace them.
    cheap_steps = min(20 + design.width // 4, max_iter // 2)
    descents = shared_gram.descend(objective, design, tol, cheap_steps, start)
    for index, so_far in enumerate(descents):
        if not so_far.converged:
            steps_left = max_iter + 1 - len(so_far.path)
            rest = newton.descend(objective.select([index]), design, so_far.plane, tol, steps_left)
            descents[index] = so_far.then(rest)
    return descents


def _reweight(objective: Objective, design: Design, tol: float, max_iter: int) -> Descent:
    """Algorithm 1: from unit weights, solve and reweight until J falls by less than a share `tol`."""
    plane = Subproblem(objective, design, None).solve()
    path = [_value(objective, design, plane)]
    while len(path) <= max_iter:
        trial = Subproblem(objective, design, plane).solve()
        fall = path[-1] - (value := _value(objective, design, trial))
        if fall > 0:
            plane = trial
            path.append(value)
        if fall <= tol * value:
            return Descent(plane, path, converged=True)
    return Descent(plane, path, converged=False)


def _finish_in_dual(objective: Objective, design: Design, primal: Solution) -> Solution:
    """One more step of Algorithm 1 for every plane, if each has a small dual."""
    pairs = list(zip(_dual_objectives(objective), primal.descents, strict=True))
    if any(Subproblem(each, design, so_far.plane).active.sum() > _MOST_ACTIVE_ROWS for each, so_far in pairs):
        return primal

    def finish(pair: tuple[Objective, Descent]) -> Descent:
        each, so_far = pair
        plane = Subproblem(each, design, so_far.plane).solve(screened=True)
        value = _value(each, design, plane)
        if value > so_far.path[-1] * (1 + _ROUNDING):
            raise SolverError("The dual's plane is no better.")
        return Descent(plane, [*so_far.path, value], converged=True)

    return Solution(list(resources.spread(finish, pairs)), "osqp")


def _dual_objectives(objective: Objective) -> list[Objective]:
    """One objective for each plane. A dual takes a hinge as it is, with no rounding."""
    if isinstance(objective.loss, Hinge):
        objective = replace(objective, loss=replace(objective.loss, delta=0))
    return [objective.select([index]) for index in range(len(objective.classes))]


def _value(objective: Objective, design: Design, plane: Floats) -> float:
    return objective.value(plane[None], design.values(plane[None]), design).item()
