"""The extreme learning machine's layer: logistic nodes with random weights."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from core.arrays import Floats
from core.graph import Graph
from core.layers.base import Layer, LayerConfig, LayerKind, Nodes
from core.layers.scaling import Scaler
from core.layers.training_rows import TrainingRows

_GAIN_EXPONENT = 0.7
"""Sharpness multiplies a Gaussian's γ, an inverse squared length. A gain is an inverse length, so it needs
smaller steps."""


@dataclass(frozen=True)
class TanhNodes(Nodes):
    """tanh(xW + b), which is the logistic function of twice that, centred and doubled."""

    weights: Floats
    biases: Floats

    is_bounded = True

    def activate(self, rows: Floats) -> Floats:
        extended = np.empty_like(rows, shape=(len(rows), len(self.weights) + 1))
        extended[:, :-1], extended[:, -1] = rows, 1
        sums = extended @ self._stacked.astype(rows.dtype, copy=False)
        return np.tanh(sums, out=sums)

    def export(self, graph: Graph, rows: str) -> str:
        return graph("Tanh", graph("Add", graph("MatMul", rows, self.weights), self.biases))

    def rounding_errors(self, extents: Floats) -> Floats:
        errors: Floats = 1 + extents @ np.abs(self.weights) + np.abs(self.biases)
        return errors

    @cached_property
    def _stacked(self) -> Floats:
        """Adding the biases inside the product saves a pass over the result."""
        return np.vstack([self.weights, self.biases])


class Sigmoid(LayerKind):
    """Weights are N(0, gain²/columns), and biases N(0, gain²)."""

    stores = TanhNodes
    smooth_gain = 1.5
    """At this gain, most scaled rows fall on the slope of a node and not on its flats."""

    def configure(
        self, given: LayerConfig, sharpness: float, data: TrainingRows, scaler: Scaler
    ) -> LayerConfig:
        return replace(given, gain=given.gain or self.smooth_gain * sharpness**_GAIN_EXPONENT, gamma=None)

    def fit(self, config: LayerConfig, data: TrainingRows, scaler: Scaler, rng: np.random.Generator) -> Layer:
        assert config.nodes
        assert config.gain
        columns = data.rows.shape[1]
        weights = rng.normal(0, config.gain / np.sqrt(columns), (columns, config.nodes))
        return logistic(weights, rng.normal(0, config.gain, config.nodes))


def logistic(weights: Floats, biases: Floats) -> Layer:
    """σ(xW + b) − ½, divided by √nodes so that one ridge suits any number of nodes."""
    return Layer(TanhNodes(weights / 2, biases / 2), len(biases) + 1, 0.5 / len(biases) ** 0.5)
