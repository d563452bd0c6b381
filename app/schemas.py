"""Shapes that requests and replies of every feature share."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from app.errors import InvalidError
from core.errors import quote, unknown

Parsed = TypeVar("Parsed", bound=BaseModel)

LONGEST_NAME = 100
RESERVED = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff/\\:@?#%]")
"""Characters that would break a URL or a model reference."""
_TYPE_NAME = re.compile(r"(constrained-)?(bool|int|float|str)|(literal|list|dict)\[.*\]")


def check_name(name: str) -> str:
    if not name.strip(". ") or len(name) > LONGEST_NAME or RESERVED.search(name):
        raise ValueError(
            f"{quote(name)} cannot be a name. Use 1 to {LONGEST_NAME} characters, and none of / \\ : @ ? # %."
        )
    return name


Name = Annotated[str, AfterValidator(check_name)]


def validated(model: type[Parsed], given: Any) -> Parsed:
    """Validate by hand, with the errors that FastAPI would give."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        faults = [each | {"loc": ("body", *each["loc"])} for each in error.errors()]
        raise InvalidError(describe_faults(faults)) from None


def describe_faults(faults: Sequence[Mapping[str, Any]]) -> str:
    """pydantic's findings, as sentences."""
    by_field: dict[tuple[Any, ...], Mapping[str, Any]] = {}
    for fault in faults[:50]:
        # A field that takes several types has a finding for each, under the type's name.
        is_member = len(fault["loc"]) > 2 and _TYPE_NAME.fullmatch(str(fault["loc"][-1]))
        loc = tuple(fault["loc"][:-1] if is_member else fault["loc"])
        first = by_field.setdefault(loc, {**fault, "loc": loc})
        if is_member and (other := fault["msg"].removeprefix("Input should be ")) not in first["msg"]:
            by_field[loc] = {**first, "msg": f"{first['msg']}, or {other}"}
    return " ".join(map(_describe, list(by_field.values())[:5]))


def _describe(fault: Mapping[str, Any]) -> str:
    place, *path = fault["loc"]
    name = ".".join(map(str, path))
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON: {fault['ctx']['error']} at character {name}."
    if fault["type"] == "value_error":
        return f"{quote(name)}: {fault['ctx']['error']}" if name else str(fault["ctx"]["error"])
    if not name:
        return 'The body must be a JSON object, sent with "Content-Type: application/json".'
    if fault["type"] == "missing":
        return f"The {place} needs {quote(name)}."
    return f"{quote(name)} cannot be {quote(fault['input'])}. {fault['msg']}."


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
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for name in given if isinstance(given, dict) else ():
            if name not in known:
                raise ValueError(unknown("field", name, known))
        return given


class Reply(BaseModel):
    model_config = ConfigDict(from_attributes=True)
