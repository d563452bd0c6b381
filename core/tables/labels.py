"""A column as labels, which are read more carefully than other cells: no class may be lost."""

import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc

from core.errors import listing, quote
from core.tables import guessing
from core.tables.cells.missing import MISSING_MARKS, filled, trimmed
from core.tables.cells.numbers import NumberFormat
from core.tables.raw import RawTable
from core.tables.schema import ColumnSchema, as_column, checked, parse, read_values

Label = bool | int | float | str

_ANSWERS = {"no", "yes", "y", "n"}
_FEW_CLASSES = 20
_COUNTLESS = 5000
"""More labels than this are measurements or names, whose spellings are not worth comparing."""
_TYPED_FORMATS = ("arrow", "json", "parquet")
"""They tell the text "1" from the number 1."""


def read_labels(raw: RawTable, name: str) -> pa.ChunkedArray:
    """Numbers only if all of them are, and no class is lost by it."""
    cells = raw.columns[name]
    if pa.types.is_floating(cells.type):
        return pc.if_else(pc.is_finite(cells), cells, None)
    if not pa.types.is_string(cells.type):
        return cells
    texts = filled(cells)
    distinct = pa.chunked_array([texts.unique().drop_null()])
    are_numbers = pc.all(
        pc.match_substring_regex(distinct, r"^[-+]?[0-9.,]*[0-9]\.?([eE][-+]?[0-9]+)?$")
    ).as_py()
    if (
        raw.file_format in _TYPED_FORMATS
        or not are_numbers
        or guessing.are_padded(texts)
        or _would_lose_a_class(cells)
    ):
        return trimmed(cells)
    with suppress(pa.ArrowInvalid):
        distinct.cast(pa.int64())
        return texts.cast(pa.int64())
    parsed = parse(raw, {name: NumberFormat()})[name]
    return trimmed(cells) if parsed.unreadable.size else as_column(checked(raw, name, parsed), "number")


def labels_by_schema(raw: RawTable, column: ColumnSchema) -> pa.ChunkedArray:
    """Any column of a dataset may be named as the target, although it was typed as a feature."""
    cells = raw.columns[column.name]
    if column.type in ("category", "text"):
        return cells if pa.types.is_boolean(cells.type) else trimmed(cells)
    labels = read_labels(raw, column.name)
    is_by_format = column.type == "date" or getattr(column.format, "gaps", "") == "anything"
    if column.format and is_by_format and pa.types.is_string(labels.type):
        return as_column(read_values(raw, {column.name: column.format})[column.name], column.type)
    return labels


def as_classes(labels: pa.ChunkedArray) -> tuple[pa.ChunkedArray, list[str]]:
    """With spellings merged, "?" as missing and whole numbers as integers; and notes on what looks wrong."""
    if pa.types.is_floating(labels.type):
        with suppress(pa.ArrowInvalid):
            return labels.cast(pa.int64()), []
    if not pa.types.is_string(labels.type):
        return labels, []
    distinct, sizes = labels.drop_null().value_counts().flatten()
    if len(distinct) > _COUNTLESS:
        return labels, []
    counts = dict(zip(distinct.to_pylist(), sizes.to_pylist(), strict=True))
    chosen, notes = _merge_spellings(counts)
    merged = pa.array([None if label == "?" else chosen[label] for label in counts], pa.string())
    classes = {label: count for label, count in counts.items() if label != "?" and chosen[label] == label}
    return merged.take(pc.index_in(labels, distinct)), notes + _odd_classes(classes)


def _would_lose_a_class(labels: pa.ChunkedArray) -> bool:
    """As numbers would None, or one of 1.1 and 1.10. But 1 and 1.0 are one."""
    if len(texts := labels.unique().drop_null()) > _FEW_CLASSES:
        return False
    spellings = {re.sub(r"(?<=[0-9])\.0*$", "", each.strip()) for each in texts.to_pylist()}
    fractions = [each for each in spellings if "." in each]
    has_twins = len({each.rstrip("0") for each in fractions}) < len(fractions)
    return has_twins or not spellings.isdisjoint(("None", "none", "-"))


def _odd_classes(counts: Mapping[str, int]) -> list[str]:
    """A mark for a missing value, and a class so small beside the largest that it may be a slip."""
    notes = [
        f"The label {quote(label)} is read as a class, of {count:,} rows. "
        "If it means none, empty those cells."
        for label, count in counts.items()
        if label in MISSING_MARKS
    ]
    common = [label for label, count in counts.items() if count >= 10]
    for label, count in counts.items() if common and len(counts) <= 5 * _FEW_CLASSES else ():
        like = get_close_matches(label, [each for each in common if counts[each] >= 10 * count], 1, 0.8)
        if like or count == 1:
            guess = f" Is it {quote(like[0])}?" if like else ""
            notes.append(f"The label {quote(label)} is a class of only {count:,} of the rows.{guess}")
    return notes


def _merge_spellings(counts: Mapping[str, int]) -> tuple[dict[str, str], list[str]]:
    """The label that stands for each label, and a note on each group that differs only by case.

    Yes, yes and YES are one class. hid and hId are not, nor are a and A, nor Co and CO.
    """
    groups: dict[str, list[str]] = defaultdict(list)
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        groups[normalize("NFKC", label).lower()].append(label)
    chosen, notes = dict[str, str](), []
    for folded, labels in groups.items():
        spellings = {normalize("NFKC", label) for label in labels}
        is_word = len(folded) > 2 or set(groups) <= _ANSWERS or folded == "no"
        usual = {folded, folded.upper(), folded.title(), folded.capitalize()}
        is_plain = len(spellings) == 1 or (is_word and spellings <= usual)
        chosen |= {label: labels[0] if is_plain else label for label in labels}
        if len(labels) > 1:
            outcome = f"are merged as {quote(labels[0])}" if is_plain else "are kept as separate classes"
            notes.append(
                f"The labels {listing(labels)} differ only in case or in their letters' form, and {outcome}."
            )
    return chosen, notes
