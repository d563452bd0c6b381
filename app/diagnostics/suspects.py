"""A version's suspect rows. They are stored with it, so they outlive its dataset."""

from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy.orm import Session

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
from core.training.pipeline import Fitted

Kind = Literal["label", "outlier"]
KINDS: tuple[Kind, ...] = get_args(Kind)

MOST_KEPT = 20_000
ABSENT = "This version has no suspect rows: it was imported, or the search for them failed."


class Suspect(Reply):
    row: int
    """Counts the dataset's rows from 0."""
    line: int | None = None
    """Where the row starts in the uploaded file or its sheet, from 1. Null if the format has no lines."""
    label: Label
    suggested: Label | None
    score: float
    columns: list[str]
    """Of an outlier: those at fault, worst first."""
    ids: dict[str, Any]
    """The row's cells in the dataset's identifier columns."""


class Suspects(Reply):
    items: list[Suspect]


def find(fitted: Fitted, examples: Examples, identifiers: RawTable) -> dict[Kind, bytes]:
    """Each kind as an Arrow file, worst first. `identifiers` has all the dataset's rows."""
    classes = pa.array(examples.classes)
    doubts = suspects.score_labels(fitted.estimator, fitted.rows, examples.supervision)
    names = [name for name in examples.features.column_names if is_numeric(examples.features[name])]
    numbers = np.reshape(
        [as_floats(examples.features[name]) for name in names], (len(names), len(examples.labels))
    )
    deviations = outlying.deviations(numbers.T)
    extremes = outlying.outlier_scores(deviations)

    def stored(scores: Floats, worst: Ints, suggested: pa.Array, columns: list[list[str]]) -> bytes:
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
                pa.table(fields | {"columns": pa.array(columns, pa.list_(pa.string()))} | ids | lines)
            )
        )

    doubted = np.argsort(-doubts.scores, kind="stable")[:MOST_KEPT]
    extreme = np.argsort(-extremes, kind="stable")[: min(np.count_nonzero(extremes), MOST_KEPT)]
    faults = [[names[place] for place in outlying.outlying_columns(deviations[row])] for row in extreme]
    return {
        "label": stored(doubts.scores, doubted, classes.take(doubts.suggested[doubted]), [[]] * len(doubted)),
        "outlier": stored(extremes, extreme, pa.nulls(len(extreme), classes.type), faults),
    }


def store(db: Session, version: VersionRecord, found: dict[Kind, bytes]) -> None:
    for kind, data in found.items():
        blobs.write(db, version.id, data, kind)


def load(sessions: Sessions, version: VersionRecord, kind: Kind) -> pa.Table:
    if (table := blobs.read_table(sessions, version.id, kind)) is None:
        raise NotFoundError(ABSENT)
    return table


def write(
    context: Context, reference: Reference, kind: Kind, limit: int, file: Path, *, as_csv: bool
) -> None:
    """The worst `limit` rows, as CSV or JSON."""
    with context.sessions() as db:
        version = registry.find(db, reference)
    table = load(context.sessions, version, kind)
    table = table[: min(limit, len(table))]
    file.write_bytes(
        csv_bytes(_as_flat_table(table)) if as_csv else as_items(table).model_dump_json().encode()
    )


def as_items(table: pa.Table) -> Suspects:
    def item(row: dict[str, Any]) -> Suspect:
        return Suspect(
            **row, ids={name.removeprefix("ids."): row[name] for name in row if name.startswith("ids.")}
        )

    return Suspects(items=list(map(item, table.to_pylist())))


def _as_flat_table(table: pa.Table) -> pa.Table:
    """For CSV: the identifiers under their own names, where those are free, and the columns as one text."""
    names = [
        each if each.removeprefix("ids.") in Suspect.model_fields else each.removeprefix("ids.")
        for each in table.column_names
    ]
    flat = table.set_column(names.index("columns"), "columns", pc.binary_join(table["columns"], "; "))
    return flat.rename_columns(names)
