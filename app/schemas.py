"""Shapes that requests and replies of every feature share."""

import re
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, Query
from fastapi.openapi.models import Example
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator
from sqlalchemy import Select
from sqlalchemy.orm import Session

from app.errors import InvalidError
from app.http.problems import describe_faults
from app.storage.database import Record
from core.errors import quote, unknown

Parsed = TypeVar("Parsed", bound=BaseModel)

LONGEST_NAME = 100
RESERVED = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff/\\:@?#%]")
"""Characters that would break a URL or a model reference."""


def check_name(name: str) -> str:
    if not name.strip(". ") or len(name) > LONGEST_NAME or RESERVED.search(name):
        raise ValueError(
            f"{quote(name)} cannot be a name. Use 1 to {LONGEST_NAME} characters, and none of / \\ : @ ? # %."
        )
    return name


Name = Annotated[str, AfterValidator(check_name)]


def example(value: object) -> dict[str, Example]:
    """The value with which the OpenAPI page fills in a parameter."""
    return {str(value): Example(value=value)}


def validated(model: type[Parsed], given: Any) -> Parsed:
    """Validate by hand, with the errors that FastAPI would give."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        faults = [each | {"loc": ("body", *each["loc"])} for each in error.errors()]
        raise InvalidError(describe_faults(faults)) from None


def inline_schema(model: type[BaseModel]) -> Any:
    """A JSON Schema with no references, for a body that FastAPI does not read itself."""
    schema = model.model_json_schema()
    definitions = schema.pop("$defs", {})

    def inlined(part: Any) -> Any:
        if isinstance(part, dict) and "$ref" in part:
            return inlined(definitions[part["$ref"].rpartition("/")[2]])
        if isinstance(part, dict):
            return {name: inlined(each) for name, each in part.items()}
        return list(map(inlined, part)) if isinstance(part, list) else part

    return inlined(schema)


class Body(BaseModel):
    """What a client sends. A misspelt field is refused, never ignored."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, given: Any) -> Any:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                raise ValueError(unknown("field", name, cls.model_fields))
        return given


class Reply(BaseModel):
    model_config = ConfigDict(from_attributes=True)


Item = TypeVar("Item", bound=Reply)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None
    """Pass this as `cursor` for the following page. Null on the last one."""


class Pager:
    """One page of a list, newest first."""

    def __init__(
        self,
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
        cursor: Annotated[int | None, Query(ge=0, lt=2**31, description="`next` of the last page.")] = None,
    ) -> None:
        self._limit, self._cursor = limit, cursor

    def read(self, db: Session, query: Select[Any], item: type[Item]) -> Page[Item]:
        table: type[Record] = query.column_descriptions[0]["entity"]
        if self._cursor is not None:
            query = query.where(table.sequence < self._cursor)
        found = db.scalars(query.order_by(table.sequence.desc()).limit(self._limit + 1)).all()
        shown = found[: self._limit]
        following = str(shown[-1].sequence) if len(found) > self._limit else None
        return Page(items=[item.model_validate(each) for each in shown], next=following)


Paging = Annotated[Pager, Depends()]
