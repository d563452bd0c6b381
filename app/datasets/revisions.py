"""Make a new dataset from an old one. It has cells of its own, and so outlives its parent.

This runs in a reading process.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from app.datasets import contents, drafts, ingest, relabelling, rereading, service
from app.datasets.relabelling import FirstLabels
from app.datasets.schemas import Change, RevisionRequest
from app.datasets.tables import DatasetRecord
from app.errors import InvalidError
from app.limits import check_count
from app.runtime.offload import Context
from app.storage import database
from core.arrays import Mask
from core.errors import DataError, listing, quote, unknown
from core.tables.cells.numbers import NumberFormat
from core.tables.inference import InferredColumn
from core.tables.raw import RawTable
from core.tables.schema import ColumnSchema


def revise(context: Context, ref: str, request: RevisionRequest) -> tuple[str, str]:
    """The new id, and the reply as JSON."""
    with context.sessions() as db:
        parent = service.find(db, ref)
        other = service.find(db, request.append) if request.append else None
    if request.options:
        return rereading.reread(context, parent, request.options, request)
    schema, target = contents.schema_of(parent), request.target or parent.target
    _check(parent, request, target)
    check_count("The revision", parent.rows + (other.rows if other else 0), "rows", context.settings)
    types = (parent.options.get("types") or {}) | request.types

    raw = contents.load(context.sessions, parent).without_blank_rows()
    # Categories stay so, even if the rows that are left look like numbers. A target is one only by its role.
    categories = {
        name: "category"
        for name, each in schema.items()
        if each.type in ("category", "text") and name != parent.target
    }
    raw = replace(raw, declared=raw.declared | categories, notes=[])
    first, relabelled = FirstLabels.load(context.sessions, parent), 0
    if target and request.labels:
        raw, first, relabelled = relabelling.relabel(raw, schema[target], request.labels, first)
    kept = _kept(raw, request.drop)
    retyped = {target, *request.types}
    formats = {name: each for name, each in contents.quantities(schema).items() if name not in retyped}
    raw, columns = drafts.Draft.of(raw, formats).take(kept).settled(target, types)
    first, notes = first.take(kept), list[str]()
    if other:
        first = first.joined(FirstLabels.load(context.sessions, other), raw.rows)
        draft, notes = _appended(context, raw, columns, other, target)
        raw, columns = draft.settled(target, types)
        notes += ["The dataset was appended to itself, so its rows repeat."] * (other.id == parent.id)

    revision = ingest.record_of(raw, columns, target)
    change = Change(
        dataset=database.new_id(),
        parent=parent.id,
        relabelled=relabelled,
        dropped=int(np.count_nonzero(~kept)),
        appended=other and other.id,
        appended_rows=other.rows if other else 0,
        types=request.types,
        target=None if target == parent.target else target,
    )
    revision.id, revision.name, revision.parent = change.dataset, parent.name, parent.id
    revision.options = parent.options | ({"types": types} if types else {})
    revision.warnings = notes + _changed_types(schema, columns, request) + revision.warnings
    revision.lineage = [*parent.lineage, change.model_dump(exclude={"summary"})]
    revision.relabelled = first.rows
    revision.dropped = parent.dropped + change.dropped + (other.dropped if other else 0)
    return ingest.store(context, revision, {**contents.packed_cells(raw), **first.packed()})


def _check(parent: DatasetRecord, request: RevisionRequest, target: str | None) -> None:
    if parent.options.get("as_written"):
        raise InvalidError(
            f"The dataset {quote(parent.name)} can only be scored. Upload it without as_written."
        )
    names = [each["name"] for each in parent.columns]
    for name in (target, *request.types):
        if name is not None and name not in names:
            raise InvalidError(unknown("column", name, names))
    if request.labels and not target:
        raise InvalidError(
            f'The dataset {quote(parent.name)} has no target. Name the column of labels in "target".'
        )
    if (last := max((*request.labels, *request.drop), default=0)) >= parent.rows:
        raise InvalidError(
            f"There is no row {last}. The rows of {quote(parent.name)} are 0 to {parent.rows - 1}, "
            "not counting blank ones."
        )


def _kept(raw: RawTable, drop: list[int]) -> Mask:
    """A row that had only a label is blank without it, and goes too."""
    kept: Mask = np.logical_or.reduce([cells.is_valid().to_numpy() for cells in raw.columns.values()])
    kept[drop] = False
    if not kept.any():
        raise InvalidError("That would drop every row. Keep some, or delete the dataset.")
    return kept


def _appended(
    context: Context, raw: RawTable, columns: list[InferredColumn], other: DatasetRecord, target: str | None
) -> tuple[drafts.Draft, list[str]]:
    """The joined rows, and notes on any units that were assumed and classes that are new."""
    schema = {each.schema.name: each.schema for each in columns}
    more = contents.load(context.sessions, other).without_blank_rows()
    its_schema = contents.schema_of(other)
    try:
        draft = drafts.joined(raw, schema, more, its_schema)
        notes = _assumed_units(draft, its_schema)
        return draft, notes + (_new_classes(raw, more, schema[target]) if target else [])
    except (DataError, InvalidError) as error:
        raise InvalidError(f"The dataset {quote(other.name)} cannot be appended. {error}") from None


def _assumed_units(draft: drafts.Draft, its_schema: Mapping[str, ColumnSchema]) -> list[str]:
    """A download has no units, so they cannot be required. But 0.3 beside 15% may mean 30%."""
    return [
        f"Column {quote(name)} has no unit in the appended rows, which are taken to be in "
        f"{listing(list(ours.units))} like the others."
        for name, ours in draft.formats.items()
        if isinstance(ours, NumberFormat) and ours.units
        if isinstance(theirs := its_schema[name].format, NumberFormat) and not theirs.units
    ]


def _new_classes(raw: RawTable, more: RawTable, target: ColumnSchema) -> list[str]:
    if target.type == "date":
        return []
    labels = relabelling.classes_of(raw, target)
    ours = labels.unique().drop_null().to_pylist()
    theirs = relabelling.classes_of(more, target).unique().drop_null().to_pylist()
    known = set(ours)
    new = [
        each for each, same in zip(theirs, relabelling.like(labels, theirs), strict=True) if same not in known
    ]
    if ours and len(new) == len(theirs) > 1:
        raise InvalidError(
            f"Its labels are {listing(new)}, and this dataset's are {listing(ours)}. Write both in one way."
        )
    return [f"The appended rows bring new classes: {listing(new)}."] if ours and new else []


def _changed_types(
    before: Mapping[str, ColumnSchema], columns: list[InferredColumn], request: RevisionRequest
) -> list[str]:
    return [
        f"Column {quote(each.name)} had the type {before[each.name].type}, and now has {each.type}."
        for each in (column.schema for column in columns)
        if each.type != before[each.name].type and each.name not in request.types
    ]
