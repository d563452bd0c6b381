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
_OTHER = "(other)"

_PREDICTIONS = Counter("twinserve_predictions", "Rows predicted.", ["model", "version", "class"])
UNKEPT = Counter("twinserve_unkept_predictions", "Rows sent with ids that could not be stored.")
_with_version, _without_version = set[tuple[str, str, str]](), set[tuple[str, str, str]]()


def count_predictions(model: str, version: int, label: str, rows: int) -> None:
    """Versions pile up as a model is trained again, so when there is no room they are the first to go."""
    for labels, series in (
        ((model, str(version), label), _with_version),
        ((model, _OTHER, label), _without_version),
    ):
        if labels in series or len(series) < _MOST_SERIES:
            series.add(labels)
            return _PREDICTIONS.labels(*labels).inc(rows)
    return _PREDICTIONS.labels(_OTHER, _OTHER, _OTHER).inc(rows)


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
