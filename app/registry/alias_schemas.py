from typing import Annotated

from pydantic import Field

from app.schemas import Body, Reply


class AliasTarget(Body):
    version: Annotated[int, Field(ge=1, lt=10**9, strict=True, examples=[1])]


class Alias(Reply):
    model: str
    alias: str
    version: int
