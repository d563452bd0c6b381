"""What each threshold on one class's probability would flag among held-out rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from core.arrays import Floats, Ints
from core.evaluation.held_out import HeldOut


@dataclass(frozen=True)
class Sweep:
    thresholds: Floats
    """Every probability that occurs, the highest first. A row is flagged if its own is at least as high."""
    rows: Ints
    flagged: Floats
    found: Floats
    """How many rows are flagged, their weight, and the weight of those of the class among them."""

    @classmethod
    def of(cls, held_out: HeldOut, sought: int) -> Self:
        negated, ranks = np.unique(-held_out.probabilities[:, sought], return_inverse=True)
        flagged, found = (
            np.bincount(ranks, held_out.weights * counted).cumsum()
            for counted in (1, held_out.labels == sought)
        )
        return cls(-negated, np.bincount(ranks).cumsum(), flagged, found)
