"""Fit an encoder to the labels, and encode its own training rows as if they were new.

A row's label must not show in its own rates and effects, or the classifier would trust them far too much. So
each split's test rows are encoded by what its training rows teach. The encoder that is kept learns from all.
"""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, hstack, vstack

from core import resources
from core.arrays import Floats, Ints
from core.encoding import additive, grams, pairs
from core.encoding.encoder import Encoder
from core.encoding.features import CategoryFeature
from core.encoding.fitting import direction_count
from core.encoding.learned import RatedFeature, TextFeature
from core.evaluation.supervision import Supervision
from core.tables.cells import categories
from core.tables.cells.tally import Tally

Design = csr_array[np.float32]

_BINS = 12
"""A number enters the additive model only so that its share is not credited to the categories."""
_PRIOR_ROWS = (2.0, 300.0)
"""The least and the most that a level's rates are shrunk by, as rows of the average class mix."""
_BIN_PRIOR_ROWS = 30.0
_TEXT_SCALES = (1.0, 0.5, 0.25, 0.125)
"""Each step down is four times the ridge. Wrong labels and a weak signal call for the lower ones."""
_MOST_BUCKETS = 2**17
_MOST_ENTRIES = 2e7
"""Of the additive model's design, times its targets. Past them it is fitted to a sample of the rows."""
_GRAMS_PER_CHARACTER = 2


def fit_encode(table: pa.Table, supervision: Supervision, seed: int) -> tuple[Encoder, Floats]:
    """The encoder, and the matrix to train on."""
    encoder = Encoder.fit(table, supervision)
    codes = encoder.read_table(table)
    candidates = pairs.candidates(codes, encoder.features, len(supervision.classes))
    if not (encoder.column_index.learners or candidates):
        return encoder, np.ascontiguousarray(encoder.expand(codes))
    with resources.own_threads(wanted=True):
        learning = _Learning(encoder, table, codes, supervision, seed)
        learned = {position: learning.learn(position) for position in encoder.column_index.learners}
        paired = learning.learn_pairs(candidates)
    features = tuple(learned[at][0] if at in learned else each for at, each in enumerate(encoder.features))
    encoder = Encoder(features, tuple(pair for pair, _ in paired))
    return encoder, np.ascontiguousarray(
        encoder.expand(codes, [block for _, block in (*learned.values(), *paired)])
    )


@dataclass(frozen=True)
class _Block:
    """A feature's columns of the design, each multiplied by its scale so that one ridge suits them all."""

    design: Design
    scales: Floats
    buckets: Ints | None = None


class _Learning:
    """Fit 0 is to all rows, and fit i to the training rows of split i."""

    def __init__(
        self, encoder: Encoder, table: pa.Table, codes: Floats, supervision: Supervision, seed: int
    ) -> None:
        self._encoder, self._table, self._codes = encoder, table, codes
        splits, rng = supervision.splits(seed), np.random.default_rng(seed)
        self._weights = supervision.weights / supervision.weights.mean()
        self._fit_weights = np.array([self._weights, *(self._weights * each.train for each in splits)])
        # A row that no split tests has fit −1, which has learned nothing.
        self._fit_of_row = np.select([each.test for each in splits], range(1, len(splits) + 1), -1)
        targets = _class_directions(len(supervision.classes), rng)[supervision.labels]
        self._targets = targets - np.average(targets, axis=0, weights=self._weights)

        self._sample = np.sort(rng.permutation(len(codes))[: self._affordable_rows()])
        self._blocks = list(map(self._block, range(len(encoder.features))))
        design = hstack([each.design for each in self._blocks], format="csr")
        fits = additive.fit_ridges(design, self._targets[self._sample], self._fit_weights[:, self._sample])
        self._residuals = (self._targets[self._sample] - design @ each for each in fits)
        ends = np.cumsum([len(each.scales) for each in self._blocks])
        self._coefficients = np.split(fits, ends[:-1], axis=1)

    def learn(self, position: int) -> tuple[RatedFeature | TextFeature, Floats]:
        """The feature with what it has learned, and its learned columns for the training rows."""
        feature, block = self._encoder.features[position], self._blocks[position]
        coefficients = self._coefficients[position]
        effects = coefficients * block.scales[:, None]
        if isinstance(feature, RatedFeature):
            return self._rated(feature, self._levels(position), effects)
        assert isinstance(feature, TextFeature)
        assert block.buckets is not None
        feature = replace(feature, buckets=block.buckets.astype(float), weights=effects[0])
        # The rows outside the sample are new to every fit.
        is_whole = len(self._sample) == len(self._codes)
        found: Floats = np.zeros((len(self._codes), effects.shape[2]))
        if not is_whole:
            found = feature.read_column(self._table[feature.name])[:, 1:]
            found[self._sample] = 0
        for fit in range(1, len(effects)):
            is_tested = self._fit_of_row[self._sample] == fit
            found[self._sample[is_tested]] = block.design[is_tested] @ coefficients[fit]
        return feature, np.column_stack([found, self._codes[:, position]])

    def learn_pairs(self, candidates: list[pairs.Pair]) -> list[tuple[pairs.Pair, Floats]]:
        """The strongest, each with its effects and its column for the training rows."""
        if not candidates:
            return []
        codes, residuals = self._codes[self._sample], list(self._residuals)
        weights, learned = self._fit_weights[:, self._sample], []
        for pair in pairs.strongest(candidates, codes, residuals[0]):
            cells, tables = (
                pair.cells(codes),
                np.zeros((len(residuals) + 1, pair.cell_count, residuals[0].shape[1])),
            )
            prior_rows = _prior_rows(cells, residuals[0], weights[0])
            for fit, each in enumerate(residuals):
                tables[fit] = _shrunk_means(cells, each, weights[fit], prior_rows, pair.cell_count)
                # Pairs that share a column must not both claim what is left.
                each -= tables[fit, cells]
            learned.append(
                (replace(pair, effects=tables[0]), tables[self._fit_of_row, pair.cells(self._codes)])
            )
        return learned

    def _rated(self, feature: RatedFeature, levels: Ints, effects: Floats) -> tuple[RatedFeature, Floats]:
        count, prior_rows = len(feature.table), _prior_rows(levels, self._targets, self._weights)
        tables = np.zeros((len(effects) + 1, count, 2 * effects.shape[2]))
        for fit, weights in enumerate(self._fit_weights):
            tables[fit] = np.hstack(
                [effects[fit], _shrunk_means(levels, self._targets, weights, prior_rows, count)]
            )
        tables[:, feature.unknown] = 0
        # Between folds, a flagged level's rates would differ just enough to give away each fold's labels.
        tables[1:, : feature.flags] = tables[0, : feature.flags]
        sizes = np.bincount(levels, self._weights, count) * (np.arange(count) != feature.unknown)
        others = np.log1p((sizes[levels] - self._weights).clip(min=0))
        learned = replace(feature, table=np.column_stack([tables[0], np.log1p(sizes)]))
        return learned, np.column_stack([tables[self._fit_of_row, levels], others])

    def _block(self, position: int) -> _Block:
        feature = self._encoder.features[position]
        if isinstance(feature, TextFeature):
            return self._shrunk(_text_block(self._table[feature.name].take(self._sample)))
        if isinstance(feature, CategoryFeature):
            levels = self._levels(position)
            return _one_hot(
                levels[self._sample],
                len(feature.levels) + 1,
                _prior_rows(levels, self._targets, self._weights),
            )
        values = self._codes[self._sample, position]
        edges = np.unique(values)
        if len(edges) > pairs.MOST_VALUES:
            edges = np.sort(values)[:: len(values) // _BINS + 1]
        return _one_hot(edges.searchsorted(values), len(edges) + 1, _BIN_PRIOR_ROWS)

    def _shrunk(self, block: _Block) -> _Block:
        """At the scale under which the block alone does best on the first split."""
        weights, targets = self._fit_weights[1, self._sample], self._targets[self._sample]
        is_tested = self._fit_of_row[self._sample] == 1
        # Weighing every row by s² gives the fit that scaling the design by s does.
        fits = additive.fit_ridges(block.design, targets, np.square(_TEXT_SCALES)[:, None] * weights)
        tested, wanted = block.design[is_tested], targets[is_tested]
        # The classifier will rescale the effect, so only its direction counts.
        agreements = [np.vdot(each := tested @ fit, wanted) / (np.linalg.norm(each) + 1e-30) for fit in fits]
        scale = _TEXT_SCALES[int(np.argmax(agreements))]
        return replace(block, design=block.design * np.float32(scale), scales=block.scales * scale)

    def _levels(self, position: int) -> Ints:
        """Each row's level, where the last stands for any other."""
        feature = self._encoder.features[position]
        assert isinstance(feature, CategoryFeature)
        levels: Ints = self._codes[:, position].astype(int).clip(min=-1) % (len(feature.levels) + 1)
        return levels

    def _affordable_rows(self) -> int:
        texts = [position for position, each in enumerate(self._encoder.features) if each.type == "text"]
        characters = np.expm1(self._codes[:, texts]).clip(max=grams.LONGEST).mean(axis=0).sum()
        entries = len(self._encoder.features) + _GRAMS_PER_CHARACTER * characters + len(self._fit_weights)
        most = min(_MOST_ENTRIES, resources.budget() / 100)
        return int(most / entries / self._targets.shape[1] ** 0.5) + 1


def _shrunk_means(levels: Ints, targets: Floats, weights: Floats, prior_rows: float, count: int) -> Floats:
    sums = [np.bincount(levels, weights * each, count) for each in targets.T]
    means: Floats = np.transpose(sums / (np.bincount(levels, weights, count) + prior_rows))
    return means


def _prior_rows(levels: Ints, targets: Floats, weights: Floats) -> float:
    """The variance within levels over that between them, by the method of moments (empirical Bayes)."""
    sizes, total = np.bincount(levels, weights), weights.sum()
    means, used = _shrunk_means(levels, targets, weights, 1e-9, len(sizes)), np.count_nonzero(sizes)
    variance = weights @ (targets**2).sum(axis=1) / total
    beyond_chance = sizes @ (means**2).sum(axis=1) - (used - 1) * variance
    between = beyond_chance / max(total - sizes @ sizes / total - used + 1, 1)
    return float(np.clip(variance / max(between, 1e-12) - 1, *_PRIOR_ROWS))


def _class_directions(classes: int, rng: np.random.Generator) -> Floats:
    """A row for each class: the target of its rows."""
    count = direction_count(classes)
    return np.eye(classes)[:, -count:] if count in (1, classes) else rng.normal(size=(classes, count))


def _one_hot(levels: Ints, count: int, prior_rows: float) -> _Block:
    scale = prior_rows**-0.5
    values, starts = np.full(len(levels), scale, np.float32), np.arange(len(levels) + 1)
    return _Block(csr_array((values, levels, starts), shape=(len(levels), count)), np.full(count, scale))


def _text_block(cells: pa.ChunkedArray) -> _Block:
    """Tf-idf of the n-grams that are in two rows or more."""
    tally = Tally.of(cells)
    texts = [*map(categories.tidy, tally.texts), ""]
    parts = [texts[start : start + grams.BLOCK_TEXTS] for start in range(0, len(texts), grams.BLOCK_TEXTS)]
    bags = vstack(list(resources.spread(lambda part: grams.bags_of(part).tocsr(), parts)), format="csr")
    bags = bags[tally.indices]
    rows_with = np.bincount(bags.indices, minlength=bags.shape[1])
    buckets = np.flatnonzero(rows_with > 1)
    buckets = np.sort(buckets[np.argsort(-rows_with[buckets], kind="stable")[:_MOST_BUCKETS]])
    rarity = np.log(len(cells) / rows_with[buckets]) + 1
    scales = rarity / np.sqrt(np.average(rarity**2, weights=rows_with[buckets])) if len(buckets) else rarity
    design = bags[:, buckets]
    design.data *= scales.astype(np.float32)[design.indices]
    return _Block(design, scales, buckets)
