"""Newton's method for one plane, which settles the corners that stall a gradient method.

Near a rounded corner the true curvature holds only for a tiny step, and the reweighting weight is safe but
slow. Each row gets a blend of the two, by how well the last step predicted its gradient. For |t| this is the
primal-dual method of Chan, Golub and Mulet (1999).
"""

import numpy as np

from core.arrays import Floats
from core.layers.hidden import HiddenMatrix
from core.linalg import Cholesky
from core.objectives.objective import Objective
from core.solvers.solution import Descent


def descend(objective: Objective, hidden: HiddenMatrix, start: Floats, tol: float, max_iter: int) -> Descent:
    plane = start[None]
    values = hidden.values(plane)
    path = [objective.value(plane, values, hidden).item()]
    predicted = None
    while True:
        slopes, weight = objective.gradient(values, hidden), objective.weight(values, hidden)
        curvature = weight
        if predicted is not None:
            scale = weight * objective.residuals(values, hidden)
            misprediction = np.divide(slopes - predicted, scale, np.ones_like(scale), where=scale != 0).clip(
                0, 2
            )
            exact = objective.curvature(values, hidden).clip(min=0)
            curvature = exact + misprediction * (weight - exact)

        gradient = hidden.combine(slopes) + objective.ridge * plane
        step = -Cholesky(hidden.gram(curvature[0], precise=True), objective.ridge).solve(gradient)
        decrement = -np.vdot(gradient, step)
        # The first step uses the weights alone, which overstate the curvature and so understate what is left.
        converged = bool(decrement <= tol * path[-1]) and predicted is not None
        if converged or len(path) > max_iter:
            return Descent(plane[0], path, converged)

        shift = hidden.values(step)
        predicted = slopes + curvature * shift
        # Armijo's backtracking, with Nocedal and Wright's constant for a sufficient decrease.
        for length in 0.5 ** np.arange(30):
            value = objective.value(plane + length * step, values + length * shift, hidden).item()
            if value < path[-1] - 1e-4 * length * decrement:
                break
        else:
            # No step lowers J: the plane is as good as the arithmetic can tell, if the decrement was small.
            return Descent(plane[0], path, bool(decrement <= np.finfo(hidden.dtype).eps ** 0.6 * path[-1]))
        plane, values = plane + length * step, values + length * shift
        path.append(value)
