"""A row of weight k counts as k rows."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from core import CWTELM, LSTELM, TwinKSOCP
from core.encoding.encoder import Encoder
from core.estimators.catalogue import ALGORITHMS
from core.evaluation.held_out import HeldOut
from core.evaluation.metrics import measure
from core.insights.suspects import score_labels
from core.training import pipeline
from core.training.examples import examples_of
from core.training.grid import GridSearch
from core.training.study import cross_validate
from tests.samples import blobs, supervision_of, table_of

LINEAR = {"layer": "linear", "scaling": "none", "ridge": 0.3}


def repeats_of(rows):
    return np.random.default_rng(1).integers(1, 5, rows)


@pytest.mark.parametrize("algorithm", sorted(set(ALGORITHMS) - {"twin_ksocp"}))
def test_the_planes_are_those_of_repeated_rows(algorithm):
    (rows, labels), repeats = blobs(3), repeats_of(120)
    repeated = ALGORITHMS[algorithm](**LINEAR, tol=1e-9).fit(rows.repeat(repeats, 0), labels.repeat(repeats))
    weighted = ALGORITHMS[algorithm](**repeated.params_)
    weighted.fit_matrix(rows, supervision_of(labels, weights=repeats.astype(float)))

    np.testing.assert_allclose(weighted.planes_, repeated.planes_, atol=1e-3)


def test_twin_ksocps_planes_touch_the_cones_of_the_weighted_moments():
    (rows, labels), weights = blobs(), repeats_of(80).astype(float)
    fitted = TwinKSOCP(**LINEAR, eta=0.5, tol=1e-8)
    fitted.fit_matrix(rows, supervision_of(labels, weights=weights))

    values = rows[40:] @ fitted.planes_[0, :-1] + fitted.planes_[0, -1]
    deviation = np.sqrt(np.cov(values, aweights=weights[40:], ddof=0) * 40 / 39)
    assert np.average(values, weights=weights[40:]) + deviation == pytest.approx(-1, abs=1e-6)


def test_the_encoder_is_that_of_repeated_rows():
    rng = np.random.default_rng(0)
    numbers, repeats = rng.normal(size=600), np.where(np.arange(600) < 500, 1, 9)
    numbers[500:] += 5
    table = pa.table({"x": numbers, "town": [f"t{row // 5}" for row in range(600)]})
    weighted = Encoder.fit(table, supervision_of(np.zeros(600, int), weights=repeats.astype(float)))

    copies = np.arange(600).repeat(repeats)
    repeated = Encoder.fit(table.take(copies), supervision_of(np.zeros(len(copies), int)))
    assert (weighted.features[0], weighted.features[1].levels) == (
        repeated.features[0],
        repeated.features[1].levels,
    )
    assert weighted.features[0].median > 3
    assert weighted.features[1].levels[0] == "t100"


def test_the_metrics_are_those_of_repeated_rows_but_no_surer():
    rng, repeats = np.random.default_rng(0), repeats_of(200)
    labels, probabilities = rng.integers(0, 3, 200), rng.dirichlet(np.ones(3), 200)
    parts = labels, np.ones(200), probabilities.argmax(axis=1), probabilities
    weighted = measure(replace(HeldOut(*parts), weights=repeats), [0, 1, 2])
    repeated = measure(HeldOut(*(part.repeat(repeats, 0) for part in parts)), [0, 1, 2])

    for name in ("accuracy", "balanced_accuracy", "macro_f1", "roc_auc", "log_loss"):
        assert getattr(weighted, name) == pytest.approx(getattr(repeated, name))
    assert np.ptp(weighted.accuracy_interval) > 1.5 * np.ptp(repeated.accuracy_interval)


@pytest.fixture(scope="module")
def two_rules():
    """A third of the rows follow the first column, and outweigh the rest, which follow the second."""
    rows, is_heavy = np.random.default_rng(0).normal(size=(600, 2)), np.arange(600) < 200
    labels = np.where(is_heavy, rows[:, 0], rows[:, 1]) > 0
    examples = examples_of(table_of(rows, labels), "y")
    return rows, replace(
        examples, supervision=replace(examples.supervision, weights=np.where(is_heavy, 1, 1e-3))
    )


def test_training_answers_for_the_heavy_rows(two_rules):
    rows, examples = two_rules
    trained = pipeline.train(CWTELM(), examples)
    fitted = trained.fitted.estimator
    suspicion = score_labels(fitted, rows, examples.supervision).scores

    # Unweighted, the first column is right on two rows in three, so nothing could be this sure or this good.
    assert fitted.predict_proba(rows).max(axis=1).mean() > 0.9
    assert trained.metrics.accuracy > 0.93
    assert trained.importance[0].name == "x0"
    assert trained.importance[0].accuracy_drop > 0.35
    assert max(up - across for across, up in trained.curves.roc[1]) > 0.85
    assert suspicion[:200].mean() < 0.05 < 0.15 < suspicion[200:].mean()


def test_grids_and_studies_score_the_heavy_rows(two_rules):
    estimator, examples = LSTELM(**LINEAR, C=1), two_rules[1]

    assert min(GridSearch(estimator, examples, folds=3).score({})) > 0.9
    assert HeldOut.pooled(cross_validate(estimator, examples, "labels", 0, 3, 0)[0]).accuracy() > 0.9
