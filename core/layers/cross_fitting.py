"""Boost on each split's training rows, and average the boosters.

Each is short and takes large steps, so all five cost what one careful booster would. Their test rows say when
to stop, and give every training row logits that have not seen its label.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from core import resources
from core.arrays import Floats, Ints
from core.evaluation.supervision import Supervision
from core.layers.boosting import Bins, Booster, Tree
from core.layers.forest import LEAF_STEP, Forest, Trend, log_loss, probabilities_of
from core.layers.training_rows import TrainingRows
from core.layers.trend import fit_trends

_MOST_ROWS = 60_000
"""With more, a hundred trees are too few to put them to use. The planes are still fitted to all rows."""
_MOST_ROUNDS = 120
"""Each adds a tree to every booster, and every tree adds to the time of a prediction."""
_MOST_WORK = 2e7
"""Rounds × rows × classes: a few seconds."""
_STRIDE, _PATIENCE = 5, 10
"""In rounds: how often the held-out loss is measured, and how long it may stand still."""
_LEAST_FALL = 1e-3
"""As a share of the held-out loss, which is more than a stride's worth of trees costs to serve."""
_TREND_CLASSES = range(3, 13)
"""Two classes share every question. With very many, a trend is too weak a start to repay its cost."""
_MOST_REPEATED = 0.3
_CLEAR_FALL = 10.0
"""Divided by the rows, a smaller share that a large set can still tell from noise."""


@dataclass(frozen=True)
class CrossFitted:
    forest: Forest
    by_split: list[Forest]
    """Each knows only the training rows of its split."""
    held_out: Floats
    """The training rows' logits, in the shape of `Forest.logits`. One that no split tests has the prior's."""

    def take(self, rows: Ints) -> Self:
        return replace(self, held_out=self.held_out[:, rows])


def cross_fit(data: TrainingRows) -> CrossFitted:
    sample = np.sort(data.shuffled[: data.affordable_rows(_MOST_ROWS)])
    supervision, splits = data.supervision.take(sample), data.supervision.splits(data.seed)
    classes, bins = len(supervision.classes), Bins(rows := data.rows[sample])
    truth = (supervision.labels == np.arange(classes)[:, None]).astype(np.float32)
    start = np.log(data.supervision.class_sizes + 1e-3 * data.supervision.weights.mean())
    truth, start = (truth[1:], start[1:] - start[0]) if classes == 2 else (truth, start - start.mean())
    rngs, tests = np.random.default_rng(data.seed).spawn(len(splits)), [each.test[sample] for each in splits]
    trains = [each.train[sample] for each in splits]
    fitted = (
        fit_trends(rows, truth, supervision.weights, start, trains, tests[0])
        if classes in _TREND_CLASSES
        else None
    )
    trends: Sequence[Trend | None] = fitted or [None] * len(splits)
    boosters = [
        Booster(
            bins,
            truth,
            supervision.weights,
            train,
            start[:, None] + (trend.logits(rows) if trend else np.zeros(len(rows))),
            rng,
        )
        for train, trend, rng in zip(trains, trends, rngs, strict=True)
    ]

    repeats = _repeated_share(supervision)
    loss_weights = [
        supervision.weights * np.where(each, 1 - repeats, repeats * each.sum() / (~each).sum())
        for each in tests
    ]

    def stride(index: int) -> float:
        """The booster's loss after some more rounds: on its test rows, and any that may come again."""
        booster, judged = boosters[index], loss_weights[index] > 0
        for _ in range(_STRIDE):
            booster.grow()
        return log_loss(
            probabilities_of(booster.logits[:, judged]), truth[:, judged], loss_weights[index][judged]
        )

    least, kept, least_fall = np.inf, 0, min(_LEAST_FALL, _CLEAR_FALL / len(sample))
    for rounds in range(_STRIDE, int(np.clip(_MOST_WORK / truth.size, 20, _MOST_ROUNDS)) + 1, _STRIDE):
        if (loss := sum(resources.spread(stride, range(len(splits))))) < least * (1 - least_fall):
            least, kept = loss, rounds
        elif rounds >= kept + _PATIENCE:
            break

    # An average of boosters starts to overfit later than each does.
    kept += _STRIDE
    by_split = [
        _forest_of(bins, trend, start, each.trees[:kept], 1)
        for each, trend in zip(boosters, trends, strict=True)
    ]
    held_out = np.repeat(start[:, None], len(data.rows), axis=1)
    tested = resources.spread(lambda at: by_split[at].logits(data.rows[splits[at].test]), range(len(splits)))
    for split, logits in zip(splits, tested, strict=True):
        held_out[:, split.test] = logits
    trees = [tree for each in boosters for tree in each.trees[:kept]]
    return CrossFitted(
        _forest_of(bins, Trend.mean(fitted) if fitted else None, start, trees, 1 / len(boosters)),
        by_split,
        held_out,
    )


def _repeated_share(supervision: Supervision) -> float:
    """How often a new row will repeat a training row and its label, so that it pays to remember them.

    By Good and Turing, as often as training rows repeat each other. But a table in which most of them do has
    been copied on purpose, which says nothing of new rows.
    """
    if supervision.splitter.independent_rows(len(supervision.labels)) is None:
        return 0.0
    counts = np.unique(supervision.units * len(supervision.classes) + supervision.labels, return_counts=True)[
        1
    ]
    share = counts[counts > 1].sum() / counts.sum()
    return float(max(min(share, 2 * _MOST_REPEATED - share), 0))


def _forest_of(bins: Bins, trend: Trend | None, start: Floats, trees: list[Tree], share: float) -> Forest:
    def threshold(column: int, cut: int) -> float:
        """A cut above the last bin, which a tree with nothing left to ask may make, sends every row left."""
        return float(each[cut] if cut < len(each := bins.thresholds[column]) else np.finfo(float).max)

    thresholds = [list(map(threshold, tree.columns, tree.cuts)) for tree in trees]
    leaves = np.round(np.array([tree.leaves for tree in trees], float) * (share / LEAF_STEP)) * LEAF_STEP
    return Forest(
        np.array([tree.columns for tree in trees], float).T, np.transpose(thresholds), leaves, start, trend
    )
