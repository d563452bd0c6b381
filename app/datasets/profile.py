"""Describe a column, and say whether a model should leave it alone."""

import re
from datetime import UTC

import pyarrow as pa
import pyarrow.compute as pc

from app.datasets.schemas import Column, Frequent
from core.cells import MISSING_MARKS
from core.features import is_numeric

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid|key)|id[\W_].*|index|unnamed: 0|__index_level_0__|#|"
    r"(row|serial|sr|s)?[\W_]*(no|nr|num|number)\.?|row)"
    r"|.*[a-z](ID|Id)"
)
_SAMPLE_ROWS = 100_000
_ENOUGH_ROWS = 20
_SHOWN = 5


def describe(name: str, values: pa.ChunkedArray) -> Column:
    if pa.types.is_string(values.type) or pa.types.is_boolean(values.type):
        return _describe_categories(name, values)
    least, most = (each.as_py() for each in pc.min_max(values).values())
    column = Column(name=name, type="number" if is_numeric(values) else "date", missing=values.null_count)
    if least is not None and is_numeric(values):
        column.min, column.max = float(least), float(most)
        size = max(abs(column.min), abs(column.max), 1)
        column.mean = (
            pc.mean(values).as_py() if size < 1e300 else size * pc.mean(pc.divide(values, size)).as_py()
        )
    elif least is not None:
        column.min, column.max = least.replace(tzinfo=UTC), most.replace(tzinfo=UTC)
    return column


def set_aside(column: Column, values: pa.ChunkedArray, *, may_be_unnamed_id: bool) -> Column:
    """The column, as `ignored` if it is empty, constant, an identifier or free text."""
    filled = len(values) - column.missing
    sample = values[:_SAMPLE_ROWS].drop_null()
    is_named_id = bool(_ID_NAME.fullmatch(column.name))
    is_whole = pa.types.is_integer(values.type) or (
        is_named_id and is_numeric(values) and sample.equals(pc.floor(sample))
    )
    reason, is_id = None, is_named_id and column.type != "date" and (is_whole or column.type == "category")
    if is_whole and may_be_unnamed_id and filled >= _ENOUGH_ROWS:
        least, most = (each.as_py() for each in pc.min_max(values).values())
        is_id = least >= 5000 or most - least + 1 == filled
    if is_id and filled and len(sample.unique()) >= 0.9 * len(sample):
        reason = "It is an identifier."
    elif not filled:
        reason = "It is empty."
    elif not column.missing and (
        column.distinct == 1 or (column.min is not None and column.min == column.max)
    ):
        reason = "It is constant."
    elif (
        column.frequent
        and filled >= _ENOUGH_ROWS
        and (column.distinct or 0) > filled / 2 > 2.5 * column.frequent[0].rows
    ):
        is_id = column.distinct == filled and pc.mean(pc.count_substring(sample, " ")).as_py() < 1
        reason = "It is an identifier." if is_id else "It is free text: most of its values occur once."
    is_id = is_id and (is_named_id or reason == "It is an identifier.")
    return column.model_copy(
        update={"is_id": is_id} | ({"type": "ignored", "reason": reason} if reason else {})
    )


def _describe_categories(name: str, values: pa.ChunkedArray) -> Column:
    texts = values.cast(pa.string())
    texts = texts.filter(pc.invert(pc.is_in(texts, pa.array(list(MISSING_MARKS))))).drop_null()
    counts = pa.Table.from_struct_array(texts.value_counts())
    frequent = (
        counts.take(pc.select_k_unstable(counts, _SHOWN, [("counts", "descending"), ("values", "ascending")]))
        if len(counts)
        else counts
    )
    return Column(
        name=name,
        type="category",
        missing=len(values) - len(texts),
        distinct=len(counts),
        frequent=[Frequent(value=each["values"][:200], rows=each["counts"]) for each in frequent.to_pylist()],
    )
