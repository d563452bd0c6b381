"""Models, their numbered versions and the aliases that point to them."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Select, delete, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, joinedload

from app.errors import ConflictError, NotFoundError
from app.registry.alias_schemas import Alias, Aliases, AliasTarget, Canary
from app.registry.alias_tables import AliasRecord, CanaryRecord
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
        db.merge(AliasRecord(model=name, alias=LIVE, version=version.version, canary=None))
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


def meaning_of(db: Session, reference: Reference) -> tuple[int, Canary | None]:
    """The number that `find` would give, and any canary, in the one small query that serving repeats."""
    if reference.version is not None:
        query = select(VersionRecord.version).filter_by(model=reference.name, version=reference.version)
        return db.scalar(query) or find(db, reference).version, None
    key = (reference.name, reference.alias or LIVE)
    if alias := db.get(AliasRecord, key, options=[joinedload(AliasRecord.canary)]):
        return alias.version, Canary.model_validate(alias.canary) if alias.canary else None
    return find(db, reference).version, None


def artifact_of(db: Session, version: VersionRecord) -> bytes:
    if not (stored := blobs.read(db, version.id)):
        raise NotFoundError(f"The model {quote(version.model)} has just been deleted.")
    return stored


def aliases_of(db: Session, name: str) -> Aliases:
    versions_of(db, name)
    query = select(AliasRecord).filter_by(model=name).options(joinedload(AliasRecord.canary))
    return Aliases(items=list(map(Alias.model_validate, db.scalars(query.order_by(AliasRecord.alias)))))


def move_alias(db: Session, name: str, alias: str, target: AliasTarget) -> Alias:
    _lock(db, name)
    version, canary = find(db, Reference(name, target.version, None)), None
    if target.canary:
        _check_interchangeable(version, find(db, Reference(name, target.canary.version, None)))
        canary = CanaryRecord(model=name, alias=alias, **target.canary.model_dump())
    moved = AliasRecord(model=name, alias=alias, version=target.version, canary=canary)
    return Alias.model_validate(db.merge(moved))


def _check_interchangeable(version: VersionRecord, canary: VersionRecord) -> None:
    """A row that is sent as an array has no names, so another order would be misread with no error."""
    ours, theirs = ([feature["name"] for feature in each.features] for each in (version, canary))
    if ours != theirs and set(ours) == set(theirs):
        raise ConflictError(
            f"Version {canary.version} has the features of version {version.version} in another order, so "
            "one would misread rows sent as arrays. Train it on a file with the same order of columns."
        )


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
    elif tried := db.scalar(
        select(CanaryRecord.alias).filter_by(model=reference.name, version=doomed[0].version)
    ):
        raise ConflictError(
            f"Version {doomed[0].version} is the canary of {quote(tried)}. Put the alias without it first."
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
