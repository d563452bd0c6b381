"""Score a whole dataset as a job, and hand out its output."""

import io
from contextlib import ExitStack
from typing import Any

import pyarrow as pa
import pyarrow.parquet
from sqlalchemy.orm import Session

from app.datasets import originals
from app.datasets import service as datasets
from app.datasets.profile import is_named_like_id
from app.datasets.tables import DatasetRecord
from app.errors import ConflictError, InvalidError
from app.jobs import service as jobs
from app.jobs.queue import Queue
from app.jobs.tables import JobRecord, StepRecord
from app.jobs.tasks import Report, Save
from app.predictions import sheets
from app.predictions.schemas import BatchRequest
from app.reading.sheet import numbered
from app.registry import service as registry
from app.registry.references import Reference
from app.storage import blobs
from app.storage.database import Sessions
from core.arrays import Floats
from core.encoding.encoder import check_columns
from core.errors import unknown
from core.models.model import Model

KIND = "predict"

_BLOCK_ROWS = 50_000


def start(db: Session, queue: Queue, request: BatchRequest, key: str | None) -> str:
    """The id of the job. The version is the one that the reference means now."""
    if earlier := jobs.find_retried(db, key, request):
        return earlier.id
    version, dataset = registry.find(db, Reference.parse(request.model)), datasets.find(db, request.dataset)
    names = [column["name"] for column in dataset.columns]
    # A file with no header is matched by order.
    if names != numbered(len(version.features)):
        check_columns([feature["name"] for feature in version.features], names, sheets.HEADER_REMEDY)
    for name in request.keep:
        if name not in names:
            raise InvalidError(unknown("column", name, names))
    inputs = jobs.Inputs(datasets=[dataset.id], versions=[version.id])
    return jobs.submit(db, queue, KIND, request, inputs, key).id


def finish(sessions: Sessions, job: JobRecord, parts: list[StepRecord], report: Report) -> Save:
    request, inputs = BatchRequest.model_validate(job.request), jobs.Inputs(**job.inputs)
    with sessions() as db:
        version, dataset = registry.find_by_id(db, inputs.versions[0]), datasets.find(db, inputs.datasets[0])
        model = registry.load(db, version)
        sheet, options = originals.load(db, dataset, datasets.load(db, dataset))
    codes = sheets.codes_of(model.encoder, sheet, options)
    names = _carried(dataset, model, request.keep)

    output = io.BytesIO()
    with ExitStack() as stack:
        writer = None
        for done in range(0, len(codes), _BLOCK_ROWS):
            report("predicting", done, len(codes))
            rows = slice(done, done + _BLOCK_ROWS)
            block = _scored(model, codes[rows], {name: sheet.columns[name][rows] for name in names}, request)
            writer = writer or stack.enter_context(pyarrow.parquet.ParquetWriter(output, block.schema))
            writer.write_table(block)

    def save(db: Session) -> dict[str, Any]:
        blobs.write(db, job.id, output.getvalue())
        return {
            "model": version.model,
            "version": version.version,
            "dataset": dataset.id,
            "rows": dataset.rows,
            "output": f"/jobs/{job.id}/output",
        }

    return save


def _carried(dataset: DatasetRecord, model: Model, keep: list[str]) -> list[str]:
    """A column that the model reads is an identifier only by its name, however seldom it repeats."""
    features = {name for name in model.encoder.names if not is_named_like_id(name)}
    wanted = ({each["name"] for each in dataset.columns if each["is_id"]} - features).union(keep)
    return [each["name"] for each in dataset.columns if each["name"] in wanted]


def _scored(
    model: Model, codes: Floats, carried: dict[str, pa.ChunkedArray], request: BatchRequest
) -> pa.Table:
    labels, chances = model.labels_and_probabilities(codes)
    answers = {"prediction": pa.array(model.classes).take(labels)}
    if request.probabilities:
        answers |= {f"probability_{name}": each for name, each in zip(model.classes, chances.T, strict=True)}
    return pa.table(
        {f"input_{name}" if name in answers else name: each for name, each in carried.items()} | answers
    )


def output_of(db: Session, job_id: str) -> tuple[BatchRequest, bytes]:
    """The job's request, and its output as Parquet."""
    job = jobs.find(db, job_id)
    if (job.kind, job.state) != (KIND, "succeeded"):
        raise ConflictError(
            f"Only a batch prediction that has succeeded has an output. This {job.kind} job is {job.state}."
        )
    return BatchRequest.model_validate(job.request), blobs.read(db, job.id)
