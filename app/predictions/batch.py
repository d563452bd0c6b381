"""Score a whole dataset as a job, and hand out its output."""

import io
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from sqlalchemy.orm import Session

from app.datasets import contents
from app.datasets import service as datasets
from app.datasets.tables import DatasetRecord
from app.errors import ConflictError, InvalidError, NotFoundError
from app.http.spreadsheets import csv_of
from app.jobs import service as jobs
from app.jobs.tables import JobRecord, StepRecord
from app.jobs.tasks import Report, Save
from app.monitoring.traffic import Counts
from app.predictions import reasons, row_warnings
from app.predictions.schemas import BatchRequest, OutputFormat
from app.predictions.scoring import Scores, score
from app.registry import service as registry
from app.registry.references import Reference
from app.runtime.offload import Context
from app.storage import blobs
from app.storage.database import Sessions
from core.errors import unknown
from core.insights.drift import Baseline
from core.insights.explanations import Explainer
from core.models import artifact
from core.models.model import Model
from core.tables.identifiers import is_named_like_id
from core.tables.raw import HEADER_REMEDY, check_columns, numbered

KIND = "predict"

_BLOCK_ROWS = 50_000
_EXPLAINED_ROWS = 500
"""A block of these takes a few seconds, so that the job's progress moves."""


def plan(context: Context, request: BatchRequest) -> jobs.Plan:
    """The version is the one that the reference means now."""
    with context.sessions() as db:
        version, dataset = (
            registry.find(db, Reference.parse(request.model)),
            datasets.find(db, request.dataset),
        )
    names = [column["name"] for column in dataset.columns]
    # A file with no header is matched by order, and a sparse one leaves out its zeros.
    if names != numbered(len(version.features)) and dataset.file_format != "libsvm":
        check_columns([feature["name"] for feature in version.features], names, HEADER_REMEDY)
    for name in request.keep:
        if name not in names:
            raise InvalidError(unknown("column", name, names))
    return jobs.Plan(KIND, jobs.Inputs(datasets=[dataset.id], versions=[version.id]))


def finish(sessions: Sessions, job: JobRecord, parts: list[StepRecord], report: Report) -> Save:
    request, inputs = BatchRequest.model_validate(job.request), jobs.Inputs(**job.inputs)
    with sessions() as db:
        version, dataset = registry.find_by_id(db, inputs.versions[0]), datasets.find(db, inputs.datasets[0])
        stored, baseline = registry.artifact_of(db, version), Baseline(**version.baseline)
    model = artifact.load(stored)
    raw = contents.load(sessions, dataset)
    codes = model.encoder.read(raw)
    carried = {name: raw.carried(name) for name in _carried(dataset, model, request.keep)}

    output, predicted = io.BytesIO(), np.zeros(len(model.classes), int)
    explainer, step = Explainer(model, baseline), _EXPLAINED_ROWS if request.explain else _BLOCK_ROWS
    with ExitStack() as stack:
        writer = None
        for done in range(0, len(codes), step):
            report("predicting", done, len(codes))
            rows = slice(done, done + step)
            scores = score(model, codes[rows], probabilities=request.probabilities)
            scores.explanations = explainer.explain(codes[rows]) if request.explain else None
            predicted += np.bincount(scores.labels, minlength=len(predicted))
            block = _table(model, scores, {name: each[rows] for name, each in carried.items()})
            writer = writer or stack.enter_context(pyarrow.parquet.ParquetWriter(output, block.schema))
            writer.write_table(block)

    warnings = row_warnings.summarise(model, model.encoder.screen.check(codes))
    counts = Counts.of_batch(model, baseline, codes, predicted)

    def save(db: Session) -> dict[str, Any]:
        counts.store(db, version.id)
        blobs.write(db, job.id, output.getvalue())
        return {
            "model": version.model,
            "version": version.version,
            "dataset": dataset.id,
            "rows": raw.rows,
            "output": f"/jobs/{job.id}/output",
        } | ({"warnings": warnings} if warnings else {})

    return save


def _carried(dataset: DatasetRecord, model: Model, keep: list[str]) -> list[str]:
    """A column that the model reads is an identifier only by its name, however seldom it repeats."""
    features = {name for name in model.encoder.names if not is_named_like_id(name)}
    wanted = ({each["name"] for each in dataset.columns if each["is_id"]} - features).union(keep)
    return [each["name"] for each in dataset.columns if each["name"] in wanted]


def _table(model: Model, scores: Scores, carried: dict[str, pa.ChunkedArray]) -> pa.Table:
    answers = {"prediction": pa.array(model.classes).take(scores.labels)}
    if scores.probabilities is not None:
        by_class = zip(model.classes, scores.probabilities.T, strict=True)
        answers |= {f"probability_{name}": each for name, each in by_class}
    if scores.explanations:
        answers |= reasons.as_columns(scores.explanations, model.encoder.names)
    return pa.table(
        {f"input_{name}" if name in answers else name: each for name, each in carried.items()} | answers
    )


def write_output(context: Context, job_id: str, format: OutputFormat | None, file: Path) -> OutputFormat:
    """In `format` or, if that is None, in the one that the job was asked for."""
    with context.sessions() as db:
        job, stored = jobs.find(db, job_id), blobs.read(db, job_id)
    if (job.kind, job.state) != (KIND, "succeeded"):
        raise ConflictError(
            f"Only a batch prediction that has succeeded has an output. This {job.kind} job is {job.state}."
        )
    if not stored:
        raise NotFoundError("The job has just been deleted.")
    format = format or BatchRequest.model_validate(job.request).format
    batches = pyarrow.parquet.ParquetFile(pa.BufferReader(stored)).iter_batches()
    with file.open("wb") as sink:
        sink.writelines([stored] if format == "parquet" else csv_of(batches))
    return format
