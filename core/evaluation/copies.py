"""Rows whose cells are all the same, and that a model would get right by remembering them."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from core.arrays import Ints
from core.evaluation.ranked import Ranked
from core.evaluation.splitters import CopyFolds, Splitter, StratifiedFolds

_BY_CHANCE = 3.0
"""Where independent columns would give a row this often, the next rows will repeat it too."""
LARGEST_SHARE = 0.1
"""Of the rows. More than this cannot be held out at once without changing what is learned."""


def copies(columns: Iterable[Ranked], rows: int) -> Ints | None:
    """A number for each row, which its copies share. None if no row has one."""
    keys, log_expected = np.zeros(rows, int), np.full(rows, np.log(rows))
    for column in columns:
        distinct, keys = np.unique(keys * len(column.counts) + column.indices, return_inverse=True)
        if len(distinct) == rows:
            return None
        log_expected += np.log(column.counts[column.indices] / rows)
    sizes = np.bincount(keys)[keys]
    # With few values, chance gives at least half of the repeats, and leaves at least half of its single rows.
    repeated, by_chance = (sizes > 1).mean(), -np.expm1(-np.exp(log_expected)).mean()
    if repeated < 2 * by_chance and 2 * (1 - repeated) > 1 - by_chance:
        return None
    is_copy = (sizes > 1) & (sizes <= LARGEST_SHARE * rows) & (log_expected < np.log(_BY_CHANCE))
    return np.where(is_copy, keys, rows + np.arange(rows)) if is_copy.any() else None


def folds_of(found: Ints | None) -> Splitter:
    """Random folds that keep the `copies` together."""
    return StratifiedFolds() if found is None else CopyFolds(found)


def merged(groups: Ints, others: Ints | None) -> Ints:
    """Groups that keep both kinds together. The first kind alone, if the two would chain many into one."""
    if others is None:
        return groups
    joined = components(groups, others + groups.max() + 1, groups.max() + others.max() + 2)[groups]
    largest = max(LARGEST_SHARE * len(groups), np.bincount(groups).max())
    return joined if np.bincount(joined).max() <= largest else groups


def components(first: Ints, second: Ints, count: int) -> Ints:
    """A number for each of `count` items, shared by those that the pairs link."""
    links = coo_array((np.ones(len(first), bool), (first, second)), (count, count))
    found: Ints = connected_components(links, directed=False)[1]
    return found
