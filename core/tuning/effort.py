"""How much search a data set is given. The rules read sizes and never the clock, so a fit is repeatable."""

import numpy as np

from core.arrays import Ints
from core.layers.training_rows import TrainingRows

LEAST_NODES = 200
"""A ridge keeps spare nodes from doing harm, and this many cost a few milliseconds."""

_GRAM_WORK = 1.5e11
"""Rows × nodes², summed over a fit's Gram matrices: a second or two of one core."""
_MOST_NODES = 3000
"""The search's eigendecomposition, whose cost is the cube of the nodes, takes seconds at this size."""
_TRIAL_ROWS = 100_000
"""Settings are told apart, and calibrated, about as well on this many rows as on more."""


def most_nodes(rows: int, grams: float) -> int:
    """As many as keep the work of the Gram matrices, of which a fit makes `grams`, within bounds."""
    return int(np.clip(np.sqrt(_GRAM_WORK / (rows * grams)), 2 * LEAST_NODES, _MOST_NODES))


def most_nodes_beside_trees(classes: int) -> int:
    """Trees supply much of the detail that a wide layer is for. More classes have more boundary to trace.

    Past a dozen the trees are shallower and have no trend, so the nodes make up for it.
    """
    return LEAST_NODES * (1 + (classes - 1) // 2 + classes // 13)


def affords_settings(rows: int, width: int, classes: int, splits: int) -> bool:
    """Whether to try more than one setting of the objective, each of which is fitted on every split.

    From 5,000 rows, the layer's search costs enough to hide more work beside it.
    """
    return rows * width * classes * splits <= (5e7 if rows >= 5000 else 1e7)


def trial_rows(data: TrainingRows) -> Ints | None:
    """A sample of a huge set on which to try settings, with every class in every split's training rows."""
    if len(data.rows) <= 2 * _TRIAL_ROWS:
        return None
    sample = data.shuffled[:_TRIAL_ROWS]
    for split in data.splits:
        train = np.flatnonzero(split.train)
        sample = np.union1d(sample, train[np.unique(data.supervision.labels[train], return_index=True)[1]])
    return sample
