"""Try settings of an objective on held-out rows, which also gives each its calibration."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from core import resources
from core.arrays import Floats, Mask
from core.evaluation.metrics import MetricName
from core.layers.hidden import Design
from core.models.calibration import Calibration, calibrate
from core.models.rules import Readout
from core.tuning import goals
from core.tuning.shapes import Shape

FitFold = Callable[[Design, Shape], tuple[Floats, Readout]]


@dataclass(frozen=True)
class Trial:
    shape: Shape
    loss: float
    calibration: Calibration
    start: Floats | None
    """Planes from which the fit to all rows can start."""


def best_trial(
    fit: FitFold, shapes: list[Shape], design: Design, folds: list[Mask], metric: MetricName
) -> Trial:
    def score_fold(held: Mask) -> list[tuple[Floats, Floats]]:
        without = design.without(held)
        fits = [fit(without, shape) for shape in shapes]
        return [(planes, readout.scores(design.values(planes, held).T)) for planes, readout in fits]

    design.shared_gram  # noqa: B018 - made once here, and not on each thread
    by_shape = zip(*resources.spread(score_fold, folds), strict=True)
    order = np.concatenate([np.flatnonzero(held) for held in folds])
    labels, weights = design.labels[order], design.weights[order]
    stakes = goals.stakes_of(metric, labels, weights)
    class_sizes = np.bincount(design.labels, design.weights).astype(float)

    def assess(shape: Shape, by_fold: tuple[tuple[Floats, Floats], ...]) -> Trial:
        held_out = np.concatenate([scores for _, scores in by_fold])
        fitted = calibrate(held_out, labels, weights)
        logits = fitted.logits(held_out)
        probabilities = softmax(logits, axis=1)
        calibration = replace(
            fitted,
            biases=fitted.biases + goals.lean_of(metric, probabilities, weights, class_sizes),
            handicaps=goals.handicaps_of(metric, logits, labels, class_sizes),
        )
        start = by_fold[0][0] if len(by_fold) == 1 else None
        return Trial(shape, goals.loss_of(metric, probabilities, labels, stakes), calibration, start)

    return min(map(assess, shapes, by_shape), key=lambda trial: trial.loss)
