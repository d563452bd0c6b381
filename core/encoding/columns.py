"""Where each feature's columns lie in the matrix, as index arrays."""

from collections.abc import Sequence

import numpy as np

from core.arrays import Floats, Ints
from core.encoding.features import CategoryFeature, DateFeature, Feature, NumberFeature
from core.encoding.learned import RatedFeature, TextFeature
from core.encoding.pairs import Pair


class ColumnIndex:
    """The matrix has every number and date, their missing flags, their cycles, and the categories' flags.

    Then comes a block for each feature that learns from the labels, and for each pair. A block starts with
    its effect. If there are several, the sum of their effects comes last.
    """

    def __init__(self, features: Sequence[Feature], pairs: Sequence[Pair]) -> None:
        numbers = {at: each for at, each in enumerate(features) if isinstance(each, NumberFeature)}
        cycles = [
            (at, period)
            for at, each in enumerate(numbers.values())
            if isinstance(each, DateFeature)
            for period in each.periods
        ]
        self.numbers: Ints = np.array(list(numbers), int)
        self.medians: Floats = np.array([each.median for each in numbers.values()])
        self.flagged: Ints = np.flatnonzero([each.has_flag for each in numbers.values()])
        self.cycled: Ints = np.array([at for at, _ in cycles], int)
        """Like `flagged`, these are positions among the `numbers`."""
        self.frequencies: Floats = np.array([2 * np.pi / period for _, period in cycles])

        categories = {at: each for at, each in enumerate(features) if isinstance(each, CategoryFeature)}
        flags = [(at, level) for at, each in categories.items() for level in range(each.flags)]
        self.flag_features: Ints = np.array([at for at, _ in flags], int)
        self.flag_levels: Floats = np.array([level for _, level in flags], float)

        self.learners = {
            at: each for at, each in enumerate(features) if isinstance(each, RatedFeature | TextFeature)
        }
        self.text_codes: dict[int, list[int]] = {}
        """For each text, the columns of the codes that hold its effect, and then its own."""
        self.code_count = len(features)
        for at, each in self.learners.items():
            if isinstance(each, TextFeature):
                self.text_codes[at] = [*range(self.code_count, self.code_count + each.directions), at]
                self.code_count += each.directions

        plain = [
            self.numbers,
            self.numbers[self.flagged],
            *[self.numbers[self.cycled]] * 2,
            self.flag_features,
        ]
        owners = [(at, at) for at in np.concatenate(plain).tolist()]
        blocks = [(at, at, each.block_width, each.directions) for at, each in self.learners.items()]
        for pair in pairs:
            blocks.append(
                (pair.first.position, pair.second.position, pair.effects.shape[1], pair.effects.shape[1])
            )
        effects = []
        for first, second, width, directions in blocks:
            effects.append(range(len(owners), len(owners) + directions))
            owners += [(first, second)] * width
        self.effects: Ints = np.array(effects, int) if len(effects) > 1 else np.zeros((0, 0), int)
        """A row for each block, if their effects are summed."""
        owners += [(len(features), len(features))] * self.effects.shape[1]
        self.owners: Ints = np.array(owners, int).T
        """Two rows: the features that each column comes from, which differ only for a pair."""
