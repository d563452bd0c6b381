"""Which rows to hold out."""

import numpy as np

from core.arrays import Ints, Mask

FOLDS = 5


def held_out_folds(labels: Ints, enough_rows: int, seed: int) -> list[Mask]:
    """Stratified folds, but only as many of the five as it takes to hold out `enough_rows`.

    A class's only row is never held out, so every training part has every class.
    """
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    folds = np.empty(len(labels), int)
    folds[shuffled[labels[shuffled].argsort(kind="stable")]] = np.arange(len(labels)) % FOLDS
    folds[np.bincount(labels)[labels] == 1] = -1
    needed = min(FOLDS, -(-enough_rows * FOLDS // len(labels)))
    return [held for fold in range(needed) if (held := folds == fold).any()]
