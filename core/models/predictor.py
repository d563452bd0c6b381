"""A calibrated model as plain arrays, with no per-call validation: all that serving needs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import softmax

from core.arrays import Floats, Ints, Mask
from core.graph import Graph
from core.layers.forest import class_logits
from core.models.calibration import Calibration
from core.models.scorer import Scorer

RuleName = Literal["calibrated", "nearest"]

_BLOCK_VALUES = 2**17
"""A megabyte of the planes' values at a time, since a pairwise model may have thousands of planes."""
_SHORTCUTS_FROM = 48
"""With fewer rows, the calls cost more than the arithmetic."""
_ROUNDING = 2.0**-22
"""Four times the rounding of one float32 operation."""
_FARTHEST = 12.0
"""The float32 error is estimated for rows whose scaled values are within this, as nearly all are."""


@dataclass(frozen=True)
class Predictor:
    scorer: Scorer
    calibration: Calibration
    rule: RuleName

    def decide(self, rows: Floats) -> tuple[Floats, Floats]:
        """For each row and class: the score by which the rule decides, and the logit."""
        return self._decide_scaled(self.scorer.scaler(rows), self.scorer.tree_logits(rows))

    def labels(self, rows: Floats) -> Ints:
        """Each row's class, by the cheapest means that is sure of it: the trees, float32 or float64."""
        trees = self.scorer.tree_logits(rows)
        if len(rows) < _SHORTCUTS_FROM or self.rule == "nearest":
            return self._exact_labels(rows, trees)
        if trees is None:
            return self._rounded_labels(rows, None)
        # The link is bounded, so the planes cannot overturn a lead that is wider than it.
        calibration = self.calibration
        logits = calibration.trees_weight * class_logits(trees) + calibration.biases
        labels, is_open = _leaders(calibration.decisions(logits), float(np.ptp(calibration.heights)))
        labels[is_open] = self._rounded_labels(rows[is_open], trees[:, is_open])
        return labels

    def labels_and_probabilities(self, rows: Floats) -> tuple[Ints, Floats]:
        decisions, logits = self.decide(rows)
        return decisions.argmax(axis=1), softmax(logits, axis=1)

    def export(self, graph: Graph, rows: str) -> tuple[str, str]:
        """`decide` as ONNX operators."""
        scores, nearest, trees = self.scorer.export(graph, rows)
        logits = self.calibration.export(graph, scores, trees)
        if self.rule == "nearest":
            return nearest, logits
        return self.calibration.export_decisions(graph, logits), logits

    def _rounded_labels(self, rows: Floats, trees: Floats | None) -> Ints:
        """The rows go through float32, and any that it leaves in doubt through float64."""
        if len(rows) < _SHORTCUTS_FROM or self._safe_lead is None:
            return self._exact_labels(rows, trees)
        scaled = self.scorer.scaler(rows, np.float32)
        labels, is_open = _leaders(self._decide_scaled(scaled, trees)[0], self._safe_lead)
        if self.scorer.scaler.amplitude is None and np.abs(scaled).max() > _FARTHEST:
            is_open |= np.abs(scaled).max(axis=1) > _FARTHEST
        if is_open.any():
            labels[is_open] = self._exact_labels(rows[is_open], None if trees is None else trees[:, is_open])
        return labels

    def _exact_labels(self, rows: Floats, trees: Floats | None) -> Ints:
        labels: Ints = self._decide_scaled(self.scorer.scaler(rows), trees)[0].argmax(axis=1)
        return labels

    def _decide_scaled(self, scaled: Floats, trees: Floats | None) -> tuple[Floats, Floats]:
        scorer = self.scorer
        size = max(128, _BLOCK_VALUES // len(scorer.planes))
        if len(scaled) > size:
            blocks = (slice(start, start + size) for start in range(0, len(scaled), size))
            parts = [
                self._decide_scaled(scaled[block], None if trees is None else trees[:, block])
                for block in blocks
            ]
            return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
        values = scorer.values(scaled, trees)
        logits = self.calibration.logits(
            scorer.decision_rule.scores(values), None if trees is None else class_logits(trees)
        )
        if self.rule == "nearest":
            return scorer.decision_rule.nearest(values), logits
        return self.calibration.decisions(logits), logits

    @cached_property
    def _safe_lead(self) -> float | None:
        """Many times the lead that float32 could overturn. None where it would not help or is not safe."""
        scaler = self.scorer.scaler
        extents = np.full(len(scaler.centre), _FARTHEST) if scaler.amplitude is None else scaler.amplitude
        node_errors = self.scorer.nodes.rounding_errors(extents)
        if node_errors is None or scaler.is_identity:
            return None
        plane_error = _ROUNDING * np.linalg.norm(self.scorer.node_weights * node_errors, axis=1).max()
        # A lead is the difference of two scores, and a score of up to two planes.
        return float(4 * self.calibration.slopes.max() * plane_error)


def _leaders(decisions: Floats, lead: float) -> tuple[Ints, Mask]:
    """Each row's class, and the rows where none leads by more than `lead`, whose class is left undefined."""
    by_class = np.ascontiguousarray(decisions.T)
    is_contender = by_class >= by_class.max(axis=0) - lead
    return np.arange(len(by_class)) @ is_contender, is_contender.sum(axis=0) != 1
