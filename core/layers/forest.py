"""Oblivious trees as plain arrays. Such a tree asks one question on each level, whatever the answers so far.

A row's leaf is then its answers read as a binary number, so no tree is ever walked.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats, Ints
from core.graph import Graph

LEAF_STEP = 2.0**-14
"""Leaves are multiples of this, so that float32 adds them up exactly, in any order."""
_BLOCK_ROWS, _BLOCK_LEAVES = 5000, 2**18
"""So many rows' answers, and so many look-ups at a time, stay in the cache."""
_FEW_ROWS = 128
"""With fewer, a call for each column would cost more than copying the column for each of its questions."""


@dataclass(frozen=True)
class Trend:
    """A linear term in the logits. Each column is first held between its `low` and its `high`."""

    low: Floats
    high: Floats
    centre: Floats
    slopes: Floats
    biases: Floats

    @classmethod
    def mean(cls, trends: Sequence[Self]) -> Self:
        """Of some that differ only in their coefficients."""
        slopes, biases = (
            np.mean([each.slopes for each in trends], 0),
            np.mean([each.biases for each in trends], 0),
        )
        return replace(trends[0], slopes=slopes, biases=biases)

    def logits(self, rows: Floats) -> Floats:
        offsets = np.minimum(np.maximum(rows, self.low), self.high)
        offsets -= self.centre
        logits: Floats = self.slopes @ offsets.T + self.biases[:, None]
        return logits

    def export(self, graph: Graph, rows: str) -> str:
        offsets = graph("Sub", graph("Min", graph("Max", rows, self.low), self.high), self.centre)
        return graph("Add", graph("MatMul", offsets, self.slopes.T), self.biases)


@dataclass(frozen=True)
class Forest:
    columns: Floats
    thresholds: Floats
    """For each level and tree: a row goes right if its value in the column is above the threshold."""
    leaves: Floats
    """For each tree and leaf: what it adds to each class's logit. Two classes have one, of the second."""
    start: Floats
    trend: Trend | None = None

    def logits(self, rows: Floats) -> Floats:
        """A row for each class that has a logit, and a column for each of these unscaled rows."""
        found = self.start[:, None] + (self.trend.logits(rows) if self.trend else np.zeros(len(rows)))
        for start in range(0, len(rows), _BLOCK_ROWS):
            found[:, start : start + _BLOCK_ROWS] += self._sums(rows[start : start + _BLOCK_ROWS]).T
        return found

    def export(self, graph: Graph, rows: str) -> str:
        """`logits`, transposed, as ONNX operators."""
        (depth, trees), leaves = self.columns.shape, self.leaves.shape[1]
        answers = graph.as_double(graph("Greater", graph.columns(rows, self.columns.T), self.thresholds.T))
        reached = graph(
            "Add", graph("MatMul", answers, 2.0 ** np.arange(depth)), np.arange(trees) * float(leaves)
        )
        start = graph("Add", self.trend.export(graph, rows), self.start) if self.trend else self.start
        values = graph("Gather", self._table.astype(float), graph.as_indices(reached), axis=0)
        return graph("Add", graph("ReduceSum", values, [1], keepdims=0), start)

    def _sums(self, rows: Floats) -> Floats:
        """Of the leaves that each row reaches."""
        (trees, _, classes), by_level = self.leaves.shape, self._questions[2]
        answers, levels = self._answers(rows), np.arange(len(by_level), dtype=np.uint64)[:, None, None]
        sums, size = np.zeros(len(rows) * classes, np.float32), max(_BLOCK_LEAVES // (len(rows) * classes), 1)
        for block in (slice(start, start + size) for start in range(0, trees, size)):
            bits = answers.take(by_level[:, block], axis=0)
            bits <<= levels
            reached = bits.sum(axis=0).view(np.uint8)[:, : len(rows)]
            values = self._table.take(reached + self._offsets[block], axis=0, mode="clip")
            sums += self._ones[block] @ values.reshape(len(values), -1)
        return sums.reshape(-1, classes)

    def _answers(self, rows: Floats) -> NDArray[np.uint64]:
        """For each distinct question, a byte for each row. Eight are worked on at once, as one number."""
        columns, thresholds, _, spans = self._questions
        padded = np.zeros((len(columns), -(-len(rows) // 8)), np.uint64)
        answers = padded.view(bool)[:, : len(rows)]
        if len(rows) < _FEW_ROWS:
            np.greater(rows.T[columns], thresholds, out=answers)
        else:
            for column, span in spans:
                np.greater(np.ascontiguousarray(rows[:, column]), thresholds[span], out=answers[span])
        return padded

    @cached_property
    def _questions(self) -> tuple[Ints, Floats, Ints, list[tuple[int, slice]]]:
        """The distinct ones' columns and thresholds, which of them each tree asks, and each column's."""
        pairs = np.stack([self.columns.ravel(), self.thresholds.ravel()], axis=1)
        distinct, asked = np.unique(pairs, axis=0, return_inverse=True)
        columns = distinct[:, 0].astype(int)
        used, starts, counts = np.unique(columns, return_index=True, return_counts=True)
        spans = list(zip(used.tolist(), map(slice, starts, starts + counts), strict=True))
        return columns, distinct[:, 1:].copy(), asked.reshape(self.columns.shape), spans

    @cached_property
    def _table(self) -> Floats:
        return self.leaves.reshape(-1, self.leaves.shape[2]).astype(np.float32)

    @cached_property
    def _offsets(self) -> NDArray[np.unsignedinteger]:
        """Of each tree in the table. The narrower they are, the sooner they are added."""
        trees, leaves, _ = self.leaves.shape
        return np.arange(0, trees * leaves, leaves, dtype=np.min_scalar_type(trees * leaves))[:, None]

    @cached_property
    def _ones(self) -> Floats:
        return np.ones(len(self.leaves), np.float32)


def probabilities_of(logits: Floats) -> Floats:
    """In the shape of `Forest.logits`."""
    if len(logits) == 1:
        halves: Floats = 0.5 + 0.5 * np.tanh(0.5 * logits)
        return halves
    odds: Floats = np.exp(logits - logits.max(axis=0))
    odds /= odds.sum(axis=0)
    return odds


def log_loss(probabilities: Floats, truth: Floats, weights: Floats) -> float:
    """Summed over the rows. The first two have the shape of `Forest.logits`."""
    of_label = (probabilities * truth).sum(axis=0) if len(truth) > 1 else np.abs(1 - truth - probabilities)[0]
    return float(-np.log(of_label + 1e-7).astype(float) @ weights)


def class_logits(logits: Floats) -> Floats:
    """A row for each row of the data, and a column for every class."""
    return np.hstack([-logits.T / 2, logits.T / 2]) if len(logits) == 1 else logits.T
