"""A client for twinserve."""

from twinserve_client.clients import AsyncClient, Client
from twinserve_client.errors import (
    ApiError,
    JobFailedError,
    JobTimeoutError,
    TwinserveError,
    UnreachableError,
)
from twinserve_client.replies import Dataset, Job, Prediction, Version

__all__ = [
    "ApiError",
    "AsyncClient",
    "Client",
    "Dataset",
    "Job",
    "JobFailedError",
    "JobTimeoutError",
    "Prediction",
    "TwinserveError",
    "UnreachableError",
    "Version",
]
