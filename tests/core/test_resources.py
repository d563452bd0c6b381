import threading

from threadpoolctl import threadpool_limits

from core import resources


def test_spread_work_sees_the_callers_memory_budget():
    with threadpool_limits(2), resources.memory_budget(48), resources.own_threads(wanted=True):
        seen = list(resources.spread(lambda _: (resources.budget(), threading.get_ident()), range(4)))

    assert {budget for budget, _ in seen} == {48}
    assert threading.get_ident() not in {thread for _, thread in seen}


def test_work_that_spreads_again_stays_on_its_own_thread():
    def stays(_):
        return set(resources.spread(lambda _: threading.get_ident(), range(4))) == {threading.get_ident()}

    # With one item there would be no pool, and with as many as threads a fault would be a deadlock.
    with threadpool_limits(3), resources.own_threads(wanted=True):
        assert all(resources.spread(stays, range(2)))
