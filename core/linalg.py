"""The two pieces of linear algebra that most folders need."""

import numpy as np
from scipy.linalg import lapack

from core.arrays import Floats
from core.errors import SolverError


def times(vectors: Floats, matrix: Floats) -> Floats:
    """vectors @ matrix, in the matrix's precision. BLAS is twice as fast on a few vectors one by one."""
    vectors = vectors.astype(matrix.dtype, copy=False)
    if vectors.ndim == 2 and len(vectors) <= 6:
        return np.array([np.dot(vector, matrix) for vector in vectors])
    product: Floats = np.dot(vectors, matrix)
    return product


class Cholesky:
    """LLᵀ = gram + ridge·I. The methods take and return vectors as rows."""

    def __init__(self, gram: Floats, ridge: float) -> None:
        # Rounding can swallow the ridge beside huge columns, or in a float32 product. A share of the
        # diagonal restores definiteness whatever the columns' scales. The last is for hundreds of equal
        # columns in float32, whose errors add up.
        for share in (1e-14, 1e-10, 1e-7, 1e-4, 1e-2):
            shifted = gram.copy()
            np.fill_diagonal(shifted, gram.diagonal() + np.maximum(ridge, share * gram.diagonal()))
            self._lower, failed = lapack.dpotrf(shifted.T, lower=True, clean=False, overwrite_a=True)
            if not failed and np.isfinite(self._lower.diagonal()).all():
                return
        raise SolverError('The columns are too badly scaled to solve with. Use scaling="robust".')

    def whiten(self, vectors: Floats) -> Floats:
        """L⁻¹v."""
        return self._substitute(vectors, transposed=False)

    def unwhiten(self, vectors: Floats) -> Floats:
        """L⁻ᵀv."""
        return self._substitute(vectors, transposed=True)

    def solve(self, vectors: Floats) -> Floats:
        return self.unwhiten(self.whiten(vectors))

    def _substitute(self, vectors: Floats, *, transposed: bool) -> Floats:
        columns: Floats = lapack.dtrtrs(self._lower, vectors.T, lower=True, trans=int(transposed))[0]
        return columns.T
