"""The tables of `real/` through the API with no options, beside the defaults of CatBoost and LightGBM.

Each is trained on its first three quarters and tested on the rest. The peers' scores with wrong labels are
kept in `.venv`, since they take minutes and never change. No time is ever kept.
"""

import io
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
from catboost import CatBoostClassifier
from sklearn.metrics import roc_auc_score

from benchmarks import peers
from benchmarks.catalogue import group, present, require
from benchmarks.data import file_of
from benchmarks.harness import Row, main, side_by_side
from benchmarks.load import Target
from benchmarks.server import Api
from benchmarks.service import fresh_service
from benchmarks.serving import peer_server, with_model
from core.arrays import Floats, Ints
from core.evaluation.noise import add_noise

_KEPT_SCORES = Path(__file__).parents[1] / ".venv" / "peer-scores.json"
_TEXT_CALCERS = ["BoW:top_tokens_count=300", "NaiveBayes"]
"""CatBoost's own bag has 50,000 words, and takes many times as long."""

Scores = tuple[float, float, float]
"""AUC and accuracy in points, and log loss."""


@dataclass
class Case:
    name: str
    rows: pd.DataFrame
    labels: Ints
    test_rows: pd.DataFrame
    test_labels: Ints
    texts: list[str]
    """The columns that the upload called text, which CatBoost is told too."""

    @classmethod
    def upload(cls, api: Api, data: Path, name: str, wrong_share: float = 0) -> "Case":
        frame = pd.read_csv(file_of(data, name))
        labels, cut = np.unique(frame.pop("class"), return_inverse=True)[1], len(frame) * 3 // 4
        given = add_noise("labels", wrong_share, pa.table({}), labels[:cut], np.random.default_rng(0))[1]
        dataset = api.upload(frame[:cut].assign(**{"class": given}).to_csv(index=False), name=name)
        texts = [each["name"] for each in dataset["columns"] if each["type"] == "text"]
        return cls(name, frame[:cut], given, frame[cut:], labels[cut:], texts)

    @property
    def strings(self) -> list[str]:
        return [name for name in self.rows if self.rows[name].dtype.kind not in "ifb"]

    def for_catboost(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(**{name: rows[name].fillna("").astype(object) for name in self.strings})

    def catboost(self) -> Any:
        categories = [name for name in self.strings if name not in self.texts]
        texts = {"text_features": self.texts, "feature_calcers": _TEXT_CALCERS} if self.texts else {}
        model = CatBoostClassifier(verbose=0, allow_writing_files=False, cat_features=categories, **texts)
        return model.fit(self.for_catboost(self.rows), self.labels)

    def scores_of_catboost(self, model: Any) -> Scores:
        return self._scores(model.predict_proba(self.for_catboost(self.test_rows)))

    def scores_of_lightgbm(self) -> Scores:
        both = pd.concat([self.rows, self.test_rows]).astype(dict.fromkeys(self.strings, "category"))
        both.columns = range(both.shape[1])
        model = peers.lightgbm().fit(both[: len(self.rows)], self.labels)
        return self._scores(model.predict_proba(both[len(self.rows) :]))

    def our_scores(self, api: Api) -> Scores:
        path, file = f"/predict?model={self.name}&probabilities=true", self.test_rows.to_csv(index=False)
        return self._scores(np.array(api.post(path, content=file).raise_for_status().json()["probabilities"]))

    def _scores(self, probabilities: Floats) -> Scores:
        truth, present = self.test_labels, np.unique(self.test_labels)
        of_truth = probabilities[np.arange(len(truth)), truth].clip(min=1e-15)
        auc = roc_auc_score(truth[:, None] == present, probabilities[:, present])
        return (
            100 * auc,
            100 * float((probabilities.argmax(axis=1) == truth).mean()),
            -np.log(of_truth).mean(),
        )


def _timed(work: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def _as_arrow(rows: pd.DataFrame) -> bytes:
    table, sink = pa.Table.from_pandas(rows, preserve_index=False).replace_schema_metadata(), io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def _against_catboost(ours: Scores, catboost: Scores, lightgbm: Scores) -> list[float]:
    return [
        catboost[0],
        ours[0] - catboost[0],
        lightgbm[0] - catboost[0],
        ours[1] - catboost[1],
        ours[2] / catboost[2],
    ]


_COLUMNS = {
    "CatBoost's AUC": ".1f",
    "Ours, ahead by": "+.2f",
    "LightGBM, ahead by": "+.2f",
    "Accuracy, ahead by": "+.2f",
    "Log loss ÷": ".3f",
}


def _table(
    columns: dict[str, str], data: Path, measure: Callable[[str], tuple[str, list[float]]]
) -> Iterator[Row]:
    """A row for each set that is there, and their mean if all are. The mean of ratios is geometric."""
    yield "Set", *columns
    rows = []
    for name, figures in map(measure, present(data, group("real"))):
        rows.append(figures)
        yield f"`{name}`", *map(format, figures, columns.values())
    require(data, group("real"))
    means = [
        (geometric_mean if "÷" in name else np.mean)(each)
        for name, each in zip(columns, np.transpose(rows), strict=True)
    ]
    yield "Mean", *map(format, means, columns.values())


def clean(data: Path) -> Iterator[Row]:
    """The `/train` job beside one CatBoost fit, and 10,000 rows of Arrow over HTTP beside its `predict`."""

    def measure(name: str) -> tuple[str, list[float]]:
        case = Case.upload(api, data, name)
        version, seconds = _timed(partial(api.train, dataset=name))
        model, their_seconds = _timed(case.catboost)
        ours, many = case.our_scores(api), case.test_rows.iloc[np.arange(10_000) % len(case.test_rows)]
        post = partial(api.post, f"/predict?model={name}", content=_as_arrow(many))
        post().raise_for_status()
        served, in_process = side_by_side(post, partial(model.predict, case.for_catboost(many)), rounds=9)
        return name, [
            *_against_catboost(ours, case.scores_of_catboost(model), case.scores_of_lightgbm()),
            *(seconds, seconds / their_seconds, served / in_process),
            *(100 * version["metrics"]["roc_auc"] - ours[0], version["metrics"]["wrong_label_share"]),
        ]

    more = {"Job, seconds": ".1f", "Job ÷": ".2f", "10,000 rows ÷": ".2f", "Reported AUC − test": "+.1f"}
    with fresh_service() as service:
        api = service.serve()
        api.train(dataset=api.upload(file_of(data, "iris"))["id"])
        yield from _table(_COLUMNS | more | {"Wrong share": ".3f"}, data, measure)


def wrong_labels(data: Path) -> Iterator[Row]:
    """With a fifth of the training labels changed to another class."""
    kept = json.loads(_KEPT_SCORES.read_text()) if _KEPT_SCORES.exists() else {}

    def measure(name: str) -> tuple[str, list[float]]:
        case = Case.upload(api, data, name, wrong_share=0.2)
        estimate, key = api.train(dataset=name)["metrics"]["wrong_label_share"], f"{name} {case.texts}"
        if key not in kept:
            kept[key] = case.scores_of_catboost(case.catboost())
            _KEPT_SCORES.write_text(json.dumps(kept))
        return name, [
            *_against_catboost(case.our_scores(api), kept[key], case.scores_of_lightgbm()),
            estimate,
        ]

    with fresh_service() as service:
        api = service.serve()
        yield from _table(_COLUMNS | {"Wrong share": ".3f"}, data, measure)


def one_row(data: Path) -> Iterator[Row]:
    """Requests a second on one core over 16 connections, beside KServe with CatBoost: the median of three."""
    yield "Set", "twinserve", "KServe with CatBoost", "Ratio"
    for name in present(data, names := ["bank", "loans"]):
        with with_model() as api, tempfile.TemporaryDirectory() as folder:
            case = Case.upload(api, data, name)
            api.train(dataset=name)
            case.catboost().save_model(file := Path(folder) / "model")
            row, headers = case.test_rows[:1], {"Content-Type": "application/json"}
            body = orjson.dumps({"model": name, "rows": orjson.loads(row.to_json(orient="records"))})
            ours = Target(
                f"{api.base_url}/predict", body, headers | {"Authorization": api.headers["Authorization"]}
            )
            with peer_server("kserve_catboost", file) as address:
                body = f'{{"instances": {case.for_catboost(row).to_json(orient="values")}}}'.encode()
                theirs = Target(f"{address}/v1/models/peer:predict", body, headers)
                turns = [(ours.drive().rate, theirs.drive().rate) for _ in range(3)]
        new, peer = map(median, zip(*turns, strict=True))
        yield f"`{name}`", f"{new:,.0f}", f"{peer:,.0f}", f"{new / peer:.1f}"
    require(data, names)


if __name__ == "__main__":
    main(clean, wrong_labels, one_row)
