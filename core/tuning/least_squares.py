"""Judge a layer by the leave-one-out error of a least-squares fit to the classes.

One eigendecomposition of HᵀH gives that error exactly for every ridge, so a candidate costs less than one
robust fit, and its rank is a good guide to the robust fit's.
"""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Mask
from core.layers.hidden import Design

RIDGES = np.logspace(-4, 2, 13)


@dataclass(frozen=True)
class Verdict:
    """Of the best ridge."""

    ridge: float
    error: float
    """The squared error, as a share of that of a model that knows only the classes' sizes."""
    freedom: float
    """The fit's degrees of freedom, as a share of the nodes. Near 1, more nodes would be put to use."""
    planes: Floats


def judge(design: Design, stakes: Floats, ridges: Floats = RIDGES) -> Verdict:
    """`stakes` is each row's weight in the error. Rows with none are only fitted."""
    classes = np.unique(design.labels)
    spectrum, axes = np.linalg.eigh(design.shared_gram)
    spectrum = spectrum.clip(min=0)
    projected = design.combine_targets(classes) @ axes
    judged: Mask = stakes > 0
    truth, stakes = (design.labels[judged] == classes[:, None]).astype(design.dtype), stakes[judged]
    rotated = design.values(axes.T, judged).astype(design.dtype, copy=False)
    shrinkage = 1 / (spectrum + ridges[:, None])
    leverage = shrinkage.astype(design.dtype) @ (rotated * rotated) * design.weights[judged]

    errors = []
    for shrink, slack in zip(shrinkage, (1 - leverage).clip(min=1e-6), strict=True):
        fitted = (projected * shrink).astype(design.dtype) @ rotated + 1
        misses = (truth - (truth - fitted) / slack).clip(0, 1) - truth
        errors.append(float((misses * misses).sum(axis=0) @ stakes))
    best = int(np.argmin(errors))
    shares = truth @ stakes / stakes.sum()
    blind = max(float(stakes.sum() * (1 - shares @ shares)), 1e-12)
    freedom = float(spectrum @ shrinkage[best]) / design.width
    return Verdict(float(ridges[best]), errors[best] / blind, freedom, (projected * shrinkage[best]) @ axes.T)
