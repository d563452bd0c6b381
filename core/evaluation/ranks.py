"""Compare k algorithms over N data sets: Friedman's test and Nemenyi's critical difference."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from core.arrays import Floats

_ALPHA = 0.05


@dataclass(frozen=True)
class Friedman:
    chi_squared: float
    f: float | None
    """Iman and Davenport's statistic. None, for infinite, if every set ranks the algorithms alike."""
    p_value: float
    critical_difference: float
    """Two algorithms differ at the 5% level if their mean ranks are farther apart than this."""
    test: Literal["iman_davenport", "exact"] = "iman_davenport"
    """Which gives `p_value`: the F test of `f` or, if that is None, the exact chance of such agreement."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "test", "exact" if self.f is None else "iman_davenport")


def mean_ranks(accuracies: Floats) -> list[float]:
    """Each column's mean rank over the rows. The most accurate has rank 1, and ties share their ranks."""
    rounded = accuracies.round(12)
    leads = np.sign(rounded[:, :, None] - rounded[:, None]).sum(axis=1)
    ranks: list[float] = ((accuracies.shape[1] + 1 + leads) / 2).mean(axis=0).tolist()
    return ranks


def friedman(ranks: Sequence[float], sets: int) -> Friedman:
    """χ² = 12N/(k(k+1)) · (ΣR² − k(k+1)²/4),  F = (N−1)χ²/(N(k−1) − χ²),  CD = q √(k(k+1)/6N)."""
    # It takes longer to import than all else that reads a study's findings.
    from scipy import stats

    n, k = sets, len(ranks)
    chi_squared = max(12 * n / (k * (k + 1)) * (float(np.dot(ranks, ranks)) - k * (k + 1) ** 2 / 4), 0)
    disagreement = n * (k - 1) - chi_squared
    f = (n - 1) * chi_squared / disagreement if disagreement > 1e-9 else None
    # For complete agreement the exact chance is known, where F would say 0.
    p_value = (
        float(stats.f.sf(f, k - 1, (k - 1) * (n - 1)))
        if f is not None
        else math.exp((1 - n) * math.lgamma(k + 1))
    )
    q = stats.studentized_range.ppf(1 - _ALPHA, k, np.inf) / np.sqrt(2)
    return Friedman(chi_squared, f, p_value, float(q * np.sqrt(k * (k + 1) / (6 * n))))
