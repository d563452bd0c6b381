import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import RobustScaler, StandardScaler

from core.layers import scaling
from core.layers.base import LayerConfig
from core.layers.factory import LayerFactory
from core.layers.training_rows import TrainingRows
from tests.samples import blobs, supervision_of

# With 4k + 1 rows, each quartile is one of them.
ROWS = blobs(columns=8)[0][:77]


def layer_of(name, **config):
    data = TrainingRows(ROWS, supervision_of(np.arange(len(ROWS)) % 2), seed=0)
    return LayerFactory(data).layer(LayerConfig(name, "none", **config))


def test_rbf_is_the_full_kernel_on_its_landmarks():
    hidden = layer_of("rbf", nodes=len(ROWS), gamma=0.1)(ROWS)[:, :-1]

    np.testing.assert_allclose(hidden @ hidden.T, rbf_kernel(ROWS, gamma=0.1), atol=1e-5)


def test_sigmoid_nodes_are_centred_logistic_functions_of_random_weights():
    layer = layer_of("sigmoid", nodes=2000, gain=3.0)
    weights, biases = 2 * layer.nodes.weights, 2 * layer.nodes.biases

    assert weights.var() == pytest.approx(3.0**2 / 8, rel=0.05)
    np.testing.assert_allclose(
        layer(ROWS)[:, :-1], (expit(ROWS @ weights + biases) - 0.5) / 2000**0.5, atol=1e-12
    )


def test_sparse_nodes_read_up_to_three_columns_and_switch_at_a_row():
    layer = layer_of("sparse", nodes=200, gain=2.0)

    assert set((layer.nodes.weights != 0).sum(axis=0)) == {1, 2, 3}
    assert np.abs(layer(ROWS)[:, :-1]).min(axis=0).max() < 1e-12


def test_standard_scaling_is_scikit_learns():
    np.testing.assert_allclose(scaling.standard(ROWS)(ROWS), StandardScaler().fit_transform(ROWS))


def test_robust_scaling_is_median_and_iqr_then_a_soft_clip():
    scaled = RobustScaler(unit_variance=True).fit_transform(ROWS)

    np.testing.assert_allclose(scaling.robust(ROWS, ROWS)(ROWS), 3 * np.tanh(scaled / 3), atol=1e-4)
