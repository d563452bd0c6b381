"""A dataset is its raw cells and a schema, in place of a typed table and the texts that typing lost"""

import io
import json
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_PART_BYTES = 8 * 2**20
_DATASETS = sa.table(
    "datasets",
    sa.column("id"),
    sa.column("file_format"),
    sa.column("columns", sa.JSON),
    sa.column("options", sa.JSON),
)
_BLOBS = sa.table(
    "blob_parts",
    sa.column("owner_id"),
    sa.column("name"),
    sa.column("place"),
    sa.column("data", sa.LargeBinary),
)


def upgrade() -> None:
    op.add_column("datasets", sa.Column("file_format", sa.Text(), nullable=True))
    op.add_column("datasets", sa.Column("options", sa.JSON(), nullable=False, server_default="{}"))
    connection = op.get_bind()
    for identity in connection.scalars(sa.select(_DATASETS.c.id)).all():
        _convert(connection, identity)


def _convert(connection: sa.Connection, identity: str) -> None:
    """The uploaded bytes were not kept. The cells are the typed ones, but for those whose text was."""
    typed, texts = (_read(connection, identity, name) for name in ("", "originals"))
    layout, given = (json.loads(texts.schema.metadata[key]) for key in (b"layout", b"options"))
    cells = dict(zip(typed.column_names, typed.columns, strict=True))
    cells.update(zip(texts.column_names, texts.columns, strict=True))
    _replace_blobs(connection, identity, pa.table(cells, metadata={"declared": "{}"}))

    is_this = _DATASETS.c.id == identity
    columns = connection.execute(sa.select(_DATASETS.c["columns"]).where(is_this)).scalar_one()
    options = {
        name: value
        for name, value in (given | {"separator": layout["separator"]}).items()
        if value is not None
    }
    connection.execute(
        _DATASETS.update()
        .where(is_this)
        .values(
            file_format="workbook" if layout["is_workbook"] else None,
            options=options | {"header": layout["has_header"]},
            columns=[
                each | {"format": _format_of(each["type"], typed.field(each["name"]))} for each in columns
            ],
        )
    )


def _format_of(type: str, field: pa.Field) -> dict[str, Any] | None:
    written = {key.decode(): value.decode() for key, value in (field.metadata or {}).items()}
    if type == "number":
        unit = written.get("unit", "").casefold()
        units = [unit.removesuffix("s") if len(unit) > 2 else unit] * bool(unit)
        return {"kind": "number", "decimal": written.get("decimal", ""), "units": units}
    order = {"true": "dmy", "false": "mdy"}.get(written.get("day_first", ""), "")
    return {"kind": "date", "order": order, "first_year": 1969} if type == "date" else None


def _read(connection: sa.Connection, identity: str, name: str) -> pa.Table:
    parts = sa.select(_BLOBS.c.data).filter_by(owner_id=identity, name=name).order_by(_BLOBS.c.place)
    return pa.ipc.open_file(b"".join(connection.scalars(parts))).read_all()


def _replace_blobs(connection: sa.Connection, identity: str, cells: pa.Table) -> None:
    sink = io.BytesIO()
    with pa.ipc.new_file(sink, cells.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
        writer.write_table(cells)
    data = sink.getvalue()
    connection.execute(_BLOBS.delete().filter_by(owner_id=identity))
    for place, start in enumerate(range(0, len(data), _PART_BYTES)):
        connection.execute(
            _BLOBS.insert().values(
                owner_id=identity, name="cells", place=place, data=data[start : start + _PART_BYTES]
            )
        )
