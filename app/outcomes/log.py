"""Keep the predictions that came with ids: in memory at once, and in the database soon after."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import orjson
import structlog
from sqlalchemy.orm import Session

from app.errors import BusyError
from app.monitoring import metrics
from app.outcomes import store
from app.runtime.lanes import UNANSWERED
from app.runtime.transactions import Transactions
from core.arrays import Floats, Ints

FLUSH_SECONDS = 0.25
"""About what a crash can lose. Flushing more often would spend more on commits than on rows."""

_ROOM = 64 * 2**20
"""Over 100,000 requests of one row, and no more rows than can be written in the seconds after SIGTERM."""
_REQUEST_BYTES, _ID_BYTES = 500, 60
"""What Python's objects take, beyond the data in them."""
_BATCH_CELLS = 50_000
"""Probabilities in one write. With many classes they, and not the rows, make a batch long."""


@dataclass(slots=True)
class _Entry:
    model: str
    version: int
    ids: list[str]
    labels: Ints
    probabilities: Floats
    at: float
    size: int

    def rows(self) -> list[tuple[Any, ...]]:
        """In the order of the table's columns."""
        texts = [orjson.dumps(each).decode() for each in self.probabilities.tolist()]
        return list(
            zip(
                repeat(self.model),
                self.ids,
                repeat(self.version),
                self.labels.tolist(),
                texts,
                repeat(self.at),
            )
        )


class PredictionLog:
    def __init__(self, database: Transactions, room: int = _ROOM) -> None:
        self._database, self._room, self._flushing = database, room, asyncio.Lock()
        self._entries, self._size, self._is_down = deque[_Entry](), 0, False

    def check_room(self) -> None:
        """A caller who outruns a working database is slowed, so that nothing is lost."""
        if self._size >= self._room and not self._is_down:
            raise BusyError(
                "Predictions with ids are coming faster than they can be stored. Try again shortly."
            )

    def add(self, model: str, version: int, ids: list[str], labels: Ints, probabilities: Floats) -> None:
        """In a long outage, answering matters more than keeping the answer."""
        if self._size >= self._room and self._is_down:
            metrics.UNKEPT.inc(len(ids))
            return
        at, step = time.time(), min(store.BATCH_ROWS, _BATCH_CELLS // probabilities.shape[1] + 1)
        for start in range(0, len(ids), step):
            rows = slice(start, start + step)
            # Copies, since a view would keep alive the rows of every request that shared its pass.
            some, shares = ids[rows], probabilities[rows].copy()
            size = _REQUEST_BYTES + shares.nbytes + _ID_BYTES * len(some) + len("".join(some).encode())
            self._entries.append(_Entry(model, version, some, labels[rows].copy(), shares, at, size))
            self._size += size

    async def flush(self) -> None:
        """Write all that has been added so far. What an outage refuses stays for the next time."""
        async with self._flushing:
            left = len(self._entries)
            while left > 0:
                batch = self._oldest()
                try:
                    await self._database.run(_write, batch)
                except UNANSWERED:
                    self._is_down = True
                    raise
                except Exception:
                    # It would fail again, and hold up all that come after it.
                    metrics.UNKEPT.inc(sum(len(each.ids) for each in batch))
                    self._remove(batch)
                    raise
                self._remove(batch)
                self._is_down, left = False, left - len(batch)

    async def close(self) -> None:
        try:
            await self.flush()
        except UNANSWERED:
            rows = sum(len(each.ids) for each in self._entries)
            structlog.get_logger().warning("Predictions were lost, since the database is down", rows=rows)

    def _oldest(self) -> list[_Entry]:
        batch, rows, cells = [], 0, 0
        for entry in self._entries:
            batch.append(entry)
            rows, cells = rows + len(entry.ids), cells + entry.probabilities.size
            if rows >= store.BATCH_ROWS or cells >= _BATCH_CELLS:
                break
        return batch

    def _remove(self, batch: list[_Entry]) -> None:
        self._size -= sum(self._entries.popleft().size for _ in batch)


def _write(db: Session, batch: list[_Entry]) -> None:
    store.add_predictions(db, [row for entry in batch for row in entry.rows()])
