"""A fitted model as plain arrays, with no per-call validation: all that serving needs."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import softmax

from core.arrays import Floats, Ints
from core.calibration import Calibration
from core.layers import Nodes
from core.readouts import Readout
from core.scaling import Scaler

RuleName = Literal["calibrated", "nearest"]

_BLOCK_CELLS = 2**16


@dataclass(frozen=True)
class Predictor:
    scaler: Scaler
    nodes: Nodes
    planes: Floats
    """Over the bare nodes, with the constant's weight last."""
    readout: Readout
    calibration: Calibration
    rule: RuleName

    def decide(self, rows: Floats) -> tuple[Floats, Floats]:
        """For each row and class: the score by which the rule decides, and the logit."""
        size = max(128, _BLOCK_CELLS // max(self.planes.shape))
        if len(rows) > size:
            parts = [self.decide(rows[start : start + size]) for start in range(0, len(rows), size)]
            return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
        values = self.nodes.activate(self.scaler(rows)) @ self.planes[:, :-1].T + self.planes[:, -1]
        logits = self.calibration.logits(self.readout.scores(values))
        if self.rule == "nearest":
            return self.readout.nearest(values), logits
        return logits + self.calibration.handicaps, logits

    def predict(self, rows: Floats) -> Ints:
        """Each row's class, as an index."""
        labels: Ints = self.decide(rows)[0].argmax(axis=1)
        return labels

    def predict_with_probabilities(self, rows: Floats) -> tuple[Ints, Floats]:
        decisions, logits = self.decide(rows)
        return decisions.argmax(axis=1), softmax(logits, axis=1)
