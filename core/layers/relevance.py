"""Stretch each column by how steeply a pilot model depends on it, so that useless ones fade."""

from dataclasses import replace

import numpy as np

from core import resources
from core.layers import least_squares, rbf
from core.layers.hidden import HiddenMatrix
from core.layers.scaling import CLIP, Scaler
from core.layers.training_rows import TrainingRows

_PILOT_ROWS = 8000
_SLOPE_ROWS = 1000
"""A pilot only ranks the columns, so it is fitted to one sample and its slopes are averaged over another."""
_TWO_PILOTS_FROM = 2000
"""With this many rows, a second and larger pilot has something to learn from the first one's stretch."""
_PILOT_GAMMA = 0.7
"""In units of `unit_gamma`: between the two values that the search tries first."""
_EXPONENT = 0.4
"""Of the mean squared slope. Below ½, so that a pilot's mistakes are not taken at full value."""


def stretch_by_relevance(scaler: Scaler, data: TrainingRows) -> Scaler:
    sample = data.shuffled[:_PILOT_ROWS]
    rows, supervision = data.rows[sample], data.supervision.take(sample)
    splits = supervision.splits_for_least_squares(data.seed)
    stretch = np.ones(rows.shape[1])
    for count in [100] if len(rows) < _TWO_PILOTS_FROM else [200, 400]:
        typical = scaler(data.typical[:_SLOPE_ROWS])
        nodes = rbf.GaussianNodes(typical[:count], _PILOT_GAMMA * rbf.unit_gamma(typical))
        layer = rbf.nystroem(nodes)
        hidden = HiddenMatrix(rows, supervision, scaler, layer, resources.budget() // 4, "single")
        ridge = least_squares.best_ridge(hidden, splits, hidden.weights).ridge
        planes = layer.unmixed(least_squares.planes(hidden, ridge))
        steepness = nodes.mean_square_slopes(planes, typical) * stretch**2
        stretch = (steepness / max(steepness.mean(), 1e-300)).clip(min=1e-6) ** _EXPONENT
        scaler = replace(scaler, amplitude=CLIP * stretch)
    return scaler
