"""All that is needed to turn a user's rows into the user's labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats, Ints
from core.encoding.encoder import Encoder
from core.models.predictor import Predictor
from core.tables.labels import Label

_BLOCK_CELLS = 2**17
"""A megabyte of the matrix at a time, which stays in the cache until the predictor reads it."""


@dataclass(frozen=True)
class Model:
    """Its methods take the encoder's codes, and give each row's index in `classes`."""

    encoder: Encoder
    predictor: Predictor
    classes: tuple[Label, ...]
    background: Floats | None = None
    """The codes of a few training rows, with which an explanation compares a row."""

    @cached_property
    def class_array(self) -> NDArray[Any]:
        return np.array(self.classes, object if isinstance(self.classes[0], str) else None)

    @cached_property
    def row_cost(self) -> int:
        """The nodes or the planes, whichever are more, and any trees. A row's time grows with it."""
        scorer = self.predictor.scorer
        return int(max(scorer.planes.shape)) + (scorer.forest.leaves[:, 0].size if scorer.forest else 0)

    def labels(self, codes: Floats) -> Ints:
        return np.concatenate([self.predictor.labels(matrix) for matrix in self._matrices(codes)])

    def labels_and_probabilities(self, codes: Floats) -> tuple[Ints, Floats]:
        labels, probabilities = zip(
            *map(self.predictor.labels_and_probabilities, self._matrices(codes)), strict=True
        )
        return np.concatenate(labels), np.concatenate(probabilities)

    def _matrices(self, codes: Floats) -> Iterator[Floats]:
        """The wide matrix is never held whole."""
        size = max(_BLOCK_CELLS // self.encoder.width, 256)
        return (self.encoder.expand(codes[at : at + size]) for at in range(0, max(len(codes), 1), size))
