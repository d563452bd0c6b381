"""Lists, a page at a time."""

from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, Query
from pydantic import BaseModel
from sqlalchemy import Select
from sqlalchemy.orm import Session

from app.schemas import Reply
from app.storage.database import Record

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
