"""Try settings of an objective on held-out rows, which also gives each its calibration."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.calibration import Calibration, calibrate
from core.design import Design
from core.errors import DataError
from core.evaluation.folds import held_out_folds
from core.readouts import Readout
from core.tuning.shapes import Shape

FitFold = Callable[[Design, Shape, Floats | None], tuple[Floats, Readout]]

_CALIBRATION_ROWS = 2500


@dataclass(frozen=True)
class Trial:
    shape: Shape
    calibration: Calibration
    start: Floats | None
    """Planes from which the fit to all rows can start."""


def best_trial(fit: FitFold, shapes: list[Shape], design: Design, seed: int) -> Trial:
    folds = held_out_folds(design.labels, _CALIBRATION_ROWS, seed)
    shape = shapes[0]
    if not folds:
        raise DataError("Every class has a single row, which is too few to learn from.")
    scores, planes = [], None
    for held in folds:
        planes, readout = fit(design.without(held), shape, None)
        scores.append(readout.scores(design.values(planes, held).T))
    order = np.concatenate([np.flatnonzero(held) for held in folds])
    calibration = calibrate(np.concatenate(scores), design.labels[order], design.weights[order])
    return Trial(shape, calibration, planes if len(folds) == 1 else None)
