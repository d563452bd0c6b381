"""What endpoints receive from the running application."""

from collections.abc import Iterator
from typing import Annotated

from fastapi import Depends, Request
from sqlalchemy.orm import Session

from app.settings import Settings
from app.storage.database import Sessions


async def _settings(request: Request) -> Settings:
    settings: Settings = request.state.settings
    return settings


async def _sessions(request: Request) -> Sessions:
    sessions: Sessions = request.state.sessions
    return sessions


Configuration = Annotated[Settings, Depends(_settings)]
SessionSource = Annotated[Sessions, Depends(_sessions)]
"""For an endpoint that waits, and must hold no connection while it does."""


def _transaction(sessions: SessionSource) -> Iterator[Session]:
    with sessions.begin() as db:
        yield db


Database = Annotated[Session, Depends(_transaction, scope="function")]
"""One transaction, committed before the reply is sent."""
