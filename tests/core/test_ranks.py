import numpy as np
import pytest
from scipy.stats import friedmanchisquare

from core.evaluation.ranks import friedman, mean_ranks


def test_the_papers_ranks_give_the_statistics_worked_out_by_formula():
    test = friedman([6, 5.75, 5, 4.5, 2.625, 1.375, 2.75], sets=8)

    assert (test.chi_squared, test.f, test.critical_difference) == pytest.approx(
        (31.98, 13.98, 3.185), abs=0.006
    )


def test_chi_squared_is_scipys():
    accuracies = np.random.default_rng(0).random((9, 4))

    assert friedman(mean_ranks(accuracies), 9).chi_squared == pytest.approx(
        friedmanchisquare(*accuracies.T).statistic
    )


def test_ties_share_a_rank_and_full_agreement_has_its_exact_chance():
    assert mean_ranks(np.array([[0.9, 0.9, 0.5]])) == [1.5, 1.5, 3]
    assert friedman([1, 2, 3], sets=2).p_value == pytest.approx(1 / 6)
