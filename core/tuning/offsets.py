"""Shift a calibration between the classes, for the best value of a metric."""

from dataclasses import replace

import numpy as np

from core.arrays import Floats
from core.evaluation.metrics import HeldOut, MetricName
from core.models.calibration import Calibration

_MOST_SHIFT = 0.2
"""In log odds. It moves no probability by more than 0.05, however few rows were held out."""


def aimed_at(
    metric: MetricName, calibration: Calibration, held_out: HeldOut, class_sizes: Floats
) -> Calibration:
    balancing: Floats = -np.log(class_sizes)
    match metric:
        case "accuracy":
            return replace(calibration, biases=calibration.biases + _towards_rare(held_out, class_sizes))
        case "balanced_accuracy":
            return replace(calibration, decision_offsets=balancing)
        case "macro_f1":
            partial: list[Floats] = [share * balancing for share in np.linspace(0, 1, 9)]
            return replace(calibration, decision_offsets=max(partial, key=lambda each: _f1(held_out, each)))
    return calibration


def _towards_rare(held_out: HeldOut, class_sizes: Floats) -> Floats:
    """What to add to the biases, so that the nearest ties go to the rarer class.

    Accuracy is level around the best threshold, and a rare class's recall is not. So of the biases that the
    held-out rows cannot tell apart, within one standard error, this takes the kindest to rare classes.
    """
    probabilities, weights = held_out.probabilities, held_out.weights
    rarity: Floats = 1 - class_sizes / class_sizes.max()
    information = (probabilities @ rarity**2 - (probabilities @ rarity) ** 2) @ weights / weights.mean()
    return rarity / float(max(information, _MOST_SHIFT**-2) ** 0.5)


def _f1(held_out: HeldOut, offsets: Floats) -> float:
    predicted = (held_out.probabilities * np.exp(offsets)).argmax(axis=1)
    return float(replace(held_out, predicted=predicted).precision_recall_f1()[2].mean())
