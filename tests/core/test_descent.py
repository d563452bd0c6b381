"""Each non-convex objective, written out here, falls at every step and ends at a stationary point."""

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from core import CHELM, CTSVM, CWTELM, FCWTELM, RTELM, CL2pLSTELM
from core.estimators.catalogue import ALGORITHMS
from tests.samples import blobs, with_constant

C, RIDGE, CAP, SIGMA, THETA, LOSS_CAP = 1.5, 0.2, 0.6, 0.6, 0.7, 0.9
DELTA = 1e-4


def capped_power(p):
    return lambda f: np.minimum((f**2 + (DELTA**2 if p < 2 else 0)) ** (p / 2), CAP)


def welsch(slack):
    return 2 * SIGMA**2 * (1 - np.exp(-(slack**2) / (2 * SIGMA**2)))


def margin(f):
    return np.maximum(0, 1 + f)


# What a row of the plane's own class costs, and what any other row costs, given f.
OBJECTIVES = {
    **{
        f"cwtelm p={p}": (
            CWTELM(C=C, p=p, cap=CAP, sigma=SIGMA),
            capped_power(p),
            lambda f: C * welsch(margin(f)),
        )
        for p in (2, 1.5, 1, 0.5, 0.1)
    },
    **{
        f"fcwtelm p={p}": (
            FCWTELM(C=C, p=p, cap=CAP, sigma=SIGMA),
            capped_power(p),
            lambda f: C * welsch(1 + f),
        )
        for p in (2, 1)
    },
    "rtelm": (
        RTELM(C=C, cap=CAP, theta=THETA, loss_cap=LOSS_CAP),
        capped_power(1),
        lambda f: C * np.minimum((1 + THETA) * margin(f) ** 2 / (margin(f) + THETA), LOSS_CAP),
    ),
    "ctsvm": (
        CTSVM(C=C, cap=CAP, loss_cap=LOSS_CAP),
        capped_power(1),
        lambda f: C * np.minimum(margin(f), LOSS_CAP),
    ),
    "cl2p_lstelm": (CL2pLSTELM(C=C, p=1.5, cap=CAP), capped_power(1.5), lambda f: C * (1 + f) ** 2),
    "chelm": (CHELM(sigma=SIGMA), lambda f: welsch(margin(-f)), lambda f: welsch(margin(f))),
}


@pytest.fixture(scope="module")
def mislabelled():
    rows, labels = blobs(3, rows=30, distance=4)
    labels[::9] = (labels[::9] + 1) % 3
    return rows, labels


def never_rises(path):
    return (np.diff(path) <= 1e-9 * path[0]).all()


@pytest.mark.parametrize("solver", ["auto", "osqp", "primal"])
@pytest.mark.parametrize("name", OBJECTIVES)
def test_descends_to_a_point_that_no_nearby_plane_beats(mislabelled, name, solver):
    estimator, own_cost, other_cost = OBJECTIVES[name]
    rows, labels = mislabelled
    fitted = clone(estimator).set_params(
        layer="linear", scaling="none", ridge=RIDGE, solver=solver, tol=1e-10
    )
    fitted.set_params(max_iter=5000).fit(rows, labels)

    def objective(plane, owner):
        f = with_constant(rows) @ plane
        return np.where(labels == owner, own_cost(f), other_cost(f)).sum() + RIDGE * plane @ plane

    values = [objective(plane, owner) for owner, plane in enumerate(fitted.planes_)]
    assert (fitted.solver_ == "primal") == (solver == "primal")
    assert never_rises(fitted.objective_path_)
    assert fitted.objective_path_[-1] < fitted.objective_path_[0]
    assert fitted.objective_path_[-1] == pytest.approx(sum(values), rel=1e-4)
    # Corners rule out a test of the gradient. On a slope of 0.05, this search would gain 5e-5.
    for owner, plane in enumerate(fitted.planes_):
        nearby = [(weight - 1e-3, weight + 1e-3) for weight in plane]
        best = minimize(objective, plane, args=(owner,), method="Powell", bounds=nearby).fun
        assert values[owner] - best < (5e-4 if name == "ctsvm" else 5e-5)


def test_each_class_has_its_own_cap(mislabelled):
    shared = {
        "layer": "linear",
        "scaling": "none",
        "ridge": RIDGE,
        "C": 1,
        "p": 2,
        "sigma": SIGMA,
        "tol": 1e-10,
    }
    caps = [0.2, 0.6, 5.0]
    together = CWTELM(cap=caps, **shared).fit(*mislabelled)

    for owner, cap in enumerate(caps):
        alone = CWTELM(cap=cap, **shared).fit(*mislabelled)
        np.testing.assert_allclose(together.planes_[owner], alone.planes_[owner], atol=1e-4)


@pytest.mark.parametrize("algorithm", ["cwtelm", "fcwtelm", "rtelm", "telm", "ctsvm"])
def test_objective_never_rises_on_a_set_large_enough_for_single_precision(algorithm):
    fitted = ALGORITHMS[algorithm](layer="rbf", nodes=40, solver="primal").fit(*blobs(rows=4000, distance=1))

    assert len(fitted.objective_path_) > 1
    assert never_rises(fitted.objective_path_)


@pytest.mark.parametrize("estimator", [CWTELM(), RTELM(solver="osqp"), ALGORITHMS["twin_ksocp"]()])
def test_running_out_of_steps_is_not_success(wdbc, estimator):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        estimator.set_params(max_iter=1, tol=1e-9).fit(*wdbc)
    assert not estimator.converged_
