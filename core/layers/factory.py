"""From a layer configuration to its hidden matrix, for one set of training rows."""

from dataclasses import replace

import numpy as np

from core.arrays import Ints
from core.evaluation.splitters import Split
from core.layers import scaling
from core.layers.base import Layer, LayerConfig, LayerKind
from core.layers.catalogue import LAYERS
from core.layers.hidden import HiddenMatrix, Precision
from core.layers.relevance import stretch_by_relevance
from core.layers.scaling import Scaler, ScalingName
from core.layers.training_rows import TrainingRows


class LayerFactory:
    """What it builds depends on the rows, the seed and the configuration, never on what was built before."""

    def __init__(self, data: TrainingRows) -> None:
        self.data = data
        self._scalers: dict[ScalingName | None, Scaler] = {}
        self._learned: dict[LayerConfig, Layer] = {}

    def configure(self, given: LayerConfig, sharpness: float = 1.0) -> LayerConfig:
        return _kind_of(given).configure(given, sharpness, self.data, self.scaler(given.scaling))

    def scaler(self, name: ScalingName | None) -> Scaler:
        if name not in self._scalers:
            self._scalers[name] = self._fit_scaler(name)
        return self._scalers[name]

    def layer(self, config: LayerConfig) -> Layer:
        kind, config = _kind_of(config), replace(config, ridge=None)
        if config in self._learned:
            return self._learned[config]
        layer = kind.fit(
            config, self.data, self.scaler(config.scaling), np.random.default_rng(self.data.seed)
        )
        # The others are quick to make again, and may be large.
        if kind.learns_from_labels:
            self._learned[config] = layer
        return layer

    def hidden_matrix(
        self,
        scaling: ScalingName | None,
        layer: Layer,
        cache_bytes: int,
        precision: Precision = "by size",
        rows: Ints | None = None,
    ) -> HiddenMatrix:
        """The layer on the chosen training rows, or on all of them."""
        matrix, supervision = self.data.rows, self.data.supervision
        if rows is not None:
            matrix, supervision, layer = matrix[rows], supervision.take(rows), layer.take(rows)
        return HiddenMatrix(matrix, supervision, self.scaler(scaling), layer, cache_bytes, precision)

    def splits(self, config: LayerConfig) -> list[Split]:
        """Those whose test rows' labels the layer has not seen."""
        return self.data.splits[:1] if _kind_of(config).learns_from_labels else self.data.splits

    def _fit_scaler(self, name: ScalingName | None) -> Scaler:
        match name:
            case "robust":
                return scaling.robust(self.data.sample, self.data.typical)
            case "relevance":
                return stretch_by_relevance(self.scaler("robust"), self.data)
            case "trimmed":
                return scaling.standard(self.data.sample, self.data.typical)
            case "standard":
                return scaling.standard(self.data.sample)
        return scaling.identity(self.data.rows)


def _kind_of(config: LayerConfig) -> LayerKind:
    assert config.layer
    return LAYERS[config.layer]
