import numpy as np
import pytest
from cleanlab.filter import find_label_issues
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from core import FCWTELM
from core.insights import label_errors
from core.insights.suspects import score_labels
from tests.samples import supervision_of


def scores_of(rows, labels):
    return score_labels(
        FCWTELM(layer="rbf", nodes=100).fit(rows, labels), rows, supervision_of(labels)
    ).scores


@pytest.fixture(scope="module")
def rare():
    labels = (np.arange(4000) < 250) * 1
    return np.random.default_rng(0).normal(size=(4000, 6)) + labels[:, None] * [1, 1, 1, 1, 0, 0], labels


def test_the_rates_and_the_chances_are_those_of_the_process_that_made_the_labels():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 4, 30_000)
    truth, draw, rates = rng.random(30_000) < expit(logits), rng.random(30_000), (0.15, 0.04)
    labels = np.select([draw < rates[0], draw < sum(rates)], [0, 1], truth)
    scores = np.column_stack([-logits, logits])[None]
    errors = label_errors.fit(scores, labels, np.ones(30_000))

    hidden = rates[0] * expit(logits) / (rates[0] + (1 - sum(rates)) * expit(-logits))
    assert errors.rates == pytest.approx(rates, rel=0.15)
    assert np.abs(errors.posterior(scores, labels)[:, 1] - hidden)[labels == 0].mean() < 0.01


def test_a_rare_class_is_not_accused_for_being_rare(rare):
    assert (scores_of(*rare)[:250] > 0.5).mean() < 0.02


def test_hidden_positives_are_found_more_often_than_cleanlab_finds_them(rare):
    rows, labels = rare[0], rare[1] * (np.arange(4000) >= 50)
    theirs = find_label_issues(
        labels, cross_val_predict(LogisticRegression(), rows, labels, method="predict_proba"), n_jobs=1
    )

    assert (np.argsort(-scores_of(rows, labels))[: theirs.sum()] < 50).sum() > theirs[:50].sum()


@pytest.mark.parametrize("share", [0.5, 0.05])
def test_the_scores_add_up_to_about_the_number_of_changed_labels(share):
    rng = np.random.default_rng(0)
    truth, is_changed = rng.random(3000) < share, rng.random(3000) < 0.1
    scores = scores_of(rng.normal(size=(3000, 4)) + 2 * truth[:, None], (truth ^ is_changed) * 1)

    assert scores.sum() == pytest.approx(is_changed.sum(), rel=0.25)
    assert is_changed[scores > 0.5].mean() > 0.85
