"""Models held in memory, so that a prediction seldom needs the database."""

import asyncio
import time
from collections.abc import Coroutine
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from sqlalchemy.orm import Session

from app.registry import service
from app.registry.alias_schemas import Canary
from app.registry.references import LIVE, Reference
from app.registry.tables import VersionRecord
from app.runtime.lanes import UNANSWERED
from app.runtime.transactions import Transactions
from core.insights.drift import Baseline
from core.insights.explanations import Explainer
from core.models import artifact
from core.models.model import Model

Result = TypeVar("Result")
_Version = tuple[str, int]
"""A model's name and a number, which is never used again."""

_RECHECK_SECONDS = 0.4
"""After this long a reference is looked up again, in the background."""
_TRUST_SECONDS = 0.8
"""After this long a request waits for that, so that every process follows an alias within a second."""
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

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.model, self.baseline)


@dataclass
class _Entry:
    """What a reference meant at a moment."""

    load: asyncio.Task[Served]
    as_of: float
    canary: tuple[Canary, asyncio.Task[Served]] | None

    @property
    def loads(self) -> list[asyncio.Task[Served]]:
        return [self.load, self.canary[1]] if self.canary else [self.load]


@dataclass
class _Lookup:
    task: asyncio.Task[_Entry]
    started_at: float


class ModelCache:
    """Past `room` bytes it drops the models least recently used. It is for the event loop alone.

    Finding what a reference means is apart from loading that version. A request may give up on the first and
    take the version last known. It always waits for the second, which all references to the version share.
    """

    def __init__(self, lookups: Transactions, reads: Transactions, room: int) -> None:
        self._database, self._reads, self._room = lookups, reads, room
        self._entries: dict[str, _Entry] = {}
        self._lookups: dict[str, _Lookup] = {}
        self._loads: WeakValueDictionary[_Version, asyncio.Task[Served]] = WeakValueDictionary()
        self._expired_at = self._changed_at = 0.0

    async def get(self, ref: str, id: str | None = None, *, may_be_canary: bool = False) -> Served:
        """`id` chooses between an alias's version and its canary. Without one, chance does."""
        entry = self._entries.get(ref)
        if entry is None:
            entry = await asyncio.shield(self._look_up(ref).task)
        elif entry.as_of <= max(self._expired_at, time.monotonic() - _RECHECK_SECONDS):
            entry = await self._rechecked(ref, entry)
        if entry.canary and may_be_canary and entry.canary[0].takes(id):
            # If an outage keeps the canary from loading, the alias's own version still answers.
            if not (load := entry.canary[1]).done():
                await asyncio.wait([load])
            if not isinstance(load.exception(), UNANSWERED):
                return load.result()
        return entry.load.result() if entry.load.done() else await asyncio.shield(entry.load)

    def expire(self) -> None:
        """Look every reference up again before its next use."""
        self._expired_at = time.monotonic()

    def point(self, name: str, alias: str, version: int | None, canary: Canary | None = None) -> None:
        """This process has moved an alias, or removed it. What it meant is not served even in an outage."""
        self.expire()
        self._changed_at = self._expired_at
        for ref in (f"{name}@{alias}", *[name] * (alias == LIVE)):
            if ref in self._entries and version:
                self._entries[ref] = self._entry(name, version, canary, time.monotonic())
            else:
                self._entries.pop(ref, None)

    def forget(self, reference: Reference) -> None:
        """This process has removed a version or, for a bare name, a whole model."""
        self.expire()
        self._changed_at = self._expired_at
        for ref in list(self._entries):
            meant = Reference.parse(ref)
            if meant.name == reference.name and reference.version in (None, meant.version):
                del self._entries[ref]

    async def _rechecked(self, ref: str, entry: _Entry) -> _Entry:
        lookup, now = self._look_up(ref), time.monotonic()
        is_old = entry.as_of <= now - _TRUST_SECONDS and not self._database.lane.is_down
        if is_old or entry.as_of <= self._expired_at:
            await asyncio.wait([lookup.task], timeout=max(lookup.started_at + _PATIENCE_SECONDS - now, 0))
        return lookup.task.result() if lookup.task.done() else entry

    def _look_up(self, ref: str) -> _Lookup:
        """Requests share one look-up, unless it began before a change that they must see."""
        if ref not in self._lookups or self._lookups[ref].started_at <= self._expired_at:
            now = time.monotonic()
            self._lookups[ref] = _Lookup(_in_background(self._resolve(ref, now)), now)
        return self._lookups[ref]

    async def _resolve(self, ref: str, started_at: float) -> _Entry:
        try:
            meant = Reference.parse(ref)
            number, canary = await self._database.run(service.meaning_of, meant)
        except UNANSWERED:
            if ref in self._entries:
                self._entries[ref].as_of = time.monotonic()
                return self._entries[ref]
            # A version that is held under another reference can still be served by its number.
            number, canary = meant.version or 0, None
            if (meant.name, number) not in self._loads:
                raise
        except Exception:
            self._entries.pop(ref, None)
            raise
        finally:
            if ref in self._lookups and self._lookups[ref].task is asyncio.current_task():
                del self._lookups[ref]
        entry, known = self._entry(meant.name, number, canary, started_at), self._entries.get(ref)
        if started_at > self._changed_at and (known is None or known.as_of < started_at):
            # The entries stay in the order of their last use.
            self._entries.pop(ref, None)
            self._entries[ref] = entry
            if len(self._entries) > _MOST_REFERENCES:
                del self._entries[next(iter(self._entries))]
        return entry

    def _entry(self, name: str, version: int, canary: Canary | None, as_of: float) -> _Entry:
        load = self._load_of((name, version))
        return _Entry(load, as_of, (canary, self._load_of((name, canary.version))) if canary else None)

    def _load_of(self, key: _Version) -> asyncio.Task[Served]:
        if (load := self._loads.get(key)) is None:
            load = self._loads[key] = _in_background(self._load(key))
            load.add_done_callback(lambda _: self._make_room())
        return load

    async def _load(self, key: _Version) -> Served:
        try:
            version, baseline, stored = await self._reads.run(_read, key)
            model = await asyncio.to_thread(artifact.load, stored)
        except Exception:
            # The next request tries again or, for a canary, the next look-up.
            failed = self._loads.pop(key)
            self._entries = {ref: entry for ref, entry in self._entries.items() if entry.load is not failed}
            raise
        # Besides its arrays, a model keeps copies laid out for speed.
        return Served(version.id, version.model, version.version, model, baseline, 3 * len(stored))

    def _make_room(self) -> None:
        while True:
            loads = {load for each in self._entries.values() for load in each.loads if load.done()}
            sizes = [each.result().size for each in loads if not (each.cancelled() or each.exception())]
            # One version stays however large it is, and so does its canary.
            if len(loads & {each.load for each in self._entries.values()}) < 2 or sum(sizes) <= self._room:
                return
            del self._entries[next(iter(self._entries))]


def _read(db: Session, key: _Version) -> tuple[VersionRecord, Baseline, bytes]:
    version = service.find(db, Reference(*key, None))
    return version, Baseline(**version.baseline), service.artifact_of(db, version)


def _in_background(work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
    """Nobody may be waiting for it. The next request will meet its error again."""
    task = asyncio.create_task(work)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    return task
