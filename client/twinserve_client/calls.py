"""Each call, written once for both clients. `twinserve_client.sending` says how."""

import io
import json
import os
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

from twinserve_client.errors import ApiError, TwinserveError
from twinserve_client.replies import (
    Alias,
    Dataset,
    Drift,
    Evaluation,
    Findings,
    Importance,
    Job,
    Label,
    Outcomes,
    Performance,
    Prediction,
    RowWarning,
    Suspects,
    Thresholds,
    Version,
)
from twinserve_client.sending import Call, Sender, given, id_of, json_body, path_of
from twinserve_client.tables import DataFrame, Table, cells_of, file_of, json_of, list_of, records_of, rows_of

OutputFormat = Literal["csv", "parquet"]
ExportFormat = Literal["artifact", "onnx"]

DEFAULT_SHARE = 0.1
"""Of a canary: enough requests to learn from, and few enough for a bad version to do little harm."""
_OUTCOME_BYTES = 2**20 - 100
"""The server's limit on a request, less what surrounds the two lists."""


def _part_starts(ids: list[Any], labels: list[Any]) -> list[int]:
    """Where each request's outcomes start, so that it fits."""
    starts, total = [0], 0
    # Lists of unequal length go whole, for the server to refuse before it keeps any.
    for at, pair in enumerate(zip(ids, labels, strict=True) if len(ids) == len(labels) else ()):
        total += (size := len(json_of(pair)))
        if total > _OUTCOME_BYTES:
            starts, total = [*starts, at], size
    return starts


class Calls(Sender):
    def upload(
        self, /, table: Table, *, types: Mapping[str, str] | None = None, **options: str | bool | None
    ) -> Call[Dataset]:
        """Store a file or a data frame. The options are those of `POST /datasets`, such as `target`."""
        file, params = file_of(table), given(options | {"types": json.dumps(types) if types else None})
        with file.open("rb") if isinstance(file, Path) else io.BytesIO(file) as stream:
            sent = {"files": {"file": (file.name, stream)}} if isinstance(file, Path) else {"content": file}
            return (yield from self._read(Dataset, "POST", "/datasets", params=params, **sent))

    def dataset(self, ref: str) -> Call[Dataset]:
        return (yield from self._read(Dataset, "GET", path_of("datasets", ref)))

    def revise(
        self,
        dataset: Dataset | str,
        *,
        labels: Mapping[Any, Label | None] | None = None,
        drop: Iterable[int] = (),
        append: Dataset | str | None = None,
        types: Mapping[str, str] | None = None,
        target: str | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> Call[Dataset]:
        """Make a new dataset under the same name. `labels` and `drop` go by the suspects' `row`.

        With `options`, the uploaded file is read again by them.
        """
        # A retry by name would apply the rows' numbers to the revision that a lost reply told of.
        parent = (yield from self.dataset(dataset)) if isinstance(dataset, str) else dataset
        by_row = {} if labels is None else dict(labels.items())
        changes = {
            "labels": dict(zip(map(str, by_row), cells_of(by_row.values()), strict=True)),
            "drop": list(drop),
            "append": append,
            "types": types,
            "target": target,
            "options": options,
        }
        path = path_of("datasets", parent, "revisions")
        return (yield from self._read(Dataset, "POST", path, **json_body(given(changes))))

    def download(self, dataset: Dataset | str, format: OutputFormat = "csv") -> Call[bytes]:
        reply = yield from self._send("GET", path_of("datasets", dataset, "file"), params={"format": format})
        return reply.content

    def delete_dataset(self, dataset: Dataset | str) -> Call[None]:
        yield from self._send("DELETE", path_of("datasets", dataset))

    def train(
        self, /, dataset: Dataset | str, *, timeout: float | None = None, **request: Any
    ) -> Call[Version]:
        """Train and wait. The other arguments are those of `POST /train`, such as `group` and `decision`."""
        job = yield from self.start_training(dataset, **request)
        return Version.model_validate((yield from self.wait(job, timeout=timeout)).result)

    def start_training(self, /, dataset: Dataset | str, **request: Any) -> Call[Job]:
        return (yield from self._start("/train", {"dataset": dataset, **request}))

    def thresholds(self, model: str, label: Label | None = None) -> Call[Thresholds]:
        """What each threshold on the class's probability gives, on held-out rows."""
        path = path_of("models", model, "thresholds")
        return (yield from self._read(Thresholds, "GET", path, params=given({"class": label})))

    def decide(self, model: str, decision: Mapping[str, Any], *, promote: bool = False) -> Call[Version]:
        """Make a version with another decision, such as `{"class": "fraud", "recall": 0.8}`."""
        body = json_body({"decision": decision, "promote": promote})
        return (yield from self._read(Version, "POST", path_of("models", model, "versions"), **body))

    def predict(
        self,
        /,
        model: str,
        rows: Table | Iterable[Any],
        *,
        probabilities: bool = False,
        explain: bool = False,
        ids: Iterable[Any] | None = None,
        **options: str | bool,
    ) -> Call[Prediction]:
        """`rows` are dicts, lists, an array, a data frame, or a file's path with `upload`'s options.

        With `ids`, one for each row, the server keeps the predictions until their `outcomes` come.
        """
        query = given({"model": model, "probabilities": probabilities, "explain": explain or None})
        if isinstance(rows, str | os.PathLike | DataFrame) and ids is None:
            file = file_of(rows)
            sent = {
                "params": query | options,
                "content": file.read_bytes() if isinstance(file, Path) else file,
            }
        else:
            # Only JSON can carry ids.
            if options and ids is not None:
                raise TwinserveError(
                    f"Rows with ids are not sent as a file, so {', '.join(options)} cannot apply. Leave "
                    "that out, or upload the file and use its download, which needs no options."
                )
            listed = records_of(rows) if isinstance(rows, str | os.PathLike | DataFrame) else rows
            body = query | given({"rows": rows_of(listed), "ids": None if ids is None else list_of(ids)})
            sent = json_body(body) | {"params": options}
        return (yield from self._read(Prediction, "POST", "/predict", **sent))

    def score(
        self,
        model: str,
        dataset: Dataset | str,
        *,
        probabilities: bool = False,
        explain: bool = False,
        keep: Sequence[str] = (),
        format: OutputFormat = "csv",
        timeout: float | None = None,
    ) -> Call[bytes]:
        """Score a stored dataset of any size on the workers, and return the output file.

        The file has no place for warnings about its rows, so they are given as Python's.
        """
        request = {
            "model": model,
            "dataset": dataset,
            "probabilities": probabilities,
            "explain": explain or None,
            "keep": list_of(keep),
            "format": format,
        }
        job = yield from self._start("/predict/batch", request)
        result = (yield from self.wait(job, timeout=timeout)).result or {}
        for each in map(RowWarning.model_validate, result.get("warnings") or ()):
            warnings.warn(str(each), stacklevel=3)
        output = yield from self._send("GET", f"/jobs/{job.id}/output")
        yield from self._send("DELETE", f"/jobs/{job.id}")
        return output.content

    def outcomes(self, model: str, ids: Iterable[Any], labels: Iterable[Label]) -> Call[Outcomes]:
        """Give the true labels of rows that were predicted with these `ids`."""
        ids, labels, counts = list_of(ids), cells_of(list_of(labels)), Counter[str]()
        for start, end in pairwise([*_part_starts(ids, labels), len(ids) + len(labels)]):
            body = json_body({"ids": ids[start:end], "labels": labels[start:end]})
            try:
                reply = yield from self._send("POST", path_of("models", model, "outcomes"), **body)
            except ApiError as error:
                if not start:
                    raise
                place = f"The first {start:,} outcomes were kept. Counting from the next:"
                raise ApiError(error.status, f"{place} {error.detail}") from None
            counts.update(reply.json())
        return Outcomes.model_validate(counts)

    def performance(self, model: str) -> Call[list[Performance]]:
        """Each version's metrics by day, on the predictions whose outcomes are known."""
        return (yield from self._items(Performance, path_of("models", model, "performance")))

    def suspects(
        self,
        model: str,
        *,
        kind: Literal["label", "outlier"] = "label",
        label: Label | None = None,
        limit: int | None = None,
    ) -> Call[Suspects]:
        """Training rows that are probably mislabelled, or outlying. The worst come first."""
        query = given({"kind": kind, "label": label, "limit": limit})
        return (yield from self._read(Suspects, "GET", path_of("models", model, "suspects"), params=query))

    def importance(self, model: str) -> Call[list[Importance]]:
        return (yield from self._items(Importance, path_of("models", model, "importance")))

    def drift(self, model: str) -> Call[Drift]:
        return (yield from self._read(Drift, "GET", path_of("models", model, "drift")))

    def evaluate(
        self,
        /,
        models: Sequence[str],
        dataset: Dataset | str,
        *,
        timeout: float | None = None,
        **request: Any,
    ) -> Call[Evaluation]:
        """Measure versions on a labelled dataset, and compare each with the first."""
        request |= {"models": list_of(models), "dataset": dataset}
        return Evaluation.model_validate((yield from self._result("/evaluate", request, timeout)))

    def study(
        self,
        /,
        datasets: Iterable[Dataset | str],
        algorithms: Sequence[str],
        *,
        timeout: float | None = None,
        **request: Any,
    ) -> Call[Findings]:
        """Compare algorithms and wait. The other arguments are those of `POST /studies`, such as `noise`."""
        job = yield from self.start_study(datasets, algorithms, **request)
        return Findings.model_validate((yield from self.wait(job, timeout=timeout)).result)

    def start_study(
        self, /, datasets: Iterable[Dataset | str], algorithms: Sequence[str], **request: Any
    ) -> Call[Job]:
        request |= {"datasets": list(map(id_of, list_of(datasets))), "algorithms": list_of(algorithms)}
        return (yield from self._start("/studies", request))

    def model(self, ref: str) -> Call[Version]:
        return (yield from self._read(Version, "GET", path_of("models", ref)))

    def models(self, name: str | None = None) -> Call[list[Version]]:
        """The live version of every model, or every version of the one named."""
        return (yield from self._items(Version, path_of("models", name, "versions") if name else "/models"))

    def promote(
        self,
        model: str,
        version: int,
        alias: str = "live",
        *,
        canary: int | None = None,
        share: float | None = None,
    ) -> Call[None]:
        """Point an alias at a version, which also rolls back. `canary` answers a `share` of its requests."""
        if canary is None and share is not None:
            raise TwinserveError(
                f"A share needs a canary, or version {version} would answer every request. Give the "
                "version that serves now, and the new one as the canary."
            )
        share = DEFAULT_SHARE if share is None else share
        target = {
            "version": version,
            "canary": None if canary is None else {"version": canary, "share": share},
        }
        yield from self._send("PUT", path_of("models", model, "aliases", alias), **json_body(given(target)))

    def aliases(self, model: str) -> Call[list[Alias]]:
        return (yield from self._items(Alias, path_of("models", model, "aliases")))

    def export_model(self, ref: str, format: ExportFormat = "artifact") -> Call[bytes]:
        return (yield from self._send("GET", path_of("models", ref, format))).content

    def import_model(
        self, name: str, artifact: bytes | str | os.PathLike[str], *, promote: bool = False
    ) -> Call[Version]:
        """Add an exported artifact, or the file that holds it, as the model's next version."""
        sent = {
            "content": artifact if isinstance(artifact, bytes) else Path(artifact).read_bytes(),
            "params": {"promote": promote},
        }
        return (yield from self._read(Version, "POST", path_of("models", name, "artifact"), **sent))

    def delete_model(self, ref: str) -> Call[None]:
        """A version or, given a bare name, the whole model."""
        yield from self._send("DELETE", path_of("models", ref))
