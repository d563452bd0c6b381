"""What a plain fit gives: a score for each class, not yet calibrated."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.arrays import Floats
from core.graph import Graph
from core.layers.base import Nodes
from core.layers.forest import Forest, probabilities_of
from core.layers.scaling import Scaler
from core.linalg import times
from core.models.rules import DecisionRule

_CACHE_BYTES = 2**19
"""Nodes are worked out this much at a time, so that they and the interpreter both stay in the cache."""


@dataclass(frozen=True)
class Scorer:
    scaler: Scaler
    nodes: Nodes
    planes: Floats
    """Over the bare nodes, then over any trees' probabilities, with the constant's weight last."""
    decision_rule: DecisionRule
    forest: Forest | None = None

    @cached_property
    def node_weights(self) -> Floats:
        return self.planes[:, : -1 - (len(self.forest.start) if self.forest else 0)]

    def scores(self, rows: Floats) -> Floats:
        return self.decision_rule.scores(self.values(self.scaler(rows), self.tree_logits(rows)))

    def tree_logits(self, rows: Floats) -> Floats | None:
        return self.forest.logits(rows) if self.forest else None

    def values(self, scaled: Floats, tree_logits: Floats | None) -> Floats:
        """f(x) for each row and each plane."""
        size, weights = max(64, _CACHE_BYTES // (scaled.itemsize * self.planes.shape[1])), self.node_weights
        parts = [
            times(weights, self.nodes.activate(scaled[start : start + size]).T)
            for start in range(0, max(len(scaled), 1), size)
        ]
        values = np.concatenate(parts, axis=1) + self.planes[:, -1:]
        if tree_logits is not None:
            values += self.planes[:, weights.shape[1] : -1] @ probabilities_of(tree_logits)
        return values.T

    def export(self, graph: Graph, rows: str) -> tuple[str, str, str | None]:
        """The rule's two kinds of score, and any trees' logits for every class, as ONNX operators."""
        nodes, trees = [], None
        if self.node_weights.size:
            nodes.append(self.nodes.export(graph, self.scaler.export(graph, rows)))
        if self.forest:
            logits, is_shared = self.forest.export(graph, rows), len(self.forest.start) == 1
            nodes.append(graph("Sigmoid", logits) if is_shared else graph("Softmax", logits, axis=1))
            trees = graph("Mul", logits, np.array([-0.5, 0.5])) if is_shared else logits
        hidden = graph("Concat", *nodes, axis=1)
        values = graph("Add", graph("MatMul", hidden, self.planes[:, :-1].T), self.planes[:, -1])
        return *self.decision_rule.export(graph, values, len(self.planes)), trees
