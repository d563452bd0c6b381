"""The greedy layer: sparse sigmoid nodes, each chosen for how much it adds to a least-squares fit.

Each round draws a pool of candidates near the rows that are still fitted badly, and keeps the best few by
orthogonal forward selection. Like boosted trees, it finds thresholds and ignores useless columns.
"""

import numpy as np
from scipy.sparse import csr_array

from core.arrays import Floats, Ints
from core.layers import base as layers
from core.linalg import Cholesky

_ROUNDS = 12
_POOL = 360
_BINS = 128
_STEEPEST = 1000.0


def grow(rows: Floats, labels: Ints, weights: Floats, nodes: int, rng: np.random.Generator) -> layers.Layer:
    edges = _Edges(rows)
    # Nodes are columns of [W; b], acting on [x, 1].
    extended = np.column_stack([rows, np.ones(len(rows))]).astype(np.float32)
    roots = np.sqrt(weights / weights.mean()).astype(np.float32)[:, None]
    spanned = np.empty((nodes + 1, len(rows)), np.float32)
    spanned[0] = roots[:, 0] / np.sqrt(len(rows))
    residuals = (labels[:, None] == np.unique(labels)) * roots
    residuals -= np.outer(spanned[0], spanned[0] @ residuals)
    chosen, merits = np.zeros((extended.shape[1], 0)), np.zeros(0)

    for count in map(len, np.array_split(range(nodes), min(_ROUNDS, nodes))):
        size = max(_POOL, 4 * count) // 3
        pool = np.hstack(
            [edges.steps(residuals, size), _slopes(rows, residuals, chosen, merits, 2 * size, rng)]
        )
        candidates = np.tanh(extended @ pool.astype(np.float32)) * roots
        known = spanned[: 1 + len(merits)]
        candidates -= known.T @ (known @ candidates)
        gram = (candidates.T @ candidates).astype(float)
        picks, gains = _select(gram + np.eye(len(gram)), (candidates.T @ residuals).astype(float), count)

        fresh = spanned[len(known) : len(known) + count]
        fresh[:] = Cholesky(gram[np.ix_(picks, picks)], 1e-2).whiten(candidates[:, picks]).T
        residuals -= fresh.T @ (fresh @ residuals)
        chosen, merits = np.hstack([chosen, pool[:, picks]]), np.concatenate([merits, gains])
    return layers.logistic(2 * chosen[:-1], 2 * chosen[-1])


def _select(gram: Floats, agreement: Floats, count: int) -> tuple[list[int], list[float]]:
    """Take the candidate that explains most, remove its part from the others, and repeat."""
    picks, gains = list[int](), list[float]()
    for _ in range(count):
        explained = (agreement**2).sum(axis=1) / gram.diagonal().clip(min=1e-3)
        explained[picks] = -1
        picks.append(best := int(explained.argmax()))
        gains.append(np.sqrt(explained[best]) + 1e-9)
        overlap = gram[:, best] / max(gram[best, best], 1e-3)
        agreement = agreement - np.outer(overlap, agreement[best])
        gram = gram - np.outer(overlap, gram[best])
    return picks, gains


def _slopes(
    rows: Floats, residuals: Floats, chosen: Floats, merits: Floats, count: int, rng: np.random.Generator
) -> Floats:
    """New sparse nodes, and good nodes with one more column, each switching at a badly fitted row."""
    # Columns that have proved useful are drawn more often.
    favour = 1 + (chosen[:-1] != 0).sum(axis=1)
    reads = rng.integers(1, 4, count)
    weights = np.zeros((rows.shape[1], count))
    for read in range(3):
        readers = np.flatnonzero(reads > read)
        weights[_draw(favour, len(readers), rng), readers] = rng.normal(size=len(readers))
    weights *= np.exp(rng.uniform(np.log(0.5), np.log(5), count)) / np.linalg.norm(weights, axis=0)
    if len(merits):
        children = np.arange(count // 2)
        parents = chosen[:-1, _draw(merits, len(children), rng)]
        lengths = np.linalg.norm(parents, axis=0)
        weights[:, children] = parents * np.minimum(3 / lengths, 1)
        weights[_draw(favour, len(children), rng), children] += rng.normal(0, 0.7 * np.minimum(lengths, 3))
    anchors = rows[_draw((residuals**2).sum(axis=1) + 1e-9, count, rng)]
    return np.vstack([weights, -np.vecdot(anchors, weights.T)])


def _draw(odds: Floats | Ints, count: int, rng: np.random.Generator) -> Ints:
    return rng.choice(len(odds), count, p=odds / odds.sum(dtype=float))


class _Edges:
    """The places between a column's values where a step could go."""

    def __init__(self, rows: Floats) -> None:
        self._columns = rows.shape[1]
        places: list[tuple[float, ...]] = []
        bins = []
        for column, values in enumerate(rows.T):
            distinct = np.unique(values)
            starts = distinct[:: -(-len(distinct) // _BINS)]
            below = np.concatenate([[starts[0] - 1], distinct[distinct.searchsorted(starts[1:]) - 1]])
            bins.append(len(places) + starts.searchsorted(values, side="right") - 1)
            widths = np.diff(starts, prepend=below[0])
            places += zip([column] * len(starts), (starts + below) / 2, widths, strict=True)
        self._places = np.array(places)
        members = np.concatenate(bins), np.tile(np.arange(len(rows)), self._columns)
        self._membership = csr_array((np.ones(rows.size, np.float32), members))
        self._counts: Floats = self._membership.sum(axis=1)

    def steps(self, residuals: Floats, count: int) -> Floats:
        """Steep nodes at the edges where the mean residual jumps most from one bin to the next."""
        means = self._membership @ residuals / self._counts[:, None]
        jumps = (np.diff(means, axis=0) ** 2).sum(axis=1) / (1 / self._counts[1:] + 1 / self._counts[:-1])
        jumps[np.diff(self._places[:, 0]) > 0] = -1
        columns, edges, widths = self._places[1 + np.argsort(-jumps)[:count]].T
        steepness = 4 / widths.clip(min=4 / _STEEPEST)
        nodes = np.zeros((self._columns + 1, len(edges)))
        nodes[columns.astype(int), np.arange(len(edges))] = steepness
        nodes[-1] = -steepness * edges
        return nodes
