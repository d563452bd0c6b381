"""A stored dataset as rows to learn from."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import TypeAdapter

from app.datasets import contents
from app.datasets.tables import DatasetRecord
from app.errors import InvalidError
from app.storage.database import Sessions
from core.errors import listing, quote, unknown
from core.tables.labels import labels_by_schema
from core.tables.raw import RawTable
from core.tables.schema import ColumnSchema, typed_table
from core.training.examples import Examples, examples_of

_LIKELY_CLASSES = 20
_SCHEMA = TypeAdapter(list[ColumnSchema])


def load_examples(
    sessions: Sessions, dataset: DatasetRecord, target: str | None, exclude: Sequence[str] = ()
) -> tuple[Examples, RawTable]:
    """The rows to learn from, and every row's line and its identifiers as written."""
    if dataset.options.get("as_written"):
        raise InvalidError(
            f"The dataset {quote(dataset.name)} can only be scored. Upload it without as_written."
        )
    raw = contents.load(sessions, dataset).without_blank_rows()
    schema = {each.name: each for each in _SCHEMA.validate_python(dataset.columns)}
    if not (target := target or dataset.target):
        likely = [name for name, cells in raw.columns.items() if 1 < len(cells.unique()) <= _LIKELY_CLASSES]
        raise InvalidError(
            f'The dataset {quote(dataset.name)} has no target. Name the column of labels in "target". '
            f"Candidates: {listing(likely or list(schema))}."
        )
    if target not in schema:
        raise InvalidError(unknown("column", target, schema))
    table = typed_table(raw, schema.values())
    table = table.set_column(list(schema).index(target), target, labels_by_schema(raw, schema[target]))
    ignored = [name for name, each in schema.items() if each.reason]
    identifiers = replace(
        raw, columns={name: raw.columns[name] for name, each in schema.items() if each.is_id}
    )
    return examples_of(table, target, [*exclude, *ignored]), identifiers
