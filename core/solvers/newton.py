"""Newton's method for one plane, which settles the corners that stall a gradient method.

Near a rounded corner the true curvature holds only for a tiny step, and the reweighting weight is safe but
slow. Each row gets a blend of the two, by how well the last step foretold its pull. For |t| this is the
primal-dual method of Chan, Golub and Mulet (1999).
"""

import numpy as np

from core.arrays import Floats
from core.layers.hidden import Design
from core.linalg import Cholesky
from core.objectives.objective import Objective
from core.solvers.solution import Descent


def descend(objective: Objective, design: Design, start: Floats, tol: float, max_iter: int) -> Descent:
    plane = start[None]
    values = design.values(plane)
    path = [objective.value(plane, values, design).item()]
    foretold = None
    while True:
        pull, weight = objective.pull(values, design), objective.weight(values, design)
        curvature = weight
        if foretold is not None:
            arm = weight * objective.residuals(values, design)
            surprise = np.divide(pull - foretold, arm, np.ones_like(arm), where=arm != 0).clip(0, 2)
            bend = objective.bend(values, design).clip(min=0)
            curvature = bend + surprise * (weight - bend)

        gradient = design.combine(pull) + objective.ridge * plane
        step = -Cholesky(design.gram(curvature[0], precise=True), objective.ridge).solve(gradient)
        promise = -np.vdot(gradient, step)
        # The first step has reweighting's caution, so its promise understates what is left.
        converged = bool(promise <= tol * path[-1]) and foretold is not None
        if converged or len(path) > max_iter:
            return Descent(plane[0], path, converged)

        shift = design.values(step)
        foretold = pull + curvature * shift
        for length in 0.5 ** np.arange(30):
            value = objective.value(plane + length * step, values + length * shift, design).item()
            if value < path[-1] - 1e-4 * length * promise:
                break
        else:
            # No step lowers J: the plane is as good as the arithmetic can tell, if the promise was small.
            return Descent(plane[0], path, bool(promise <= np.finfo(design.dtype).eps ** 0.6 * path[-1]))
        plane, values = plane + length * step, values + length * shift
        path.append(value)
