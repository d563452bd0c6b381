"""Models held in memory, so that a prediction needs no database."""

import time
from dataclasses import dataclass

from starlette.concurrency import run_in_threadpool

from app.database import OUTAGES, Sessions
from app.errors import NotFoundError
from app.registry import service as registry
from app.registry.references import Reference
from core.model import Model

_TRUST_SECONDS = 0.5
"""How long a reference is taken to mean the same version."""
_MOST_REFERENCES = 256


@dataclass(frozen=True)
class Served:
    id: str
    name: str
    version: int
    model: Model


class ModelCache:
    """For use on the event loop only, which is why it needs no lock."""

    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._served: dict[str, Served] = {}
        self._trusted_until: dict[str, float] = {}

    async def get(self, ref: str) -> Served:
        if time.monotonic() < self._trusted_until.get(ref, 0):
            return self._served[ref]
        known, trust = self._served.get(ref), self._trusted_until
        asked_at = time.monotonic()
        try:
            served = await run_in_threadpool(self._look_up, ref, known)
        except NotFoundError:
            self._forget(ref)
            raise
        except OUTAGES:
            if known is None:
                raise
            served, asked_at = known, time.monotonic()
        self._forget(ref)
        self._served[ref] = served
        # If `expire` was called meanwhile, this answer may predate the change: it goes to the discarded dict.
        trust[ref] = asked_at + _TRUST_SECONDS
        if len(self._served) > _MOST_REFERENCES:
            self._forget(next(iter(self._served)))
        return served

    def expire(self) -> None:
        """Look every reference up again before its next use."""
        self._trusted_until = {}

    def _forget(self, ref: str) -> None:
        self._served.pop(ref, None)
        self._trusted_until.pop(ref, None)

    def _look_up(self, ref: str, known: Served | None) -> Served:
        with self._sessions() as db:
            version = registry.find(db, Reference.parse(ref))
            if known and known.id == version.id:
                return known
            return Served(version.id, version.model, version.version, registry.load(db, version))
