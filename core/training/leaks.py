"""Find a column that gives the target away."""

from collections.abc import Mapping

import numpy as np

from core.arrays import Floats, Ints
from core.errors import quote

_SAMPLE = 4000
"""A leak shows in any sample, and each column is sorted."""
_LEAST_EXPECTED = 12
"""Changes of label that chance would give. With fewer, a column could show none by luck."""
_LEAK = 0.02
"""The most disagreement that counts as a leak, as a share of what chance would give."""


def leak_warnings(columns: Mapping[str, Floats | Ints], labels: Ints, rows: Ints | None = None) -> list[str]:
    """For the columns in whose order a row almost always has the label of the next.

    A column of integers holds categories. `rows` are those that have the `labels`, if not all do.
    """
    sample = np.random.default_rng(0).choice(len(labels), min(len(labels), _SAMPLE), replace=False)
    labels, sampled_rows = labels[sample], sample if rows is None else rows[sample]
    shares = np.bincount(labels) / len(labels)
    leaks = []
    for is_category in (False, True):
        names = [name for name, each in columns.items() if (each.dtype.kind == "i") == is_category]
        values = np.array([columns[name][sampled_rows] for name in names]).reshape(len(names), len(sample))
        order = values.argsort()
        is_compared = np.ones_like(order, bool)[:, 1:]
        if is_category:
            is_compared = np.diff(np.take_along_axis(values, order, axis=1)) == 0
        changes, pairs = ((np.diff(labels[order]) != 0) & is_compared).sum(axis=1), is_compared.sum(axis=1)
        # Even a perfect number column changes label once between each class and the next.
        surprises = changes - (0 if is_category else np.count_nonzero(shares) - 1)
        expected = pairs * (1 - shares @ shares)
        is_leak = (expected >= _LEAST_EXPECTED) & (pairs > len(labels) / 2) & (surprises <= _LEAK * expected)
        leaks += [names[at] for at in np.flatnonzero(is_leak)]
    return [
        f"Column {quote(name)} all but gives the target away. "
        "If it will not be known when you predict, exclude it."
        for name in leaks
    ]
