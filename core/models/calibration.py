"""Probabilities from class scores: softmax(link(score) + bias), with one rising link for all classes.

Bounded losses crowd the scores near the planes, so no straight link fits them. Sharing the link lets a class
of ten rows borrow its shape from the others. A model with trees also adds a share of their logits, which tell
one small probability from another better than planes do.
"""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.graph import Graph


@dataclass(frozen=True)
class Calibration:
    knots: Floats
    heights: Floats
    biases: Floats
    decision_offsets: Floats
    """Added to the logits to decide, but not to give probabilities. They favour rare classes, if asked to."""
    trees_weight: float = 0.0
    wrong_share: float = 0.0
    """Of the training labels, as estimated. The probabilities are of the true classes."""
    sought: int | None = None
    """A class that is weighed against all the others together, so that its offset is a threshold."""

    @property
    def slopes(self) -> Floats:
        return np.diff(self.heights) / np.diff(self.knots)

    def logits(self, scores: Floats, trees: Floats | None = None) -> Floats:
        logits: Floats = np.interp(scores, self.knots, self.heights) + self.biases
        return logits if trees is None else logits + self.trees_weight * trees

    def decisions(self, logits: Floats) -> Floats:
        """The scores by which a row's class is chosen."""
        decisions: Floats = logits + self.decision_offsets
        if self.sought is not None and len(self.biases) > 2:
            others = np.delete(logits, self.sought, axis=1)
            decisions[:, self.sought] -= np.log(
                np.exp(others - others.max(axis=1, keepdims=True)).sum(axis=1)
            )
        return decisions

    def export_decisions(self, graph: Graph, logits: str) -> str:
        decisions = graph("Add", logits, self.decision_offsets)
        if self.sought is None or len(self.biases) == 2:
            return decisions
        is_sought = np.arange(len(self.biases)) == self.sought
        others = graph.columns(logits, np.flatnonzero(~is_sought))
        odds = graph("Exp", graph("Sub", others, graph("ReduceMax", others, [1])))
        return graph(
            "Sub", decisions, graph("Mul", graph("Log", graph("ReduceSum", odds, [1])), 1.0 * is_sought)
        )

    def as_labelled(self, probabilities: Floats) -> Floats:
        """Those of the labels, wrong ones included. Held-out rows must be scored by these."""
        return as_labelled(probabilities, self.wrong_share, len(self.biases))

    def as_served(self, probabilities: Floats) -> Floats:
        """The inverse of `as_labelled`."""
        least, most = self.as_labelled(np.array([0.0, 1.0]))
        served: Floats = (probabilities - least) / (most - least)
        return served.clip(0, 1)

    def export(self, graph: Graph, scores: str, trees: str | None) -> str:
        """`logits` as ONNX operators, which have no interpolation: a sum of ramps, one for each segment."""
        starts, ends = self.knots[:-1], self.knots[1:]
        ramps = graph("Min", graph("Max", graph("Unsqueeze", scores, [2]), starts), ends)
        rises = graph("MatMul", graph("Sub", ramps, starts), self.slopes)
        logits = graph("Add", rises, self.heights[0] + self.biases)
        return graph("Add", logits, graph("Mul", trees, self.trees_weight)) if trees else logits


def as_labelled(probabilities: Floats, wrong_share: float, classes: int) -> Floats:
    by_chance = wrong_share / (classes - 1)
    return (1 - wrong_share - by_chance) * probabilities + by_chance
