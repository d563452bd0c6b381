"""What each of the user's columns contributes: how much worse held-out rows fare when it is shuffled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Ints
from core.evaluation.supervision import Supervision
from core.models.model import Model

_ROWS = 2000
"""As many as the metrics are measured on."""
_WORK = 4e10
"""Multiplications over all shuffled copies: about a second. A wide model gets fewer rows."""
_BATCH_CELLS = 2**21
"""The shuffled copies are made 16 MiB at a time."""


@dataclass(frozen=True)
class Importance:
    name: str
    importance: float
    """The rise in log loss."""
    standard_error: float
    accuracy_drop: float


def importances(folds: Sequence[tuple[Model, Floats, Supervision]]) -> list[Importance]:
    """From each fold's model and its test rows' codes and labels. The most important come first."""
    changes = zip(*(_changes(*fold, len(folds)) for fold in folds), strict=True)
    losses, mistakes, weights = map(np.hstack, changes)
    rises, drops = (np.average(each, axis=1, weights=weights) for each in (losses, mistakes))
    errors = np.linalg.norm((losses - rises[:, None]) * weights, axis=1) / weights.sum()
    figures = (each.tolist() for each in (rises, errors, drops))
    return sorted(map(Importance, folds[0][0].encoder.names, *figures), key=lambda each: -each.importance)


def _changes(model: Model, codes: Floats, tested: Supervision, folds: int) -> tuple[Floats, Floats, Floats]:
    """For each feature and row, the change in log loss and in being mistaken; and each row's weight."""
    rng, features = np.random.default_rng(0), codes.shape[1]
    # A node's activation costs about as much as twenty multiplications.
    affordable = _WORK / (features * (model.encoder.width + 20) * model.row_cost)
    sample = rng.permutation(len(codes))[: int(np.clip(affordable, 50, _ROWS)) // folds]
    codes, labels, others = codes[sample], tested.labels[sample], np.roll(codes[sample], 1, axis=0)

    def outcomes(shuffled: Ints) -> Floats:
        variants = np.where(np.arange(features) == shuffled[:, None, None], others, codes)
        predicted, probabilities = model.labels_and_probabilities(variants.reshape(-1, features))
        truth = np.tile(labels, len(shuffled))
        losses = -np.log(probabilities[np.arange(len(truth)), truth].clip(min=1e-6))
        return np.array([losses, predicted != truth]).reshape(2, len(shuffled), -1)

    # Column −1 matches none, so the first variant is the rows as they are.
    batches = np.array_split(
        np.arange(-1, features), min(1 + features * codes.size // _BATCH_CELLS, features)
    )
    losses, mistakes = np.concatenate(list(map(outcomes, batches)), axis=1)
    return losses[1:] - losses[0], mistakes[1:] - mistakes[0], tested.weights[sample]
