"""Create, list and revoke API keys. Only a key's hash is stored."""

import hashlib
import secrets

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.auth.scopes import Scope
from app.auth.tables import KeyRecord
from app.errors import NotFoundError
from app.storage.database import now
from core.errors import quote


def digest_of(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


def create(db: Session, name: str, scope: Scope) -> str:
    key = f"tw_{secrets.token_urlsafe(32)}"
    db.add(KeyRecord(name=name, scope=scope.name, digest=digest_of(key.encode())))
    return key


def all_keys(db: Session) -> list[KeyRecord]:
    return list(db.scalars(select(KeyRecord).order_by(KeyRecord.sequence)))


def revoke(db: Session, ref: str) -> None:
    """`ref` is an id, or a name for all keys of that name."""
    if not (matching := [key for key in all_keys(db) if ref in (key.id, key.name)]):
        raise NotFoundError(f"There is no key {quote(ref)}. `twinserve keys list` shows them.")
    for key in matching:
        key.revoked_at = key.revoked_at or now()
