"""Each convex problem, written out for CVXPY, against the planes that we find."""

import cvxpy as cp
import numpy as np
import pytest

from core import ELM, L1TELM, LSTELM, TELM, TSVM, TwinClassifier
from tests.samples import blobs, hidden_of, with_constant

RIDGE = 0.3
LINEAR = {"layer": "linear", "scaling": "none", "ridge": RIDGE}

# The distance of the own rows' values, and the loss of the other rows' 1 + f.
PRIMALS = {
    "telm": (TELM(), cp.square, lambda slack: 2 * cp.pos(slack)),
    "tsvm": (TSVM(), cp.square, lambda slack: 2 * cp.pos(slack)),
    "lstelm": (LSTELM(), cp.square, cp.square),
    "l1telm": (L1TELM(), cp.abs, cp.pos),
    "squared hinge": (
        TwinClassifier(distance="squared", loss="squared"),
        cp.square,
        lambda s: cp.pos(s) ** 2,
    ),
    "power, equality": (
        TwinClassifier(distance="power", p=1.5, loss="hinge", slack="equality"),
        lambda values: cp.abs(values) ** 1.5,
        cp.abs,
    ),
}


def excess_over_optimum(plane, cost):
    """By what share the plane's cost exceeds the least that CVXPY finds."""
    variable = cp.Variable(len(plane))
    problem = cp.Problem(cp.Minimize(cost(variable) + RIDGE * cp.sum_squares(variable)))
    optimum = problem.solve(solver=cp.CLARABEL)
    variable.value = plane
    return problem.objective.value / optimum - 1


def twin_cost(hidden, own, distance, loss, tradeoff=1.0, weights=None):
    weights = np.ones(len(own)) if weights is None else weights
    return lambda beta: (
        weights[own] @ distance(hidden[own] @ beta) + tradeoff * weights[~own] @ loss(1 + hidden[~own] @ beta)
    )


@pytest.mark.parametrize("solver", ["auto", "osqp", "primal"])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", PRIMALS)
def test_twin_reaches_the_optimum_with_a_tradeoff_and_a_weight_for_each_class(name, classes, solver):
    estimator, distance, loss = PRIMALS[name]
    rows, labels = blobs(classes)
    tradeoffs, class_weights = [0.5, 2.0, 1.0][:classes], np.array([1.0, 3.0, 0.5])[:classes]
    estimator.set_params(**LINEAR, C=tradeoffs, class_weight=dict(enumerate(class_weights)))
    estimator.set_params(solver=solver, tol=1e-8).fit(rows, labels)

    assert (estimator.solver_ == "primal") == (solver == "primal")
    for label, plane in enumerate(estimator.planes_):
        own, weights = labels == label, class_weights[labels]
        cost = twin_cost(with_constant(rows), own, distance, loss, tradeoffs[label], weights)
        # Rounding a corner costs up to δ = 1e-4 for each row that lies on it.
        assert abs(excess_over_optimum(plane, cost)) < 2e-4


@pytest.mark.parametrize("layer", ["sigmoid", "sparse", "rbf", "greedy"])
@pytest.mark.parametrize("name", ["telm", "lstelm", "l1telm"])
def test_twin_reaches_the_optimum_on_every_layer_at_the_default_tolerance(name, layer):
    estimator, distance, loss = PRIMALS[name]
    rows, labels = blobs()
    given = {
        "layer": layer,
        "scaling": "robust",
        "nodes": 30,
        "gain": 2,
        "gamma": 0.3,
        "ridge": RIDGE,
        "C": 1,
    }
    fitted = type(estimator)(**given).fit(rows, labels)

    for label, plane in enumerate(fitted.planes_):
        cost = twin_cost(hidden_of(fitted, rows), labels == label, distance, loss)
        assert abs(excess_over_optimum(plane, cost)) < 5e-4


@pytest.mark.parametrize("solver", ["auto", "osqp"])
@pytest.mark.parametrize(("classes", "owners"), [(2, [1]), (3, [0, 1, 2])])
def test_elm_is_ridge_regression_on_the_signs(classes, owners, solver):
    rows, labels = blobs(classes)
    fitted = ELM(**LINEAR, solver=solver).fit(rows, labels)

    for owner, plane in zip(owners, fitted.planes_, strict=True):
        signs = np.where(labels == owner, 1, -1)
        excess = excess_over_optimum(
            plane, lambda beta, y=signs: cp.sum_squares(y - with_constant(rows) @ beta)
        )
        assert abs(excess) < 1e-7


def test_osqp_and_the_primal_solver_agree_on_the_same_convex_subproblem():
    # Squared distance with a squared hinge is the first subproblem of CWTELM's Algorithm 1.
    rows, labels = blobs(3)
    problem = {
        "distance": "squared",
        "loss": "squared",
        "layer": "sigmoid",
        "nodes": 25,
        "gain": 2,
        "ridge": 0.1,
    }
    dual, primal = (
        TwinClassifier(**problem, scaling="robust", C=2, tol=1e-12, solver=solver).fit(rows, labels)
        for solver in ("osqp", "primal")
    )

    assert (dual.solver_, primal.solver_) == ("osqp", "primal")
    np.testing.assert_allclose(dual.planes_, primal.planes_, atol=2e-5)
