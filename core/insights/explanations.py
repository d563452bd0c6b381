"""Why a row got its answer: the Shapley value of each of the user's columns.

The worth of a set of columns is the mean probability of the predicted class over the background rows, each
with those columns taken from the row. With few columns every set is tried. Otherwise each background row is
turned into the row one column at a time, in an order of its own and then in the reverse order, and a column
is credited with the mean change that it makes. Such a pair of walks is exact where no more than two columns
act together, and the errors of different background rows cancel.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import comb, softmax

from core.arrays import Floats, Ints, Mask
from core.insights.background import drawn_from, evenly
from core.insights.drift import Baseline
from core.layers.forest import class_logits
from core.models.model import Model

_EXACT_COLUMNS = 6
"""Up to here, trying every set takes less than twice the steps that walking would."""
_STEPS = 4000
"""With few columns, each background row has as many pairs of walks as make up this many steps."""
_STRATA = 10
"""Among so many neighbours in the background, whose answers are alike, a column changes once in each tenth
of the walk. This Latin hypercube takes about a twentieth off the error."""
_MOST_STEPS, _LEAST_BACKGROUND = 20_000, 8
"""A wide model uses fewer of its background rows, to stay within so many steps."""
_BLOCK_CELLS = 2**17
"""A megabyte of the matrix at a time, which stays in the cache."""
_ROUNDING = 1e-3
"""The most that float32 may move a probability. It is far below the error of one walk."""


@dataclass(frozen=True)
class Explanations:
    """For each row, its baseline and its contributions add up to the probability of its class."""

    labels: Ints
    """The predicted class, as an index in the model's `classes`."""
    baselines: Floats
    """That class's mean probability over the background."""
    contributions: Floats
    """A row for each row, and a column for each of the encoder's `names`."""


@dataclass(frozen=True)
class Explainer:
    """Keep one for each model. Making it costs nothing, and threads may share it."""

    model: Model
    baseline: Baseline
    """Read only if the model has no background of its own."""

    def explain(self, codes: Floats) -> Explanations:
        """Each row is worked out alone and with a fixed seed, so it always gets the same explanation."""
        labels, contributions = np.empty(len(codes), int), np.empty((len(codes), self._columns))
        shapley_values = self._by_every_set if self._columns <= _EXACT_COLUMNS else self._by_walks
        for at, row in enumerate(codes):
            (label,), (probabilities,) = self.model.labels_and_probabilities(row[None].copy())
            labels[at], contributions[at] = label, shapley_values(row, label, probabilities[label])
        return Explanations(labels, self._usual.mean(axis=0)[labels], contributions)

    @property
    def steps(self) -> int:
        """At most so many rows go through the model to explain one."""
        if self._columns <= _EXACT_COLUMNS:
            return len(self._background) << self._columns
        return int(self._ranks.size)

    def _by_every_set(self, row: Floats, label: int, probability: float) -> Floats:
        count, rows = self._columns, len(self._background)
        sets = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(bool)
        codes = self._mixed(row, np.tile(np.arange(rows), len(sets)), sets.T.repeat(rows, axis=1))
        worths = self._probabilities(codes)[:, label].reshape(-1, rows).mean(axis=1)
        # For each set and column: what the column adds to the rest of the set, which is 0 if it is not in it.
        gains = worths[:, None] - worths[np.arange(len(sets))[:, None] & ~(1 << np.arange(count))]
        sizes = sets.sum(axis=1).clip(min=1)
        values: Floats = 1 / (sizes * comb(count, sizes)) @ gains
        return values

    def _by_walks(self, row: Floats, label: int, probability: float) -> Floats:
        ranks, orders = self._ranks, self._orders
        starts = np.arange(len(orders)) % len(self._background)
        # A step that changes nothing needs no work, and among categories that is about every second one.
        walks, steps = np.nonzero(self._differences(row)[starts[:, None], orders])
        is_last, is_first = (np.diff(walks, **{end: -1}) != 0 for end in ("append", "prepend"))
        # Both ends of a walk are in float64, so that its changes add up exactly.
        after, inner = np.full(len(walks), probability), np.flatnonzero(~is_last)
        probabilities_of = self._rounded_probabilities if self._can_round else self._probabilities
        size = max(_BLOCK_CELLS // max(self.model.encoder.width, len(self.model.predictor.scorer.planes)), 64)
        for block in (inner[at : at + size] for at in range(0, len(inner), size)):
            codes = self._mixed(row, starts[walks[block]], ranks.take(walks[block], axis=1) <= steps[block])
            after[block] = probabilities_of(codes)[:, label]
        before = np.where(is_first, self._usual[starts[walks], label], np.roll(after, 1))
        return np.bincount(orders[walks, steps], after - before, self._columns) / len(orders)

    def _differences(self, row: Floats) -> Mask:
        """For each background row and column: whether the row has another value."""
        differs = (self._background != row) & ~(np.isnan(self._background) & np.isnan(row))
        for at, codes in self.model.encoder.column_index.text_codes.items():
            differs[:, at] = differs[:, codes].any(axis=1)
        by_column: Mask = differs[:, : self._columns]
        return by_column

    def _mixed(self, row: Floats, starts: Ints, is_taken: Mask) -> Floats:
        """These background rows, each with the values that a column of `is_taken` marks taken from the row.

        The result is stored column by column, which is how the encoder, the scaler and the trees read it.
        """
        return np.where(is_taken[self._owners], row[:, None], self._background.T.take(starts, axis=1)).T

    def _rounded_probabilities(self, codes: Floats) -> Floats:
        """With the nodes in float32, which takes a third of the time."""
        predictor, rows = self.model.predictor, self.model.encoder.expand(codes)
        scorer, trees = predictor.scorer, predictor.scorer.tree_logits(rows)
        scores = scorer.decision_rule.scores(scorer.values(scorer.scaler(rows, np.float32), trees))
        logits = predictor.calibration.logits(scores, None if trees is None else class_logits(trees))
        # NumPy sums a few long columns far sooner than many short rows.
        return softmax(np.asfortranarray(logits), axis=1)

    def _probabilities(self, codes: Floats) -> Floats:
        return self.model.labels_and_probabilities(codes)[1]

    @cached_property
    def _can_round(self) -> bool:
        return bool(np.abs(self._rounded_probabilities(self._background) - self._usual).max() <= _ROUNDING)

    @property
    def _columns(self) -> int:
        return len(self.model.encoder.features)

    @cached_property
    def _owners(self) -> Ints:
        """The column that each code comes from."""
        index = self.model.encoder.column_index
        owners = np.arange(index.code_count)
        for at, codes in index.text_codes.items():
            owners[codes] = at
        return owners

    @cached_property
    def _background(self) -> Floats:
        rows = self.model.background
        rows = drawn_from(self.baseline, self.model.encoder) if rows is None else rows
        count = min(max(_MOST_STEPS // (2 * self._columns), _LEAST_BACKGROUND), len(rows))
        return rows[evenly(np.ones(len(rows)), count)]

    @cached_property
    def _usual(self) -> Floats:
        """The background's probabilities."""
        return self._probabilities(self._background)

    @cached_property
    def _ranks(self) -> Ints:
        """For each column, the step at which it changes in each walk."""
        rows, count = len(self._background), self._columns
        pairs = rows * max(_STEPS // (2 * count * rows), 1)
        rng, shape = np.random.default_rng(0), (-(-pairs // _STRATA), _STRATA, count)
        times = rng.random(shape).argsort(axis=1) + rng.random(shape)
        ranks = times.reshape(-1, count)[:pairs].argsort(axis=1).argsort(axis=1)
        return np.vstack([ranks, count - 1 - ranks]).T.copy()

    @cached_property
    def _orders(self) -> Ints:
        """For each walk, the column that changes at each step."""
        return self._ranks.T.argsort(axis=1)
