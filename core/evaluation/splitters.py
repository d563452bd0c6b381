"""Which rows to hold out."""

import numpy as np

from core.arrays import Ints, Mask


def held_out_folds(
    labels: Ints, enough_rows: int, seed: int, count: int = 5, least_rows: int = 2
) -> list[Mask]:
    """Stratified folds, but only as many of the `count` as it takes to hold out `enough_rows`.

    A class of fewer than `least_rows` is never held out, so every training part has every class.
    """
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    shuffled = shuffled[np.bincount(labels)[labels[shuffled]] >= least_rows]
    folds = np.full(len(labels), -1)
    folds[shuffled[labels[shuffled].argsort(kind="stable")]] = np.arange(len(shuffled)) % count
    needed = min(count, -(-enough_rows * count // len(labels)))
    return [held for fold in range(needed) if (held := folds == fold).any()]
