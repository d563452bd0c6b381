"""Read a `/predict` body, and write its reply."""

import io
import json
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import orjson
import pyarrow as pa

from app.errors import InvalidError
from app.limits import FileLimits
from app.predictions import plain, reasons, row_warnings
from app.predictions.schemas import FileOptions, PredictRequest
from app.predictions.scoring import Scores
from app.predictions.service import Answer
from app.registry.served import Served
from app.schemas import validated
from app.uploads import read_multipart
from core.arrays import Floats
from core.encoding.encoder import Encoder
from core.tables.formats import arrow_stream, files

_PLAIN_FIELDS = PredictRequest.model_fields.keys() - {"ids"}
_SHORT_FILE = 2**18
"""Bytes of CSV that the event loop can read in a few milliseconds."""


@dataclass(slots=True)
class JsonQuery:
    model: str
    rows: Any
    """A list of rows as JSON gave them, or a matrix of numbers."""
    probabilities: bool
    explain: bool = field(default=False, kw_only=True)
    ids: list[str] | None = field(default=None, kw_only=True)
    body: bytes = field(default=b"", kw_only=True)
    may_unpack: bool = field(default=False, kw_only=True)

    def codes(self, encoder: Encoder, limits: FileLimits) -> Floats:
        if type(self.rows) is list:
            return encoder.read_rows(self.rows)
        # The matrix holds floats, which would round the digits of a long code.
        return (
            encoder.read_matrix(self.rows)
            if encoder.is_all_numbers
            else encoder.read_rows(parse_json(self.body)["rows"])
        )

    def answer(self, served: Served, scores: Scores) -> Answer:
        labels = served.model.class_array[scores.labels]
        predictions = labels.tolist() if labels.dtype == object else labels
        reply = {"model": served.name, "version": served.version, "predictions": predictions}
        if self.probabilities and scores.probabilities is not None:
            reply |= {
                "classes": served.model.classes,
                "probabilities": np.ascontiguousarray(scores.probabilities),
            }
        if scores.explanations:
            reply["explanations"] = reasons.as_objects(scores.explanations, served.model.encoder.names)
        if scores.findings is not None and (warnings := row_warnings.describe(served.model, scores.findings)):
            reply["warnings"] = warnings
        return Answer(orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY))


@dataclass(slots=True)
class FileQuery(JsonQuery):
    """Its `rows` are a file's bytes."""

    options: FileOptions
    table: pa.Table | None
    """If the file is an Arrow stream that could be opened at no cost."""
    is_delimited: bool

    @classmethod
    def of(cls, options: FileOptions, body: bytes) -> "FileQuery":
        table = arrow_stream.open_if_flat(body)
        is_delimited = table is None and files.is_delimited(body, options)
        may_unpack = table is None and (len(body) > _SHORT_FILE or not is_delimited)
        return cls(
            options.model or "",
            body,
            options.probabilities,
            options,
            table,
            is_delimited,
            explain=options.explain,
            may_unpack=may_unpack,
        )

    def codes(self, encoder: Encoder, limits: FileLimits) -> Floats:
        is_plain = encoder.is_all_numbers and self.table is not None
        if is_plain and (matrix := arrow_stream.as_matrix(self.table, encoder.names)) is not None:
            return encoder.read_matrix(matrix)
        if (
            self.is_delimited
            and (codes := plain.csv_codes(self.rows, self.options, limits, encoder)) is not None
        ):
            return codes
        return encoder.read(files.read_file(self.rows, self.options, limits, encoder.names))


def read_form(options: FileOptions, content_type: str, body: bytes) -> FileQuery:
    contents = read_multipart(io.BytesIO(body), content_type)
    options = validated(FileOptions, options.model_dump(exclude_unset=True) | contents.fields)
    if not options.model:
        raise InvalidError('The form needs the field "model", or the address ?model=NAME.')
    return FileQuery.of(options, contents.data)


def read_json(body: bytes, options: FileOptions | None = None) -> JsonQuery:
    """`options` are the query's, which stand in for the fields that the body leaves out."""
    document = plain.json_with_matrix(body) or parse_json(body, "A file needs ?model=NAME.")
    if options and options.model and (type(document) is not dict or "rows" not in document):
        return FileQuery.of(options, body)
    if type(document) is dict:
        if options:
            document = (
                options.model_dump(include={"model", "probabilities", "explain"}, exclude_none=True)
                | document
            )
        model, rows = document.get("model"), document.get("rows")
        wanted, explain = document.get("probabilities", False), document.get("explain", False)
        # The usual request is plain enough not to need pydantic, which is there to explain the others.
        if (
            type(model) is str
            and type(rows) in (list, np.ndarray)
            and type(wanted) is type(explain) is bool
            and document.keys() <= _PLAIN_FIELDS
        ):
            return JsonQuery(model, rows, wanted, explain=explain, body=body)
    asked = validated(PredictRequest, document)
    if asked.ids is not None and len(asked.ids) != len(asked.rows):
        raise InvalidError(
            f"There are {len(asked.rows):,} rows and {len(asked.ids):,} ids. Send an id for each row."
        )
    return JsonQuery(
        asked.model,
        asked.rows,
        asked.probabilities,
        explain=asked.explain,
        ids=cast("list[str] | None", asked.ids),
    )


def parse_json(body: bytes, remedy: str = "") -> Any:
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError as error:
        try:
            # json lets NaN and Infinity through, which the encoder then reads as it does in any other format.
            return json.loads(body)
        except (ValueError, RecursionError):
            raise InvalidError(f"The body is not valid JSON: {error}. {remedy}".strip()) from None
