"""Matrices that break linear algebra still give a model that has learned."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import CollapseError, SolverError
from core.estimators.catalogue import ALGORITHMS
from core.layers.catalogue import LAYERS
from tests.samples import blobs

PLAIN_LAYERS = [name for name in LAYERS if not name.endswith("trees")]


def constant_column(rows, labels, rng):
    return np.column_stack([rows, np.full(len(rows), 7.0)]), labels


def nothing_but_constants(rows, labels, rng):
    return np.ones_like(rows), labels


def duplicate_columns(rows, labels, rng):
    return np.hstack([rows, rows]), labels


def more_columns_than_rows(rows, labels, rng):
    return np.hstack([rows, rng.normal(size=(len(rows), 2 * len(rows)))]), labels


def duplicate_rows_with_other_labels(rows, labels, rng):
    return np.vstack([rows, rows[::2]]), np.concatenate([labels, rng.permutation(labels[::2])])


def tiny_class(rows, labels, rng):
    size = rng.integers(1, 3)
    return np.vstack([rows, rows[:size] + 5]), np.concatenate([labels, np.full(size, labels.max() + 1)])


def extreme_scales(rows, labels, rng):
    return rows * np.resize([1e-9, 1e12, 1], rows.shape[1]), labels


def perfectly_separable(rows, labels, rng):
    return np.column_stack([rows, labels]), labels


REWEIGHTED = sorted(set(ALGORITHMS) - {"twin_ksocp"})
SPOILERS = [
    constant_column,
    duplicate_columns,
    more_columns_than_rows,
    duplicate_rows_with_other_labels,
    tiny_class,
    extreme_scales,
    perfectly_separable,
]


def spoiled(spoilers, classes, seed):
    rows, labels = blobs(classes, rows=12, distance=5, seed=seed)
    for spoil in spoilers:
        rows, labels = spoil(rows, labels, np.random.default_rng(seed))
    return rows, labels


def estimator_of(algorithm, solver="auto", **params):
    routes = {} if algorithm == "twin_ksocp" else {"solver": solver}
    return ALGORITHMS[algorithm](nodes=20, max_iter=100, **params, **routes)


def assert_finite(fitted, rows):
    assert np.isfinite(fitted.planes_).all()
    np.testing.assert_allclose(fitted.predict_proba(rows).sum(axis=1), 1)


@pytest.mark.parametrize("spoiler", SPOILERS)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_defaults_learn_from_each_awkward_matrix(algorithm, spoiler):
    rows, labels = spoiled([spoiler], classes=2, seed=0)
    fitted = ALGORITHMS[algorithm]().fit(rows, labels)

    assert_finite(fitted, rows)
    assert fitted.score(rows, labels) > 0.7


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("algorithm", ALGORITHMS)
@given(
    spoilers=st.lists(st.sampled_from(SPOILERS), min_size=1, max_size=3, unique=True),
    classes=st.integers(2, 3),
    seed=st.integers(0, 1000),
    layer=st.sampled_from(PLAIN_LAYERS),
    scaling=st.sampled_from(["robust", "relevance", "trimmed", "standard"]),
    solver=st.sampled_from(["auto", "osqp", "primal"]),
)
def test_any_mixture_is_fitted_and_learned_from(algorithm, spoilers, classes, seed, layer, scaling, solver):
    rows, labels = spoiled(spoilers, classes, seed)
    fitted = estimator_of(algorithm, solver, layer=layer, scaling=scaling, rule="nearest").fit(rows, labels)

    assert_finite(fitted, rows)
    assert fitted.score(rows, labels) > np.bincount(labels).max() / len(labels)


@pytest.mark.parametrize("spoiler", SPOILERS)
@pytest.mark.parametrize("classes", [2, 3])
def test_trees_learn_from_each_awkward_matrix(spoiler, classes):
    rows, labels = spoiled([spoiler], classes, seed=0)
    fitted = estimator_of("cwtelm", layer="rbf+trees").fit(rows, labels)

    assert_finite(fitted, rows)
    assert fitted.score(rows, labels) > np.bincount(labels).max() / len(labels)


@pytest.mark.parametrize(("algorithm", "layer"), [*product(REWEIGHTED, PLAIN_LAYERS), ("cwtelm", "trees")])
def test_constant_columns_alone_give_every_row_even_odds(algorithm, layer):
    rows, labels = spoiled([nothing_but_constants], classes=2, seed=0)

    np.testing.assert_allclose(
        estimator_of(algorithm, layer=layer).fit(rows, labels).predict_proba(rows), 0.5, atol=0.1
    )


def test_constant_columns_alone_are_refused_by_twin_ksocp():
    with pytest.raises(CollapseError, match="is constant"):
        estimator_of("twin_ksocp").fit(*spoiled([nothing_but_constants], classes=2, seed=0))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("algorithm", REWEIGHTED)
def test_extreme_scales_left_unscaled_still_give_a_model(algorithm):
    rows, labels = spoiled([extreme_scales, duplicate_columns], classes=2, seed=0)
    fitted = estimator_of(algorithm, layer="linear", scaling="none").fit(rows, labels)

    assert_finite(fitted, rows)
    assert fitted.score(rows, labels) > 0.7


def test_extreme_scales_left_unscaled_are_refused_by_twin_ksocp_with_the_remedy():
    rows, labels = spoiled([extreme_scales, duplicate_columns], classes=2, seed=0)

    with pytest.raises(SolverError, match='scaling="robust"'):
        estimator_of("twin_ksocp", layer="linear", scaling="none").fit(rows, labels)
    assert (
        estimator_of("twin_ksocp", layer="linear", scaling="robust").fit(rows, labels).score(rows, labels)
        > 0.9
    )


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("flags", "layer"), [(1, "greedy"), (2, "greedy"), (2, None)])
def test_many_rows_of_a_few_flags_are_learned_though_the_nodes_outnumber_the_distinct_rows(flags, layer):
    rows = np.random.default_rng(0).integers(0, 2, (10_000, flags)).astype(float)
    parity = rows.sum(axis=1) % 2

    assert ALGORITHMS["cwtelm"](layer=layer).fit(rows, parity).score(rows, parity) == 1


@pytest.mark.parametrize("scale", [1e-300, 1e-9, 1e12, 1e300])
def test_the_units_of_a_column_do_not_change_the_predictions(scale):
    rows, labels = blobs()
    plain, scaled = (ALGORITHMS["cwtelm"]().fit(rows * unit, labels) for unit in (1, [scale, 1, 1]))

    np.testing.assert_allclose(
        scaled.predict_proba(rows * [scale, 1, 1]), plain.predict_proba(rows), atol=1e-3
    )


def test_a_row_far_outside_the_training_data_gets_probabilities():
    rows, labels = blobs()
    for layer in ("linear", "sigmoid", "rbf"):
        fitted = ALGORITHMS["cwtelm"](layer=layer, scaling="standard").fit(rows / 1000, labels)
        probabilities = fitted.predictor_.labels_and_probabilities(np.array([[1e308, -1e308, 0]]))[1]
        assert probabilities.sum() == pytest.approx(1)
