"""What Prometheus is told of predictions and jobs. No label can take unboundedly many values."""

import os
from collections import defaultdict
from dataclasses import dataclass

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.jobs import heartbeats, totals
from app.jobs.schemas import OPEN_STATES
from app.jobs.tables import JobRecord, JobTotal

_MOST_SERIES = 2000

_PREDICTIONS = Counter("twinserve_predictions", "Rows predicted.", ["model", "class"])
_series: set[tuple[str, str]] = set()


def count_predictions(model: str, label: str, rows: int) -> None:
    if len(_series) < _MOST_SERIES:
        _series.add((model, label))
    _PREDICTIONS.labels(*((model, label) if (model, label) in _series else ("(other)", "(other)"))).inc(rows)


def of_jobs(db: Session, worker_timeout: int) -> list[Metric]:
    """Read from the database, so they cover every worker, and every API process reports the same."""
    slots = heartbeats.count_alive(db, worker_timeout)
    depth = GaugeMetricFamily("twinserve_queue_depth", "Jobs that have not ended.", labels=["state"])
    for state in OPEN_STATES:
        depth.add_metric([state], db.scalar(select(func.count()).where(JobRecord.state == state)) or 0)
    return [
        GaugeMetricFamily("twinserve_job_slots", "Job slots that are alive.", slots),
        depth,
        _job_times(db),
    ]


def render(extra: list[Metric]) -> bytes:
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(REGISTRY)
    registry.register(_Given(extra))
    return generate_latest(registry)


@dataclass(eq=False)
class _Given(Collector):
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


def _job_times(db: Session) -> Metric:
    groups = defaultdict[tuple[str, str], list[JobTotal]](list)
    for total in db.scalars(select(JobTotal)):
        groups[total.kind, total.state].append(total)
    times = HistogramMetricFamily("twinserve_job_seconds", "How long jobs ran.", labels=["kind", "state"])
    for labels, group in groups.items():
        buckets = [
            (str(bound), sum(each.jobs for each in group if each.bucket <= index))
            for index, bound in enumerate([*totals.BOUNDS, "+Inf"])
        ]
        times.add_metric(labels, buckets, sum(each.seconds for each in group))
    return times
