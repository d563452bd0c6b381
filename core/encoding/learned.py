"""The features that learn from the labels: a category of many values, and text.

Each gives an effect, which is its part in one additive model of the classes. `learning` fits that model.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import coo_array

from core.arrays import Floats
from core.encoding import grams
from core.encoding.features import CategoryFeature, Feature, plain_text
from core.tables.cells import categories
from core.tables.cells.tally import Tally

FLAGGED_LEVELS = 12
"""Of a rated category's levels, only the commonest have enough rows for a flag to add to their rates."""


@dataclass(frozen=True)
class RatedFeature(CategoryFeature):
    """Flags for its commonest levels, and then the level's row of `table`. Its levels go by falling size."""

    table: Floats
    """For each level, and last for a new one: its effect, its class rates, and the log of its size."""

    @property
    def flags(self) -> int:
        return FLAGGED_LEVELS

    @property
    def block_width(self) -> int:
        return int(self.table.shape[1])

    @property
    def directions(self) -> int:
        return int(self.table.shape[1]) // 2

    @property
    def unknown(self) -> int:
        """The last row of `table`, which is also the one that `NO_VALUE` indexes."""
        return len(self.levels)


@dataclass(frozen=True)
class TextFeature(Feature):
    """The log of the text's length, and its effect: the sum of the weights of its n-grams."""

    buckets: Floats
    """Those that have weights."""
    weights: Floats

    type = "text"

    @property
    def block_width(self) -> int:
        return 1 + self.directions

    @property
    def directions(self) -> int:
        return int(self.weights.shape[1])

    def read_plain(self, cells: Sequence[Any]) -> Floats | None:
        try:
            return self.codes_of(["" if cell is None else plain_text(cell) for cell in cells])
        except TypeError:
            return None

    def read_column(self, cells: pa.ChunkedArray) -> Floats:
        tally = Tally.of(cells)
        return self.codes_of([*tally.texts, ""])[tally.indices]

    def codes_of(self, texts: Sequence[str]) -> Floats:
        """Unlike any other feature's, these fill several columns."""
        codes = np.zeros((len(texts), self.block_width))
        texts = list(map(categories.tidy, texts))
        codes[:, 0] = np.log1p(list(map(len, texts)))
        for start in range(0, len(texts), grams.BLOCK_TEXTS) if len(self.buckets) else ():
            block = slice(start, start + grams.BLOCK_TEXTS)
            bags, (positions, weights) = grams.bags_of(texts[block]), self._lookup
            known = coo_array((bags.data, (bags.row, positions[bags.col])), (bags.shape[0], len(weights)))
            codes[block, 1:] = (known @ weights).reshape(-1, self.directions)
        return codes

    @cached_property
    def _lookup(self) -> tuple[NDArray[np.int32], Floats]:
        """Each bucket's row among the weights, where row 0 is zero."""
        positions = np.zeros(2**grams.BUCKET_BITS, np.int32)
        positions[self.buckets.astype(int)] = np.arange(1, len(self.buckets) + 1)
        return positions, np.vstack([np.zeros(self.weights.shape[1]), self.weights])
