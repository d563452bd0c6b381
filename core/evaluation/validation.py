"""Choose how to split a table, so that its figures hold on the rows that come next."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pyarrow as pa

from core.arrays import Floats, Ints
from core.errors import DataError, quote
from core.evaluation import copies, near_copies, recency, subjects
from core.evaluation.ranked import Ranked
from core.evaluation.splitters import Forward, GroupFolds, Splitter, StratifiedFolds
from core.evaluation.supervision import Supervision
from core.tables.columns import as_floats, is_numeric, is_quantity
from core.tables.identifiers import is_counter, is_named_like_id
from core.tables.schema import is_text

Role = str | Literal[False] | None
"""A column's name, False for none, or None to look for one."""

_LEAST_DATED_ROWS = 100
"""With fewer, the periods that are tested would hold a handful of rows."""
_NEARLY_ALL = 0.9
_MOST_MEASURED_STEPS = 120
_MOST_DATES, _MOST_COLUMNS, _SAMPLE_ROWS = 5, 100, 20_000
"""They bound the search for a rule that changes."""


@dataclass(frozen=True)
class Roles:
    """What the user has said of the columns that are not features."""

    group: Role = None
    time: Role = None
    weight: str | None = None

    @property
    def names(self) -> list[str]:
        return [each for each in (self.group, self.time, self.weight) if isinstance(each, str)]

    def as_stated(self) -> Self:
        """With nothing looked for, which is enough to check a request."""
        return replace(self, group=self.group or False, time=self.time or False)


@dataclass(frozen=True)
class Validation:
    kind: Literal["random", "group", "time", "test"]
    column: str | None
    """The group or the time. It is None for near-copies that no column names."""
    rows: int
    """How many the metrics are measured on."""
    reason: str
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    dataset: str | None = None
    """The id of the test dataset."""


@dataclass(frozen=True)
class Choice:
    splitter: Splitter
    validation: Validation


def choose(table: pa.Table, features: Collection[str], supervision: Supervision, roles: Roles) -> Choice:
    """`table` has every column but the target and the weights: the group need not be a feature."""
    rows = _Rows(table, [each for each in features if each != roles.group], supervision)
    group, groups, of_groups = rows.groups(roles.group)
    time, of_time = rows.time(roles.time, besides=group)

    splitter = (
        copies.folds_of(rows.copies) if groups is None else GroupFolds(copies.merged(groups, rows.copies))
    )
    if time:
        splitter = Forward(rows.times(time), splitter)
    repeated = len(table) - len(rows.distinct)
    of_copies = f"Copies share a fold: {repeated:,} of the rows repeat another." * bool(repeated)
    reasons = (
        [of_groups, of_time]
        if groups is not None or time
        else ["The folds are random, since no group or time was found or named."]
    )
    validation = Validation(
        "random", None, 0, " ".join(filter(None, [*reasons, of_copies])), group, time, roles.weight
    )
    if time and (groups is None or (roles.time and not roles.group)):
        return Choice(splitter, replace(validation, kind="time", column=time))
    return Choice(splitter, validation if groups is None else replace(validation, kind="group", column=group))


def groups_by(column: pa.ChunkedArray) -> Ints:
    """A row with no value is a group of its own."""
    indices, is_missing = Ranked.of(column).indices, column.is_null().to_numpy()
    return np.where(is_missing, indices.max() + is_missing.cumsum(), indices)


class _Rows:
    """What can be told of how a table's rows depend on each other. Each finding comes with its reason."""

    def __init__(self, table: pa.Table, features: list[str], supervision: Supervision) -> None:
        self._table, self._features, self._supervision = table, features, supervision
        self._labels, self._ranked = Ranked(supervision.labels, is_ordered=False), dict[str, Ranked]()

    @cached_property
    def copies(self) -> Ints | None:
        return copies.copies(map(self._column, self._features), len(self._table))

    @cached_property
    def distinct(self) -> Ints:
        """One of each row's copies, in random order."""
        rows = (
            np.arange(len(self._table))
            if self.copies is None
            else np.unique(self.copies, return_index=True)[1]
        )
        return np.random.default_rng(0).permutation(rows)

    def groups(self, asked: Role) -> tuple[str | None, Ints | None, str]:
        """The column that names them, if one does, and each row's."""
        promise = "so the figures are for subjects that the model has not seen."
        if asked is False:
            return None, None, ""
        if asked:
            if not self._column(asked).varies:
                raise DataError(f"The group {quote(asked)} has one value, so no other is left to test on.")
            return (
                asked,
                groups_by(self._table[asked]),
                f"Rows with the same {quote(asked)} share a fold, as asked, {promise}",
            )

        candidates = {
            name: self._candidate(name) for name in self._table.column_names if not self._is_date(name)
        }
        name = subjects.find(candidates, self._varying, self._labels, self.distinct)
        name = name or next((each for each in candidates if self._names_copies(each, candidates[each])), None)
        if name and candidates[name].is_name:
            reason = f"Rows with the same {quote(name)} show one subject again, so that column is no feature."
            return name, groups_by(self._table[name]), f"{reason} They share a fold, {promise}"
        groups = near_copies.find(list(self._varying.values()), self._labels, self.distinct)
        if name:
            groups = copies.merged(groups_by(self._table[name]), groups)
        if groups is None:
            return None, None, ""
        reason = (
            "Many rows are near-copies of others, with the same label, as if they showed one subject again."
        )
        return None, groups, f"{reason} They share a fold, {promise}"

    def time(self, asked: Role, besides: str | None) -> tuple[str | None, str]:
        promise = "the figures are for rows later than those fitted."
        if asked:
            if not is_quantity(self._table[asked]):
                raise DataError(
                    f"The time {quote(asked)} must be a date or a number. Give it one of those types."
                )
            if np.ptp(np.unique(self.times(asked), return_inverse=True)[1]) == 0:
                raise DataError(f"The time {quote(asked)} has one value, so no row is later than another.")
            return asked, f"By {quote(asked)}, as asked, {promise}"
        if asked is False or len(self._table) < _LEAST_DATED_ROWS:
            return None, ""
        dates = [
            name
            for name, column in zip(self._table.column_names, self._table.columns, strict=True)
            if self._is_date(name)
            and name != besides
            and column.null_count <= (1 - _NEARLY_ALL) * len(column)
        ]
        if name := next((each for each in dates if _is_in_order(self.times(each))), None):
            return name, f"The rows run by {quote(name)}, so {promise}"
        changes = [
            (fading.gain, each) for each in dates[:_MOST_DATES] if (fading := self._fading(each)).shows_change
        ]
        if changes:
            return max(changes)[
                1
            ], f"The rule behind the labels changes with {quote(max(changes)[1])}, so {promise}"
        return None, ""

    def times(self, name: str) -> Floats:
        times = as_floats(self._table[name])
        return np.where(np.isnan(times), -np.inf, times)

    def _column(self, name: str) -> Ranked:
        if name not in self._ranked:
            self._ranked[name] = Ranked.of(self._table[name])
        return self._ranked[name]

    @cached_property
    def _varying(self) -> dict[str, Ranked]:
        """The features in random order, so that the first few are a fair sample."""
        names = [self._features[at] for at in np.random.default_rng(0).permutation(len(self._features))]
        return {name: self._column(name) for name in names if self._column(name).varies}

    def _is_date(self, name: str) -> bool:
        return bool(pa.types.is_timestamp(self._table.field(name).type))

    def _candidate(self, name: str) -> subjects.Candidate:
        column, is_called_id = self._table[name], is_named_like_id(name)
        is_name = is_called_id or not (is_numeric(column) or is_text(self._table.field(name)))
        if not is_name and is_numeric(column) and len(self._column(name).counts) < len(column):
            values = np.unique(as_floats(column))
            # Ages or years are as dense as a counter, but there are never so many of them.
            is_name = len(values) > _MOST_MEASURED_STEPS and is_counter(values[~np.isnan(values)])
        return subjects.Candidate(self._column(name), is_name, is_called_id)

    def _names_copies(self, name: str, candidate: subjects.Candidate) -> bool:
        """Whether it repeats where whole rows do, and nowhere else."""
        values = len(candidate.column.counts)
        is_spare = candidate.is_name and bool(self._varying.keys() - {name})
        return is_spare and values == len(self.distinct) <= _NEARLY_ALL * len(self._table)

    def _fading(self, name: str) -> recency.Fading:
        sample = self.distinct[:_SAMPLE_ROWS]
        columns = [column for other, column in self._varying.items() if other != name][:_MOST_COLUMNS]
        points = np.hstack([np.zeros((len(sample), 1)), *(each.points(sample) for each in columns)])
        periods = Forward(self.times(name)[sample], StratifiedFolds()).periods(recency.PERIODS)
        return recency.best_fading(points, self._supervision.take(sample), periods)


def _is_in_order(times: Floats) -> bool:
    """Rising or falling: roughly over the whole table, or row by row within long stretches of it."""
    ranks = np.unique(times[np.isfinite(times)], return_inverse=True)[1]
    if ranks.max() < 2:
        return False
    steps = np.sign(np.diff(ranks))
    is_stepwise = abs(steps.sum()) >= _NEARLY_ALL * np.count_nonzero(steps)
    return bool(is_stepwise or abs(np.corrcoef(ranks, np.sort(ranks))[0, 1]) >= _NEARLY_ALL)
