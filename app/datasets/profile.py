"""Describe a column, and say whether a model should leave it alone."""

import re
from datetime import UTC

import pyarrow as pa
import pyarrow.compute as pc

from app.datasets.schemas import Column, Frequent
from core.tables.cells import MISSING_MARKS
from core.tables.columns import is_numeric

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid|key)|id[\W_].*|index|unnamed: 0|__index_level_0__|#|"
    r"(row|serial|sr|s)?[\W_]*(no|nr|num|number)\.?|row|"
    r"(account|case|client|customer|employee|invoice|member|order|patient|record|transaction|user)"
    r"[\W_]*(id|no\.?|nr|number))"
    r"|.*[a-z](ID|Id)"
)
_PLAIN_NUMBER = r"^-?(0|[1-9][0-9]{0,17})([.,][0-9]+)?$"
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


def is_named_like_id(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name))


def set_aside(column: Column, values: pa.ChunkedArray) -> Column:
    """The column, as `ignored` if it is an identifier, empty, constant or free text."""
    filled, sample = len(values) - column.missing, values[:_SAMPLE_ROWS].drop_null()
    is_named_id = is_named_like_id(column.name) and (column.type == "category" or _is_whole(sample))
    is_serial = column.name == "column_1" and _are_serials(sample)
    is_id_like = is_named_id or is_serial or _are_tokens(column, sample, filled)
    if filled and is_id_like and len(sample.unique()) >= 0.9 * len(sample):
        return column.model_copy(update={"type": "ignored", "reason": "It is an identifier.", "is_id": True})

    reason = None
    if not filled:
        reason = "It is empty."
    elif not column.missing and (
        column.distinct == 1 or (column.min is not None and column.min == column.max)
    ):
        reason = "It is constant."
    elif _is_free_text(column, filled):
        reason = "It is free text: most of its values occur once."
    return column.model_copy(
        update={"type": "ignored" if reason else column.type, "reason": reason, "is_id": is_named_id}
    )


def _is_whole(sample: pa.ChunkedArray) -> bool:
    return pa.types.is_integer(sample.type) or (is_numeric(sample) and sample.equals(pc.floor(sample)))


def _are_serials(sample: pa.ChunkedArray) -> bool:
    """Whether they count the rows, or are all too large to be likely measurements."""
    if len(sample) < _ENOUGH_ROWS or not pa.types.is_integer(sample.type):
        return False
    least, most = (each.as_py() for each in pc.min_max(sample).values())
    return bool(least >= 5000 or most - least + 1 == len(sample))


def _are_tokens(column: Column, sample: pa.ChunkedArray, filled: int) -> bool:
    """Whether they are single words that never repeat, and not numbers that were left as text."""
    if column.distinct != filled or filled < _ENOUGH_ROWS:
        return False
    spaces = pc.mean(pc.count_substring(sample, " ")).as_py() or 0
    return spaces < 1 and not pc.all(pc.match_substring_regex(sample, _PLAIN_NUMBER)).as_py()


def _is_free_text(column: Column, filled: int) -> bool:
    """A column with one common value, such as "none", still says something."""
    if not column.frequent or filled < _ENOUGH_ROWS:
        return False
    return (column.distinct or 0) > filled / 2 and column.frequent[0].rows < filled / 5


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
