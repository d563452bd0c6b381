"""The argument `sample_weight`."""

import numpy as np
from numpy.typing import ArrayLike

from core.arrays import Floats
from core.errors import DataError


def sample_weights(given: ArrayLike | None, rows: int) -> Floats:
    """Scaled so that those above zero have a mean of 1, since the ridge is set against their sum."""
    if given is None:
        return np.ones(rows)
    try:
        weights = np.asarray(given, float)
    except (TypeError, ValueError):
        raise DataError("sample_weight must hold numbers. Give one for each row.") from None
    if weights.shape != (rows,):
        raise DataError(
            f"sample_weight has the shape {weights.shape}. Give one number for each of {rows:,} rows."
        )
    if (is_bad := ~np.isfinite(weights) | (weights < 0)).any():
        row = is_bad.argmax()
        raise DataError(f"sample_weight is {weights[row]} in row {row}. Give a finite number, zero or more.")
    if not weights.any():
        raise DataError("Every sample_weight is zero. Give some rows a weight above zero.")
    # Huge weights would overflow in their sum.
    shares: Floats = weights / weights.max()
    shares /= shares[shares > 0].mean()
    return shares
