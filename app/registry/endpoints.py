from typing import Annotated

from fastapi import APIRouter, Path

from app.dependencies import Database
from app.registry import service
from app.registry.references import Reference
from app.registry.schemas import Alias, AliasTarget, Version
from app.schemas import Name, Page, Paging, example

router = APIRouter(tags=["models"])

Ref = Annotated[str, Path(description="NAME, NAME:VERSION or NAME@ALIAS.", openapi_examples=example("iris"))]
ModelName = Annotated[Name, Path(openapi_examples=example("iris"))]
AliasName = Annotated[Name, Path(openapi_examples=example("staging"))]


@router.get("/models")
def list_models(db: Database, pager: Paging) -> Page[Version]:
    """The live version of each model."""
    return pager.read(db, service.live_versions(), Version)


@router.get("/models/{ref}")
def get_model(ref: Ref, db: Database) -> Version:
    return Version.model_validate(service.find(db, Reference.parse(ref)))


@router.get("/models/{name}/versions")
def list_versions(name: ModelName, db: Database, pager: Paging) -> Page[Version]:
    return pager.read(db, service.versions_of(db, name), Version)


@router.put("/models/{name}/aliases/{alias}")
def move_alias(name: ModelName, alias: AliasName, body: AliasTarget, db: Database) -> Alias:
    """Promote or roll back, by pointing an alias at a version. Other API processes follow within a second."""
    return Alias.model_validate(service.move_alias(db, name, alias, body.version))


@router.delete("/models/{name}/aliases/{alias}", status_code=204)
def delete_alias(name: ModelName, alias: AliasName, db: Database) -> None:
    service.remove_alias(db, name, alias)


@router.delete("/models/{ref}", status_code=204)
def delete_model(ref: Ref, db: Database) -> None:
    """Remove a version that no alias points to or, given a bare name, the model with all its versions."""
    service.remove(db, Reference.parse(ref))
