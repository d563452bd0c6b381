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


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy"])
@pytest.mark.parametrize("classes", [2, 3])
def test_labels_that_the_trees_settle_alone_are_those_of_the_whole_model(classes, metric):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(9000, 4))
    labels = np.digitize(rows[:, 0] + rng.normal(0, 0.5, 9000), [0.5, 1.2][: classes - 1])
    fitted = CWTELM(layer="rbf+trees", nodes=20, metric=metric).fit(rows[:1000], labels[:1000])

    np.testing.assert_array_equal(fitted.predict(rows), fitted.predictor_.decide(rows)[0].argmax(axis=1))
