"""The rbf layer: a Gaussian kernel to landmark rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, lapack
from scipy.spatial.distance import pdist, squareform

from core.arrays import Floats
from core.graph import Graph
from core.layers.base import Layer, LayerConfig, LayerKind, Nodes
from core.layers.scaling import Scaler
from core.layers.training_rows import TrainingRows

_JITTER = 1e-6
"""Added to the landmarks' kernel matrix, which is singular when two of them coincide."""
_LEAST_EXPONENT = -40
"""The kernel is as good as 0 here, and subnormal numbers would slow every later product."""
_SMOOTH_GAMMA = 0.3
"""In units of `unit_gamma`: two typical rows then have a kernel of about one half."""


@dataclass(frozen=True)
class GaussianNodes(Nodes):
    """exp(−γ‖x − z‖²) for each landmark z."""

    landmarks: Floats
    gamma: float

    is_bounded = True

    def activate(self, rows: Floats) -> Floats:
        centre, weights = self._expansion
        extended = np.ones((len(rows), len(weights)), rows.dtype)
        offsets = np.subtract(rows, centre, out=extended[:, 2:])
        np.vecdot(offsets, offsets, out=extended[:, 0])
        exponents = extended @ weights.astype(rows.dtype, copy=False)
        # Rounding can take an exponent past 0.
        return np.exp(exponents.clip(_LEAST_EXPONENT, 0, out=exponents), out=exponents)

    def export(self, graph: Graph, rows: str) -> str:
        centre, weights = self._expansion
        offsets = graph("Sub", rows, centre)
        exponents = graph("Add", graph("MatMul", offsets, weights[2:]), weights[1])
        lengths = graph("Mul", graph("ReduceSumSquare", offsets, [1]), weights[0, 0])
        return graph("Exp", graph("Min", graph("Add", exponents, lengths), 0.0))

    def rounding_errors(self, extents: Floats) -> Floats:
        # The exponent's terms are large only near a distant landmark, or where the kernel is nearly 0.
        errors: Floats = 2 + 4 * self.gamma * (self.landmarks**2).sum(axis=1)
        return errors

    def mean_square_slopes(self, planes: Floats, rows: Floats) -> Floats:
        """For each column, the square of ∂f/∂x: averaged over the rows and summed over the planes."""
        kernel = self.activate(rows)
        total = np.zeros(rows.shape[1])
        for weights in planes[:, :-1]:
            slopes = kernel @ (weights[:, None] * self.landmarks) - (kernel @ weights)[:, None] * rows
            total += (2 * self.gamma) ** 2 * (slopes * slopes).mean(axis=0)
        return total

    @cached_property
    def _expansion(self) -> tuple[Floats, Floats]:
        """The exponent as one product with [‖x‖², 1, x], about a centre that keeps the terms small."""
        centre = np.median(self.landmarks, axis=0)
        offsets = self.landmarks - centre
        terms = np.vstack([np.ones(len(offsets)), np.vecdot(offsets, offsets), -2 * offsets.T])
        return centre, -self.gamma * terms


class Rbf(LayerKind):
    stores = GaussianNodes

    def configure(
        self, given: LayerConfig, sharpness: float, data: TrainingRows, scaler: Scaler
    ) -> LayerConfig:
        gamma = given.gamma or _SMOOTH_GAMMA * sharpness * unit_gamma(scaler(data.typical))
        return replace(given, gain=None, gamma=gamma)

    def fit(self, config: LayerConfig, data: TrainingRows, scaler: Scaler, rng: np.random.Generator) -> Layer:
        assert config.gamma
        # A landmark at an isolated row would serve that row alone.
        return nystroem(GaussianNodes(scaler(data.rows[data.typical_first[: config.nodes]]), config.gamma))

    def node_count(self, nodes: int, rows: int, columns: int) -> int:
        return min(nodes, rows)


def unit_gamma(rows: Floats) -> float:
    """The γ under which two of these rows have a kernel of about e⁻²."""
    return 1 / max(float(rows.var(axis=0).sum()), 1e-12)


def nystroem(nodes: GaussianNodes) -> Layer:
    """The Nyström map: h(x)·h(z) is the Gaussian kernel, exactly so where z is a landmark."""
    exponents = -nodes.gamma * pdist(nodes.landmarks, "sqeuclidean")
    kernel = squareform(np.exp(np.maximum(exponents, _LEAST_EXPONENT)))
    np.fill_diagonal(kernel, 1 + _JITTER)
    whitening, _ = lapack.dtrtri(cholesky(kernel, lower=True, check_finite=False), lower=True)
    return Layer(nodes, len(kernel) + 1, whitening)
