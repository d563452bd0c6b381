"""What each of the user's columns contributes: how much worse held-out rows fare when it is shuffled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Ints
from core.models.model import Model

_ROWS = 2000
_WORK = 4e10
_BATCH_CELLS = 2**21


@dataclass(frozen=True)
class Importance:
    name: str
    importance: float
    """The rise in log loss."""
    standard_error: float
    accuracy_drop: float


def importances(folds: Sequence[tuple[Model, Floats, Ints]]) -> list[Importance]:
    """From each fold's model, held-out codes and labels. The most important come first."""
    losses, mistakes = (
        np.hstack(each) for each in zip(*(_changes(*fold, len(folds)) for fold in folds), strict=True)
    )
    errors = losses.std(axis=1) / np.sqrt(losses.shape[1])
    figures = (each.tolist() for each in (losses.mean(axis=1), errors, mistakes.mean(axis=1)))
    return sorted(map(Importance, folds[0][0].encoder.names, *figures), key=lambda each: -each.importance)


def _changes(model: Model, codes: Floats, labels: Ints, folds: int) -> tuple[Floats, Floats]:
    """For each feature and row: the change in its log loss, and in whether it is mistaken."""
    rng, features = np.random.default_rng(0), codes.shape[1]
    affordable = _WORK / (features * (model.encoder.width + 20) * max(model.predictor.planes.shape))
    sample = rng.permutation(len(labels))[: int(np.clip(affordable, 50, _ROWS)) // folds]
    codes, labels, others = codes[sample], labels[sample], np.roll(codes[sample], 1, axis=0)

    def outcomes(shuffled: Ints) -> Floats:
        variants = np.where(np.arange(features) == shuffled[:, None, None], others, codes)
        predicted, chances = model.labels_and_probabilities(variants.reshape(-1, features))
        truth = np.tile(labels, len(shuffled))
        losses = -np.log(chances[np.arange(len(truth)), truth].clip(min=1e-6))
        return np.array([losses, predicted != truth]).reshape(2, len(shuffled), -1)

    batches = np.array_split(
        np.arange(-1, features), min(1 + features * codes.size // _BATCH_CELLS, features)
    )
    losses, mistakes = np.concatenate(list(map(outcomes, batches)), axis=1)
    return losses[1:] - losses[0], mistakes[1:] - mistakes[0]
