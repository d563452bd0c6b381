"""Models held in memory, so that a prediction needs no database."""

import asyncio
import time
from dataclasses import dataclass
from weakref import WeakValueDictionary

from starlette.concurrency import run_in_threadpool

from app.registry import service
from app.registry.references import Reference
from app.storage.database import OUTAGES, Sessions
from core.insights.drift import Baseline
from core.models import artifact
from core.models.model import Model

_RECHECK_SECONDS = 0.4
"""After this long a reference is looked up again, in the background."""
_TRUST_SECONDS = 0.8
"""After this long a request waits for that."""
_PATIENCE_SECONDS = 2
"""If the database takes longer than this to answer, the version last known is served."""
_MOST_REFERENCES = 10_000


@dataclass(frozen=True)
class Served:
    id: str
    name: str
    version: int
    model: Model
    baseline: Baseline
    size: int
    """About how many bytes it takes."""


@dataclass
class _Entry:
    served: Served
    checked_at: float


class ModelCache:
    """Past `room` bytes it drops the models least recently used. It is for the event loop alone."""

    def __init__(self, sessions: Sessions, room: int) -> None:
        self._sessions, self._room = sessions, room
        self._entries: dict[str, _Entry] = {}
        self._by_id: WeakValueDictionary[str, Served] = WeakValueDictionary()
        self._checks: dict[str, tuple[float, asyncio.Task[Served]]] = {}
        self._expired_at = 0.0

    async def get(self, ref: str) -> Served:
        entry, now = self._entries.get(ref), time.monotonic()
        if entry is None:
            return await asyncio.shield(self._check(ref)[1])
        age = now - entry.checked_at if entry.checked_at > self._expired_at else _TRUST_SECONDS
        if age < _RECHECK_SECONDS:
            return entry.served
        started, check = self._check(ref)
        if age >= _TRUST_SECONDS:
            await asyncio.wait([check], timeout=max(started + _PATIENCE_SECONDS - now, 0))
        return check.result() if check.done() else entry.served

    def expire(self) -> None:
        """Look every reference up again before its next use."""
        self._expired_at = time.monotonic()

    def _check(self, ref: str) -> tuple[float, asyncio.Task[Served]]:
        """Requests share one look-up, unless it began before a change that they must see."""
        if ref not in self._checks or self._checks[ref][0] <= self._expired_at:
            started = time.monotonic()
            task = asyncio.create_task(self._refresh(ref, started))
            # Nobody may be waiting for a background look-up. The next request will meet its error again.
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
            self._checks[ref] = started, task
        return self._checks[ref]

    async def _refresh(self, ref: str, started: float) -> Served:
        try:
            served = await run_in_threadpool(self._look_up, ref)
        except OUTAGES:
            if ref not in self._entries:
                raise
            served, started = self._entries[ref].served, time.monotonic()
        except Exception:
            self._entries.pop(ref, None)
            raise
        finally:
            if self._checks.get(ref, (0, None))[1] is asyncio.current_task():
                del self._checks[ref]
        if ref not in self._entries or self._entries[ref].checked_at < started:
            self._keep(ref, _Entry(served, started))
        return served

    def _keep(self, ref: str, entry: _Entry) -> None:
        previous = self._entries.pop(ref, None)
        self._entries[ref] = entry
        if previous and previous.served is entry.served:
            return
        while len(self._entries) > 1 and (len(self._entries) > _MOST_REFERENCES or self._size() > self._room):
            del self._entries[next(iter(self._entries))]

    def _size(self) -> int:
        """Several references may share a version."""
        return sum({each.served.id: each.served.size for each in self._entries.values()}.values())

    def _look_up(self, ref: str) -> Served:
        with self._sessions() as db:
            version_id = service.id_of(db, Reference.parse(ref))
            if served := self._by_id.get(version_id):
                return served
            version = service.find_by_id(db, version_id)
            stored, baseline = service.artifact_of(db, version), Baseline(**version.baseline)
        # Besides its arrays, a model keeps copies laid out for speed.
        served = Served(
            version.id, version.model, version.version, artifact.load(stored), baseline, 3 * len(stored)
        )
        self._by_id[version_id] = served
        return served
