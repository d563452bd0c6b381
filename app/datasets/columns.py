"""Give each column of an upload its type and its profile."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from app.datasets import originals, profile
from app.datasets.schemas import Column, UploadOptions
from app.reading.converting import Converted, to_dates, to_numbers, trimmed
from app.reading.decimals import DecimalMarks
from app.reading.inferring import infer_feature, infer_labels
from app.reading.sheet import Sheet
from core.errors import DataError


@dataclass(frozen=True)
class TypedColumn:
    converted: Converted
    profile: Column
    original: pa.ChunkedArray | None


def typed_columns(
    sheet: Sheet, marks: DecimalMarks, target: str | None, options: UploadOptions
) -> dict[str, TypedColumn]:
    """Empties the sheet as it goes, so that text and numbers are not both held whole."""
    types = options.types or {}

    def convert(name: str, cells: pa.ChunkedArray) -> Converted:
        is_text = pa.types.is_string(cells.type)
        if types.get(name) == "number":
            return to_numbers(name, cells, marks, forgiving=True)
        if types.get(name) == "date":
            return to_dates(name, cells, options.day_first)
        # A format that tells "1" from 1 has already said that such labels are text.
        is_declared_text = (is_text and sheet.is_typed) if name == target else name in sheet.categories
        if name in types or is_declared_text or (is_text and options.as_written):
            return Converted(trimmed(cells))
        if name == target:
            return infer_labels(name, cells, marks)
        try:
            return infer_feature(name, cells, marks, options.day_first)
        except DataError:
            # Among identifiers, A103 is no stray.
            if not (is_text and profile.is_named_like_id(name)):
                raise
            return Converted(trimmed(cells))

    def type_column(name: str) -> TypedColumn:
        cells = sheet.columns.pop(name)
        converted = convert(name, cells)
        column = profile.describe(name, converted.values)
        if types.get(name) == "ignored":
            column.type, column.reason = "ignored", "The upload asked for it to be ignored."
        elif types.get(name) == "number":
            cells = pc.if_else(converted.values.is_valid(), cells, None)
        elif name not in types and name != target:
            column = profile.set_aside(column, converted.values)
        return TypedColumn(converted, column, originals.worth_keeping(name, cells, converted))

    names = list(sheet.columns)
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return dict(zip(names, pool.map(type_column, names), strict=True))
