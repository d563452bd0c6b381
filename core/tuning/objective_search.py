"""Choose among settings of the objective by plain fits to each split, whose scores also calibrate them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from core import resources
from core.arrays import Floats
from core.evaluation.held_out import HeldOut, MetricName
from core.evaluation.splitters import Split
from core.layers.forest import class_logits
from core.layers.hidden import HiddenMatrix
from core.models.calibration import Calibration
from core.tuning import criteria, offsets
from core.tuning.calibrator import calibrate, estimate_wrong_share
from core.tuning.candidates import Params
from core.tuning.plain_fit import PlainFit


@dataclass(frozen=True)
class Trial:
    params: Params
    calibration: Calibration
    fits: Sequence[PlainFit]
    """To each split's training rows."""

    @property
    def start(self) -> Floats | None:
        """Planes from which to start on all rows, which pays only on a large set, with its one split."""
        return self.fits[0].solution.planes if len(self.fits) == 1 else None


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

    trees = class_logits(hidden.layer.trees.held_out[:, tested]) if hidden.layer.trees else None

    def scores_of(fits: Sequence[PlainFit]) -> Floats:
        values = (
            hidden.values(fit.solution.planes, split.test) for fit, split in zip(fits, splits, strict=True)
        )
        return np.concatenate(
            [fit.decision_rule.scores(each.T) for fit, each in zip(fits, values, strict=True)]
        )

    def calibrated(scores: Floats, wrong_share: float = 0.0) -> tuple[Calibration, HeldOut]:
        calibration = calibrate(scores, labels, weights, trees, wrong_share)
        logits = calibration.logits(scores, trees)
        probabilities = calibration.as_labelled(softmax(logits, axis=1))
        return calibration, HeldOut(labels, weights, logits.argmax(axis=1), probabilities)

    hidden.shared_gram  # noqa: B018 - made once here, and not on each thread
    by_setting = list(zip(*resources.spread(fit_split, splits), strict=True))
    scores, best = list(map(scores_of, by_setting)), 0
    if len(settings) > 1:
        best = int(np.argmin([criteria.loss(metric, calibrated(each)[1]) for each in scores]))
    calibration, held_out = calibrated(
        scores[best], estimate_wrong_share(scores[best], labels, weights, trees)
    )
    return Trial(
        settings[best], offsets.aimed_at(metric, calibration, held_out, class_sizes), by_setting[best]
    )
