"""Make a revision by reading the uploaded file with other options. This runs in a reading process."""

import json

from app.datasets import contents, ingest
from app.datasets.schemas import Change, RevisionRequest, UploadOptions
from app.datasets.tables import DatasetRecord
from app.errors import ConflictError
from app.limits import FileLimits
from app.runtime.offload import Context
from app.schemas import validated
from app.storage import database
from core.tables.formats.files import read_file
from core.tables.options import ReadOptions


def has_its_uploaded_rows(lineage: list[Change]) -> bool:
    return not any(each.relabelled or each.dropped or each.appended for each in lineage)


def reread(
    context: Context, parent: DatasetRecord, options: ReadOptions, request: RevisionRequest
) -> tuple[str, str]:
    """The types and the target that were chosen stay, for the columns that are still there."""
    data, given = _file_of(context, parent), options.model_dump(exclude_none=True)
    limits = FileLimits(context.settings, "max_upload_size")
    raw = read_file(data, options, limits)
    types = {name: each for name, each in (parent.options.get("types") or {}).items() if name in raw.columns}
    types |= request.types
    chosen = {
        "target": request.target or (parent.target if parent.target in raw.columns else None),
        "types": json.dumps(types) if types else None,
        "as_written": parent.options.get("as_written", False),
    }
    revision = ingest.described(raw, validated(UploadOptions, given | chosen))
    revision.options |= {
        name: value for name, value in (("types", types), ("as_written", chosen["as_written"])) if value
    }
    change = Change(
        dataset=database.new_id(),
        parent=parent.id,
        relabelled=0,
        dropped=0,
        appended=None,
        appended_rows=0,
        types=request.types,
        target=None if revision.target == parent.target else revision.target,
        reread=True,
    )
    revision.id, revision.name, revision.parent = change.dataset, parent.name, parent.id
    revision.lineage = [*parent.lineage, change.model_dump(exclude={"summary"})]
    return ingest.store(context, revision, contents.packed(data, raw))


def _file_of(context: Context, dataset: DatasetRecord) -> bytes:
    lineage = list(map(Change.model_validate, dataset.lineage))
    if not has_its_uploaded_rows(lineage):
        raise ConflictError(
            "Rows have been changed since the upload, and reading the file again would undo that. "
            "Give the options to a revision from before the change."
        )
    for each in (dataset.id, *(change.parent for change in reversed(lineage))):
        if data := contents.uploaded_file(context.sessions, each):
            return data
    raise ConflictError("The uploaded file is no longer stored. Upload it again, with the new options.")
