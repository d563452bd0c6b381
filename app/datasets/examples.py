"""A stored dataset as rows to learn from, or to measure a model on."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from app.datasets import contents
from app.datasets.relabelling import labels_as_uploaded
from app.datasets.tables import DatasetRecord
from app.errors import InvalidError
from app.storage.database import Sessions
from core.arrays import Floats
from core.errors import DataError, listing, quote, unknown
from core.evaluation.validation import Roles
from core.tables.cells.numbers import NumberFormat
from core.tables.labels import labels_by_schema
from core.tables.raw import RawTable
from core.tables.schema import ColumnSchema, as_column, read_values, typed_table
from core.training.examples import Examples, examples_of, read_weights
from core.training.labelled import LabelledRows, class_indices

_LIKELY_CLASSES = 20


def load_examples(
    sessions: Sessions, dataset: DatasetRecord, target: str | None, exclude: Sequence[str], roles: Roles
) -> tuple[Examples, RawTable]:
    """The rows to learn from, and every row's line and its identifiers as written."""
    if dataset.options.get("as_written"):
        raise InvalidError(
            f"The dataset {quote(dataset.name)} can only be scored. Upload it without as_written."
        )
    raw, schema = contents.load(sessions, dataset).without_blank_rows(), contents.schema_of(dataset)
    if not (target := target or dataset.target):
        likely = [name for name, cells in raw.columns.items() if 1 < len(cells.unique()) <= _LIKELY_CLASSES]
        raise InvalidError(
            f'The dataset {quote(dataset.name)} has no target. Name the column of labels in "target". '
            f"Candidates: {listing(likely or list(schema))}."
        )
    if target not in schema:
        raise InvalidError(unknown("column", target, schema))
    table = typed_table(
        raw, (_in_use(each) if name in (roles.time, roles.weight) else each for name, each in schema.items())
    )
    table = table.set_column(list(schema).index(target), target, labels_by_schema(raw, schema[target]))
    ignored = [name for name, each in schema.items() if each.reason]
    examples = examples_of(table, target, [*exclude, *ignored], roles)
    if (uploaded := labels_as_uploaded(sessions, dataset, target, raw)) is not None:
        # A row that had no label, or that of a class which is now gone, has only its new one.
        first = class_indices(uploaded, examples.classes, strict=False)[examples.row_numbers]
        examples = replace(examples, first_labels=np.where(first < 0, examples.labels, first))
    carried = [name for name, each in schema.items() if each.is_id or name == examples.validation.group]
    return examples, replace(raw, columns={name: raw.columns[name] for name in carried})


def load_labelled(
    sessions: Sessions, dataset: DatasetRecord, target: str, group: str | None, weight: str | None
) -> LabelledRows:
    """A dataset that lacks the `group` or the `weight` does without it."""
    raw, schema = contents.load(sessions, dataset).without_blank_rows(), contents.schema_of(dataset)
    with naming(dataset):
        if target not in schema:
            raise DataError(unknown("column of labels", target, schema))
        weights: Floats = np.ones(raw.rows)
        if weight and weight in schema:
            numbers = read_values(raw, {weight: schema[weight].format or NumberFormat()})[weight]
            weights = read_weights(weight, as_column(numbers, "number"))
        return LabelledRows(
            raw, labels_by_schema(raw, schema[target]), weights, group if group in schema else None
        )


@contextmanager
def naming(dataset: DatasetRecord) -> Iterator[None]:
    """Where a request has several datasets, an error must say which is at fault."""
    try:
        yield
    except DataError as error:
        raise InvalidError(f"The dataset {quote(dataset.name)} cannot be used. {error}") from None


def _in_use(column: ColumnSchema) -> ColumnSchema:
    """A counter or a constant is no feature, but it can still order the rows or weigh them."""
    if not (column.reason and column.format):
        return column
    return replace(column, reason=None, type="date" if column.format.kind == "date" else "number")
