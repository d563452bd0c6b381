"""The second-order cone program of one Twin-KSOCP plane.

    min βᵀMβ    s.t.  −β·μⱼ ≥ marginⱼ + κⱼ √(βᵀΣⱼβ)  for each cone j

At the optimum β = −½ K⁻¹ Σⱼ λⱼμⱼ with K = M + Σⱼ aⱼΣⱼ and aⱼ = λⱼκⱼ / 2√(βᵀΣⱼβ), so only two numbers for each
cone are unknown. Each round factors K for the current a, and Clarabel solves the program exactly within the
few directions that hold the current plane and Newton's step from it. Every round is therefore feasible and
no worse than the last, and costs one Cholesky where the whole program would cost Clarabel dozens.
"""

from dataclasses import dataclass
from typing import Any

import clarabel
import numpy as np
from scipy import sparse

from core.arrays import Floats
from core.errors import SolverError
from core.linalg import Cholesky
from core.solvers.solution import Descent


@dataclass(frozen=True)
class Cone:
    """Rows with these moments must lie beyond −margin, but for a share of at most 1/(1 + κ²)."""

    mean: Floats
    covariance: Floats
    kappa: float
    margin: float


def descend(gram: Floats, ridge: float, cones: list[Cone], tol: float, max_iter: int) -> Descent:
    """Descend from the constant plane f = −1, which is always feasible. M is gram + ridge·I."""
    constant: Floats = np.zeros(len(gram))
    constant[-1] = -1
    plane, path = constant, [gram[-1, -1] + ridge]
    shares = [path[0]] * len(cones)
    while len(path) <= max_iter:
        blend = sum((share * cone.covariance for share, cone in zip(shares, cones, strict=True)), start=gram)
        factor = Cholesky(blend, ridge)
        known = np.array([constant, plane])
        normals = [np.array([cone.mean, cone.covariance @ plane]) for cone in cones]
        spanning = factor.whiten(np.vstack([known @ blend + ridge * known, *normals]))
        basis = factor.unwhiten(np.linalg.qr(spanning.T.astype(float)).Q.T)
        plane, value, shares = _solve_within(basis, gram, ridge, cones, path[-1])
        path.append(min(value, path[-1]))
        if len(path) > 2 and path[-2] - value <= max(tol, 1e-8) * value:
            return Descent(plane, path, converged=True)
    return Descent(plane, path, converged=False)


def _solve_within(
    basis: Floats, gram: Floats, ridge: float, cones: list[Cone], size: float
) -> tuple[Floats, float, list[float]]:
    """The best plane in the span of `basis`, its objective, and each cone's a. `size` scales it."""
    basis = basis * np.sqrt(size)
    curvature = (basis @ gram + ridge * basis) @ basis.T
    roots = [_root(basis @ cone.covariance @ basis.T) for cone in cones]
    rows = [
        np.vstack([basis @ cone.mean, cone.kappa * root]) for cone, root in zip(cones, roots, strict=True)
    ]
    limits = np.zeros((len(cones), len(basis) + 1))
    limits[:, 0] = [-cone.margin for cone in cones]
    result = _clarabel(
        sparse.csc_array(np.triu(2 * curvature / size)),
        np.zeros(len(basis)),
        sparse.csc_array(np.vstack(rows)),
        limits.ravel(),
        [clarabel.SecondOrderConeT(len(basis) + 1) for _ in cones],
    )
    point = np.array(result.x)
    shares = [
        size * multiplier * cone.kappa / (2 * max(float(np.linalg.norm(root @ point)), 1e-6))
        for multiplier, cone, root in zip(result.z[:: len(basis) + 1], cones, roots, strict=True)
    ]
    return point @ basis, float(point @ curvature @ point), shares


def _clarabel(*problem: object) -> Any:
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    # Clarabel's usual long steps now and then cycle at a cone's edge, where shorter ones do not.
    for fraction in (0.99, 0.8):
        settings.max_step_fraction = fraction
        result = clarabel.DefaultSolver(*problem, settings).solve()
        if result.status in (clarabel.SolverStatus.Solved, clarabel.SolverStatus.AlmostSolved):
            return result
    raise SolverError(
        f'Clarabel stopped with the status "{result.status}". Raise ridge, or use scaling="robust".'
    )


def _root(covariance: Floats) -> Floats:
    """R with RᵀR = covariance, which may be singular."""
    variances, axes = np.linalg.eigh(covariance)
    root: Floats = (axes * np.sqrt(variances.clip(min=0))).T
    return root
