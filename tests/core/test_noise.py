import numpy as np
import pyarrow as pa
import pytest

from core.evaluation.noise import add_noise
from core.tables.schema import TEXT, is_text


@pytest.mark.parametrize("kind", ["labels", "outliers", "gaussian"])
def test_noise_leaves_text_as_text(kind):
    schema = pa.schema([pa.field("note", pa.string(), metadata=TEXT), pa.field("count", pa.int64())])
    features = pa.table([["came broken", "works well"], [1, 2]], schema=schema)

    spoiled, _ = add_noise(kind, 0.5, features, np.array([0, 1]), np.random.default_rng(0))

    assert list(map(is_text, spoiled.schema)) == [True, False]
    assert spoiled["note"] == features["note"]
