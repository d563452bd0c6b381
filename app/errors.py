"""Errors that a request can end in. `app.problems` renders them."""

from typing import ClassVar

from starlette.exceptions import HTTPException


class ServiceError(HTTPException):
    """Its message names the cause and the remedy."""

    status: ClassVar[int]

    def __init__(self, detail: str) -> None:
        super().__init__(self.status, detail)


class NotFoundError(ServiceError):
    status = 404


class ConflictError(ServiceError):
    status = 409


class OverLimitError(ServiceError):
    status = 413


class InvalidError(ServiceError):
    status = 422
