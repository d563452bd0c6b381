"""Shift the decisions between the classes, for the best value of a metric. The probabilities stay."""

from dataclasses import replace

import numpy as np

from core.arrays import Floats
from core.evaluation.held_out import HeldOut, MetricName
from core.models.calibration import Calibration


def aimed_at(
    metric: MetricName, calibration: Calibration, held_out: HeldOut, class_sizes: Floats
) -> Calibration:
    balancing: Floats = -np.log(class_sizes)
    match metric:
        case "balanced_accuracy":
            return replace(calibration, decision_offsets=balancing)
        case "macro_f1":
            partial: list[Floats] = [share * balancing for share in np.linspace(0, 1, 9)]
            return replace(calibration, decision_offsets=max(partial, key=lambda each: _f1(held_out, each)))
    return calibration


def _f1(held_out: HeldOut, offsets: Floats) -> float:
    predicted = (held_out.probabilities * np.exp(offsets)).argmax(axis=1)
    return replace(held_out, predicted=predicted).value_of("macro_f1") or 0
