"""Put FastAPI's OpenAPI document into the form from which generators make good clients."""

import json
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

_COMPONENTS = "#/components/schemas/"
_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_STRUCTURED = ("json", "form-data")
"""The endings of the media types that a generator builds from a schema."""


def for_generators(document: Json) -> Json:
    """Works on a copy, since routes share the parts that they describe by hand."""
    tidied: Json = json.loads(json.dumps(document).replace("#/$defs/", _COMPONENTS))
    schemas, paths_by_name = tidied["components"]["schemas"], dict[str, str]()
    for path, method, operation in sorted(_operations(tidied), key=lambda each: len(each[0])):
        operation["operationId"] = _name(path, method, operation, paths_by_name)
        _files_as_bytes(operation)
        _without_made_up_titles(operation)
    tidied["paths"] = _with_references(tidied["paths"], schemas)
    _part_names(schemas)
    return tidied


def _operations(document: Json) -> Iterator[tuple[str, str, Json]]:
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            yield path, method, operation


def _name(path: str, method: str, operation: Json, paths_by_name: dict[str, str]) -> str:
    """The endpoint's, from which FastAPI made the summary. If that is taken, with what its path adds."""
    name: str = operation["summary"].lower().replace(" ", "_")
    if name in paths_by_name:
        added = [each for each in path.split("/") if each not in paths_by_name[name].split("/")] or [method]
        parameters = [f"by_{each.strip('{}')}" for each in added if each.startswith("{")]
        name = f"{name}_{(parameters or added)[0]}"
    paths_by_name[name] = path
    return name


def _files_as_bytes(operation: Json) -> None:
    """Generators know one media type for a file, and leave out a body that has only others."""
    if body := operation.get("requestBody"):
        structured = {kind: each for kind, each in body["content"].items() if kind.endswith(_STRUCTURED)}
        # The service tells a file's format from its content, so that one type does for all.
        body["content"] = structured | (_BYTES if structured != body["content"] else {})
    for reply in operation["responses"].values():
        kinds = reply.get("content", {})
        if any(not kind.startswith("text/") and not kind.endswith(_STRUCTURED) for kind in kinds):
            reply["content"] = _BYTES | kinds


def _without_made_up_titles(operation: Json) -> None:
    """FastAPI names a reply that has no model after its whole path, which would become a class's name."""
    for reply in operation["responses"].values():
        for schema in (each.get("schema", {}) for each in reply.get("content", {}).values()):
            if "properties" not in schema:
                schema.pop("title", None)


def _with_references(part: Any, schemas: Json) -> Any:
    """Each model that a route spells out becomes a component, so that a client has one class for it."""
    if isinstance(part, list):
        return [_with_references(each, schemas) for each in part]
    if not isinstance(part, dict):
        return part
    for name, each in part.pop("$defs", {}).items():
        schemas.setdefault(name, each)
    part = {key: _with_references(each, schemas) for key, each in part.items()}
    if isinstance(title := part.get("title"), str) and "properties" in part:
        schemas.setdefault(title, part)
        return {"$ref": f"{_COMPONENTS}{title}"}
    return part


def _part_names(schemas: Json) -> None:
    """A generator would call the class of Study's `request` StudyRequest, which is another schema's name."""
    for owner, schema in schemas.items():
        for name, part in schema.get("properties", {}).items():
            if f"{owner}{name.title().replace('_', '')}" in schemas and "title" in part:
                part["title"] += " Field"
