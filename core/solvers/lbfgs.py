"""L-BFGS on the primal: one Gram matrix for all planes, then two matrix products a step.

G = HᵀH + ridge·I is the objective's curvature under unit weights, and close to it under any others. In
coordinates where G is the identity, L-BFGS needs few steps, and each is one pass over H for all planes.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from core.arrays import Floats
from core.layers.hidden import HiddenMatrix
from core.objectives.objective import Objective
from core.solvers.solution import Descent

_MEMORY = 8
"""Pairs that L-BFGS keeps. Nocedal and Wright advise between 3 and 20."""
_SHORTEST_STEP = 1e-4
"""A plane that even this share of its step cannot improve is at a corner, or at the limit of rounding."""


def descend(
    objective: Objective,
    hidden: HiddenMatrix,
    tol: float,
    max_iter: int,
    start: Floats | None,
    aim: Callable[[Floats], Floats] | None,
) -> list[Descent]:
    """Descend from `start`, or from the least-squares planes, until J can fall by less than a share `tol`.

    A plane that has converged goes on, while it can, until what is left is also less than `aim(J)`.
    """
    factor = hidden.factor(objective.ridge)
    planes = (
        factor.solve(hidden.combine_targets(objective.classes, objective.target))
        if start is None
        else start.copy()
    )
    value, gradient = objective.value_and_gradient(planes, hidden)
    gradient = factor.whiten(gradient)
    curvature = _InverseHessian(len(planes))
    length = np.ones(len(planes))
    path = [value.copy()]
    while True:
        step = -curvature.solve(gradient)
        decrement = np.maximum(-np.vecdot(gradient, step), np.vecdot(gradient, gradient))
        converged = decrement <= tol * value
        is_done = converged & (decrement <= aim(value)) if aim else converged
        moving = np.flatnonzero(~is_done & (length > _SHORTEST_STEP))
        if not moving.size or len(path) > max_iter:
            return list(map(Descent, planes, np.transpose(path).tolist(), converged.tolist()))

        step *= length[:, None]
        trial = planes[moving] + factor.unwhiten(step[moving])
        trial_value, trial_gradient = objective.select(moving).value_and_gradient(trial, hidden)
        change = np.zeros_like(gradient)
        change[moving] = factor.whiten(trial_gradient) - gradient[moving]
        curvature.learn(step, change)

        # A plane whose trial is worse stays put and tries a shorter step with the others' next one.
        is_better = trial_value < value[moving]
        better = moving[is_better]
        planes[better], value[better] = trial[is_better], trial_value[is_better]
        gradient[better] += change[better]
        length[moving] = np.minimum(length[moving] * np.where(is_better, 3, 0.3), 1)
        path.append(value.copy())


class _InverseHessian:
    """Each plane's L-BFGS estimate of its inverse curvature (Nocedal and Wright, Algorithm 7.4)."""

    def __init__(self, planes: int) -> None:
        self._pairs: deque[tuple[Floats, Floats, Floats]] = deque(maxlen=_MEMORY)
        self._scale = np.ones((planes, 1))

    def learn(self, step: Floats, change: Floats) -> None:
        product = _dot(step, change)
        is_convex = product > 1e-6 * _dot(step, step)
        self._pairs.append((step, change, np.divide(1, product, np.zeros_like(product), where=is_convex)))
        np.divide(product, _dot(change, change), self._scale, where=is_convex)

    def solve(self, gradient: Floats) -> Floats:
        result, shares = gradient.copy(), []
        for step, change, inverse in reversed(self._pairs):
            shares.append(inverse * _dot(step, result))
            result -= shares[-1] * change
        result *= self._scale
        for step, change, inverse in self._pairs:
            result += (shares.pop() - inverse * _dot(change, result)) * step
        return result


def _dot(first: Floats, second: Floats) -> Floats:
    """Row by row, as a column."""
    products: Floats = np.vecdot(first, second)
    return products[:, None]
