"""One sparse ridge regression from categories, binned numbers and n-grams to the classes."""

import numpy as np
from scipy.sparse import csr_array

from core import resources
from core.arrays import Floats

_TOL = 0.03
"""Of the residual, beside the first. The fit is far noisier than this."""
_MOST_STEPS = 30


def fit_ridges(design: csr_array[np.float32], targets: Floats, weights: Floats) -> Floats:
    """For each row of `weights`, the w that minimises Σ weight·‖target − x·w‖² + ‖w‖².

    The result has the shape (fits, columns, targets). Conjugate gradients take all fits at once, since a
    product with many vectors costs little more than with one.
    """
    transposed, squares = design.T, design.power(2).T

    def fit(some: Floats) -> Floats:
        by_target = np.repeat(some.T, targets.shape[1], axis=1).astype(np.float32)
        diagonal = squares @ by_target + 1
        residual = transposed @ (by_target * np.tile(targets, len(some)).astype(np.float32))
        solution, direction = np.zeros_like(residual), residual / diagonal
        first = size = _dots(residual, direction)
        for _ in range(_MOST_STEPS):
            if size.sum() <= _TOL**2 * first.sum():
                break
            curved = transposed @ (by_target * (design @ direction)) + direction
            step = size / _dots(direction, curved).clip(min=1e-30)
            solution += step * direction
            residual -= step * curved
            scaled = residual / diagonal
            size, before = _dots(residual, scaled), size
            direction = scaled + size / before.clip(min=1e-30) * direction
        by_fit: Floats = solution.reshape(-1, len(some), targets.shape[1]).swapaxes(0, 1)
        return by_fit

    return np.concatenate(list(resources.spread(fit, np.array_split(weights, 2))), dtype=float)


def _dots(first: Floats, second: Floats) -> Floats:
    dots: Floats = np.einsum("ij,ij->j", first, second)
    return dots
