"""References to a model's version: `tumours`, `tumours:3` or `tumours@staging`."""

import re
from dataclasses import dataclass

from app.errors import InvalidError
from app.schemas import RESERVED
from core.errors import quote

LIVE = "live"

_FORM = re.compile(r"(?P<name>[^:@]+)(:(?P<version>[0-9]{1,9})|@(?P<alias>[^:@]+))?")


@dataclass(frozen=True)
class Reference:
    name: str
    version: int | None
    alias: str | None

    @classmethod
    def parse(cls, text: str) -> "Reference":
        match = _FORM.fullmatch(text)
        if not match or RESERVED.search(match["name"] + (match["alias"] or "")):
            raise InvalidError(
                f"{quote(text)} is not a model reference. Use NAME, NAME:VERSION or NAME@ALIAS."
            )
        return cls(match["name"], int(match["version"]) if match["version"] else None, match["alias"])
