"""Read a file for a model: as an upload would be, except that the model says what each column is."""

from contextlib import suppress

import pyarrow as pa

from app.errors import InvalidError
from app.reading.columns import ColumnReader
from app.reading.files import read_file
from app.reading.sheet import ReadOptions, Sheet
from app.settings import Settings
from core.arrays import Floats
from core.encoding import Encoder
from core.features import DateFeature, NumberFeature


def read_codes(encoder: Encoder, data: bytes, options: ReadOptions, settings: Settings) -> Floats:
    sheet = _read_sheet(
        encoder.names,
        data,
        options,
        settings.model_copy(update={"max_upload_size": settings.max_predict_size}),
    )
    reader, columns = ColumnReader(sheet, options), sheet.columns
    for feature in encoder.features:
        cells = columns.get(feature.name)
        if cells is None or not pa.types.is_string(cells.type):
            continue
        if isinstance(feature, DateFeature):
            if options.day_first is not None or feature.day_first is None:
                columns[feature.name] = reader.dates(feature.name, cells).values
        elif isinstance(feature, NumberFeature):
            columns[feature.name] = reader.numbers(
                feature.name, cells, unit=feature.unit, usual_mark=feature.decimal
            ).values
    return encoder.read_table(columns)


def _read_sheet(names: list[str], data: bytes, options: ReadOptions, settings: Settings) -> Sheet:
    """A first row that names one of the model's columns is a header. With none, order is what counts."""
    if options.header is None:
        with suppress(InvalidError):
            sheet = read_file(data, options.model_copy(update={"header": True}), settings)
            if not sheet.columns.keys().isdisjoint(names):
                return sheet
    sheet = read_file(data, options, settings)
    if not sheet.has_header and len(sheet.columns) == len(names):
        sheet.columns = dict(zip(names, sheet.columns.values(), strict=True))
    return sheet
