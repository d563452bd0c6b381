"""A fitted model as plain arrays, with no per-call validation: all that serving needs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import softmax

from core.arrays import Floats, Ints
from core.layers.base import Gaussian, Linear, Nodes
from core.layers.hidden import times
from core.layers.scaling import Scaler
from core.models.calibration import Calibration
from core.models.rules import Readout

RuleName = Literal["calibrated", "nearest"]

_CACHE_BYTES = 2**19
"""Nodes are worked out this much at a time, so that they and the interpreter both stay in the cache."""
_BLOCK_VALUES = 2**17
_SINGLE_FROM = 48
"""With fewer rows, the calls cost more than the arithmetic."""
_ROUNDING = 2.0**-22
"""Four times the rounding of one float32 operation."""
_FARTHEST = 12.0
"""The float32 error is estimated for rows whose scaled values are within this."""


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
        return self._decide_scaled(self.scaler(rows))

    def labels(self, rows: Floats) -> Ints:
        """Each row's class. Many rows go through float32, and any that it leaves in doubt through float64."""
        if len(rows) < _SINGLE_FROM or self._doubt is None:
            return self._exact_labels(rows)
        scaled = self.scaler(rows, np.float32)
        decisions = np.ascontiguousarray(self._decide_scaled(scaled)[0].T)
        is_contender = decisions >= decisions.max(axis=0) - self._doubt
        labels: Ints = np.arange(len(decisions)) @ is_contender
        is_doubtful = is_contender.sum(axis=0) != 1
        if self.scaler.reach is None and np.abs(scaled).max() > _FARTHEST:
            is_doubtful |= np.abs(scaled).max(axis=1) > _FARTHEST
        if is_doubtful.any():
            labels[is_doubtful] = self._exact_labels(rows[is_doubtful])
        return labels

    def labels_and_probabilities(self, rows: Floats) -> tuple[Ints, Floats]:
        decisions, logits = self.decide(rows)
        return decisions.argmax(axis=1), softmax(logits, axis=1)

    def values(self, scaled: Floats) -> Floats:
        """f(x) for each scaled row and each plane."""
        size, weights = max(64, _CACHE_BYTES // (scaled.itemsize * self.planes.shape[1])), self.planes[:, :-1]
        parts = [
            times(weights, self.nodes.activate(scaled[at : at + size]).T)
            for at in range(0, max(len(scaled), 1), size)
        ]
        return (np.concatenate(parts, axis=1) + self.planes[:, -1:]).T

    def _exact_labels(self, rows: Floats) -> Ints:
        labels: Ints = self.decide(rows)[0].argmax(axis=1)
        return labels

    def _decide_scaled(self, scaled: Floats) -> tuple[Floats, Floats]:
        size = max(128, _BLOCK_VALUES // len(self.planes))
        if len(scaled) > size:
            parts = [
                self._decide_scaled(scaled[start : start + size]) for start in range(0, len(scaled), size)
            ]
            return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
        values = self.values(scaled)
        logits = self.calibration.logits(self.readout.scores(values))
        if self.rule == "nearest":
            return self.readout.nearest(values), logits
        return logits + self.calibration.handicaps, logits

    @cached_property
    def _doubt(self) -> float | None:
        """Many times the lead that float32 could overturn. None where it would not help or is not safe."""
        nodes, reach = self.nodes, self.scaler.reach
        if self.rule == "nearest" or isinstance(nodes, Linear) or self.scaler.is_identity:
            return None
        if isinstance(nodes, Gaussian):
            # The exponent's terms are large only near a distant landmark, or where the kernel is nearly 0.
            node_errors = 2 + 4 * nodes.gamma * (nodes.landmarks**2).sum(axis=1)
        else:
            farthest = np.full(len(nodes.weights), _FARTHEST) if reach is None else reach
            node_errors = 1 + farthest @ np.abs(nodes.weights) + np.abs(nodes.biases)
        plane_error = _ROUNDING * np.linalg.norm(self.planes[:, :-1] * node_errors, axis=1).max()
        # A lead is the difference of two scores, and a score of up to two planes.
        return float(4 * self.calibration.slopes.max() * plane_error)
