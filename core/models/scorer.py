"""What a plain fit gives: a score for each class, not yet calibrated."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.graph import Graph
from core.layers.base import Nodes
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
    """Over the bare nodes, with the constant's weight last."""
    decision_rule: DecisionRule

    def scores(self, rows: Floats) -> Floats:
        return self.decision_rule.scores(self.values(self.scaler(rows)))

    def values(self, scaled: Floats) -> Floats:
        """f(x) for each scaled row and each plane."""
        size, weights = max(64, _CACHE_BYTES // (scaled.itemsize * self.planes.shape[1])), self.planes[:, :-1]
        parts = [
            times(weights, self.nodes.activate(scaled[start : start + size]).T)
            for start in range(0, max(len(scaled), 1), size)
        ]
        return (np.concatenate(parts, axis=1) + self.planes[:, -1:]).T

    def export(self, graph: Graph, rows: str) -> tuple[str, str]:
        """The decision rule's two kinds of score, as ONNX operators."""
        hidden = self.nodes.export(graph, self.scaler.export(graph, rows))
        values = graph("Add", graph("MatMul", hidden, self.planes[:, :-1].T), self.planes[:, -1])
        return self.decision_rule.export(graph, values, len(self.planes))
