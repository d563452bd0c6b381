import numpy as np
import pytest

from core import CWTELM, TwinKSOCP
from tests.samples import blobs


@pytest.mark.parametrize("scaling", ["robust", "standard"])
@pytest.mark.parametrize("layer", ["sigmoid", "rbf", "greedy"])
@pytest.mark.parametrize("estimator", [CWTELM, TwinKSOCP])
def test_rows_on_the_boundary_get_the_same_label_alone_and_among_many(estimator, layer, scaling):
    rows, labels = blobs(3, rows=100)
    predictor = (
        estimator(layer=layer, scaling=scaling, nodes=60, ridge=1e-4).fit(rows + 1e6, labels).predictor_
    )

    def exact(rows):
        return predictor.decide(rows)[0].argmax(axis=1)

    # Bisect between rows of different classes, and keep every step, down to 1e-9 from the boundary.
    near, far, steps = rows[:100] + 1e6, rows[100:200] + 1e6, [rows * 100 + 1e6]
    for _ in range(32):
        steps.append(middle := (near + far) / 2)
        is_near = (exact(middle) == exact(near))[:, None]
        near, far = np.where(is_near, middle, near), np.where(is_near, far, middle)
    np.testing.assert_array_equal(predictor.labels(np.vstack(steps)), exact(np.vstack(steps)))
