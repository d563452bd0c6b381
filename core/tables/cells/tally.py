"""A column of texts as its distinct ones, so that each is read once however often it occurs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from core.arrays import Floats, Ints


@dataclass
class Tally:
    texts: list[str]
    indices: Ints
    """Of each row's text. That of a missing value is −1."""

    @classmethod
    def of(cls, cells: pa.ChunkedArray) -> Self:
        encoded = (cells if pa.types.is_string(cells.type) else cells.cast(pa.string())).dictionary_encode()
        array = encoded.chunk(0) if encoded.num_chunks == 1 else encoded.combine_chunks()
        indices = array.indices.fill_null(-1) if array.null_count else array.indices
        return cls(array.dictionary.to_numpy(zero_copy_only=False).tolist(), indices.to_numpy())

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.indices + 1, minlength=len(self.texts) + 1)[1:]

    @property
    def missing(self) -> int:
        return len(self.indices) - int(self.counts.sum())

    def respelt(self, spellings: list[str]) -> "Tally":
        """Each text is replaced by the spelling at its index. Equal ones are merged, and "" is missing."""
        if spellings == self.texts and "" not in spellings:
            return self
        positions = {"": -1}
        moves = [positions.setdefault(each, len(positions) - 1) for each in spellings]
        return Tally(list(positions)[1:], np.array([*moves, -1], np.int32)[self.indices])

    def by_row(self, values: Floats | list[float]) -> tuple[Floats, Ints]:
        """Given each text's value: the rows' values, and the rows that have a text but no value."""
        spread: Floats = np.append(values, np.nan)[self.indices]
        return spread, np.flatnonzero(np.isnan(spread) & (self.indices >= 0))

    def as_column(self) -> pa.ChunkedArray:
        indices = pa.array(self.indices, mask=self.indices < 0)
        return pa.chunked_array([pa.array(self.texts, pa.string()).take(indices)])
