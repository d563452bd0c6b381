"""Layers: the map h(x) from a scaled row to the space in which the planes lie."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.linalg import cholesky, lapack
from scipy.spatial.distance import pdist, squareform

from core.arrays import Floats

LayerName = Literal["linear", "sigmoid", "sparse", "rbf", "greedy"]

_JITTER = 1e-6
"""Added to the landmarks' kernel matrix, which is singular when two of them coincide."""


@dataclass(frozen=True)
class Linear:
    """The row itself."""

    def activate(self, rows: Floats) -> Floats:
        return rows


@dataclass(frozen=True)
class Sigmoid:
    """tanh(xW + b), which is the logistic function of twice that, centred and doubled."""

    weights: Floats
    biases: Floats

    def activate(self, rows: Floats) -> Floats:
        extended = np.empty_like(rows, shape=(len(rows), len(self.weights) + 1))
        extended[:, :-1], extended[:, -1] = rows, 1
        sums = extended @ self._stacked.astype(rows.dtype, copy=False)
        return np.tanh(sums, out=sums)

    @cached_property
    def _stacked(self) -> Floats:
        """Adding the biases inside the product saves a pass over the result."""
        return np.vstack([self.weights, self.biases])


@dataclass(frozen=True)
class Gaussian:
    """exp(−γ‖x − z‖²) for each landmark z."""

    landmarks: Floats
    gamma: float

    def activate(self, rows: Floats) -> Floats:
        centre, weights = self.expansion
        extended = np.ones((len(rows), len(weights)), rows.dtype)
        offsets = np.subtract(rows, centre, out=extended[:, 2:])
        np.vecdot(offsets, offsets, out=extended[:, 0])
        exponents = extended @ weights.astype(rows.dtype, copy=False)
        # Rounding can pass 0, and subnormal results would slow every later product.
        return np.exp(exponents.clip(-40, 0, out=exponents), out=exponents)

    def mean_square_slopes(self, planes: Floats, rows: Floats) -> Floats:
        """For each column, the square of ∂f/∂x: averaged over the rows and summed over the planes."""
        kernel = self.activate(rows)
        total = np.zeros(rows.shape[1])
        for weights in planes[:, :-1]:
            slopes = kernel @ (weights[:, None] * self.landmarks) - (kernel @ weights)[:, None] * rows
            total += (2 * self.gamma) ** 2 * (slopes * slopes).mean(axis=0)
        return total

    @cached_property
    def expansion(self) -> tuple[Floats, Floats]:
        """The exponent as one product with [‖x‖², 1, x], about a centre that keeps the terms small."""
        centre = np.median(self.landmarks, axis=0)
        offsets = self.landmarks - centre
        terms = np.vstack([np.ones(len(offsets)), np.vecdot(offsets, offsets), -2 * offsets.T])
        return centre, -self.gamma * terms


Nodes = Linear | Sigmoid | Gaussian


@dataclass(frozen=True)
class Layer:
    """h(x) = [mixing · nodes(x), 1], where `mixing` is a number or a matrix."""

    nodes: Nodes
    width: int
    """The length of h(x), the constant included."""
    mixing: float | Floats = 1.0

    def __call__(self, rows: Floats) -> Floats:
        hidden = np.empty((len(rows), self.width), rows.dtype)
        if isinstance(self.mixing, np.ndarray):
            mixing = self.mixing.astype(rows.dtype, copy=False)
            np.matmul(self.nodes.activate(rows), mixing.T, out=hidden[:, :-1])
        else:
            np.multiply(self.nodes.activate(rows), self.mixing, out=hidden[:, :-1])
        hidden[:, -1] = 1
        return hidden

    def unmixed(self, planes: Floats) -> Floats:
        """The same planes over the bare nodes, so that a prediction need not mix."""
        return np.column_stack([np.dot(planes[:, :-1], self.mixing), planes[:, -1]])


def linear(columns: int) -> Layer:
    return Layer(Linear(), columns + 1)


def sigmoid(columns: int, nodes: int, gain: float, rng: np.random.Generator) -> Layer:
    """The extreme learning machine's random nodes, with weights N(0, gain²/d)."""
    weights = rng.normal(0, gain / np.sqrt(columns), (columns, nodes))
    return logistic(weights, rng.normal(0, gain, nodes))


def sparse(rows: Floats, nodes: int, gain: float, rng: np.random.Generator) -> Layer:
    """Sigmoid nodes that each read one to three columns and switch at a training row."""
    columns = rows.shape[1]
    reads = np.minimum(rng.integers(1, 4, nodes), columns)
    is_read = rng.random((columns, nodes)).argsort(axis=0) < reads
    weights = rng.normal(size=(columns, nodes)) * is_read
    weights *= gain / np.linalg.norm(weights, axis=0)
    anchors = rows[rng.integers(len(rows), size=nodes)]
    return logistic(weights, -np.einsum("ij,ji->i", anchors, weights))


def rbf(landmarks: Floats, gamma: float) -> Layer:
    """The Nyström map: h(x)·h(z) is the Gaussian kernel, exactly so where z is a landmark."""
    kernel = squareform(np.exp(np.maximum(-gamma * pdist(landmarks, "sqeuclidean"), -40)))
    np.fill_diagonal(kernel, 1 + _JITTER)
    whitening, _ = lapack.dtrtri(cholesky(kernel, lower=True, check_finite=False), lower=True)
    return Layer(Gaussian(landmarks, gamma), len(kernel) + 1, whitening)


def logistic(weights: Floats, biases: Floats) -> Layer:
    """σ(xW + b) − ½, divided by √nodes so that one ridge suits any number of nodes."""
    return Layer(Sigmoid(weights / 2, biases / 2), len(biases) + 1, 0.5 / len(biases) ** 0.5)
