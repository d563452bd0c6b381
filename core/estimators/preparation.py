"""From a typed table to what a classifier is fitted to."""

from dataclasses import replace

import pyarrow as pa

from core.arrays import Floats
from core.encoding.encoder import Encoder
from core.encoding.learning import fit_encode
from core.evaluation import recency
from core.evaluation.splitters import Forward
from core.evaluation.supervision import Supervision


def prepare(features: pa.Table, measured: Supervision, seed: int) -> tuple[Encoder, Floats, Supervision]:
    """The encoder, the matrix and its supervision. Old rows weigh less if that helps on later ones."""
    supervision = measured.for_fitting()
    encoder, rows = fit_encode(features, supervision, seed)
    if isinstance(measured.splitter, Forward):
        periods = measured.splitter.periods(recency.PERIODS)
        fading = recency.best_fading(rows, supervision, periods)
        supervision = replace(supervision, weights=supervision.weights * fading.weights(periods))
    return encoder, rows, supervision
