"""Whether rows that a model is measured on were among those that it learned from."""

import zlib

import numpy as np
from numpy.typing import NDArray

from core.encoding.encoder import Encoder
from core.tables.cells.categories import tidy
from core.tables.cells.tally import Tally
from core.tables.raw import RawTable

Fingerprints = NDArray[np.uint64]

_MIXER = np.uint64(0x9E3779B97F4A7C15)
"""2⁶⁴/φ, as in Knuth's multiplicative hashing."""
_MOST_BY_CHANCE = 0.02
"""As a share of the rows. More would move the figures, whatever its cause."""
_DEVIATIONS = 3


def fingerprints(encoder: Encoder, raw: RawTable) -> Fingerprints:
    """One for each row, of its cells as the model reads them. Stored versions depend on every step here."""
    raw, found = raw.select(encoder.names), np.zeros(raw.rows, np.uint64)
    plain = tuple(each for each in encoder.features if each.type != "text")
    # A date has been rounded to microseconds in training, and adding 0 makes −0 and 0 one number.
    codes = Encoder(plain).read(raw).T if plain else np.empty((0, raw.rows))
    columns = [
        np.nan_to_num(each.round(3) if feature.type == "date" else each + 0.0, nan=-np.pi)
        for feature, each in zip(plain, codes, strict=True)
    ]
    for name in (each.name for each in encoder.features if each.type == "text"):
        tally = Tally.of(raw.columns[name])
        sums = [zlib.crc32(tidy(each).encode(errors="replace")) for each in (*tally.texts, "")]
        columns.append(np.array(sums, float)[tally.indices])
    for column in columns:
        found = (found ^ np.ascontiguousarray(column).view(np.uint64)) * _MIXER
        found ^= found >> np.uint64(29)
    return found


def warning(trained_on: Fingerprints, encoder: Encoder, raw: RawTable) -> list[str]:
    """Empty for a few rows that repeat training rows no more often than those repeat each other."""
    shared = np.count_nonzero(np.isin(fingerprints(encoder, raw), trained_on))
    counts = np.unique(trained_on, return_counts=True)[1]
    by_chance = raw.rows * min(counts[counts > 1].sum() / len(trained_on), _MOST_BY_CHANCE)
    if shared <= by_chance + _DEVIATIONS * by_chance**0.5:
        return []
    return [
        f"The dataset shares rows with the training data: {shared:,} of its {raw.rows:,} have the same "
        "cells as a training row. Unless new rows will repeat old ones as often, the figures are too high."
    ]
