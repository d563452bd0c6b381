"""Find the rows that a model answers with less to go on than its caller may think."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from core.arrays import Floats, Ints, Mask
from core.encoding.features import CategoryFeature, Feature, NumberFeature

Problem = Literal["unknown value", "all missing"]


class Screen:
    """Its findings have a row for each row, a column for each category, and a last for "all missing"."""

    def __init__(self, features: Sequence[Feature], blank: Floats) -> None:
        """`blank` is the codes of a row of nulls."""
        categories = {at: each for at, each in enumerate(features) if isinstance(each, CategoryFeature)}
        self._names = [each.name for each in categories.values()]
        self._categories = np.array(list(categories), int)
        self._unknown = np.array([each.unknown for each in categories.values()], float)
        self._unknown_at = [(at, each.unknown) for at, each in categories.items()]
        self._blank = blank
        # A row is all missing only if this cell is, so ordinary rows need no other looked at.
        self._probe = min(range(len(features)), key=lambda at: _had_gaps(features[at]))
        self._probe_blank = float(blank[self._probe])

    def check(self, codes: Floats) -> Mask | None:
        """None where there is nothing to find, which is the quick case."""
        if len(codes) == 1 and self._is_ordinary(codes.tolist()[0]):
            return None
        probed = codes[:, self._probe]
        may_be_blank = np.isnan(probed) if math.isnan(self._probe_blank) else probed == self._probe_blank
        has_unknown = self._names and np.count_nonzero(codes[:, self._categories] == self._unknown)
        if not (has_unknown or np.count_nonzero(may_be_blank)):
            return None
        doubted = codes[may_be_blank]
        may_be_blank[may_be_blank] = ((doubted == self._blank) | np.isnan(doubted)).all(axis=1)
        return np.column_stack([codes[:, self._categories] == self._unknown, may_be_blank])

    def _is_ordinary(self, row: list[float]) -> bool:
        """For one row, plain Python is quicker than the calls to NumPy."""
        probed = row[self._probe]
        if math.isnan(probed) or probed == self._probe_blank:
            return False
        return not (self._names and any(row[at] == code for at, code in self._unknown_at))

    def problems(self, findings: Mask) -> Iterator[tuple[str | None, Problem, Ints]]:
        """Each with its column, if it has one, and its rows."""
        for at in np.flatnonzero(findings.any(axis=0)):
            rows = np.flatnonzero(findings[:, at])
            if at < len(self._names):
                yield self._names[at], "unknown value", rows
            else:
                yield None, "all missing", rows


def _had_gaps(feature: Feature) -> bool:
    """A text does not record whether it had any."""
    if isinstance(feature, CategoryFeature):
        return "" in feature.levels
    return not isinstance(feature, NumberFeature) or feature.has_flag
