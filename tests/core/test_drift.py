"""Drift's false alarms and its power, on columns whose distributions are known."""

import numpy as np
import pyarrow as pa
import pytest

from core.encoding.encoder import Encoder
from core.evaluation.supervision import Supervision
from core.insights.drift import Baseline, Shift, without_fewer_new_values

KINDS = (
    lambda rng, rows: rng.normal(size=rows),
    lambda rng, rows: rng.lognormal(0, 2, rows),
    lambda rng, rows: rng.geometric(0.4, rows).astype(str),
    lambda rng, rows: rng.integers(0, 100, rows).astype(str),
    lambda rng, rows: pa.array(rng.poisson(3, rows) * 1.0, mask=rng.random(rows) < 0.2),
    lambda rng, rows: (rng.zipf(1.3, rows) % 5000).astype(str),
)


def table_of(rng, rows, columns):
    return pa.table({f"c{at}": KINDS[at % len(KINDS)](rng, rows) for at in range(columns)})


def watcher(training, independent_rows=None):
    """A function from fresh rows to the columns that are named."""
    encoder = Encoder.fit(training, Supervision.of(np.arange(len(training)) % 2, np.arange(2)))
    baseline = Baseline.of(encoder, training, independent_rows)

    def named(fresh):
        counts = baseline.count(encoder, encoder.read_table(fresh))
        shifts = {}
        for feature, then, lately in zip(
            encoder.features, map(np.array, baseline.counts), counts, strict=True
        ):
            sides = without_fewer_new_values(then, lately) if feature.type == "category" else (then, lately)
            shifts[feature.name] = Shift.between(*sides, len(counts) + 1)
        return [name for name, each in shifts.items() if each.level != "stable"]

    return named


@pytest.mark.parametrize("training_rows", [100, 2000])
def test_ordinary_traffic_seldom_names_a_column(training_rows):
    rng = np.random.default_rng(0)
    watchers = [watcher(table_of(rng, training_rows, 12)) for _ in range(30)]

    assert (
        np.mean([bool(named(table_of(rng, rows, 12))) for named in watchers for rows in (50, 1000)]) <= 0.05
    )


def test_a_shift_of_one_deviation_in_500_rows_is_found_among_200_columns():
    rng = np.random.default_rng(0)
    named, fresh = watcher(table_of(rng, 300, 200)), table_of(rng, 500, 200)

    assert named(fresh.set_column(0, "c0", pa.array(rng.normal(1, 1, 500)))) == ["c0"]


def test_a_subjects_repeated_rows_count_once():
    rng = np.random.default_rng(0)
    training, fresh = table_of(rng, 60, 30).take(np.arange(1200) // 20), table_of(rng, 1000, 30)

    assert watcher(training)(fresh)
    assert not watcher(training, independent_rows=60)(fresh)
