"""Training rows whose values are outlying, and the columns that make them so."""

import numpy as np

from core.arrays import Floats, Mask

_USUAL, _OUTLYING = 2.0, 3.0
"""In deviations, which a normal column passes in one row of 20 and of 400. A row is outlying if one cell
passes the second, and it is ranked by how far all its cells pass the first."""
_MOST_COLUMNS = 5
"""As many as a reader takes in beside a row."""


def deviations(numbers: Floats) -> Floats:
    """How far each cell lies from its column's median, in robust standard deviations. 0 for a missing one.

    Each side of the median has its own spread, so that a skewed column's long tail is not all outlying.
    """
    found = np.zeros(numbers.shape, np.float32)
    for index, column in enumerate(numbers.T):
        if np.isnan(column).all():
            continue
        offsets = column / 2 - np.nanquantile(column, 0.5, method="lower") / 2
        sides: list[Mask] = [offsets > 0, offsets < 0]
        # The median of |z| is 0.674. A side with a few rows has no spread of its own to go by.
        spreads = [np.median(np.abs(offsets[side])) / 0.674 if side.sum() >= 5 else 0.0 for side in sides]
        fallback = max(spreads) or np.nanmax(np.abs(offsets)) / np.sqrt(len(column))
        for side, spread in zip(sides, spreads, strict=True):
            with np.errstate(over="ignore"):
                found[side, index] = (np.abs(offsets[side]) / (spread or fallback)).clip(max=1e9)
    return found


def outlier_scores(deviations: Floats) -> Floats:
    """0 for a row with no outlying cell."""
    excess: Floats = np.linalg.norm((deviations - _USUAL).clip(min=0), axis=1)
    return np.where(deviations.max(axis=1, initial=0) > _OUTLYING, excess, 0)


def outlying_columns(deviations: Floats) -> list[int]:
    """One row's outlying columns, worst first."""
    return [
        index for index in np.argsort(-deviations)[:_MOST_COLUMNS].tolist() if deviations[index] > _OUTLYING
    ]
