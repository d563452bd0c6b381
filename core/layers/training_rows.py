"""The rows that layers are fitted to, with the samples and splits that all layers share."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from core import resources
from core.arrays import Floats, Ints, Mask
from core.evaluation.splitters import Split
from core.evaluation.supervision import Supervision
from core.layers.outliers import is_typical

Result = TypeVar("Result")

_SAMPLE_ROWS = 4000
"""They place a median within about 0.02 deviations, which is all that a scaler needs."""
_BYTES_PER_CELL = 100
"""Room for a dozen arrays of float64 as large as a sample."""
_LEAST_SAMPLE = 1000
"""A smaller sample would change the model more than it saved memory."""


class TrainingRows:
    def __init__(self, rows: Floats, supervision: Supervision, seed: int) -> None:
        self.rows, self.supervision, self.seed = rows, supervision, seed
        self.shuffled: Ints = np.random.default_rng(seed).permutation(len(rows))
        self._made: dict[object, Any] = {}

    def once(self, make: "Callable[[TrainingRows], Result]") -> Result:
        """For something costly that several layers share."""
        if make not in self._made:
            self._made[make] = make(self)
        made: Result = self._made[make]
        return made

    @cached_property
    def splits(self) -> list[Split]:
        """Those on which a model is tuned and calibrated."""
        return self.supervision.first_splits(self.supervision.splits(self.seed))

    @cached_property
    def sample(self) -> Floats:
        return self.rows[self.shuffled[:_SAMPLE_ROWS]]

    @cached_property
    def typical(self) -> Floats:
        """The sample without its isolated rows."""
        return self.sample[self._is_typical]

    @cached_property
    def typical_first(self) -> Ints:
        """All rows in random order, but with those known to be isolated last."""
        sampled, rest = np.split(self.shuffled, [_SAMPLE_ROWS])
        return np.concatenate([sampled[self._is_typical], rest, sampled[~self._is_typical]])

    def affordable_rows(self, wanted: int, nodes: int = 0) -> int:
        """As many as the memory budget allows, if each has a cell for every column, class or node."""
        breadth = max(self.rows.shape[1], len(self.supervision.classes), nodes)
        return min(wanted, max(resources.budget() // (_BYTES_PER_CELL * breadth), _LEAST_SAMPLE))

    @cached_property
    def _is_typical(self) -> Mask:
        return is_typical(self.sample)
