"""How much search a data set is given. The rules read sizes and never the clock, so a fit is repeatable."""

import numpy as np

LEAST_NODES = 200
MOST_LINEAR_COLUMNS = 1000
"""Past this, the linear layer costs more than the others and is tried only if it is asked for."""

_GRAM_WORK = 1.5e11
_MOST_NODES = 3000


def most_nodes(rows: int, grams: float) -> int:
    """As many as keep the work of the Gram matrices, of which a fit makes `grams`, within bounds."""
    return int(np.clip(np.sqrt(_GRAM_WORK / (rows * grams)), 2 * LEAST_NODES, _MOST_NODES))


def shapes_to_try(rows: int, width: int, classes: int) -> int:
    """A small set cannot tell near settings apart, and a large one cannot afford many."""
    work = rows * width * classes
    if work > (5e7 if rows >= 5000 else 2e6):
        return 1
    return 4 if rows >= 2000 else 2


def greedy_nodes(rows: int) -> int:
    return int(np.clip(rows // 40, 24, 300))
