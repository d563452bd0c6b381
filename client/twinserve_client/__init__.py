"""A client for twinserve."""

from twinserve_client.clients import AsyncClient, Client
from twinserve_client.errors import (
    ApiError,
    JobFailedError,
    JobTimeoutError,
    TwinserveError,
    UnreachableError,
)
from twinserve_client.replies import (
    Dataset,
    Drift,
    Evaluation,
    Findings,
    Job,
    Prediction,
    Suspects,
    Thresholds,
    Version,
)

__all__ = [
    "ApiError",
    "AsyncClient",
    "Client",
    "Dataset",
    "Drift",
    "Evaluation",
    "Findings",
    "Job",
    "JobFailedError",
    "JobTimeoutError",
    "Prediction",
    "Suspects",
    "Thresholds",
    "TwinserveError",
    "UnreachableError",
    "Version",
]
