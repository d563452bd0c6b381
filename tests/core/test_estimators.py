"""Every algorithm as a scikit-learn classifier."""

import tracemalloc
from typing import get_args

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from core import CWTELM, FCWTELM, LSTELM, RTELM, TwinClassifier
from core.errors import DataError, ParameterError, TooLargeError
from core.estimators import catalogue
from core.estimators.catalogue import ALGORITHMS
from core.estimators.custom import Distance, Loss
from core.resources import memory_budget
from tests.samples import blobs, with_constant

every_algorithm = pytest.mark.parametrize("estimator", ALGORITHMS.values(), ids=ALGORITHMS)


@parametrize_with_checks(
    [estimator(nodes=30) for estimator in ALGORITHMS.values()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": (
            "Repeated rows fall into other folds than weighted ones do, so the tuning and calibration differ."
        )
    },
)
def test_conforms_to_scikit_learn(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or one check is skipped
    check(estimator)


@every_algorithm
def test_works_in_a_searched_pipeline_with_a_data_frame_and_text_labels(estimator, iris):
    pipeline = make_pipeline(StandardScaler(), estimator(layer="rbf", nodes=20))
    search = GridSearchCV(pipeline, {f"{pipeline.steps[-1][0]}__gamma": np.array([0.1, 1.0])}, cv=2)

    assert cross_val_score(search, *iris, cv=2, error_score="raise").mean() > 0.88


@every_algorithm
@pytest.mark.parametrize("layer", ["linear", "sigmoid", "sparse", "rbf", "greedy"])
@pytest.mark.parametrize(("classes", "rule"), [(2, "nearest"), (3, "calibrated"), (3, "nearest")])
def test_learns_separate_blobs_with_every_layer_and_rule(estimator, layer, classes, rule):
    rows, labels = blobs(classes, distance=5)
    fitted = estimator(layer=layer, nodes=30, rule=rule).fit(rows[::2], labels[::2])

    assert fitted.score(rows[1::2], labels[1::2]) > 0.9


@pytest.mark.parametrize("distance", get_args(get_args(Distance)[0]))
@pytest.mark.parametrize("loss", get_args(get_args(Loss)[0]))
@pytest.mark.parametrize("slack", ["inequality", "equality"])
def test_any_distance_works_with_any_loss(distance, loss, slack):
    rows, labels = blobs(distance=4)
    fitted = TwinClassifier(distance=distance, loss=loss, slack=slack, layer="linear", p=1.3).fit(
        rows, labels
    )

    assert fitted.score(rows, labels) > 0.95
    assert (np.diff(fitted.objective_path_) <= 1e-8).all()


def test_the_nearest_rule_picks_the_plane_with_the_smallest_value():
    rows, labels = blobs(3, distance=1.5)
    fitted = CWTELM(layer="linear", scaling="none", rule="nearest").fit(rows, labels)

    np.testing.assert_array_equal(
        fitted.predict(rows), np.abs(with_constant(rows) @ fitted.planes_.T).argmin(1)
    )


@every_algorithm
def test_a_heavier_class_is_predicted_more_often(estimator):
    rows, labels = blobs(rows=100, distance=1.2)
    shares = [
        estimator(layer="linear", class_weight=weights).fit(rows, labels).predict(rows).mean()
        for weights in ({0: 4}, None, {"1": 4})
    ]

    assert shares[0] + 0.05 < shares[1] < shares[2] - 0.05


def test_balanced_weights_are_scikit_learns():
    rows, labels = (each[:50] for each in blobs())
    balanced = LSTELM(class_weight="balanced").fit(rows, labels)
    explicit = LSTELM(class_weight={0: 50 / (2 * 40), 1: 50 / (2 * 10)}).fit(rows, labels)

    np.testing.assert_allclose(balanced.planes_, explicit.planes_)


@pytest.mark.parametrize("estimator", [CWTELM, FCWTELM, RTELM])
def test_the_same_seed_gives_the_same_model_and_another_seed_does_not(estimator, wdbc):
    first, again, other = (estimator(layer="sigmoid", random_state=seed).fit(*wdbc) for seed in (7, 7, 8))

    np.testing.assert_array_equal(first.planes_, again.planes_)
    np.testing.assert_array_equal(first.predict_proba(wdbc[0]), again.predict_proba(wdbc[0]))
    assert not np.allclose(first.planes_, other.planes_)


def test_the_number_of_threads_does_not_change_the_model():
    rows, labels = blobs(rows=6000)
    planes = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            planes.append(CWTELM(nodes=200, layer="sigmoid").fit(rows, labels).planes_)

    np.testing.assert_array_equal(*planes)


@every_algorithm
def test_the_reported_parameters_give_the_same_planes_again(estimator, iris):
    tuned = estimator(nodes=30, random_state=None).fit(*iris)

    np.testing.assert_allclose(estimator(**tuned.params_).fit(*iris).planes_, tuned.planes_)


@every_algorithm
def test_builds_no_rows_by_rows_matrix(estimator):
    rows, labels = blobs(rows=10_000, distance=1.5)
    tracemalloc.start()
    estimator(layer="rbf", nodes=20, gamma=0.2, scaling="robust", ridge=0.1).fit(rows, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 10_000**2 / 2


def test_a_small_memory_budget_bounds_memory_and_gives_the_same_model():
    rows, labels = blobs(rows=40_000)
    estimator = FCWTELM(layer="sigmoid", nodes=300, gain=2, scaling="robust", ridge=0.1)
    roomy = estimator.fit(rows, labels).planes_
    tracemalloc.start()
    with memory_budget(64 * 2**20):
        tight = estimator.fit(rows, labels).planes_
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 64 * 2**20 < len(rows) * 300 * 4
    np.testing.assert_array_equal(tight, roomy)


@pytest.mark.parametrize("params", [{"solver": "osqp"}, {"layer": "sigmoid", "nodes": 50_000}])
def test_a_fit_that_cannot_fit_in_memory_is_refused(params):
    with pytest.raises(TooLargeError, match="memory budget is 2,048 MiB"):
        CWTELM(**params).fit(*blobs(rows=20_000))


@pytest.mark.parametrize(
    ("algorithm", "params", "message"),
    [
        ("cwtlem", {}, 'Did you mean "cwtelm"'),
        ("cwtelm", {"sigam": 1}, 'Did you mean "sigma"'),
        ("rtelm", {"p": 1}, 'no RTELM parameter "p"'),
        ("cwtelm", {"p": 2.5}, '"p" cannot be "2.5".*less than or equal to 2'),
        ("cwtelm", {"p": 0}, "greater than 0"),
        ("cwtelm", {"C": [1, -1]}, '"C" cannot be.*greater than'),
        ("cwtelm", {"C": [1, 1, 1]}, "3 values for 2 classes"),
        ("cwtelm", {"nodes": True}, "valid integer"),
        ("cwtelm", {"ridge": float("inf")}, '"ridge" cannot be "inf"'),
        ("cwtelm", {"layer": "relu"}, "'linear', 'sigmoid', 'sparse', 'rbf', 'greedy', 'trees'"),
        ("cwtelm", {"class_weight": {"7": 2}}, 'no class "7"'),
        ("twin_ksocp", {"eta": 1}, "less than 1"),
    ],
)
def test_a_bad_parameter_is_named(algorithm, params, message):
    with pytest.raises(ParameterError, match=message):
        catalogue.create(algorithm, params).fit(*blobs())


def test_one_class_is_refused():
    with pytest.raises(DataError, match="one class"):
        CWTELM().fit(np.eye(4), ["a"] * 4)
