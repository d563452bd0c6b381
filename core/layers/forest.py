"""Oblivious trees as plain arrays. Such a tree asks one question on each level, whatever the answers so far.

A row's leaf is then its answers read as a binary number, so no tree is ever walked.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats, Ints
from core.graph import Graph

LEAF_STEP = 2.0**-14
"""Leaves are multiples of this, so that float32 adds them up exactly, in any order."""
_BLOCK_LEAVES = 2**17
"""So many look-ups at a time stay in the cache."""
_FEW_ROWS = 128
"""With fewer, a call for each column would cost more than copying the column for each of its questions."""


@dataclass(frozen=True)
class Forest:
    columns: Floats
    thresholds: Floats
    """For each level and tree: a row goes right if its value in the column is above the threshold."""
    leaves: Floats
    """For each tree and leaf: what it adds to each class's logit. Two classes have one, of the second."""
    start: Floats

    def logits(self, rows: Floats) -> Floats:
        """A row for each class that has a logit, and a column for each of these unscaled rows."""
        trees, leaves, classes = self.leaves.shape
        offsets = np.arange(trees)[:, None] * leaves
        found, size = np.empty((classes, len(rows))), max(_BLOCK_LEAVES // (trees * classes), 16)
        for start in range(0, len(rows), 4096):
            reached, part = self._leaves_of(rows[start : start + 4096]), found[:, start : start + 4096]
            for at in range(0, reached.shape[1], size):
                values = self._table.take(reached[:, at : at + size] + offsets, axis=0, mode="clip")
                part[:, at : at + size] = (self._ones @ values.reshape(trees, -1)).reshape(-1, classes).T
        return found + self.start[:, None]

    def export(self, graph: Graph, rows: str) -> str:
        """`logits`, transposed, as ONNX operators."""
        (depth, trees), leaves = self.columns.shape, self.leaves.shape[1]
        answers = graph.as_double(graph("Greater", graph.columns(rows, self.columns.T), self.thresholds.T))
        reached = graph(
            "Add", graph("MatMul", answers, 2.0 ** np.arange(depth)), np.arange(trees) * float(leaves)
        )
        values = graph("Gather", self._table.astype(float), graph.as_indices(reached), axis=0)
        return graph("Add", graph("ReduceSum", values, [1], keepdims=0), self.start)

    def _leaves_of(self, rows: Floats) -> NDArray[np.uint8]:
        """For each tree and row."""
        columns, thresholds, by_level, spans = self._questions
        if len(rows) < _FEW_ROWS:
            answers = rows.T[columns] > thresholds
        else:
            answers = np.empty((len(columns), len(rows)), bool)
            for column, span in spans:
                np.greater(np.ascontiguousarray(rows[:, column]), thresholds[span], out=answers[span])
        bits = answers.view(np.uint8)
        reached: NDArray[np.uint8] = bits[by_level[-1]]
        for level in by_level[-2::-1]:
            reached += reached
            reached += bits[level]
        return reached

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


def class_logits(logits: Floats) -> Floats:
    """A row for each row of the data, and a column for every class."""
    return np.hstack([-logits.T / 2, logits.T / 2]) if len(logits) == 1 else logits.T
