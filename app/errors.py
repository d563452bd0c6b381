"""Errors that a request can end in. `app.http.problems` renders them."""

from typing import ClassVar

from starlette.exceptions import HTTPException


class ServiceError(HTTPException):
    """Its message names the cause and the remedy."""

    status: ClassVar[int]

    def __init__(self, detail: str) -> None:
        super().__init__(self.status, detail)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        """An error can come back from the process that read a file."""
        return type(self), (self.detail,)


class NotFoundError(ServiceError):
    status = 404


class ConflictError(ServiceError):
    status = 409


class OverLimitError(ServiceError):
    status = 413


class InvalidError(ServiceError):
    status = 422


class UnauthorizedError(ServiceError):
    status = 401

    def __init__(self, detail: str) -> None:
        super().__init__(detail)
        self.headers = {"WWW-Authenticate": "Bearer"}


class ForbiddenError(ServiceError):
    status = 403


class BusyError(ServiceError):
    status = 429

    def __init__(self, detail: str) -> None:
        super().__init__(detail)
        self.headers = {"Retry-After": "10"}
