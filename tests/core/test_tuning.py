"""The search finds what the data was built to need."""

import numpy as np
import pytest
from sklearn.datasets import make_circles
from sklearn.metrics import balanced_accuracy_score, f1_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from core import CWTELM, LSTELM
from core.evaluation.splitters import Split
from core.layers import least_squares
from core.layers.base import Layer
from core.layers.hidden import HiddenMatrix
from core.layers.linear import IdentityNodes
from core.layers.outliers import is_typical
from core.layers.scaling import identity
from core.training.examples import examples_of
from core.training.grid import GridSearch, combinations_of
from tests.samples import blobs, supervision_of, table_of, with_constant


def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("is_leave_one_out", [True, False])
def test_the_least_squares_error_is_that_of_refitting_without_the_tested_rows(is_leave_one_out):
    rows, labels = blobs(3, rows=15)
    weights, numbers = rng().uniform(0.5, 2, 45), np.arange(45)
    supervision = supervision_of(labels, weights=weights)
    hidden = HiddenMatrix(rows, supervision, identity(rows), Layer(IdentityNodes(), 4), 2**20, "double")
    split = (
        Split(numbers >= 0, numbers >= 0) if is_leave_one_out else Split(numbers % 3 == 0, numbers % 3 == 1)
    )

    matrix, truth, refitted = with_constant(rows), np.eye(3)[labels], []
    for row in numbers[split.test]:
        weighted = matrix.T * weights * (split.train & (numbers != row))
        refitted.append(
            1 + matrix[row] @ np.linalg.solve(weighted @ matrix + np.eye(4), weighted @ (truth - 1))
        )
    truth = truth[split.test]
    error = ((np.clip(refitted, 0, 1) - truth) ** 2).sum() / ((truth.mean(axis=0) - truth) ** 2).sum()
    assert least_squares.best_ridge(hidden, [split], np.ones(45), np.array([1.0])).error == pytest.approx(
        error
    )


@pytest.mark.parametrize(("rows", "expected"), [(1999, {(1, 2)}), (2000, {(1, 2), (2, 2), (1, 1.5)})])
def test_c_and_p_are_searched_from_2000_rows_as_the_manual_says(rows, expected):
    tried = set()

    class Watched(CWTELM):
        def penalties(self, params):
            tried.add((params.C, params.p))
            return super().penalties(params)

    Watched(layer="linear").fit(*(each[:rows] for each in blobs(rows=1000)))
    assert tried == expected


@pytest.mark.parametrize(
    "given", [{"nodes": 150}, {"gamma": 0.2}, {"ridge": 0.3}, {"scaling": "standard"}, {"cap": 0.5}]
)
def test_a_parameter_that_is_given_is_held_while_the_rest_are_tuned(given):
    assert given.items() <= CWTELM(layer="rbf", **given).fit(*blobs(rows=100)).params_.items()


def test_finds_rings_hidden_among_useless_columns():
    rings, labels = make_circles(1200, noise=0.1, factor=0.5, random_state=0)
    rows = np.hstack([rings, rng().normal(size=(1200, 10))])
    tuned, unweighted = (CWTELM(scaling=name).fit(rows[:600], labels[:600]) for name in (None, "robust"))

    assert tuned.score(rows[600:], labels[600:]) > max(0.95, unweighted.score(rows[600:], labels[600:]))


@pytest.mark.parametrize("layer", [None, "greedy"])
def test_finds_narrow_thresholds_in_a_large_table(layer):
    rows = rng().integers(0, 60, (6000, 8)).astype(float)
    labels = np.isin(rows[:, 0], [3, 17, 18, 40, 55]) | (rows[:, 1] > 45)
    fitted = CWTELM(layer=layer).fit(rows[:4000], labels[:4000])

    assert fitted.score(rows[4000:], labels[4000:]) > 0.99


@pytest.mark.parametrize("noise", ["labels", "outliers"])
def test_a_quarter_of_dirty_rows_costs_little(noise):
    rows, labels = blobs(rows=1000, columns=6)
    dirty_rows, dirty_labels = rows[::4].copy(), labels[::4].copy()
    if noise == "labels":
        dirty_labels[::4] = 1 - dirty_labels[::4]
    else:
        dirty_rows[::4] += 10 * rng().normal(size=dirty_rows[::4].shape)

    # The centres are 2.5√2 apart, so the best possible accuracy is Φ(1.77) = 0.961.
    assert CWTELM().fit(dirty_rows, dirty_labels).score(rows, labels) > 0.945


def test_scattered_rows_are_outlying_and_a_distant_cluster_is_not():
    rows = rng().normal(size=(300, 6))
    rows[:30] *= 12
    rows[30:40] = rows[30:40] / 10 + 20

    typical = is_typical(rows)
    assert not typical[:30].any()
    assert typical[30:].mean() > 0.95
    assert typical[30:40].all()


@pytest.mark.parametrize(
    ("metric", "score"),
    [
        ("balanced_accuracy", balanced_accuracy_score),
        ("macro_f1", lambda *both: f1_score(*both, average="macro")),
    ],
)
def test_the_metric_moves_the_decisions_and_not_the_probabilities(metric, score):
    labels = rng().random(8000) < 0.06
    rows = np.random.default_rng(1).normal(size=(8000, 3)) + 0.7 * labels[:, None]
    plain, aimed = (CWTELM(metric=name).fit(rows[:4000], labels[:4000]) for name in ("accuracy", metric))

    scores = [score(labels[4000:], each.predict(rows[4000:])) for each in (plain, aimed)]
    assert scores[1] > scores[0] + 0.02
    assert aimed.predict_proba(rows[4000:])[:, 1].mean() == pytest.approx(0.06, abs=0.015)


def test_the_default_decides_by_probabilities_that_add_up_to_a_rare_classs_size():
    labels = rng().random(41_000) < 0.05
    rows = np.random.default_rng(1).normal(size=(41_000, 1)) + 1.5 * labels[:, None]
    fitted = CWTELM(layer="linear").fit(rows[:2000], labels[:2000])
    probabilities = fitted.predict_proba(rows)[:, 1]

    assert probabilities[:2000].mean() == pytest.approx(labels[:2000].mean(), rel=0.04)
    np.testing.assert_array_equal(fitted.predict(rows), probabilities > 0.5)


def test_a_combinations_scores_are_scikit_learns_nested_cross_validation():
    rows, labels = blobs(distance=1)
    combination, splits = {"ridge": 0.1}, supervision_of(labels).splits(seed=0, count=4)
    folds = np.argmax([split.test for split in splits], axis=0)
    estimator = LSTELM(layer="rbf", gamma=1, nodes=30, scaling="standard", C=1)

    def accuracy(kept):
        model = LSTELM(**estimator.get_params() | combination)
        predicted = cross_val_predict(model, rows[kept], labels[kept], cv=PredefinedSplit(folds[kept]))
        return (predicted == labels[kept]).mean()

    scores = GridSearch(estimator, examples_of(table_of(rows, labels), "y"), folds=4).score(combination)
    assert scores == pytest.approx([accuracy(folds != out) for out in (-1, 0, 1, 2, 3)])


def test_a_grid_on_random_labels_flatters_its_winner_but_not_the_metrics():
    best_scores, accuracies = [], []
    for seed in range(6):
        random = np.random.default_rng(seed)
        examples = examples_of(table_of(random.normal(size=(60, 5)), random.permutation(60) % 2), "y")
        fixed = {"layer": "sigmoid", "nodes": 3, "gain": 5, "scaling": "standard", "ridge": 0.01, "C": 1}
        search = GridSearch(LSTELM(**fixed, rule="nearest"), examples, folds=3)
        scored = [
            (combination, search.score(combination))
            for combination in combinations_of({"random_state": range(15)})
        ]
        best_scores.append(max(scores[0] for _, scores in scored))
        accuracies.append(search.train(scored, lambda *_: None).metrics.accuracy)

    assert np.mean(best_scores) > 0.58
    assert np.mean(accuracies) == pytest.approx(0.5, abs=0.06)
