"""Texts as bags of hashed n-grams, in any script and with no vocabulary.

A text has two bags. One holds its words, its pairs of neighbouring words, and the text as a whole. The other
holds each word's runs of three and four characters, which match across endings and typing slips, and the
single characters and pairs of a script that is written without spaces. Stored models depend on every number
here, so a change needs a new artifact format.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

Hashes = NDArray[np.uint32]

BUCKET_BITS = 20
"""A million buckets, in which the n-grams of a large table seldom collide."""
LONGEST = 2000
"""Characters. Only the start of a longer text is read, which bounds the work for a row."""
BLOCK_TEXTS = 500
"""The n-grams of this many texts stay in the cache."""

_MIXER = np.uint32(0x9E3779B1)
"""2³²/φ, as in Knuth's multiplicative hashing."""
_UNSPACED = ((0x0E00, 0x0F00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x2E80, 0xD7B0))
"""Code points: Thai and Lao, Burmese, Khmer, and Chinese, Japanese and Korean."""
_BREAK, _SPACED_LETTER, _UNSPACED_LETTER = range(3)


def bags_of(texts: Sequence[str]) -> coo_array[np.float32]:
    """A row for each text and a column for each bucket. Each bag of n entries has the value 1/√n in each."""
    joined = "\0".join(["", *(text[:LONGEST].replace("\0", " ") for text in texts), "", ""])
    folded = unicodedata.normalize("NFKC", joined).casefold()
    points = np.frombuffer(folded.encode("utf-32-le", "replace"), np.uint32)
    kinds = _kinds().take(points, mode="clip")
    letters = np.flatnonzero(kinds)
    points_in_words = points * (kinds > _BREAK)
    before, own, after, second_after = (points_in_words[shift:][letters - 1] for shift in range(4))
    rows = np.repeat(np.arange(-1, len(texts) + 2, dtype=np.int32), _run_lengths(points == 0))[letters]

    pairs = _mixed(own, after)
    triples = _mixed(pairs, before)
    goes_on, is_unspaced = after > 0, kinds[letters] == _UNSPACED_LETTER
    characters = [
        (rows, triples),
        (rows[goes_on], _mixed(triples, second_after)[goes_on]),
        (rows[is_unspaced], pairs[is_unspaced]),
        (rows[is_unspaced], own[is_unspaced]),
    ]

    # A word is known by the sum of its runs of three, and a text by the sum of its words.
    starts = np.flatnonzero(before == 0)
    word_rows, words = rows[starts], _mixed(_sums(triples, starts), 1)
    is_followed = word_rows[1:] == word_rows[:-1]
    firsts = np.flatnonzero(np.diff(word_rows, prepend=-1))
    phrases = [
        (word_rows, words),
        (word_rows[1:][is_followed], _mixed(words[:-1], words[1:])[is_followed]),
        (word_rows[firsts], _mixed(_sums(words, firsts), 2)),
    ]

    bags = [_bag(parts, len(texts)) for parts in (characters, phrases)]
    values, all_rows, buckets = map(np.concatenate, zip(*bags, strict=True))
    return coo_array((values, (all_rows, buckets)), shape=(len(texts), 2**BUCKET_BITS))


def _bag(parts: list[tuple[NDArray[np.int32], Hashes]], count: int) -> tuple[NDArray[np.generic], ...]:
    rows, hashes = map(np.concatenate, zip(*parts, strict=True))
    values = np.bincount(rows, minlength=count).clip(min=1).astype(np.float32) ** -0.5
    return values[rows], rows, ((hashes * _MIXER) >> (32 - BUCKET_BITS)).view(np.int32)


def _mixed(first: Hashes, second: Hashes | int) -> Hashes:
    """One hash of two values. The shift folds the high bits, which a product mixes best, into the low."""
    product: Hashes = (first * _MIXER + second) * _MIXER
    product ^= product >> np.uint32(15)
    return product


def _sums(hashes: Hashes, starts: NDArray[np.intp]) -> Hashes:
    return np.add.reduceat(hashes, starts, dtype=np.uint32) if len(starts) else hashes


def _run_lengths(is_start: NDArray[np.bool]) -> NDArray[np.intp]:
    return np.diff(np.flatnonzero(is_start), prepend=0, append=len(is_start))


@cache
def _kinds() -> NDArray[np.uint8]:
    """Of each code point. Spaces, punctuation and controls part words. The last stands for all beyond."""
    kinds = np.array([unicodedata.category(chr(point))[0] not in "ZP" for point in range(2**16)], np.uint8)
    kinds[: ord(" ")] = _BREAK
    for start, end in _UNSPACED:
        kinds[start:end] *= _UNSPACED_LETTER
    # Emoji and rare Chinese characters.
    kinds[-1] = _UNSPACED_LETTER
    return kinds
