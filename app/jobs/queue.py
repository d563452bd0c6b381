"""The DBOS queue, as the API sees it."""

from typing import NamedTuple

from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from sqlalchemy import Engine
from sqlalchemy.orm import Session

from app.settings import Settings

APPLICATION = "twinserve"
QUEUE = "jobs"
WORKFLOW = "run_step"
WORKFLOW_VERSION = "1"
"""Fixed, because DBOS gives a job only to workers of the version that it was queued for."""


class Step(NamedTuple):
    """What a slot takes from the queue: a job's final step, at place 0, or one of the parts before it."""

    job_id: str
    place: int

    @property
    def is_final(self) -> bool:
        return self.place == 0


class Queue:
    def __init__(self, engine: Engine, settings: Settings) -> None:
        self.capacity = settings.max_open_jobs
        self._client = DBOSClient(
            system_database_engine=engine,
            application_name=APPLICATION,
            serializer=DBOSPortableJSONSerializer(),
            lazy=True,
            retry_connection_errors=False,
        )

    def put(self, db: Session, step: Step) -> None:
        """The entry commits with the caller's own rows, so neither exists without the other."""
        options = EnqueueOptions(
            workflow_name=WORKFLOW,
            queue_name=QUEUE,
            workflow_id=f"{step.job_id}-{step.place}",
            app_version=WORKFLOW_VERSION,
            # Lower goes first, so that a long search does not hold up the jobs behind it.
            priority=1 if step.is_final else 2,
        )
        self._client.enqueue_in_transaction(db, options, *step)
