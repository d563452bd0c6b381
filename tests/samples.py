"""Data for the tests."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from core.evaluation.supervision import Supervision
from core.tables.schema import TEXT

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


def orders(count, seed=0):
    """The label depends on a shop among 200, a word in a note, an amount, and each month in each town."""
    rule, rng = np.random.default_rng(99), np.random.default_rng(seed)
    shop, month, town = rng.zipf(1.2, count) % 200, rng.integers(1, 13, count), rng.integers(0, 8, count)
    amount, is_urgent = rng.normal(size=count), rng.random(count) < 0.3
    logits = rule.normal(size=200)[shop] + rule.normal(size=(13, 8))[month, town] + amount + 2 * is_urgent
    words = rng.choice(["box", "blue", "gate", "call", "leave", "door", "after", "noon"], (count, 6))
    return pd.DataFrame(
        {
            "shop": [f"Shop {each}" for each in shop],
            "note": [
                " ".join([*each, "urgent" if urgent else "sooner"])
                for each, urgent in zip(words, is_urgent, strict=True)
            ],
            "month": month,
            "town": np.array(["Köln", "Gießen", "New York", "hid", "hId", "3.5", "7", "Oslo"])[town],
            "amount": amount.round(3),
            "noise": rng.normal(size=count).round(3),
            "y": (logits + rng.logistic(size=count) > 0.5).astype(int),
        }
    )


def with_text(table, name):
    """With that column marked as text, as an upload would."""
    at = table.schema.get_field_index(name)
    return table.set_column(at, table.field(at).with_metadata(TEXT), table[at])


def subscribers(rows=400):
    """A frame with an identifier, a category, text, a date and gaps, and labels by a rule over them."""
    rng = np.random.default_rng(0)
    plan, is_angry = rng.choice(["basic", "plus", None], rows), rng.random(rows) < 0.4
    days, spend = rng.integers(300, size=rows), rng.normal(50, 10, rows)
    frame = pd.DataFrame(
        {
            "customer_id": [f"C{number:04}" for number in range(rows)],
            "plan": plan,
            "note": [f"call {rng.integers(9999)} was {'awful' if each else 'fine'}" for each in is_angry],
            "joined": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"),
            "spend": np.where(rng.random(rows) < 0.05, np.nan, spend),
        }
    )
    risk = 2 * (plan == "basic") + 2 * is_angry + (days - 150) / 80 - (spend - 50) / 10
    return frame, np.where(risk > 1.5, "left", "stayed")


def subjects(count, rows_each, noise=0.05, changing=0, seed=0):
    """Each has one label and six measurements, taken again in each row. Further columns are new in each."""
    rng, who = np.random.default_rng(seed), np.repeat(np.arange(count), rows_each)
    traits = rng.normal(size=(count, 6))
    labels = traits[:, 0] - 0.7 * traits[:, 1] + rng.logistic(size=count) > 0
    rows = np.hstack(
        [traits[who] + noise * rng.normal(size=(len(who), 6)), rng.normal(size=(len(who), changing))]
    )
    frame = pd.DataFrame(rows.round(4)).add_prefix("x").assign(who=who, y=labels[who].astype(int))
    return frame.sample(frac=1, random_state=seed).reset_index(drop=True)


def turning(count, turn, seed=0):
    """Four rows a day, in order. The boundary between the classes turns by `turn` radians over them."""
    rng, angles = np.random.default_rng(seed), np.linspace(0, turn, count)
    rows = rng.normal(size=(count, 3))
    labels = 3 * (np.cos(angles) * rows[:, 0] + np.sin(angles) * rows[:, 1]) + rng.logistic(size=count) > 0
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(count) // 4, "D")
    return pd.DataFrame(rows.round(4)).add_prefix("x").assign(day=days, y=labels.astype(int))
