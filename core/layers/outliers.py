"""Find rows whose values lie far from every other row's."""

import numpy as np

from core.arrays import Floats, Mask
from core.layers import scaling

_NEIGHBOURS = 1000
"""A row's neighbour is sought among this many, which keeps the work linear in the rows."""
_FARTHEST = 1e3
"""Scaled values are held within this, so that float32 keeps some digits of a difference of their squares."""


def is_typical(rows: Floats) -> Mask:
    """False for a row that is farther from its nearest neighbour than the usual row is from the centre.

    Rows must come in random order. A small, distant cluster is typical, since its rows have each other.
    """
    scaler = scaling.robust(rows, rows)
    scaled = scaling.Scaler(scaler.centre, scaler.scale)(rows).clip(-_FARTHEST, _FARTHEST).astype(np.float32)
    lengths = np.vecdot(scaled, scaled)
    squares = scaled @ (-2 * scaled[:_NEIGHBOURS].T)
    squares += lengths[:_NEIGHBOURS]
    np.fill_diagonal(squares, np.inf)
    nearest = squares.min(axis=1) + lengths
    # Among many columns, every row is about as far from its neighbour as from the centre.
    typical: Mask = nearest <= max(np.median(lengths), 2 * np.median(nearest), 1)
    return typical
