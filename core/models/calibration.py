"""Probabilities from class scores: softmax(link(score) + bias), with one rising link for all classes.

Bounded losses crowd the scores near the planes, so no straight link fits them. Sharing the link lets a class
of ten rows borrow its shape from the others.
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

    @property
    def slopes(self) -> Floats:
        return np.diff(self.heights) / np.diff(self.knots)

    def logits(self, scores: Floats) -> Floats:
        logits: Floats = np.interp(scores, self.knots, self.heights) + self.biases
        return logits

    def export(self, graph: Graph, scores: str) -> str:
        """`logits` as ONNX operators, which have no interpolation: a sum of ramps, one for each segment."""
        starts, ends = self.knots[:-1], self.knots[1:]
        ramps = graph("Min", graph("Max", graph("Unsqueeze", scores, [2]), starts), ends)
        rises = graph("MatMul", graph("Sub", ramps, starts), self.slopes)
        return graph("Add", rises, self.heights[0] + self.biases)
