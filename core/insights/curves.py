"""The points from which a model's charts are drawn."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Ints
from core.evaluation.held_out import HeldOut
from core.evaluation.sweep import Sweep
from core.models.model import Model
from core.models.rules import TwinRule

Points = list[tuple[float, float]]

_MOST_CLASSES = 6
_MOST_POINTS = 80
"""As many lines as a chart can tell apart, and as many points as make one look smooth."""


@dataclass(frozen=True)
class Curves:
    roc: dict[int, Points]
    """Each of the largest classes against the rest, on held-out rows. Two classes need only the second."""
    calibration: Points
    """Predicted probability against observed share, on held-out rows."""
    convergence: Points
    planes: dict[int, Points]
    """By class, for a sample of training rows. `plane_axes` says what the coordinates are."""
    plane_axes: tuple[str, str]


def curves_of(model: Model, held_out: HeldOut, path: Floats, rows: Floats, labels: Ints) -> Curves:
    """`rows` and `labels` are a sample of the training rows."""
    truth, probabilities, weights = held_out.labels, held_out.probabilities, held_out.weights
    is_pair = len(model.classes) == 2
    largest = np.argsort(-np.bincount(labels), kind="stable")[:_MOST_CLASSES].tolist()
    present = [
        label for label in ([1] if is_pair else sorted(largest)) if 0 < (truth == label).sum() < len(truth)
    ]
    roc = {label: _roc(Sweep.of(held_out, label)) for label in present}

    claimed = np.ones(len(truth), int) if is_pair else probabilities.argmax(axis=1)
    confidence, is_right = probabilities[np.arange(len(truth)), claimed], truth == claimed
    bins = np.minimum(confidence * 10, 9).astype(int)
    calibration = [
        np.average([confidence, is_right], axis=1, weights=weights * (bins == each))
        for each in range(10)
        if (bins == each).sum() >= 5
    ]

    first, second, axes = _distances(model, rows, labels)
    planes = {label: _points(first[labels == label], second[labels == label]) for label in sorted(largest)}
    return Curves(
        roc,
        _points(*np.reshape(calibration, (-1, 2)).T),
        _thinned(np.arange(len(path), dtype=float), path),
        planes,
        axes,
    )


def _roc(sweep: Sweep) -> Points:
    return _thinned(*(np.append(0, each / each[-1]) for each in (sweep.flagged - sweep.found, sweep.found)))


def _distances(model: Model, rows: Floats, labels: Ints) -> tuple[Floats, Floats, tuple[str, str]]:
    scorer = model.predictor.scorer
    values = scorer.values(scorer.scaler(rows), scorer.tree_logits(rows))
    if values.shape[1] == 2:
        first, second = (f"Distance to the plane of {label}" for label in model.classes)
        return np.abs(values[:, 0]), np.abs(values[:, 1]), (first, second)
    is_own = labels[:, None] == np.arange(len(model.classes))
    if isinstance(scorer.decision_rule, TwinRule):
        nearest_other = np.where(is_own, np.inf, np.abs(values)).min(axis=1)
        axes = "Distance to its own plane", "Distance to the nearest other plane"
        return np.abs(values[is_own]), nearest_other, axes
    scores = scorer.decision_rule.scores(values)
    best_other = np.where(is_own, -np.inf, scores).max(axis=1)
    return scores[is_own], best_other, ("Score of its own class", "Best other score")


def _thinned(across: Floats, up: Floats) -> Points:
    kept = np.unique(np.linspace(0, len(up) - 1, _MOST_POINTS).round().astype(int))
    return _points(across[kept], up[kept])


def _points(across: Floats, up: Floats) -> Points:
    return [(float(f"{x:.6g}"), float(f"{y:.6g}")) for x, y in zip(across, up, strict=True)]
