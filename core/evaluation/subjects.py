"""Find a column whose repeated values mark one subject, such as a customer, again and again.

Rows that share such a value are alike in their other columns and in their label. Rows that share a value of a
true feature, such as a shop or an examiner, are much less so.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from core.arrays import Ints
from core.evaluation.ranked import Ranked

_LEAST_VALUES, _MANY_VALUES = 10, 20
"""Under the first, the next rows will have the same ones. Under the second, the case must be plain."""
_LEAST_REPEATS = 0.1
"""As a share of the rows. Fewer could not move a figure by much."""
_LEAST_PAIRS = 30
_SAMPLE_ROWS, _PAIRS = 50_000, 2000
"""The pairs give a likeness within about 0.03."""
_MOST_CANDIDATES, _MOST_COLUMNS = 20, 100
"""They bound the work on a wide table."""
_LEAST_LIKENESS, _PLAIN_LIKENESS = 0.95, 1.6
"""Of the label plus the mean of the other columns, where each is 1 for rows that always agree."""
_LEAST_SHARED = 0.9
"""In columns. If the rows share less than one, the value predicts the label as any good category does."""
_TELLING_COLUMNS = 10
"""Half as many shared columns mark a subject, however many others change from row to row."""
_SMALLEST_GAP = 0.25
"""Among strangers. Where even they agree, the agreement of others says little."""


@dataclass(frozen=True)
class Candidate:
    column: Ranked
    is_name: bool
    """Whether its values only name things. If not, they are a measurement, and near values are alike too."""
    is_called_id: bool


def find(
    candidates: Mapping[str, Candidate], features: Mapping[str, Ranked], labels: Ranked, rows: Ints
) -> str | None:
    """The best, and a name before a measurement. `rows` are shuffled, and hold no row's copy."""
    pairs = {
        name: found
        for name, each in candidates.items()
        if len(each.column.counts) >= _LEAST_VALUES and (found := _pairs(each, rows))
    }
    of_label = {name: each.likeness([labels]) for name, each in pairs.items()}
    marks = []
    for name in sorted(pairs, key=lambda name: -of_label[name])[:_MOST_CANDIDATES]:
        others = [column for other, column in features.items() if other != name][:_MOST_COLUMNS]
        candidate, of_others = candidates[name], pairs[name].likeness(others)
        shared, is_many = of_others * len(others), len(candidate.column.counts) >= _MANY_VALUES
        likeness = of_label[name] + max(of_others, min(shared / _TELLING_COLUMNS, 0.5))
        is_alike = likeness >= (_LEAST_LIKENESS if is_many else _PLAIN_LIKENESS)
        if others and is_alike and (shared >= _LEAST_SHARED or candidate.is_called_id):
            marks.append((candidate.is_name, likeness, name))
    return max(marks)[2] if marks else None


@dataclass(frozen=True)
class _Pairs:
    """Each has two rows of row numbers."""

    sharing: Ints
    strangers: Ints

    def likeness(self, columns: list[Ranked]) -> float:
        """How much of the strangers' distance in these columns is absent between rows that share a value."""
        near, far = (
            sum(column.gaps(*pairs).mean() for column in columns) / max(len(columns), 1)
            for pairs in (self.sharing, self.strangers)
        )
        return float((min(far, 1) - near) / np.clip(far, _SMALLEST_GAP, 1))


def _pairs(candidate: Candidate, rows: Ints) -> _Pairs | None:
    indices = candidate.column.indices
    if np.count_nonzero(np.bincount(indices[rows])) > (1 - _LEAST_REPEATS) * len(rows):
        return None
    sample = rows[:_SAMPLE_ROWS]
    ordered = sample[indices[sample].argsort(kind="stable")]
    neighbours = np.array([ordered[:-1], ordered[1:]])
    is_sharing = np.diff(indices[ordered]) == 0
    # A value that very many rows have, such as a gap or a zero, marks no subject.
    is_rare = candidate.column.counts[indices[ordered[1:]]] <= len(indices) / _MANY_VALUES * 3
    sharing = neighbours[:, is_sharing & is_rare]
    if sharing.shape[1] < max(_LEAST_PAIRS, _LEAST_REPEATS * len(sample) ** 2 / len(rows)):
        return None
    strangers = np.array([sample[:-1], sample[1:]]) if candidate.is_name else neighbours[:, ~is_sharing]
    return _Pairs(*(each[:, :: each.shape[1] // _PAIRS + 1] for each in (sharing, strangers)))
