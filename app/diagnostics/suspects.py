"""A version's suspect rows. They are stored with it, so they outlive its dataset."""

import json
from itertools import repeat
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, Field

from app.datasets import contents
from app.datasets import service as datasets
from app.errors import NotFoundError
from app.http.spreadsheets import csv_bytes
from app.registry import service as registry
from app.registry.references import Reference
from app.registry.tables import VersionRecord
from app.runtime.offload import Context
from app.schemas import Reply
from app.storage import blobs
from app.storage.database import Sessions
from core.arrays import Floats, Ints
from core.insights import outlying, suspects
from core.tables.columns import as_floats, is_numeric
from core.tables.labels import Label
from core.tables.raw import RawTable
from core.training.examples import Examples
from core.training.labelled import class_index
from core.training.pipeline import Fitted

Kind = Literal["label", "outlier"]
KINDS: tuple[Kind, ...] = get_args(Kind)

MOST_KEPT, _USUAL_LIMIT = 20_000, 100
ABSENT = "This version has no suspect rows: it was imported, or the search for them failed."


class SuspectQuery(BaseModel):
    kind: Kind = "label"
    label: str | None = Field(None, description="Only the rows that are labelled as this class.")
    limit: int | None = Field(None, ge=1, description="By default 100, or all of them as CSV.")
    values: bool | None = Field(
        None, description="Whether to give the rows' cells. By default JSON does, and CSV not."
    )


class Suspect(Reply):
    row: int
    """Counts the dataset's rows from 0."""
    line: int | None = None
    """Where the row starts in the uploaded file or its sheet, from 1. Null if the format has no lines."""
    label: Label
    suggested: Label | None
    score: float
    """Of a label: the chance that it is wrong."""
    columns: list[str]
    """Of an outlier: those at fault, worst first."""
    ids: dict[str, Any]
    """The row's cells in the dataset's identifier columns."""
    values: dict[str, Any] | None
    """Its cells in the model's columns. Null if the dataset has been deleted."""


class Suspects(Reply):
    estimated_wrong: int | None
    """How many of the training labels, or of those of the class asked for. Null for outliers."""
    items: list[Suspect]


def find(fitted: Fitted, examples: Examples, identifiers: RawTable) -> dict[str, bytes]:
    """Each kind as an Arrow file, worst first. `identifiers` has all the dataset's rows."""
    classes = pa.array(examples.classes)
    doubts = suspects.score_labels(fitted.estimator, fitted.rows, examples.supervision)
    names = [name for name in examples.features.column_names if is_numeric(examples.features[name])]
    numbers = np.reshape(
        [as_floats(examples.features[name]) for name in names], (len(names), len(examples.labels))
    )
    deviations = outlying.deviations(numbers.T)
    extremes = outlying.outlier_scores(deviations)

    def stored(
        scores: Floats, worst: Ints, suggested: pa.Array, columns: list[list[str]], **metadata: str
    ) -> bytes:
        rows = examples.row_numbers[worst]
        fields = {
            "row": rows,
            "label": classes.take(examples.labels[worst]),
            "suggested": suggested,
            "score": scores[worst].astype(float),
        }
        lines = {} if identifiers.lines is None else {"line": identifiers.lines[rows]}
        ids = {f"ids.{name}": identifiers.carried(name).take(rows) for name in identifiers.columns}
        return bytes(
            blobs.packed(
                pa.table(
                    fields | {"columns": pa.array(columns, pa.list_(pa.string()))} | ids | lines,
                    metadata=metadata,
                )
            )
        )

    doubted, extreme = (_worst(each, examples.labels) for each in (doubts.scores, extremes))
    extreme, wrong = (
        extreme[extremes[extreme] > 0],
        json.dumps(np.bincount(examples.labels, doubts.scores).tolist()),
    )
    faults = [[names[place] for place in outlying.outlying_columns(deviations[row])] for row in extreme]
    return {
        "label": stored(
            doubts.scores, doubted, classes.take(doubts.suggested[doubted]), [[]] * len(doubted), wrong=wrong
        ),
        "outlier": stored(extremes, extreme, pa.nulls(len(extreme), classes.type), faults),
    }


def _worst(scores: Floats, labels: Ints) -> Ints:
    """Those to keep, worst first: the worst of all, and a share of that many from each class."""
    order, sizes = np.argsort(-scores, kind="stable"), np.bincount(labels)
    places = np.empty(len(order), int)
    places[labels[order].argsort(kind="stable")] = np.arange(len(order)) - np.repeat(
        sizes.cumsum() - sizes, sizes
    )
    return order[(np.arange(len(order)) < MOST_KEPT) | (places < MOST_KEPT // len(sizes))]


def load(sessions: Sessions, version: VersionRecord, kind: Kind) -> pa.Table:
    if (table := blobs.read_table(sessions, version.id, kind)) is None:
        raise NotFoundError(ABSENT)
    return table


def select(
    sessions: Sessions, version: VersionRecord, query: SuspectQuery, limit: int
) -> tuple[pa.Table, int | None]:
    """The worst rows, and about how many of such rows' labels are wrong."""
    table = load(sessions, version, query.kind)
    wrong = json.loads((table.schema.metadata or {}).get(b"wrong", "null"))
    if query.label is not None:
        index = class_index(query.label, version.classes)
        table = table.filter(pc.field("label") == version.classes[index])
        wrong = wrong and [wrong[index]]
    return table[: min(limit, len(table))], wrong and round(sum(wrong))


def cells_of(
    sessions: Sessions, version: VersionRecord, rows: pa.ChunkedArray
) -> dict[str, pa.ChunkedArray] | None:
    """The rows' cells in the model's columns, as they were written. None if the dataset has been deleted."""
    try:
        with sessions() as db:
            dataset = datasets.find(db, version.dataset["id"])
        raw = contents.load(sessions, dataset).without_blank_rows()
    except NotFoundError:
        return None
    taken = RawTable({each["name"]: raw.columns[each["name"]].take(rows) for each in version.features})
    return {name: taken.carried(name) for name in taken.columns}


def write(context: Context, reference: Reference, query: SuspectQuery, file: Path, *, as_csv: bool) -> None:
    with context.sessions() as db:
        version = registry.find(db, reference)
    table, wrong = select(
        context.sessions, version, query, query.limit or (MOST_KEPT if as_csv else _USUAL_LIMIT)
    )
    with_values = not as_csv if query.values is None else query.values
    cells = cells_of(context.sessions, version, table["row"]) if with_values and len(table) else None
    if as_csv:
        file.write_bytes(csv_bytes(_as_flat_table(table, cells or {})))
    else:
        file.write_text(
            Suspects(estimated_wrong=wrong, items=as_items(table, cells)).model_dump_json(), "utf-8"
        )


def as_items(table: pa.Table, cells: dict[str, pa.ChunkedArray] | None) -> list[Suspect]:
    def item(row: dict[str, Any], values: dict[str, Any] | None) -> Suspect:
        ids = {name.removeprefix("ids."): row[name] for name in row if name.startswith("ids.")}
        return Suspect(**row, ids=ids, values=values)

    return list(map(item, table.to_pylist(), pa.table(cells).to_pylist() if cells else repeat(None)))


def _as_flat_table(table: pa.Table, cells: dict[str, pa.ChunkedArray]) -> pa.Table:
    """For CSV: identifiers and values under their own names where those are free, and no lists."""
    table = table.set_column(
        table.column_names.index("columns"), "columns", pc.binary_join(table["columns"], "; ")
    )
    for name, column in cells.items():
        if f"ids.{name}" not in table.column_names:
            table = table.append_column(f"values.{name}", column)
    bare = [each.partition(".")[2] for each in table.column_names]
    return table.rename_columns(
        [
            name if not short or short in Suspect.model_fields else short
            for name, short in zip(table.column_names, bare, strict=True)
        ]
    )
