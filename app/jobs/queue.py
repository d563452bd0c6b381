"""The DBOS queue, as the API sees it."""

from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from sqlalchemy import Engine
from sqlalchemy.orm import Session

APPLICATION = "twinserve"
QUEUE = "jobs"
WORKFLOW = "run_job"
WORKFLOW_VERSION = "1"
"""Fixed, because DBOS gives a job only to workers of the version that it was queued for."""


class Queue:
    def __init__(self, engine: Engine) -> None:
        self._client = DBOSClient(
            system_database_engine=engine,
            application_name=APPLICATION,
            serializer=DBOSPortableJSONSerializer(),
            lazy=True,
            retry_connection_errors=False,
        )

    def put(self, db: Session, job_id: str) -> None:
        """The entry commits with the job's own row, so neither exists without the other."""
        options = EnqueueOptions(
            workflow_name=WORKFLOW, queue_name=QUEUE, workflow_id=job_id, app_version=WORKFLOW_VERSION
        )
        self._client.enqueue_in_transaction(db, options, job_id)
