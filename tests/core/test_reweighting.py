"""The default planes come from the paper's Algorithm 1, and `solver_` says so only when they do."""

import subprocess
import sys
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import osqp
import pytest

from core import CWTELM, FCWTELM, RTELM
from core.errors import SolverError
from core.layers.base import Layer
from core.layers.hidden import HiddenMatrix
from core.layers.linear import IdentityNodes
from core.layers.scaling import identity
from core.objectives.distances import Squared
from core.objectives.losses import Hinge, OneSided
from core.objectives.objective import Objective
from core.solvers import reweighting
from core.solvers.solution import Descent
from core.solvers.subproblem import Subproblem
from tests.samples import ROOT, blobs, hidden_of, supervision_of, with_constant

LAYER = {"layer": "sigmoid", "nodes": 12, "gain": 2, "scaling": "standard", "ridge": 0.1}


def linear_hidden_matrix(rows, labels):
    return HiddenMatrix(
        rows, supervision_of(labels), identity(rows), Layer(IdentityNodes(), 4), 2**20, "double"
    )


def fall_of_one_more_step(own, others, plane, params, slack_of):
    """How much a step of Algorithm 1, solved by CVXPY, lowers the J of CWTELM or FCWTELM with p = 2."""

    def weights(plane):
        return np.exp(-(slack_of(cp.Constant(1 + others @ plane)).value ** 2) / (2 * params.sigma**2))

    def objective(plane):
        loss = 2 * params.sigma**2 * params.C * (1 - weights(plane)).sum()
        return np.minimum((own @ plane) ** 2, params.cap).sum() + loss + params.ridge * plane @ plane

    beta = cp.Variable(len(plane))
    cost = cp.sum_squares(own[(own @ plane) ** 2 < params.cap] @ beta) + params.ridge * cp.sum_squares(beta)
    cost += params.C * weights(plane) @ cp.square(slack_of(1 + others @ beta))
    cp.Problem(cp.Minimize(cost)).solve(solver=cp.CLARABEL)
    return objective(plane) - objective(beta.value)


@pytest.fixture
def alter_osqp(monkeypatch):
    """Pass each of OSQP's results through a function."""

    def alter(change):
        solve = osqp.OSQP.solve
        monkeypatch.setattr(osqp.OSQP, "solve", lambda self, **options: change(solve(self, **options)))

    return alter


def with_status(status):
    return lambda result: SimpleNamespace(
        x=result.x, info=SimpleNamespace(status_val=status, status=status.name)
    )


@pytest.mark.parametrize(
    ("estimator", "slack_of", "solver"),
    [(CWTELM, cp.pos, "osqp"), (FCWTELM, lambda slack: slack, "cholesky")],
)
def test_the_default_planes_of_10000_rows_meet_the_papers_stopping_rule(estimator, slack_of, solver):
    rows, labels = blobs(rows=5000, distance=1)

    def fall(fitted):
        own, others = np.split(hidden_of(fitted, rows), 2)
        return fall_of_one_more_step(
            own, others, fitted.planes_[0], SimpleNamespace(**fitted.params_), slack_of
        )

    # These settings stop the primal route early, and leave the rest to Algorithm 1.
    default, primal = (
        estimator(**LAYER, p=2, tol=0.05, max_iter=2, solver=each).fit(rows, labels)
        for each in ("auto", "primal")
    )
    assert default.solver_ == solver
    assert -1e-4 < fall(default) < 1e-3 < fall(primal)


@pytest.mark.parametrize(
    ("loss", "cost"),
    [(OneSided(Squared()), lambda slack: cp.square(cp.pos(slack))), (Hinge(), cp.pos)],
    ids=["smooth", "hinge"],
)
def test_a_working_set_finds_the_minimum_from_a_plane_with_many_rows_on_the_wrong_side(loss, cost):
    rows, labels = blobs(rows=400, distance=1)
    hidden = linear_hidden_matrix(rows, labels)
    matrix, plane = with_constant(rows), np.array([0.5, -0.5, 0.5, -0.5])
    objective = Objective(Squared(), loss, np.array([0]), np.array([2.0]), ridge=0.1)
    step, _ = Subproblem(objective, hidden, plane, matrix @ plane, unit_weights=False).solve_near(
        1e-9, precise=True
    )

    beta = cp.Variable(4)
    total = cp.sum_squares(matrix[:400] @ beta) + 2 * cp.sum(cost(1 + matrix[400:] @ beta))
    cp.Problem(cp.Minimize(total + 0.1 * cp.sum_squares(beta))).solve(solver=cp.CLARABEL)
    assert ((matrix[400:] @ plane > -1) != (matrix[400:] @ beta.value > -1)).sum() > 64
    np.testing.assert_allclose(plane + step, beta.value, atol=1e-5)


def test_algorithm_1_goes_on_from_a_poor_warm_start_to_the_planes_of_the_whole_dual():
    rows, labels = blobs(rows=150)
    hidden = linear_hidden_matrix(rows, labels)
    whole = CWTELM(layer="linear", scaling="none", ridge=0.1, solver="osqp", tol=1e-9).fit(rows, labels)
    objective = Objective(*whole.penalties(SimpleNamespace(**whole.params_)), np.array([0]), np.ones(1), 0.1)

    descent = reweighting.from_warm_start(objective, hidden, Descent(np.zeros(4), [np.inf], True), tol=1e-9)
    assert len(descent.path) > 4
    np.testing.assert_allclose(descent.plane, whole.planes_[0], atol=1e-3)


@pytest.mark.parametrize("estimator", [CWTELM, RTELM])
def test_the_planes_are_made_of_osqps_multipliers(estimator, alter_osqp):
    sample = blobs()
    honest = estimator(**LAYER).fit(*sample)
    alter_osqp(lambda result: SimpleNamespace(x=result.x * (1 + 1e-6), info=result.info))
    nudged = estimator(**LAYER).fit(*sample)

    assert honest.solver_ == nudged.solver_ == "osqp"
    assert 1e-9 < np.abs(nudged.planes_ - honest.planes_).max() < 1e-3


@pytest.mark.parametrize(
    "fault",
    [
        with_status(osqp.SolverStatus.OSQP_MAX_ITER_REACHED),
        lambda result: SimpleNamespace(x=result.x * 3, info=result.info),
    ],
    ids=["a bad status", "a bad answer"],
)
def test_when_osqp_fails_the_primal_planes_stand_under_their_own_name(fault, alter_osqp):
    alter_osqp(fault)
    fallen_back, primal = (CWTELM(**LAYER, solver=each).fit(*blobs()) for each in ("auto", "primal"))

    assert fallen_back.solver_ == "primal"
    np.testing.assert_allclose(fallen_back.planes_, primal.planes_)


def test_a_fit_that_never_needs_osqp_does_not_report_it(alter_osqp):
    alter_osqp(lambda _: pytest.fail("OSQP was called."))

    # So narrow a loss is flat at every row, which leaves the dual no variables.
    assert CWTELM(**LAYER, sigma=1e-6).fit(*blobs()).solver_ == "cholesky"


def test_a_step_that_overshoots_on_a_rounded_gram_matrix_is_taken_again_precisely(monkeypatch):
    rows, labels = blobs()
    honest, solve = CWTELM(**LAYER).fit(rows, labels), Subproblem.solve_near

    def overshooting(self, allowed_gap, *, precise):
        return [part * (1 if precise else 100) for part in solve(self, allowed_gap, precise=precise)]

    monkeypatch.setattr(Subproblem, "solve_near", overshooting)
    retried = CWTELM(**LAYER).fit(rows, labels)

    assert retried.solver_ == "osqp"
    np.testing.assert_allclose(retried.planes_, honest.planes_, atol=1e-3)


def test_when_osqp_was_asked_for_its_failure_is_an_error(alter_osqp):
    alter_osqp(with_status(osqp.SolverStatus.OSQP_MAX_ITER_REACHED))

    with pytest.raises(SolverError, match="MAX_ITER_REACHED"):
        CWTELM(**LAYER, solver="osqp").fit(*blobs())


def test_a_fit_too_large_for_algorithm_1_says_that_its_planes_are_the_primals():
    fitted = FCWTELM(**LAYER | {"nodes": 400}).fit(*blobs(classes=32, rows=320, columns=8))

    assert fitted.solver_ == "primal"


@pytest.mark.parametrize("solver", ["auto", "osqp"])
def test_an_interrupted_solve_is_an_interrupt_and_no_failure(solver, alter_osqp):
    alter_osqp(with_status(osqp.SolverStatus.OSQP_SIGINT))

    with pytest.raises(KeyboardInterrupt):
        CWTELM(**LAYER, solver=solver).fit(*blobs())


def test_a_real_sigint_inside_osqp_interrupts():
    # Python ignores the signals, so only OSQP's handler can take one. It has no tolerance that it can meet.
    script = """
import os, signal, threading, time
import numpy as np
from core.solvers import dual

def interrupt():
    while True:
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.01)

signal.signal(signal.SIGINT, signal.SIG_IGN)
dual._SETTINGS.update(eps_abs=1e-300, eps_rel=0, max_iter=2**30)
threading.Thread(target=interrupt, daemon=True).start()
rows = np.random.default_rng(0).normal(size=(50, 50))
dual.multipliers(rows @ rows.T, np.ones(50), np.full(50, np.inf), np.zeros(50))
"""
    ended = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, timeout=120
    )

    assert ended.stderr.splitlines()[-1] == "KeyboardInterrupt"
