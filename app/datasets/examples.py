"""A stored dataset as rows to learn from."""

from collections.abc import Sequence

import pyarrow as pa

from app.datasets import originals, service
from app.datasets.tables import DatasetRecord
from app.errors import InvalidError
from app.reading.decimals import DecimalMarks
from app.reading.inferring import infer_labels
from app.storage.database import Sessions
from core.errors import listing, quote
from core.training.examples import Examples, examples_of

_LIKELY_CLASSES = 20


def load_examples(
    sessions: Sessions, dataset: DatasetRecord, target: str | None, exclude: Sequence[str] = ()
) -> tuple[Examples, pa.Table]:
    """The rows to learn from, and all the dataset's identifier columns as they were written."""
    table = service.load(sessions, dataset)
    sheet, options = originals.load(sessions, dataset, table)
    if options.as_written:
        raise InvalidError(
            f"The dataset {quote(dataset.name)} can only be scored. Upload it without as_written."
        )
    if not (target := target or dataset.target):
        likely = [name for name in table.column_names if 1 < len(table[name].unique()) <= _LIKELY_CLASSES]
        raise InvalidError(
            f'The dataset {quote(dataset.name)} has no target. Name the column of labels in "target". '
            f"Candidates: {listing(likely or table.column_names)}."
        )
    written = sheet.columns.get(target)
    if target != dataset.target and written is not None and written.type != table[target].type:
        # Labels are read more carefully than other cells, and the upload did not know that these were labels.
        labels = infer_labels(target, written, DecimalMarks(sheet, options)).values
        table = table.set_column(table.column_names.index(target), target, labels)
    ignored = [each["name"] for each in dataset.columns if each["type"] == "ignored"]
    identifiers = {each["name"]: sheet.columns[each["name"]] for each in dataset.columns if each["is_id"]}
    return examples_of(table, target, [*exclude, *ignored]), pa.table(identifiers)
