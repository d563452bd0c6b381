"""Work on a table's columns side by side."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREADED_FROM = 50_000
"""Rows. With fewer, threads would mostly wait for the interpreter's lock."""


def for_columns(rows: int, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`map`, on threads if the table is long."""
    if rows < _THREADED_FROM:
        return list(map(work, items))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(work, items))
