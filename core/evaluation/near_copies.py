"""Find rows that show one subject again, slightly changed, where no column says so.

Such a row has a few neighbours that are clearly nearer than the rest, and that share its label far more
often. Only then would random folds flatter a model, so rows that are merely close are left alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree

from core.arrays import Floats, Ints, Mask
from core.evaluation.copies import components
from core.evaluation.ranked import Ranked

_PROBES, _NEIGHBOURS = 400, 64
"""So many rows are looked at, each with so many neighbours. A subject with more rows looks like a cluster."""
_LEAST_ROWS, _LEAST_PROBES = 100, 30
_MOST_COLUMNS = 60
"""Near-copies are near in any so many of the columns."""
_PROBED_ROWS, _LINKED_ROWS = 6000, 2000
"""Rows are compared within blocks of at most this many, so that the work grows as the rows do."""
_PARTITIONS = 3
"""A pair that one partition into blocks parts is seldom parted by all."""
_ROUNDS, _LEAST_GAP = 3, 0.05
"""Each round weighs a column by how closely nearest rows agree in it, and so learns which ones change."""
_JUMP = 2.0
"""The rise in squared distance, from one neighbour to the next, at which a row's near-copies end."""
_BEYOND = 8
"""The neighbours after the jump, with whose labels those of the near-copies are compared."""
_NEARLY_ALL = 0.9
_LEAST_GAIN = 0.22
"""The share of rows with near-copies, times how much more alike their labels are. At this, remembering the
rows would add about five points to an AUC."""
_LEAST_MIXED_GAIN = 0.3
"""Where the near-copies' labels often differ, remembering them is worth less."""
_CLOSE, _LEAST_CLOSE_COLUMNS = 0.25, 3
"""A gap, and the columns that must have less. Rows that share only one or two share a category, no more."""
_EXACT, _LEAST_EXACT_GAIN = 0.95, 0.16
"""Labels so alike are rare in ordinary tables, which leaves room for the error of a sample of probes."""
_LARGEST_GROUP = 2 * _NEIGHBOURS


def find(features: Sequence[Ranked], labels: Ranked, rows: Ints) -> Ints | None:
    """A group for each row of the table, or None. `rows` are shuffled, and hold no row's copy."""
    columns, rng = features[:_MOST_COLUMNS], np.random.default_rng(0)
    if len(rows) < _LEAST_ROWS or not columns:
        return None
    space = _Space(columns, np.ones(len(columns)))
    block = rng.permutation(next(space.blocks(rows, _PROBED_ROWS, rng)))
    probes = block[:_PROBES]
    for _ in range(_ROUNDS - 1):
        nearest = block[space.distances(probes, block).argmin(axis=1)]
        gaps = np.array([each.gaps(probes, nearest).mean() for each in columns])
        space = _Space(columns, (1 / (gaps + _LEAST_GAP) - 1 / (1 + _LEAST_GAP)).clip(min=1e-3))
    if (gaps < _CLOSE).sum() < _LEAST_CLOSE_COLUMNS:
        return None

    distances, count = space.distances(probes, block), min(_NEIGHBOURS, len(block) // 5)
    nearest = distances.argpartition(count, axis=1)[:, :count]
    nearest = np.take_along_axis(nearest, np.take_along_axis(distances, nearest, 1).argsort(axis=1), 1)
    likeness = 1 - labels.gaps(probes[:, None], block[nearest])
    radius = _radius(np.take_along_axis(distances, nearest, 1).clip(min=0) + 1e-4, likeness)
    if radius is None:
        return None
    # Where the columns have few values, rows lie this near by chance, and so will the next ones.
    unrelated = _Space(
        [Ranked(rng.permutation(each.indices), each.is_ordered) for each in columns], space.weights
    )
    if 2 * (unrelated.distances(probes, block) <= radius).sum() > (distances <= radius).sum():
        return None
    return _linked(space, rows, radius, rng)


@dataclass(frozen=True)
class _Space:
    columns: Sequence[Ranked]
    weights: Floats

    def points(self, rows: Ints) -> Floats:
        scales = np.sqrt(self.weights / self.weights.sum()).tolist()
        return np.hstack(
            [each.points(rows) * scale for each, scale in zip(self.columns, scales, strict=True)]
        )

    def distances(self, some: Ints, block: Ints) -> Floats:
        """Squared, from the first rows of the block to all of it. A row is infinitely far from itself."""
        points = self.points(block)
        lengths = np.vecdot(points, points)
        distances: Floats = (-2 * points[: len(some)]) @ points.T
        distances += lengths
        distances += lengths[: len(some), None]
        np.fill_diagonal(distances, np.inf)
        return distances

    def blocks(self, rows: Ints, size: int, rng: np.random.Generator) -> Iterator[Ints]:
        """The leaves of a random projection tree."""
        if len(rows) <= size:
            yield rows
            return
        along = np.zeros(len(rows), np.float32)
        for column, weight in zip(self.columns, self.weights, strict=True):
            along += column.projected(rows, rng) * np.float32(weight)
        for half in np.array_split(rows[along.argpartition(len(rows) // 2)], 2):
            yield from self.blocks(half, size, rng)


def _radius(distances: Floats, likeness: Floats) -> float | None:
    """The squared distance within which labels are shared, if there is one. Each probe has a row."""
    rises = (distances[:, 1:] / distances[:, :-1])[:, :-_BEYOND]
    if (has_copies := rises.max(axis=1) > _JUMP).sum() < _LEAST_PROBES:
        return None
    # Ordinary tables have some close rows with similar labels. Near-copies are either the rule, or exact.
    least_gain = _LEAST_GAIN if likeness[has_copies, 0].mean() >= _NEARLY_ALL else _LEAST_MIXED_GAIN
    if max(has_copies.mean(), likeness[has_copies, 0].mean()) < _NEARLY_ALL:
        # A subject's rows are near each other, and the first stranger is far, even by the table's own scale.
        stranger = distances[np.arange(len(rises)), rises.argmax(axis=1) + 1]
        has_copies = _closest(has_copies, distances[:, 0] / stranger**2, likeness[:, 0])
        least_gain = _LEAST_EXACT_GAIN
        if has_copies.sum() < _LEAST_PROBES:
            return None
    beyond = rises.argmax(axis=1)[:, None] + np.arange(1, _BEYOND + 1)
    near, far = likeness[has_copies, 0].mean(), np.take_along_axis(likeness, beyond, 1)[has_copies].mean()
    if has_copies.mean() * (near - far) < least_gain:
        return None
    order = distances.argsort(axis=None)
    beyond_half = np.cumsum(likeness.flat[order] - (near + far) / 2)
    return float(distances.flat[order[beyond_half.argmax()]])


def _closest(chosen: Mask, distances: Floats, likeness: Floats) -> Mask:
    """As many of the chosen probes, closest first, as all but always share their neighbour's label.

    Where only some subjects repeat, this parts their rows from those that have a close neighbour by chance.
    """
    order = np.flatnonzero(chosen)[distances[chosen].argsort(kind="stable")]
    is_exact = np.append(0, likeness[order] - _EXACT).cumsum() >= 0
    return np.isin(np.arange(len(chosen)), order[: np.flatnonzero(is_exact)[-1]])


def _linked(space: _Space, rows: Ints, radius: float, rng: np.random.Generator) -> Ints:
    """Single linkage. Where rows lie so densely that it chains many together, the radius shrinks."""
    links = []
    for _ in range(_PARTITIONS if len(rows) > _LINKED_ROWS else 1):
        for block in space.blocks(rows, _LINKED_ROWS, rng):
            distances = space.distances(block, block)
            pairs = np.divmod(np.flatnonzero(distances <= radius), len(block))
            tree = minimum_spanning_tree(
                coo_array((distances[pairs].clip(min=1e-9), pairs), distances.shape)
            ).tocoo()
            links.append((block[tree.row], block[tree.col], tree.data))
    first, second, lengths = map(np.concatenate, zip(*links, strict=True))
    while True:
        groups = components(first, second, len(space.columns[0].indices))
        if not (is_crowded := np.bincount(groups)[groups[first]] > _LARGEST_GROUP).any():
            return groups
        radius *= 0.8
        is_kept = ~is_crowded | (lengths <= radius)
        first, second, lengths = first[is_kept], second[is_kept], lengths[is_kept]
