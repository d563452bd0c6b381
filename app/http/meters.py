"""Prometheus's counts of requests."""

from functools import cache

from prometheus_client import Counter, Histogram

_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE"}

_REQUESTS = Counter("twinserve_requests", "Requests answered.", ["method", "route", "status"])
_LATENCY = Histogram(
    "twinserve_request_seconds",
    "Time to answer a request.",
    ["method", "route"],
    buckets=(0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60),
)


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    counter, latency = _meters(method if method in _METHODS else "(other)", route, status)
    counter.inc()
    latency.observe(seconds)


@cache
def _meters(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    return _REQUESTS.labels(method, route, status), _LATENCY.labels(method, route)
