"""The matrix H, one row h(x) for each training row, worked through in blocks."""

from collections.abc import Callable, Iterator
from copy import copy
from functools import cached_property
from typing import Any, Literal, Self, TypeVar

import numpy as np

from core import resources
from core.arrays import Floats, Ints, Mask
from core.layers.base import Layer, Linear
from core.layers.scaling import Scaler
from core.linalg import Cholesky

Result = TypeVar("Result")
Precision = Literal["single", "by size", "double"]

_SINGLE_PRECISION_FROM = 250_000
"""From this many cells H is kept in float32. Sums over blocks, and every factorisation, stay in float64."""


def times(vectors: Floats, matrix: Floats) -> Floats:
    """vectors @ matrix, in the matrix's precision. BLAS is twice as fast on a few vectors one by one."""
    vectors = vectors.astype(matrix.dtype, copy=False)
    if vectors.ndim == 2 and len(vectors) <= 6:
        return np.array([np.dot(vector, matrix) for vector in vectors])
    product: Floats = np.dot(vectors, matrix)
    return product


def block_rows(width: int) -> int:
    return max(2048, 2**20 // width)


class Design:
    """H with its rows' labels and weights. Blocks that do not fit in `room` bytes are remade on each pass."""

    def __init__(
        self,
        rows: Floats,
        labels: Ints,
        weights: Floats,
        scaler: Scaler,
        layer: Layer,
        room: int,
        precision: Precision,
    ) -> None:
        self.labels = labels
        self.weights = weights
        self._factors: dict[float, Cholesky] = {}
        self.width = layer.width
        is_tame = not (isinstance(layer.nodes, Linear) or scaler.is_identity)
        is_large = len(rows) * self.width >= _SINGLE_PRECISION_FROM
        is_single = is_tame and {"single": True, "by size": is_large, "double": False}[precision]
        self.dtype: np.dtype[np.floating[Any]] = np.dtype(np.float32 if is_single else np.float64)
        self._rows, self._scaler, self._layer = rows, scaler, layer
        count = -(-len(rows) // block_rows(self.width))
        size = -(-len(rows) // (count if count == 1 else count + count % 2))
        self._blocks = [slice(start, start + size) for start in range(0, len(rows), size)]
        affordable = max(0, room // (size * self.width * self.dtype.itemsize))
        self._kept = list(resources.spread(self._make, self._blocks[:affordable]))

    def map(self, work: Callable[[Floats, slice], Result]) -> Iterator[Result]:
        """Apply `work` to each block of H and the rows that it holds."""

        def run(index: int) -> Result:
            block = self._blocks[index]
            return work(self._kept[index] if index < len(self._kept) else self._make(block), block)

        return resources.spread(run, range(len(self._blocks)))

    def values(self, planes: Floats, rows: Mask | None = None) -> Floats:
        """f(x): one row for each plane, one column for each training row or for those chosen."""
        parts = self.map(
            lambda hidden, block: times(planes, (hidden if rows is None else hidden[rows[block]]).T)
        )
        return np.concatenate(list(parts), axis=-1, dtype=np.float64)

    def take(self, rows: Mask) -> Floats:
        parts = self.map(lambda hidden, block: hidden[rows[block]])
        return np.concatenate(list(parts), dtype=np.float64)

    def combine(self, coefficients: Floats) -> Floats:
        """Hᵀc."""
        return self._total(lambda hidden, block: times(coefficients[..., block], hidden))

    def combine_targets(self, classes: Ints, own: float = 0.0) -> Floats:
        """HᵀWt for each class, with targets t of `own` on its rows and −1 on the others."""

        def of_block(hidden: Floats, block: slice) -> Floats:
            targets = np.where(self.labels[block] == classes[:, None], own, -1.0)
            return times(targets * self.weights[block], hidden)

        return self._total(of_block)

    def gram(self, weights: Floats, *, precise: bool = False, centre: Floats | None = None) -> Floats:
        """HᵀWH, about `centre` if given. Weights of very different sizes need `precise`: float64."""
        roots = np.sqrt(weights, dtype=np.float64 if precise else self.dtype)

        def product(hidden: Floats, block: slice) -> Floats:
            root = roots[block]
            if not root.all():
                hidden, root = hidden[root > 0], root[root > 0]
            if centre is not None:
                hidden = hidden - centre
            weighted = hidden.astype(root.dtype, copy=False) if (root == 1).all() else hidden * root[:, None]
            return weighted.T @ weighted

        return self._total(product)

    @cached_property
    def shared_gram(self) -> Floats:
        """HᵀWH with the rows' own weights: the one Gram matrix that serves every plane."""
        return self.gram(self.weights)

    def factor(self, ridge: float) -> Cholesky:
        """Of the shared Gram matrix. Settings that are tried on one fold share it."""
        if ridge not in self._factors:
            self._factors = {ridge: Cholesky(self.shared_gram, ridge)}
        return self._factors[ridge]

    def without(self, rows: Mask) -> Self:
        """The same H with some rows left out of the fit, at the price of those rows' Gram matrix alone."""
        fold = copy(self)
        fold._factors = {}
        fold.weights = self.weights * ~rows
        fold.shared_gram = self.shared_gram - self.gram(self.weights * rows)
        return fold

    def _make(self, block: slice) -> Floats:
        return self._layer(self._scaler(self._rows[block]).astype(self.dtype, copy=False))

    def _total(self, work: Callable[[Floats, slice], Floats]) -> Floats:
        parts = self.map(work)
        total = next(parts).astype(np.float64, copy=False)
        for part in parts:
            total += part
        return total
