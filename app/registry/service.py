"""Models, their numbered versions and the aliases that point to them."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Select, delete, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.errors import ConflictError, NotFoundError
from app.registry.alias_tables import AliasRecord
from app.registry.references import LIVE, Reference
from app.registry.schemas import Card, Feature
from app.registry.tables import ModelRecord, VersionRecord
from app.storage import blobs
from app.storage.database import upsert
from core.errors import listing, quote, unknown
from core.models import artifact
from core.models.model import Model


@dataclass(frozen=True)
class NewVersion:
    """A version in the form in which it is stored, made before any lock is taken."""

    artifact: bytes
    columns: dict[str, Any]

    @classmethod
    def of(cls, model: Model, card: Card) -> "NewVersion":
        features = [Feature.model_validate(each).model_dump() for each in model.encoder.features]
        described = {"features": features, "classes": list(model.classes)}
        return cls(artifact.dump(model), described | card.model_dump(mode="json"))


def register(db: Session, name: str, new: NewVersion, *, promote: bool) -> VersionRecord:
    """Add a version. It goes live if it is the model's first, or if `promote` says so."""
    # This takes the model's row lock, so simultaneous trainings number their versions in turn.
    count = upsert(db, ModelRecord(name=name, last_version=1), last_version=ModelRecord.last_version + 1)
    version = VersionRecord(
        model=name, version=db.scalar(count.returning(ModelRecord.last_version)), **new.columns
    )
    db.add(version)
    db.flush()
    blobs.write(db, version.id, new.artifact)
    if promote or not db.get(AliasRecord, (name, LIVE)):
        db.merge(AliasRecord(model=name, alias=LIVE, version=version.version))
    db.flush()
    db.refresh(version)
    return version


def live_versions() -> Select[VersionRecord]:
    return select(VersionRecord).join(VersionRecord.alias_records).where(AliasRecord.alias == LIVE)


def versions_of(db: Session, name: str) -> Select[VersionRecord]:
    if not db.get(AliasRecord, (name, LIVE)):
        known = db.scalars(select(AliasRecord.model).where(AliasRecord.alias == LIVE).limit(1000))
        raise NotFoundError(f"{unknown('model', name, known)} POST /train makes one.")
    return select(VersionRecord).where(VersionRecord.model == name)


def version_numbers(db: Session, name: str) -> list[int]:
    return sorted(db.scalars(versions_of(db, name).with_only_columns(VersionRecord.version)))


def find(db: Session, reference: Reference) -> VersionRecord:
    name, alias = reference.name, reference.alias or LIVE
    versions = versions_of(db, name)
    if reference.version is not None:
        if found := db.scalar(versions.where(VersionRecord.version == reference.version)):
            return found
        raise NotFoundError(
            f"The model {quote(name)} has no version {reference.version}. "
            "GET /models/{name}/versions lists them."
        )
    if found := db.scalar(versions.join(VersionRecord.alias_records).where(AliasRecord.alias == alias)):
        return found
    raise NotFoundError(unknown("alias", alias, db.scalars(select(AliasRecord.alias).filter_by(model=name))))


def find_by_id(db: Session, version_id: str) -> VersionRecord:
    if found := db.scalar(select(VersionRecord).filter_by(id=version_id)):
        return found
    raise NotFoundError("The model has just been deleted.")


def number_of(db: Session, reference: Reference) -> int:
    """`find`, in the one small query that a serving process repeats."""
    query = select(VersionRecord.version).where(VersionRecord.model == reference.name)
    if reference.version is None:
        query = query.join(VersionRecord.alias_records).where(AliasRecord.alias == (reference.alias or LIVE))
    else:
        query = query.where(VersionRecord.version == reference.version)
    return db.scalar(query) or find(db, reference).version


def artifact_of(db: Session, version: VersionRecord) -> bytes:
    if not (stored := blobs.read(db, version.id)):
        raise NotFoundError(f"The model {quote(version.model)} has just been deleted.")
    return stored


def move_alias(db: Session, name: str, alias: str, version: int) -> AliasRecord:
    _lock(db, name)
    find(db, Reference(name, version, None))
    return db.merge(AliasRecord(model=name, alias=alias, version=version))


def remove_alias(db: Session, name: str, alias: str) -> None:
    _lock(db, name)
    find(db, Reference(name, None, alias))
    if alias == LIVE:
        raise ConflictError('Every model keeps its alias "live". Move it, or delete the model.')
    db.execute(delete(AliasRecord).filter_by(model=name, alias=alias))


def remove(db: Session, reference: Reference) -> None:
    """Remove one version or, for a bare name, the whole model."""
    _lock(db, reference.name)
    doomed = [find(db, reference)]
    if reference.version is None and reference.alias is None:
        doomed = list(db.scalars(versions_of(db, reference.name)))
        db.execute(delete(AliasRecord).filter_by(model=reference.name))
    elif aliases := doomed[0].aliases:
        raise ConflictError(
            f"Version {doomed[0].version} is in use as {listing(aliases)}. Move or delete the alias first."
        )
    for version in doomed:
        blobs.remove(db, version.id)
        try:
            db.execute(delete(VersionRecord).filter_by(id=version.id))
        except IntegrityError:
            raise ConflictError(
                f"A job is using version {version.version}. Wait for it, or cancel it."
            ) from None


def _lock(db: Session, name: str) -> None:
    """Changes to one model take turns. A write does that on both databases."""
    db.execute(update(ModelRecord).filter_by(name=name).values(last_version=ModelRecord.last_version))
