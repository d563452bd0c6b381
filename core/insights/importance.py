"""What each of the user's columns contributes: how much worse held-out rows fare when it is shuffled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core import resources
from core.arrays import Floats, Ints
from core.evaluation.held_out import HeldOut
from core.evaluation.supervision import Supervision
from core.models.model import Model

_ROWS = 2000
"""As many as the metrics are measured on."""
_WORK = 5e9
"""Multiplications over all shuffled copies: a fraction of a second. A wide model gets fewer rows."""
_BATCH_CELLS = 2**21
"""The shuffled copies are made 16 MiB at a time."""


@dataclass(frozen=True)
class Importance:
    name: str
    importance: float
    """The rise in log loss."""
    standard_error: float
    accuracy_drop: float


@dataclass(frozen=True)
class Fold:
    """A model, and the encoded rows that it has not learned from."""

    model: Model
    rows: Floats
    tested: Supervision

    def answers(self, rows: Floats) -> tuple[Ints, Floats]:
        """The probabilities are those of the labels as they were given, wrong ones included."""
        predicted, probabilities = self.model.predictor.labels_and_probabilities(rows)
        return predicted, self.model.predictor.calibration.as_labelled(probabilities)

    def held_out(self) -> HeldOut:
        return HeldOut(self.tested.labels, self.tested.weights, *self.answers(self.rows), self.tested.units)


def importances(folds: Sequence[Fold]) -> list[Importance]:
    """The most important come first."""
    with resources.own_threads(wanted=True):
        changes = zip(*(_changes(fold, len(folds)) for fold in folds), strict=True)
    losses, mistakes, weights = map(np.hstack, changes)
    rises, drops = (np.average(each, axis=1, weights=weights) for each in (losses, mistakes))
    errors = np.linalg.norm((losses - rises[:, None]) * weights, axis=1) / weights.sum()
    figures = (each.tolist() for each in (rises, errors, drops))
    names = folds[0].model.encoder.names
    return sorted(map(Importance, names, *figures), key=lambda each: -each.importance)


def _changes(fold: Fold, folds: int) -> tuple[Floats, Floats, Floats]:
    """For each feature and row, the change in log loss and in being mistaken; and each row's weight."""
    encoder, features = fold.model.encoder, len(fold.model.encoder.features)
    # A node's activation costs about as much as twenty multiplications.
    affordable = _WORK / (features * (encoder.width + 20) * fold.model.row_cost)
    count = int(np.clip(affordable, 50, _ROWS)) // folds
    sample = np.random.default_rng(0).permutation(len(fold.rows))[:count]
    rows, labels, others = (
        fold.rows[sample],
        fold.tested.labels[sample],
        np.roll(fold.rows[sample], 1, axis=0),
    )

    owners = encoder.column_index.owners

    def outcomes(shuffled: Ints) -> Floats:
        variants = np.where((owners == shuffled[:, None, None]).any(axis=1, keepdims=True), others, rows)
        predicted, probabilities = fold.answers(encoder.with_total(variants.reshape(-1, encoder.width)))
        truth = np.tile(labels, len(shuffled))
        losses = -np.log(probabilities[np.arange(len(truth)), truth].clip(min=1e-6))
        return np.array([losses, predicted != truth]).reshape(2, len(shuffled), -1)

    # Feature −1 matches none, so the first variant is the rows as they are.
    batches = np.array_split(np.arange(-1, features), min(2 + features * rows.size // _BATCH_CELLS, features))
    losses, mistakes = np.concatenate(list(resources.spread(outcomes, batches)), axis=1)
    return losses[1:] - losses[0], mistakes[1:] - mistakes[0], fold.tested.weights[sample]
