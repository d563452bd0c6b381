"""What Prometheus is told. No label can take unboundedly many values."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from sqlalchemy import case, func, select

from app.jobs.schemas import OPEN_STATES
from app.jobs.tables import Heartbeat, JobRecord
from app.storage.database import OUTAGES, Sessions

_MOST_SERIES = 2000
_JOB_BUCKETS = (0.5, 2, 10, 60, 300, 1800, 7200)

_REQUESTS = Counter("twinserve_requests", "Requests answered.", ["method", "route", "status"])
_LATENCY = Histogram(
    "twinserve_request_seconds",
    "Time to answer a request.",
    ["method", "route"],
    buckets=(0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60),
)
_PREDICTIONS = Counter("twinserve_predictions", "Rows predicted.", ["model", "class"])
_series: set[tuple[str, str]] = set()


@cache
def request_meters(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    return _REQUESTS.labels(method, route, status), _LATENCY.labels(method, route)


def count_predictions(model: str, label: str, rows: int) -> None:
    if len(_series) < _MOST_SERIES:
        _series.add((model, label))
    _PREDICTIONS.labels(*((model, label) if (model, label) in _series else ("(other)", "(other)"))).inc(rows)


def render(sessions: Sessions) -> bytes:
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(REGISTRY)
    registry.register(_Jobs(sessions))
    return generate_latest(registry)


class _Jobs(Collector):
    """Read from the database, so they cover every worker, and every API process reports the same."""

    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions

    def collect(self) -> Iterator[Metric]:
        seconds = JobRecord.run_seconds
        within = [func.count(case((seconds <= bound, 1))) for bound in _JOB_BUCKETS]
        totals = select(JobRecord.kind, JobRecord.state, func.count(), func.sum(seconds), *within)
        with suppress(*OUTAGES), self._sessions() as db:
            groups = db.execute(totals.group_by(JobRecord.kind, JobRecord.state)).all()
            slots = db.scalar(select(func.count()).select_from(Heartbeat)) or 0
            yield GaugeMetricFamily("twinserve_job_slots", "Job slots that are alive.", slots)

            depth = GaugeMetricFamily("twinserve_queue_depth", "Jobs that have not ended.", labels=["state"])
            for state in OPEN_STATES:
                depth.add_metric([state], sum(count for _, each, count, *_ in groups if each == state))
            yield depth

            times = HistogramMetricFamily(
                "twinserve_job_seconds", "How long jobs ran.", labels=["kind", "state"]
            )
            for kind, state, count, total, *counts in groups:
                if state not in OPEN_STATES:
                    buckets = [*zip(map(str, _JOB_BUCKETS), counts, strict=True), ("+Inf", count)]
                    times.add_metric([kind, state], buckets, total)
            yield times
