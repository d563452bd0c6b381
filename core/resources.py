"""The memory and the cores that a fit may use."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

DEFAULT_MEMORY_BUDGET = 2 * 2**30
"""Enough to keep the hidden matrix of a million rows and 200 nodes."""

_budget = ContextVar("budget", default=DEFAULT_MEMORY_BUDGET)
_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)


@contextmanager
def memory_budget(size: int) -> Iterator[None]:
    """Let fits inside the block use `size` bytes beyond their data."""
    token = _budget.set(size)
    try:
        yield
    finally:
        _budget.reset(token)


def budget() -> int:
    return _budget.get()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def own_threads(*, wanted: bool) -> Iterator[None]:
    """Take the threads that BLAS may use, and give them to `spread`.

    A block of rows on each thread also shares out the exponentials, which BLAS would leave on one core, and
    makes the result the same for any number of threads.
    """
    threads = min((library["num_threads"] for library in _blas().info()), default=1)
    with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        token = _pool.set(pool if wanted and threads > 1 else None)
        try:
            yield
        finally:
            _pool.reset(token)


def spread(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on the fit's threads, in order and in the caller's context, which holds its memory budget.

    Work that spreads again stays on its own thread: it would otherwise wait for the pool that it occupies.
    """
    items, pool = list(items), _pool.get()
    if pool is None or len(items) < 2:
        return map(work, items)
    context = copy_context()
    context.run(_pool.set, None)
    # A context can be entered by only one thread at a time.
    return pool.map(lambda item: context.copy().run(work, item), items)
