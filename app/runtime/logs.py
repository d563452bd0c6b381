"""One line of JSON for each event, from our own code and from libraries alike.

An error's own text, and whatever a library puts into its messages, can hold SQL, a password or a user's
cells. Unless the level is debug, they are left out.
"""

import logging
import os
import sys
import threading
import traceback
from types import TracebackType

import structlog
from structlog.typing import EventDict, Processor

from app.settings import Settings
from app.storage.database import OUTAGES

_log = structlog.get_logger()


def configure(settings: Settings, *, silence_native_output: bool = False) -> None:
    """`silence_native_output` is for a process that runs C or Rust on users' data, and has no children."""
    is_debug = settings.log_level == "debug"
    stamps: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
    ]
    structlog.configure(
        processors=[*stamps, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    handler = logging.StreamHandler()
    if silence_native_output and not is_debug:
        handler.setStream(os.fdopen(os.dup(2), "w"))
        nowhere = os.open(os.devnull, os.O_WRONLY)
        for stream in (1, 2):
            os.dup2(nowhere, stream)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=stamps if is_debug else [*stamps, _leave_out_values],
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.format_exc_info if is_debug else _name_the_error,
                structlog.processors.JSONRenderer(),
            ],
        )
    )
    logging.basicConfig(handlers=[handler], level=settings.log_level.upper(), force=True)
    logging.getLogger("alembic").setLevel(logging.WARNING)
    # Python would print each of these as plain text.
    logging.captureWarnings(True)
    sys.excepthook = _log_uncaught
    sys.unraisablehook = lambda each: _log_uncaught(each.exc_type, each.exc_value, each.exc_traceback)
    threading.excepthook = lambda each: _log_uncaught(each.exc_type, each.exc_value, each.exc_traceback)


def report(error: BaseException, unexpected: str) -> None:
    """Log an outage by its cause, and any other error under the message `unexpected`."""
    if isinstance(error, OUTAGES):
        report_outage(error)
    else:
        _log.error(unexpected, exc_info=(type(error), error, error.__traceback__))


def report_outage(error: BaseException) -> None:
    """The first line is the driver's own, which has no SQL."""
    _log.warning("The database is unavailable", cause=str(error).partition("\n")[0])


def _log_uncaught(
    kind: type[BaseException], error: BaseException | None, trace: TracebackType | None
) -> None:
    _log.error("Uncaught error", exc_info=(kind, error, trace))


def _leave_out_values(_logger: object, _method: str, event: EventDict) -> EventDict:
    """A library's message keeps its first line, as the library's source has it before values are put in."""
    record: logging.LogRecord = event["_record"]
    if record.name == "py.warnings":
        # "FILE:LINE: CATEGORY: text"
        event["event"] = ": ".join(record.getMessage().split(": ", 2)[:2])
    elif not (record.name.startswith("uvicorn") and record.levelno == logging.INFO):
        event["event"] = str(record.msg).partition("\n")[0]
    return {**event, "library": record.name}


def _name_the_error(_logger: object, _method: str, event: EventDict) -> EventDict:
    """Its kind and its place."""
    if given := event.pop("exc_info", None):
        _, error, trace = given if isinstance(given, tuple) else sys.exc_info()
        frames = traceback.walk_tb(trace)
        places = [f"{frame.f_globals.get('__name__')}:{line}" for frame, line in frames]
        ours = [place for place in places if place.startswith(("app.", "core."))]
        event.update(error=type(error).__name__, place=(ours or places or [""])[-1])
    return event
