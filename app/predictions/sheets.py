"""Read a file or a dataset for a model, which says what each column is and how it is usually written."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from app.errors import InvalidError
from app.limits import FileLimits
from app.reading.converting import filled, to_dates, to_numbers, trimmed
from app.reading.decimals import DecimalMarks
from app.reading.files import read_file
from app.reading.sheet import ReadOptions, Sheet, as_text
from core.arrays import Floats
from core.encoding.encoder import Encoder, check_columns
from core.encoding.features import DateFeature, Feature, NumberFeature
from core.errors import quote

HEADER_REMEDY = 'If its first row was misjudged, set "header".'


def read_sheet(names: list[str], data: bytes, options: ReadOptions, limits: FileLimits) -> Sheet:
    """A first row that has one of the model's `names` is a header."""
    if options.header is None:
        with suppress(InvalidError):
            sheet = read_file(data, options.model_copy(update={"header": True}), limits)
            if not sheet.columns.keys().isdisjoint(names):
                return sheet
    return read_file(data, options, limits)


def columns_for(names: list[str], sheet: Sheet) -> list[pa.ChunkedArray]:
    """By name or, with no header, by order."""
    if sheet.has_header or len(sheet.columns) != len(names):
        check_columns(names, list(sheet.columns), HEADER_REMEDY)
        return [sheet.columns[name] for name in names]
    if sheet.rows and {as_text(each[0].as_py()) for each in sheet.columns.values()} == set(names):
        raise InvalidError("The first row names the model's columns, but was read as data. Set header=true.")
    return list(sheet.columns.values())


def codes_of(encoder: Encoder, sheet: Sheet, options: ReadOptions) -> Floats:
    marks = DecimalMarks(sheet, options)

    def convert(feature: Feature, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        if sheet.is_workbook and _lacks_its_percent_sign(feature, cells):
            raise InvalidError(
                f"Column {quote(feature.name)}: the model reads 80% as 80, and a workbook may hold it as "
                "0.8. Save the sheet as CSV."
            )
        if not pa.types.is_string(cells.type):
            return cells
        if isinstance(feature, DateFeature):
            return to_dates(feature.name, cells, options.day_first, usual_order=feature.day_first).values
        if isinstance(feature, NumberFeature):
            return to_numbers(
                feature.name, cells, marks, unit=feature.unit, usual_mark=feature.decimal
            ).values
        return cells

    converted = map(convert, encoder.features, columns_for(encoder.names, sheet))
    return encoder.read_table(dict(zip(encoder.names, converted, strict=True)))


def _lacks_its_percent_sign(feature: Feature, cells: pa.ChunkedArray) -> bool:
    if not (isinstance(feature, NumberFeature) and feature.unit == "%"):
        return False
    return pc.all(pc.ends_with(filled(trimmed(cells)), "%")).as_py() is False
