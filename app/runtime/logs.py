"""One line of JSON for each event, from our own code and from libraries alike."""

import logging
import sys
import traceback

import structlog
from structlog.typing import EventDict, Processor

from app.settings import Settings


def configure(settings: Settings) -> None:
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
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=stamps,
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.format_exc_info if settings.log_level == "debug" else _name_the_error,
                structlog.processors.JSONRenderer(),
            ],
        )
    )
    logging.basicConfig(handlers=[handler], level=settings.log_level.upper(), force=True)
    for talkative in ("alembic", "dbos"):
        logging.getLogger(talkative).setLevel(logging.WARNING)


def _name_the_error(_logger: object, _method: str, event: EventDict) -> EventDict:
    """Its kind and its place. An error's own text can hold SQL, a password or a user's cells."""
    if given := event.pop("exc_info", None):
        _, error, trace = given if isinstance(given, tuple) else sys.exc_info()
        frames = traceback.walk_tb(trace)
        places = [f"{frame.f_globals.get('__name__')}:{line}" for frame, line in frames]
        ours = [place for place in places if place.startswith(("app.", "core."))]
        event.update(error=type(error).__name__, place=(ours or places or [""])[-1])
    return event
