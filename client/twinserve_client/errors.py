"""What a call can raise.

TwinserveError
├── ApiError           the server refused the request
├── UnreachableError   the server did not answer, even after retries
├── JobFailedError     the job failed or was cancelled
└── JobTimeoutError    the job is still going
"""

from twinserve_client.replies import Job


class TwinserveError(Exception):
    pass


class ApiError(TwinserveError):
    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status, self.detail = status, detail


class UnreachableError(TwinserveError):
    pass


class JobFailedError(TwinserveError):
    def __init__(self, job: Job) -> None:
        super().__init__(job.error or f"The job was {job.state}.")
        self.job = job


class JobTimeoutError(TwinserveError):
    def __init__(self, job: Job) -> None:
        super().__init__(f"The job {job.id} is still {job.state}. Wait for it again, or cancel it.")
        self.job = job
