import hashlib
import random
from typing import Annotated, Self

from pydantic import ConfigDict, Field, model_validator

from app.schemas import Body, Reply

_Number = Annotated[int, Field(ge=1, lt=10**9, strict=True)]


class Canary(Body):
    model_config = ConfigDict(from_attributes=True)

    version: _Number
    share: Annotated[float, Field(ge=0, le=1, strict=True, description="Of the alias's requests.")]

    def takes(self, id: str | None) -> bool:
        """An id gets the same answer in every process, and stays with the canary as its share grows."""
        if id is None:
            return random.random() < self.share
        # With the version in the hash, it is not always the same ids that meet a new one first.
        digest = hashlib.blake2b(f"{self.version}:{id}".encode(), digest_size=8).digest()
        return int.from_bytes(digest) < self.share * 2**64


class AliasTarget(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"version": 1}]})

    version: _Number
    canary: Annotated[Canary | None, Field(description="Left out, any canary ends.")] = None

    @model_validator(mode="after")
    def _check_canary(self) -> Self:
        if self.canary and self.canary.version == self.version:
            raise ValueError(
                "The canary must be another version than the alias's own. Change it, or omit it."
            )
        return self


class Alias(Reply):
    model: str
    alias: str
    version: int
    canary: Canary | None


class Aliases(Reply):
    items: list[Alias]
