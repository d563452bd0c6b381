"""Errors that a request can end in. Each message names the cause and the remedy."""

from typing import ClassVar


class ServiceError(Exception):
    status: ClassVar[int]
    """The HTTP status that stands for it."""


class UnauthorizedError(ServiceError):
    status = 401


class ForbiddenError(ServiceError):
    status = 403


class NotFoundError(ServiceError):
    status = 404


class ConflictError(ServiceError):
    status = 409


class OverLimitError(ServiceError):
    status = 413


class InvalidError(ServiceError):
    status = 422


class BusyError(ServiceError):
    """Too much is waiting already."""

    status = 429


class UnavailableError(ServiceError):
    status = 503
