"""Data for the tests."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from core.evaluation.supervision import Supervision

ROOT = Path(__file__).parents[1]
DATA = ROOT / "data"

SETOSA = {"sepal_length": 5.1, "sepal_width": 3.5, "petal_length": 1.4, "petal_width": 0.2}


def blobs(classes=2, rows=40, columns=3, distance=2.5, seed=0):
    """Overlapping Gaussian classes of `rows` rows each, with centres `distance` from the origin or less."""
    rng = np.random.default_rng(seed)
    centres = np.linalg.qr(rng.normal(size=(max(classes, columns),) * 2)).Q[:classes, :columns] * distance
    labels = np.repeat(np.arange(classes), rows)
    return centres[labels] + rng.normal(size=(len(labels), columns)), labels


def blobs_csv(**shape):
    rows, labels = blobs(**shape)
    return pd.DataFrame(rows.round(3)).add_prefix("x").assign(label=labels).to_csv(index=False)


def table_of(rows, labels):
    return pa.table({f"x{place}": column for place, column in enumerate(rows.T)} | {"y": labels})


def supervision_of(labels, **changes):
    return replace(Supervision.of(labels, np.unique(labels)), **changes)


def hidden_of(fitted, rows):
    """h(x) under a fitted estimator's scaler and layer."""
    return fitted.layer_(fitted.predictor_.scorer.scaler(rows))


def with_constant(rows):
    """h(x) under layer="linear" and scaling="none"."""
    return np.column_stack([rows, np.ones(len(rows))])


def customers(count=300):
    """Every kind of column, with gaps. The label depends on each."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": [f"c{row:04}" for row in range(count)],
            "spent": rng.normal(50, 20, count).round(2),
            "size": rng.integers(1, 4, count),
            "town": rng.choice(["Köln", "Paris", "Oslo"], count),
            "member": rng.random(count) < 0.5,
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1500, count), "D"),
        }
    )
    score = frame["spent"] / 20 + frame["member"] + (frame["size"] == 2) - (frame["town"] == "Oslo")
    frame["y"] = np.where(score + (frame["joined"].dt.year > 2021) > 3.5, "stays", "leaves")
    for place, name in enumerate(["spent", "town", "joined"]):
        frame.loc[place + 5 :: 25, name] = None
    return frame
