"""Data sets, and the splits on which every model is compared."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.datasets import load_digits, load_svmlight_file, make_classification
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit

from benchmarks.catalogue import FILES, group, require
from core.arrays import Floats, Ints
from core.encoding.learning import fit_encode
from core.evaluation.noise import NoiseKind, add_noise
from core.evaluation.supervision import Supervision
from core.evaluation.validation import Roles
from core.training.examples import Examples, examples_of

DIRTY_SHARE = 0.25

# The target, and the columns that name a row.
_PUBLISHED = {
    "bank-additional": ("y", []),
    "Telco-Customer-Churn": ("Churn", ["customerID"]),
    "titanic": ("Survived", ["PassengerId", "Name", "Ticket", "Cabin"]),
    "winequality-red": ("quality", []),
}


@dataclass(frozen=True)
class Split:
    rows: Floats
    labels: Ints
    test_rows: Floats
    test_labels: Ints


def names_in(data: Path, folder: str) -> list[str]:
    """Every set of a folder, for a figure that needs them all."""
    return require(data, group(folder))


def small_sets(data: Path) -> dict[str, list[str]]:
    """The sets of `binary/` and of `multiclass/`, found to be whole before any is measured."""
    require(data, group("binary") + group("multiclass"))
    return {folder: group(folder) for folder in ("binary", "multiclass")}


def file_of(data: Path, name: str) -> Path:
    require(data, [name])
    return data / FILES[name]


def load(data: Path, name: str) -> Examples:
    target, identifiers = _PUBLISHED.get(name, ("class", []))
    if name == "digits":
        frame = load_digits(as_frame=True).frame.rename(columns={"target": target})
    elif name == "heart_scale":
        rows, labels = load_svmlight_file(str(file_of(data, name)))
        frame = pd.DataFrame(rows.toarray()).add_prefix("x").assign(**{target: labels})
    else:
        frame = pd.read_csv(file_of(data, name), sep=None, engine="python", na_values=[" "])
    return examples_of(pa.Table.from_pandas(frame), target, identifiers, Roles(group=False, time=False))


def splits(examples: Examples, seed: int = 0, noise: NoiseKind | None = None) -> Iterator[Split]:
    """Five folds or, from 10,000 rows, one split of 75 to 25. Noise touches the training rows only."""
    splitter = StratifiedKFold(5, shuffle=True, random_state=seed)
    if len(examples.labels) >= 10_000:
        splitter = StratifiedShuffleSplit(1, test_size=0.25, random_state=seed)
    rng = np.random.default_rng(seed)
    for kept, held in splitter.split(examples.labels, examples.labels):
        features, labels = examples.features.take(kept), examples.labels[kept]
        if noise:
            features, labels = add_noise(noise, DIRTY_SHARE, features, labels, rng)
        encoder, rows = fit_encode(features, Supervision.of(labels, examples.supervision.classes), seed)
        yield Split(rows, labels, encoder.encode_table(examples.features.take(held)), examples.labels[held])


def first_split(data: Path, name: str) -> Split:
    return next(splits(load(data, name)))


def synthetic(rows: int) -> tuple[Floats, Ints]:
    """Two classes of two clusters each, in 20 columns, with 5% of the labels drawn at random."""
    matrix, labels = make_classification(rows, 20, n_informative=10, flip_y=0.05, random_state=0)
    return matrix, labels
