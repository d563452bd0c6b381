"""The sparse layer: sigmoid nodes that each read one to three columns and switch at a training row."""

import numpy as np

from core.layers.base import Layer, LayerConfig
from core.layers.scaling import Scaler
from core.layers.sigmoid import Sigmoid, logistic
from core.layers.training_rows import TrainingRows

MOST_INPUTS = 3
"""A node that reads few columns is seldom spoiled by a useless one, and three can still interact."""


class Sparse(Sigmoid):
    smooth_gain = 2.5
    """Steeper than a dense node, since its slope is sure to lie among the rows."""

    def fit(self, config: LayerConfig, data: TrainingRows, scaler: Scaler, rng: np.random.Generator) -> Layer:
        assert config.nodes
        assert config.gain
        rows, shape = scaler(data.typical), (data.rows.shape[1], config.nodes)
        inputs = rng.integers(1, MOST_INPUTS + 1, config.nodes)
        is_read = rng.random(shape).argsort(axis=0) < inputs
        weights = rng.normal(size=shape) * is_read
        weights *= config.gain / np.linalg.norm(weights, axis=0)
        anchors = rows[rng.integers(len(rows), size=config.nodes)]
        return logistic(weights, -np.einsum("ij,ji->i", anchors, weights))
