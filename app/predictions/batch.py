"""Score a whole dataset as a job, and hand out its output."""

import io
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from sqlalchemy.orm import Session

from app.datasets import service as datasets
from app.datasets.tables import DatasetRecord
from app.errors import ConflictError, InvalidError, NotFoundError
from app.http.spreadsheets import csv_of
from app.jobs import service as jobs
from app.jobs.tables import JobRecord, StepRecord
from app.jobs.tasks import Report, Save
from app.monitoring.traffic import Counts, Sample
from app.predictions import blocks, reasons, row_warnings
from app.predictions.schemas import BatchRequest, OutputFormat
from app.predictions.scoring import score
from app.registry import service as registry
from app.registry.references import Reference
from app.runtime.offload import Context
from app.storage import blobs
from app.storage.database import Sessions
from core.arrays import Ints, Mask
from core.errors import unknown
from core.insights.drift import Baseline
from core.insights.explanations import Explainer
from core.models import artifact
from core.models.model import Model
from core.resources import own_threads, spread
from core.tables.formats.pieces import NeedsWholeFileError
from core.tables.identifiers import is_named_like_id
from core.tables.raw import HEADER_REMEDY, RawTable, check_columns, numbered

KIND = "predict"

_BLOCK_ROWS = 50_000
_EXPLAINED_ROWS = 500
"""A block of these takes a few seconds, so that the job's progress moves."""
_BLOCKS_AT_ONCE = 8
"""Enough for the threads to share, and few enough to take little memory."""
_SAMPLED_ROWS = 5000
"""As many as drift is judged on."""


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
    carried = _carried(dataset, model, request.keep)
    scored = _score_all(sessions, dataset, _Scorer(request, model, baseline, dataset.rows), carried, report)

    predicted = np.sum([each.predicted for each in scored], axis=0)
    warnings = row_warnings.summarise(model, _findings_of(scored))
    counts = Counts.of(model, baseline, [each.sample for each in scored], predicted)
    output = _as_parquet(scored, carried)

    def save(db: Session) -> dict[str, Any]:
        counts.store(db, version.id)
        blobs.write(db, job.id, output)
        return {
            "model": version.model,
            "version": version.version,
            "dataset": dataset.id,
            "rows": int(predicted.sum()),
            "output": f"/jobs/{job.id}/output",
        } | ({"warnings": warnings} if warnings else {})

    return save


def _carried(dataset: DatasetRecord, model: Model, keep: list[str]) -> list[str]:
    """A column that the model reads is an identifier only by its name, however seldom it repeats."""
    features = {name for name in model.encoder.names if not is_named_like_id(name)}
    wanted = ({each["name"] for each in dataset.columns if each["is_id"]} - features).union(keep)
    return [each["name"] for each in dataset.columns if each["name"] in wanted]


@dataclass
class _Scored:
    """All that is kept of a block."""

    carried: dict[str, pa.ChunkedArray]
    answers: pa.Table
    predicted: Ints
    findings: Mask | None
    sample: Sample


class _Scorer:
    def __init__(self, request: BatchRequest, model: Model, baseline: Baseline, rows: int) -> None:
        self.request, self.model = request, model
        self._explainer, self._weight = Explainer(model, baseline), rows / _SAMPLED_ROWS

    def __call__(self, read: Callable[[], blocks.Block]) -> _Scored:
        model, block = self.model, read()
        scores = score(model, block.codes, probabilities=self.request.probabilities)
        answers = {"prediction": pa.array(model.classes).take(scores.labels)}
        if scores.probabilities is not None:
            by_class = zip(model.classes, scores.probabilities.T, strict=True)
            answers |= {f"probability_{name}": each for name, each in by_class}
        if self.request.explain:
            answers |= reasons.as_columns(self._explainer.explain(block.codes), model.encoder.names)
        predicted = np.bincount(scores.labels, minlength=len(model.classes))
        sample = Sample(block.codes).thinned(self._weight)
        return _Scored(block.carried, pa.table(answers), predicted, scores.findings, sample)


def _score_all(
    sessions: Sessions, dataset: DatasetRecord, scorer: _Scorer, carried: list[str], report: Report
) -> list[_Scored]:
    """In pieces if the file allows it, which may turn out otherwise at any point."""

    def score_each(source: blocks.Blocks) -> list[_Scored]:
        scored, done = [], 0
        with own_threads(wanted=True), closing(source):
            while group := list(islice(source, _BLOCKS_AT_ONCE)):
                for each in spread(scorer, group):
                    scored.append(each)
                    done += len(each.answers)
                    report("predicting", min(done, dataset.rows), dataset.rows)
        return scored

    report("predicting", 0, dataset.rows)
    encoder, explains = scorer.model.encoder, scorer.request.explain
    # Explanations take too long to risk making twice.
    if not explains:
        with suppress(NeedsWholeFileError):
            scored = score_each(blocks.of_pieces(sessions, dataset, encoder, carried))
            if sum(len(each.answers) for each in scored) == dataset.rows:
                return scored
    size = _EXPLAINED_ROWS if explains else _BLOCK_ROWS
    return score_each(blocks.of_whole(sessions, dataset, encoder, carried, size))


def _findings_of(scored: list[_Scored]) -> Mask | None:
    if not (width := max(0 if each.findings is None else each.findings.shape[1] for each in scored)):
        return None
    return np.concatenate(
        [
            np.zeros((len(each.answers), width), bool) if each.findings is None else each.findings
            for each in scored
        ]
    )


def _as_parquet(scored: list[_Scored], carried: list[str]) -> memoryview:
    answers, output = pa.concat_tables(each.answers for each in scored), io.BytesIO()
    # A carried column's type depends on all of its cells.
    raw = RawTable({name: pa.chunked_array([each.carried[name] for each in scored]) for name in carried})
    columns = {
        f"input_{name}" if name in answers.column_names else name: raw.carried(name) for name in carried
    }
    table = pa.table(columns | dict(zip(answers.column_names, answers.columns, strict=True)))
    # Looking for repeats among probabilities would take longer than writing them.
    repeating = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    pyarrow.parquet.write_table(table, output, _BLOCK_ROWS, use_dictionary=repeating)
    return output.getbuffer()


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
