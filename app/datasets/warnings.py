"""What the owner of a new dataset should know before training on it."""

import pyarrow as pa
import pyarrow.compute as pc

from app.datasets.profile import is_named_like_id
from app.datasets.schemas import Column
from app.reading.sheet import SAMPLE_ROWS
from core.encoding.features import MOST_LEVELS
from core.errors import DataError, quote
from core.training.examples import examples_of

_LIKE_A_QUANTITY = r"[0-9][.,:/][0-9]"


def warnings_about(table: pa.Table, columns: list[Column], target: str | None) -> list[str]:
    found = [
        text for each in columns if each.name != target and (text := _about_column(each, table[each.name]))
    ]
    if len(columns) == 1:
        return [*found, 'The file has one column. If it should have more, upload it with "separator".']
    if target is None:
        return found
    ignored = [each.name for each in columns if each.type == "ignored"]
    try:
        return found + examples_of(table, target, ignored).warnings()
    except DataError as error:
        return [*found, f"The dataset can be scored, but not trained on as it is. {error}"]


def _about_column(column: Column, cells: pa.ChunkedArray) -> str | None:
    if (column.distinct or 0) < 2:
        return None
    if column.type == "category" and (column.distinct or 0) > MOST_LEVELS:
        return (
            f"Column {quote(column.name)} has {column.distinct:,} categories. "
            f"A model tells the {MOST_LEVELS} most frequent apart."
        )
    if column.type != "ignored" or is_named_like_id(column.name):
        return None
    sample = cells[:SAMPLE_ROWS].drop_null().cast(pa.string())
    quantities = sample.filter(pc.match_substring_regex(sample, _LIKE_A_QUANTITY))
    if len(quantities) <= len(sample) / 2:
        return None
    return (
        f"Column {quote(column.name)} is ignored: {quote(quantities[0])} is not read as a number or a date. "
        "If it matters, write it as one."
    )
