import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import average_precision_score, roc_auc_score

from core.evaluation.held_out import HeldOut
from core.evaluation.metrics import measure
from core.evaluation.resampling import Weightings

NAMES = ("accuracy", "balanced_accuracy", "macro_f1", "roc_auc", "average_precision", "log_loss")


@given(st.integers(0, 999), st.sampled_from([1, 3]))
def test_the_areas_are_scikit_learns_under_each_weighting_and_with_ties(seed, count):
    rng = np.random.default_rng(seed)
    is_positive, scores = np.arange(60) < 15, rng.integers(0, 12, 60) / 12
    weightings = Weightings(rng.random(60), rng.integers(0, count**2, 60), rng.random((count**2, count)))

    for areas, draw in zip(weightings.areas(is_positive, scores).T, weightings.draws.T, strict=True):
        weights = weightings.weights * draw[weightings.units]
        expected = [
            each(is_positive, scores, sample_weight=weights)
            for each in (roc_auc_score, average_precision_score)
        ]
        assert areas == pytest.approx(expected)


def sample(units, rows_each, seed):
    rng = np.random.default_rng(seed)
    chances = expit(rng.normal(-2, 1.5, units))
    labels, chances = (rng.random(units) < chances).repeat(rows_each), chances.repeat(rows_each)
    probabilities = np.column_stack([1 - chances, chances])
    return HeldOut(
        labels * 1,
        np.ones(len(labels)),
        (chances > 0.4) * 1,
        probabilities,
        np.arange(units).repeat(rows_each),
    )


@pytest.mark.parametrize("rows_each", [1, 4])
def test_each_interval_holds_the_true_figure_about_19_times_in_20(rows_each):
    whole = sample(200_000, 1, 0)
    true = whole.figures(Weightings.plain(whole.weights))
    found = [measure(sample(200, rows_each, seed), [0, 1]).intervals for seed in range(1, 101)]

    for name in NAMES:
        low, high = np.transpose([each[name] for each in found])
        assert 0.88 <= np.mean((low <= true[name]) & (true[name] <= high)) < 1, name


def test_five_rows_that_are_all_right_leave_room_for_doubt():
    labels = (np.arange(1000) < 5) * 1
    found = measure(HeldOut(labels, np.ones(1000), labels, 0.01 + 0.98 * np.eye(2)[labels]), [0, 1])

    # Jeffreys's interval for 5 of 5 starts at 0.62, and the other class's recall is all but 1.
    assert found.intervals["balanced_accuracy"] == pytest.approx((0.81, 1), abs=0.04)
