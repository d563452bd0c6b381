"""The trees, and the calibration that sees through wrong labels."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from core import CWTELM
from core.layers.boosting import Bins, Booster
from core.layers.cross_fitting import cross_fit
from core.layers.forest import LEAF_STEP, Forest
from core.layers.training_rows import TrainingRows
from core.layers.trend import fit_trends
from tests.samples import blobs, supervision_of


def steps(count, seed=0):
    """Sharp steps in two columns of eight."""
    rng = np.random.default_rng(seed)
    rows = rng.lognormal(size=(count, 8))
    logits = np.where((np.floor(2 * np.log(rows[:, 0])) % 2 == 0) ^ (rows[:, 1] > 2), 2.5, -2.5)
    return rows, (rng.random(count) < expit(logits)).astype(int)


@pytest.mark.parametrize("count", [1, 200, 5000])
@pytest.mark.parametrize("classes", [1, 3])
def test_a_forest_adds_up_the_leaves_that_a_walk_reaches(count, classes):
    rng = np.random.default_rng(0)
    columns, thresholds = rng.integers(0, 4, (3, 7)), rng.integers(-2, 2, (3, 7)).astype(float)
    leaves, start = rng.integers(-999, 999, (7, 8, classes)) * LEAF_STEP, rng.normal(size=classes)
    rows = rng.integers(-2, 3, (count, 4)).astype(float)

    def walk(row, tree):
        return leaves[
            tree, sum(2**level for level in range(3) if row[columns[level, tree]] > thresholds[level, tree])
        ]

    expected = [start + sum(walk(row, tree) for tree in range(7)) for row in rows]
    np.testing.assert_array_equal(
        Forest(columns.astype(float), thresholds, leaves, start).logits(rows).T, expected
    )


def test_the_trend_is_scikit_learns_logistic_regression():
    rows, labels = blobs(3, rows=700, distance=1.5)
    truth, every = (labels == np.arange(3)[:, None]).astype(np.float32), np.ones(2100, bool)
    (trend,) = fit_trends(rows * 1000 + 1e9, truth, np.ones(2100), np.zeros(3), [every], every)

    expected = LogisticRegression(C=1 / 8).fit(rows, labels).predict_proba(rows)
    assert np.abs(softmax(trend.logits(rows * 1000 + 1e9).T, axis=1) - expected).mean() < 0.005


def test_the_first_question_is_the_one_that_parts_the_classes():
    rows = np.random.default_rng(0).integers(0, 10, (1000, 3)).astype(float)
    bins, truth, every = Bins(rows), (rows[:, 2:].T > 6).astype(np.float32), np.ones(1000, bool)
    booster = Booster(bins, truth, np.ones(1000), every, np.zeros((1, 1000)), np.random.default_rng(0))
    booster.grow()

    assert (booster.trees[0].columns[0], bins.thresholds[2][booster.trees[0].cuts[0]]) == (
        2,
        pytest.approx(6.5, abs=0.01),
    )


def test_a_rows_held_out_logit_has_not_seen_its_label():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(2000, 5)), rng.permutation(2000) % 2
    trees = cross_fit(TrainingRows(rows, supervision_of(labels), 0))

    assert roc_auc_score(labels, trees.forest.logits(rows)[0]) > 0.65
    assert roc_auc_score(labels, trees.held_out[0]) == pytest.approx(0.5, abs=0.035)


def test_the_default_follows_sharp_steps_as_boosted_trees_do_and_a_named_layer_stays_plain():
    training, (rows, labels) = steps(4000), steps(8000, seed=1)
    default, plain = CWTELM().fit(*training), CWTELM(layer="rbf", nodes=200).fit(*training)
    peer = HistGradientBoostingClassifier(random_state=0).fit(*training)

    # Errors at one rate everywhere look like wrong labels, which the test rows have too.
    ours = [each.predictor_.calibration.as_labelled(each.predict_proba(rows)) for each in (default, plain)]
    losses = [log_loss(labels, each) for each in (ours[0], peer.predict_proba(rows), ours[1])]
    assert losses[0] < 1.1 * losses[1] < losses[2]
    assert (default.solver_, plain.predictor_.scorer.forest) == ("osqp", None)
    again = CWTELM(**default.params_).fit(*training)
    np.testing.assert_allclose(again.predict_proba(rows), default.predict_proba(rows), atol=0.01)


@pytest.mark.parametrize(("classes", "share"), [(2, 0), (2, 0.2), (4, 0), (4, 0.2)])
def test_the_share_of_wrong_labels_is_estimated_and_taken_out_of_the_probabilities(classes, share):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(6000, 4))
    odds = np.exp(5 * rows[:, :classes])
    truth = odds / odds.sum(axis=1, keepdims=True)
    labels = (truth.cumsum(axis=1) < rng.random((6000, 1))).sum(axis=1)
    given = (labels + (rng.random(6000) < share) * rng.integers(1, classes, 6000)) % classes

    fitted = CWTELM().fit(rows[:4000], given[:4000])
    assert share / 2 <= fitted.wrong_label_share_ <= share + (0.04 if share else 0.005)
    # Probabilities that kept the wrong labels in would be off by nearly their share.
    assert np.abs(fitted.predict_proba(rows[4000:]) - truth[4000:]).mean() < max(share / 3, 0.05)


def test_columns_that_say_nothing_are_no_evidence_of_wrong_labels():
    rng = np.random.default_rng(0)

    assert CWTELM().fit(rng.normal(size=(400, 4)), rng.permutation(400) % 2).wrong_label_share_ == 0
