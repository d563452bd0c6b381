"""The dual quadratic program of a twin plane, solved by OSQP."""

from threading import Lock

import numpy as np
import osqp
from scipy import sparse

from core.arrays import Floats
from core.errors import SolverError

BYTES_PER_CELL = 64
"""Of the Hessian: the dense matrix, its sparse copies with their indices, and OSQP's factor."""

_SETTINGS = {
    # The problem is given a unit diagonal, so it needs none of OSQP's scaling, which is slow when dense,
    # and its step size starts near that diagonal.
    "scaling": 0,
    "rho": 0.5,
    # A count of iterations, and never a share of the time, so that a fit is repeatable.
    "adaptive_rho_interval": 100,
    # The plane is M⁻¹ times a sum of multipliers, which magnifies their errors by up to 1/ridge.
    "eps_abs": 1e-9,
    "eps_rel": 1e-9,
    # The dual is never unbounded, but at the default tolerance a nearly singular one passes for it.
    "eps_dual_inf": 1e-12,
    "max_iter": 50_000,
    "verbose": False,
}
_SIGINT_HANDLER = Lock()
"""OSQP swaps the process's handler for its own while it solves. Two solves at once could leave it there."""


def multipliers(hessian: Floats, linear: Floats, bounds: Floats, guess: Floats) -> Floats:
    """min ½ αᵀ·hessian·α − linearᵀα,  0 ≤ α ≤ bounds."""
    scale = 1 / np.sqrt(hessian.diagonal())
    size = scale.mean()
    problem = osqp.OSQP()
    problem.setup(
        P=sparse.csc_matrix(np.triu(hessian * scale * scale[:, None])),
        q=-linear * scale / size,
        A=sparse.identity(len(scale), format="csc"),
        l=np.zeros(len(scale)),
        u=bounds / scale / size,
        **_SETTINGS,
    )
    problem.warm_start(x=guess / scale / size)
    with _SIGINT_HANDLER:
        result = problem.solve(raise_error=False)
    if result.info.status_val == osqp.SolverStatus.OSQP_SIGINT:
        raise KeyboardInterrupt
    # A failed solve still returns finite numbers.
    if result.info.status_val != osqp.SolverStatus.OSQP_SOLVED:
        raise SolverError(
            f'OSQP stopped with the status "{result.info.status}". Raise ridge, or use solver="primal".'
        )
    found: Floats = result.x * scale * size
    return found
