"""The rows that stand for "a usual row" in an explanation, as the encoder's codes."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from core.arrays import Floats, Ints
from core.encoding.encoder import Encoder
from core.encoding.features import CategoryFeature
from core.insights.drift import Baseline
from core.models.model import Model

_ROWS = 100
"""As is usual for Shapley values. A class of one row in a hundred is still among them."""
_CANDIDATES = 2000
"""They give a class's share to about a point."""
_HALF_DECILE = 0.05


def with_background(model: Model, table: pa.Table, weights: Floats) -> Model:
    """The model with a sample of its training rows, spread evenly over its answers.

    Their mean probability is then much closer to that of all rows than a random sample's would be.
    """
    sample = np.random.default_rng(0).permutation(len(table))[:_CANDIDATES]
    codes = model.encoder.read_table(table.take(sample))
    probabilities = model.labels_and_probabilities(codes)[1]
    order = np.lexsort((probabilities.max(axis=1), probabilities.argmax(axis=1)))
    chosen = order[evenly(weights[sample][order], min(_ROWS, len(order)))]
    return replace(model, background=codes[chosen])


def drawn_from(baseline: Baseline, encoder: Encoder) -> Floats:
    """For a model that kept no rows: each column has its training distribution, apart from the others."""
    rng, codes = np.random.default_rng(0), np.zeros((_ROWS, encoder.column_index.code_count))
    for at, (feature, edges) in enumerate(zip(encoder.features, baseline.edges, strict=True)):
        counts = np.array(baseline.counts[at], float)
        if isinstance(feature, CategoryFeature):
            column = np.arange(len(counts)).clip(max=len(feature.levels)) - 1.0
            column = column[evenly(counts, _ROWS)]
        else:
            column = np.full(_ROWS, np.nan)
            present = round(_ROWS * counts[:-2].sum() / counts.sum())
            # An edge is the top of its decile, so it stands for the half deciles on either side of it.
            column[:present] = np.take(edges, evenly(counts[:-2], present, -_HALF_DECILE))
        codes[:, at] = rng.permutation(column)
    return codes


def evenly(weights: Floats, count: int, shift: float = 0.0) -> Ints:
    """Systematic sampling: the indices at `count` evenly spaced shares of the total weight."""
    shares = (np.arange(count) + 0.5) / count + shift
    indices: Ints = np.cumsum(weights).searchsorted(shares * weights.sum())
    return indices
