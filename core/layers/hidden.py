"""The hidden matrix H, one row h(x) for each training row, worked through in blocks."""

from collections.abc import Callable, Iterator
from copy import copy
from functools import cached_property
from typing import Any, Literal, Self, TypeVar

import numpy as np

from core import resources
from core.arrays import Floats, Ints, Mask
from core.evaluation.supervision import Supervision
from core.layers.base import Layer
from core.layers.scaling import Scaler
from core.linalg import Cholesky, times

Result = TypeVar("Result")
Precision = Literal["single", "by size", "double"]

_SINGLE_PRECISION_FROM = 250_000
"""From this many cells H is kept in float32. Sums over blocks, and every factorisation, stay in float64."""


def block_rows(width: int) -> int:
    """About a million cells, which stay in the cache, but enough rows for BLAS to reach its speed."""
    return max(2048, 2**20 // width)


class HiddenMatrix:
    """H with its rows' labels and weights. Blocks beyond `cache_bytes` are made again on each pass."""

    def __init__(
        self,
        rows: Floats,
        supervision: Supervision,
        scaler: Scaler,
        layer: Layer,
        cache_bytes: int,
        precision: Precision,
    ) -> None:
        self.labels, self.classes, self.weights = supervision.labels, supervision.classes, supervision.weights
        self.scaler, self.layer, self.width = scaler, layer, layer.width
        self._factors: dict[float, Cholesky] = {}
        is_safe = layer.nodes.is_bounded and not scaler.is_identity
        is_large = len(rows) * self.width >= _SINGLE_PRECISION_FROM
        is_single = is_safe and {"single": True, "by size": is_large, "double": False}[precision]
        self.dtype: np.dtype[np.floating[Any]] = np.dtype(np.float32 if is_single else np.float64)
        self._rows = rows
        count = -(-len(rows) // block_rows(self.width))
        # An even number of equal blocks keeps two threads equally busy.
        size = -(-len(rows) // (count if count == 1 else count + count % 2))
        self._blocks = [slice(start, start + size) for start in range(0, len(rows), size)]
        affordable = max(0, cache_bytes // (size * self.width * self.dtype.itemsize))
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
        """The shared Gram matrix plus the ridge, factored once for all the settings tried on a fold."""
        if ridge not in self._factors:
            self._factors = {ridge: Cholesky(self.shared_gram, ridge)}
        return self._factors[ridge]

    def restricted(self, rows: Mask) -> Self:
        """The same H with no weight on the other rows, at the price of the smaller part's Gram matrix."""
        if rows.all():
            return self
        fold = copy(self)
        fold._factors, fold.weights = {}, self.weights * rows
        if 2 * rows.sum() > len(rows):
            fold.shared_gram = self.shared_gram - self.gram(self.weights * ~rows)
        else:
            fold.shared_gram = self.gram(fold.weights)
        return fold

    def _make(self, block: slice) -> Floats:
        return self.layer(self.scaler(self._rows[block]).astype(self.dtype, copy=False), block)

    def _total(self, work: Callable[[Floats, slice], Floats]) -> Floats:
        parts = self.map(work)
        total = next(parts).astype(np.float64, copy=False)
        for part in parts:
            total += part
        return total
