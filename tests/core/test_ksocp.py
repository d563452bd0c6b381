from itertools import combinations

import cvxpy as cp
import numpy as np
import pytest

from core import TwinKSOCP
from core.errors import CollapseError
from core.layers.base import LayerConfig
from tests.samples import blobs, hidden_of

BAND = 0.3
CONFIGS = {
    "linear": LayerConfig("linear", "none", None, None, None, ridge=0.1),
    "kernel": LayerConfig("rbf", "standard", 25, None, 0.2, ridge=0.01),
    "full kernel": LayerConfig("rbf", "standard", 1000, None, 0.2, ridge=0.01),
}


def programs(config, classes, eta):
    """For each plane: the plane, its own rows, and each cone's rows, κ and margin."""
    rows, labels = blobs(classes, rows=20, columns=4, distance=4)
    fitted = TwinKSOCP(**vars(config), eta=eta, band=BAND, tol=1e-8).fit(rows, labels)
    hidden = hidden_of(fitted, rows)
    owners = [order for pair in combinations(range(classes), 2) for order in (pair, pair[::-1])]
    for (own, opponent), plane in zip(owners, fitted.planes_, strict=True):
        groups = hidden[labels == opponent], hidden[(labels != own) & (labels != opponent)]
        cones = zip(groups, np.full(2, eta), (1, 1 - BAND), strict=True)
        yield plane, hidden[labels == own], [cone for cone in cones if len(cone[0])]


def moments(group, eta):
    """μ, and κS with SSᵀ the sample covariance."""
    mean = group.mean(axis=0)
    return mean, np.sqrt(eta / (1 - eta)) * (group - mean).T / np.sqrt(len(group) - 1)


cases = pytest.mark.parametrize(("classes", "eta"), [(2, 0.7), (3, 0.5), (4, [0.7, 0.3])])


@cases
@pytest.mark.parametrize("config", CONFIGS.values(), ids=CONFIGS)
def test_reaches_the_optimum_of_the_primal_and_of_the_dual(config, classes, eta):
    for plane, own, cones in programs(config, classes, eta):
        curvature = own.T @ own + config.ridge * np.eye(len(plane))
        ellipsoids = [(*moments(group, share), margin) for group, share, margin in cones]

        beta = cp.Variable(len(plane))
        beyond = [-mean @ beta >= margin + cp.norm(root.T @ beta) for mean, root, margin in ellipsoids]
        cost = cp.sum_squares(own @ beta) + config.ridge * cp.sum_squares(beta)
        primal = cp.Problem(cp.Minimize(cost), beyond).solve(solver=cp.CLARABEL)

        # (A.35) with v = λu, which makes it convex. The paper's objective is half of ours.
        multipliers = cp.Variable(len(cones), nonneg=True)
        scaled = [cp.Variable(root.shape[1]) for _, root, _ in ellipsoids]
        force = sum(multipliers[j] * mean + root @ scaled[j] for j, (mean, root, _) in enumerate(ellipsoids))
        whitening = np.linalg.inv(np.linalg.cholesky(curvature))
        gain = (
            multipliers @ np.array([margin for *_, margin in cones]) - cp.sum_squares(whitening @ force) / 2
        )
        inside = [cp.norm(v) <= multipliers[j] for j, v in enumerate(scaled)]
        dual = 2 * cp.Problem(cp.Maximize(gain), inside).solve(solver=cp.CLARABEL)

        beta.value = plane
        assert max(constraint.violation() for constraint in beyond) < 1e-6
        assert cost.value == pytest.approx(primal, rel=1e-5)
        assert cost.value == pytest.approx(dual, rel=1e-5)


@cases
@pytest.mark.parametrize("config", CONFIGS.values(), ids=CONFIGS)
def test_at_least_eta_of_the_training_rows_lie_beyond_each_margin(config, classes, eta):
    for plane, _, cones in programs(config, classes, eta):
        for group, share, margin in cones:
            assert (group @ plane <= -margin + 1e-6).mean() >= share


def test_a_constant_plane_is_refused_with_its_classes_named():
    rows, labels = blobs(distance=1)
    with pytest.raises(CollapseError, match=r'eta=0.99.*"cat" against "dog" is constant.*Lower eta'):
        TwinKSOCP(layer="linear", eta=0.99).fit(rows, np.array(["cat", "dog"])[labels])


def test_an_unset_eta_is_lowered_until_no_plane_is_constant():
    rows, labels = blobs(3, rows=200, distance=0.4)
    fitted = TwinKSOCP(layer="linear", scaling="none").fit(rows, labels)

    assert fitted.params_["eta"] < 0.3
    assert (rows @ fitted.planes_[:, :-1].T).std(axis=0).min() > 1e-3


def test_the_nearest_rule_is_twin_ksvcs_vote():
    rows, labels = blobs(4, columns=4, distance=3)
    fitted = TwinKSOCP(layer="linear", scaling="none", eta=0.4, band=BAND, rule="nearest").fit(rows, labels)

    claims = rows @ fitted.planes_[:, :-1].T + fitted.planes_[:, -1] > -1 + BAND
    votes = np.zeros((len(rows), 4))
    for index, pair in enumerate(combinations(range(4), 2)):
        both = claims[:, 2 * index : 2 * index + 2]
        votes[:, pair] += np.where(both.any(axis=1, keepdims=True), both, -1)
    np.testing.assert_array_equal(votes[np.arange(len(rows)), fitted.predict(rows)], votes.max(axis=1))
