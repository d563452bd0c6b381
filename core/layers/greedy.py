"""The greedy layer: sparse sigmoid nodes, each chosen for how much it adds to a least-squares fit.

Each round draws a pool of candidates near the rows that are still fitted badly, and keeps the best few by
orthogonal forward selection. Like boosted trees, it finds thresholds and ignores useless columns.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from core.arrays import Floats, Ints
from core.errors import SolverError
from core.layers.base import Layer, LayerConfig, LayerKind
from core.layers.scaling import Scaler
from core.layers.sigmoid import TanhNodes, logistic
from core.layers.sparse import MOST_INPUTS
from core.layers.training_rows import TrainingRows
from core.linalg import Cholesky

_LEAST_ROWS = 20_000
"""With fewer, the trees find all that it would. With more, they run out of rounds before narrow steps do."""
_MOST_ROWS = 30_000
"""A hundred for each node of the largest default layer. The planes are still fitted to all rows."""
_ROUNDS = 12
_POOL = 360
"""Each round costs rows × pool² to select from. These keep a layer near the cost of a wide random one."""
_BINS = 128
"""Steps are tried at up to this many thresholds in a column, as in a histogram-based boosted tree."""
_STEEPEST = 1000.0
"""A steeper step would switch within the rounding of float32."""
_LEAST_SQUARE = 1e-2
"""A direction of less squared length, summed over thousands of rows, is taken to be rounding."""
_MOST_SKEW = 0.75
"""How far new basis vectors may be from orthonormal. Float32 leaves up to about 0.5 on large real tables,
and from 1 a projection on the basis would lengthen what it should remove."""


class Greedy(LayerKind):
    stores = TanhNodes
    is_random = False
    learns_from_labels = True

    def configure(
        self, given: LayerConfig, sharpness: float, data: TrainingRows, scaler: Scaler
    ) -> LayerConfig:
        # A chosen node fits more of the noise than a random one, so each needs dozens of rows.
        nodes = given.nodes or int(np.clip(len(data.rows) // 40, 24, 300))
        return replace(given, nodes=nodes, gain=None, gamma=None)

    def fit(self, config: LayerConfig, data: TrainingRows, scaler: Scaler, rng: np.random.Generator) -> Layer:
        assert config.nodes
        count = data.affordable_rows(_MOST_ROWS, config.nodes)
        rows = data.shuffled[data.splits[0].train[data.shuffled]][:count]
        supervision = data.supervision.take(rows)
        return _grow(scaler(data.rows[rows]), supervision.labels, supervision.weights, config.nodes, rng)

    def suits(self, rows: int, columns: int) -> bool:
        return rows > _LEAST_ROWS


def _grow(rows: Floats, labels: Ints, weights: Floats, nodes: int, rng: np.random.Generator) -> Layer:
    thresholds = _Thresholds(rows)
    # Nodes are columns of [W; b], acting on [x, 1].
    extended = np.column_stack([rows, np.ones(len(rows))]).astype(np.float32)
    roots = np.sqrt(weights / weights.mean()).astype(np.float32)[:, None]
    # An orthonormal basis of the constant and the nodes chosen so far, one row for each.
    spanned = np.empty((nodes + 1, len(rows)), np.float32)
    spanned[0] = roots[:, 0] / np.sqrt(len(rows))
    residuals = (labels[:, None] == np.unique(labels)) * roots
    residuals -= np.outer(spanned[0], spanned[0] @ residuals)
    chosen, gains = np.zeros((extended.shape[1], 0)), np.zeros(0)

    for count in map(len, np.array_split(range(nodes), min(_ROUNDS, nodes))):
        size = max(_POOL, 4 * count) // 3
        pool = np.hstack(
            [thresholds.steps(residuals, size), _slopes(rows, residuals, chosen, gains, 2 * size, rng)]
        )
        candidates = np.tanh(extended @ pool.astype(np.float32)) * roots
        known = spanned[: 1 + len(gains)]
        candidates -= known.T @ (known @ candidates)
        gram = (candidates.T @ candidates).astype(float)
        picks, new_gains = _select(gram + np.eye(len(gram)), (candidates.T @ residuals).astype(float), count)

        fresh = spanned[len(known) : len(known) + count]
        fresh[:] = _new_directions(candidates[:, picks], gram[np.ix_(picks, picks)], known)
        residuals -= fresh.T @ (fresh @ residuals)
        chosen, gains = np.hstack([chosen, pool[:, picks]]), np.concatenate([gains, new_gains])
    return logistic(2 * chosen[:-1], 2 * chosen[-1])


def _new_directions(picked: Floats, gram: Floats, known: Floats) -> Floats:
    """Rows that extend the orthonormal `known` to span the columns `picked`, whose Gram matrix is `gram`.

    Once the nodes span every distinct row, as on a table of a few flags, whitening by a float32 Gram matrix
    only magnifies rounding. The directions are then found in float64, and those that are not new are zero.
    """
    with suppress(SolverError):
        fresh = Cholesky(gram, _LEAST_SQUARE).whiten(picked).T.astype(np.float32)
        excess = np.linalg.eigvalsh(fresh @ fresh.T)[-1] - 1
        if max(excess, np.linalg.norm(fresh @ known.T, 2)) <= _MOST_SKEW:
            return fresh
    novel = picked - known.T @ np.linalg.lstsq(known.T.astype(float), picked, rcond=1e-6)[0]
    squares, axes = np.linalg.eigh(novel.T @ novel)
    directions: Floats = novel @ (axes * (squares > _LEAST_SQUARE) / np.sqrt(squares.clip(min=_LEAST_SQUARE)))
    return directions.T


def _select(gram: Floats, correlations: Floats, count: int) -> tuple[list[int], list[float]]:
    """Take the candidate that explains most, remove its part from the others, and repeat."""
    picks, gains = list[int](), list[float]()
    for _ in range(count):
        explained = (correlations**2).sum(axis=1) / gram.diagonal().clip(min=1e-3)
        explained[picks] = -1
        picks.append(best := int(explained.argmax()))
        gains.append(np.sqrt(explained[best]) + 1e-9)
        overlap = gram[:, best] / max(gram[best, best], 1e-3)
        correlations = correlations - np.outer(overlap, correlations[best])
        gram = gram - np.outer(overlap, gram[best])
    return picks, gains


def _slopes(
    rows: Floats, residuals: Floats, chosen: Floats, gains: Floats, count: int, rng: np.random.Generator
) -> Floats:
    """New sparse nodes, and good nodes with one more column, each switching at a badly fitted row."""
    # Columns that have proved useful are drawn more often.
    usage = 1 + (chosen[:-1] != 0).sum(axis=1)
    reads = rng.integers(1, MOST_INPUTS + 1, count)
    weights = np.zeros((rows.shape[1], count))
    for read in range(MOST_INPUTS):
        readers = np.flatnonzero(reads > read)
        weights[_draw(usage, len(readers), rng), readers] = rng.normal(size=len(readers))
    weights *= np.exp(rng.uniform(np.log(0.5), np.log(5), count)) / np.linalg.norm(weights, axis=0)
    if len(gains):
        children = np.arange(count // 2)
        parents = chosen[:-1, _draw(gains, len(children), rng)]
        lengths = np.linalg.norm(parents, axis=0)
        weights[:, children] = parents * np.minimum(3 / lengths, 1)
        weights[_draw(usage, len(children), rng), children] += rng.normal(0, 0.7 * np.minimum(lengths, 3))
    anchors = rows[_draw((residuals**2).sum(axis=1) + 1e-9, count, rng)]
    return np.vstack([weights, -np.vecdot(anchors, weights.T)])


def _draw(odds: Floats | Ints, count: int, rng: np.random.Generator) -> Ints:
    return rng.choice(len(odds), count, p=odds / odds.sum(dtype=float))


class _Thresholds:
    """The thresholds between a column's values where a step could go."""

    def __init__(self, rows: Floats) -> None:
        self._columns = rows.shape[1]
        thresholds: list[tuple[float, ...]] = []
        bins = []
        for column, values in enumerate(rows.T):
            distinct = np.unique(values)
            starts = distinct[:: -(-len(distinct) // _BINS)]
            below = np.concatenate([[starts[0] - 1], distinct[distinct.searchsorted(starts[1:]) - 1]])
            bins.append(len(thresholds) + starts.searchsorted(values, side="right") - 1)
            widths = np.diff(starts, prepend=below[0])
            thresholds += zip([column] * len(starts), (starts + below) / 2, widths, strict=True)
        self._thresholds = np.array(thresholds)
        members = np.concatenate(bins), np.tile(np.arange(len(rows)), self._columns)
        self._membership = csr_array((np.ones(rows.size, np.float32), members))
        self._counts: Floats = self._membership.sum(axis=1)

    def steps(self, residuals: Floats, count: int) -> Floats:
        """Steep nodes at the edges where the mean residual jumps most from one bin to the next."""
        means = self._membership @ residuals / self._counts[:, None]
        jumps = (np.diff(means, axis=0) ** 2).sum(axis=1) / (1 / self._counts[1:] + 1 / self._counts[:-1])
        jumps[np.diff(self._thresholds[:, 0]) > 0] = -1
        columns, edges, widths = self._thresholds[1 + np.argsort(-jumps)[:count]].T
        steepness = 4 / widths.clip(min=4 / _STEEPEST)
        nodes = np.zeros((self._columns + 1, len(edges)))
        nodes[columns.astype(int), np.arange(len(edges))] = steepness
        nodes[-1] = -steepness * edges
        return nodes
