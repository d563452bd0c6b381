"""Change rows' labels, and remember what they were when they were uploaded."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.datasets import contents
from app.datasets.tables import DatasetRecord
from app.errors import InvalidError
from app.storage import blobs
from app.storage.database import Sessions
from core.arrays import Mask
from core.errors import listing, quote
from core.tables.classes import ClassFinder
from core.tables.labels import Label, as_classes, labels_by_schema
from core.tables.raw import RawTable, as_text
from core.tables.schema import ColumnSchema

_BLOB = "first labels"


@dataclass(frozen=True)
class FirstLabels:
    """By column and row: the label at upload, of each row that has another now."""

    columns: dict[str, dict[int, Label | None]] = field(default_factory=dict)

    @classmethod
    def load(cls, sessions: Sessions, dataset: DatasetRecord) -> Self:
        if not dataset.relabelled:
            return cls()
        with sessions() as db:
            stored = blobs.read(db, dataset.id, _BLOB)
        if not stored:
            raise contents.deleted(dataset)
        return cls({name: dict(pairs) for name, pairs in json.loads(stored).items()})

    def packed(self) -> dict[str, bytes]:
        return {_BLOB: json.dumps({name: list(each.items()) for name, each in self.columns.items()}).encode()}

    @property
    def rows(self) -> int:
        return len({row for each in self.columns.values() for row in each})

    def take(self, rows: Mask) -> Self:
        places = np.cumsum(rows) - 1
        return replace(
            self,
            columns={
                name: {int(places[row]): label for row, label in each.items() if rows[row]}
                for name, each in self.columns.items()
            },
        )

    def joined(self, other: Self, start: int) -> Self:
        """With those of the rows that are appended from the row `start`."""
        moved = {
            name: self.columns.get(name, {}) | {start + row: label for row, label in each.items()}
            for name, each in other.columns.items()
        }
        return replace(self, columns=self.columns | moved)


def labels_as_uploaded(
    sessions: Sessions, dataset: DatasetRecord, target: str, raw: RawTable | None = None
) -> pa.ChunkedArray | None:
    """The label that each row which is not blank had at its upload. None if no revision has changed one.

    They have the type and the spellings of the classes that training finds. A row that had no label is null.
    `raw` saves reading the dataset again: it is `contents.load(...).without_blank_rows()`.
    """
    if not (first := FirstLabels.load(sessions, dataset).columns.get(target)):
        return None
    raw = raw or contents.load(sessions, dataset).without_blank_rows()
    labels = classes_of(raw, contents.schema_of(dataset)[target])
    return _with(labels, dict(zip(first, like(labels, first.values()), strict=True)))


def classes_of(raw: RawTable, column: ColumnSchema) -> pa.ChunkedArray:
    """Each row's label, as training finds it."""
    return as_classes(labels_by_schema(raw, column))[0]


def like(labels: pa.ChunkedArray, given: Iterable[Label | None]) -> list[Any]:
    """Each as the class that it spells, or else as a new one of the same type. None if it cannot be one."""
    classes = labels.unique().drop_null().to_pylist()
    finder = ClassFinder(classes)

    def one(text: str) -> Any:
        if (known := finder.index(text)) is not None:
            return classes[known]
        with suppress(pa.ArrowInvalid):
            label = pa.scalar(text).cast(labels.type).as_py()
            return label if text and (not isinstance(label, float) or np.isfinite(label)) else None
        return None

    texts = [None if each is None else as_text(each).strip() for each in given]
    found = {text: one(text) for text in set(texts) if text is not None}
    return [None if text is None else found[text] for text in texts]


def relabel(
    raw: RawTable, column: ColumnSchema, given: Mapping[int, Label | None], first: FirstLabels
) -> tuple[RawTable, FirstLabels, int]:
    """Also gives the number of rows whose label is no longer the same."""
    labels, cells = classes_of(raw, column), raw.columns[column.name]
    if pa.types.is_timestamp(labels.type):
        raise InvalidError(f'The target {quote(column.name)} holds dates. Give it the type "category" first.')
    new = dict(zip(given, like(labels, given.values()), strict=True))
    classes = labels.unique().drop_null()
    for row, label in new.items():
        if label is None and given[row] is not None:
            raise InvalidError(
                f"Row {row}: {quote(given[row])} cannot be a label in the column {quote(column.name)}, which "
                f"has {listing(classes.to_pylist())}. Give one of that kind, or null for none."
            )
    old = dict(zip(new, labels.take(list(new)).to_pylist(), strict=True))
    changed = {row: label for row, label in new.items() if label != old[row]}
    # A class is written as its first row has it, since the file may have its own way to write a number.
    spellings = cells.take(pc.index_in(classes, labels)).to_pylist()
    written = {None: None} | dict(zip(classes.to_pylist(), spellings, strict=True))
    unseen = {each for each in changed.values() if each not in written}
    written |= {each: pa.scalar(each).cast(cells.type).as_py() for each in unseen}
    cells = _with(cells, {row: written[label] for row, label in changed.items()})

    uploaded = {row: old[row] for row in changed} | first.columns.get(column.name, {})
    for row, label in zip(changed, like(labels, [uploaded[row] for row in changed]), strict=True):
        if label == changed[row] and (label is not None or uploaded[row] is None):
            del uploaded[row]
    return (
        replace(raw, columns=raw.columns | {column.name: cells}),
        FirstLabels(first.columns | {column.name: uploaded}),
        len(changed),
    )


def _with(column: pa.ChunkedArray, values: Mapping[int, Any]) -> pa.ChunkedArray:
    places = np.arange(len(column))
    places[list(values)] = len(column) + np.arange(len(values))
    return pa.chunked_array([*column.chunks, pa.array(list(values.values()), column.type)]).take(places)
