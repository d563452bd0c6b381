"""Choose among settings of the objective by plain fits to each split, whose scores also calibrate them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from core import resources
from core.arrays import Floats
from core.evaluation.metrics import HeldOut, MetricName
from core.evaluation.splitters import Split
from core.layers.hidden import HiddenMatrix
from core.models.calibration import Calibration
from core.tuning import criteria, offsets
from core.tuning.calibrator import calibrate
from core.tuning.candidates import Params
from core.tuning.plain_fit import PlainFit


@dataclass(frozen=True)
class Trial:
    params: Params
    loss: float
    calibration: Calibration
    start: Floats | None
    """Planes from which the fit to all rows can start."""


def best_trial(
    fit: Callable[[HiddenMatrix, Params], PlainFit],
    settings: Sequence[Params],
    hidden: HiddenMatrix,
    splits: Sequence[Split],
    metric: MetricName,
) -> Trial:
    def fit_split(split: Split) -> list[PlainFit]:
        fold = hidden.restricted(split.train)
        return [fit(fold, params) for params in settings]

    tested = np.concatenate([np.flatnonzero(split.test) for split in splits])
    labels, weights = hidden.labels[tested], hidden.weights[tested]
    class_sizes = np.bincount(hidden.labels, hidden.weights).astype(float)

    def assess(params: Params, fits: Sequence[PlainFit]) -> Trial:
        scores = np.concatenate(
            [
                each.decision_rule.scores(hidden.values(each.solution.planes, split.test).T)
                for each, split in zip(fits, splits, strict=True)
            ]
        )
        calibration = calibrate(scores, labels, weights)
        logits = calibration.logits(scores)
        held_out = HeldOut(labels, weights, logits.argmax(axis=1), softmax(logits, axis=1))
        aimed = offsets.aimed_at(metric, calibration, held_out, class_sizes)
        # Only a large set has a single split, and only there is a warm start worth much.
        start = fits[0].solution.planes if len(fits) == 1 else None
        return Trial(params, criteria.loss(metric, held_out), aimed, start)

    hidden.shared_gram  # noqa: B018 - made once here, and not on each thread
    by_setting = zip(*resources.spread(fit_split, splits), strict=True)
    return min(map(assess, settings, by_setting), key=lambda trial: trial.loss)
