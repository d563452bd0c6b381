"""A layer, a splitter and an algorithm, each added from outside `core`."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import onnxruntime
import pytest
from pydantic import Field

from core import CWTELM, FCWTELM, LSTELM, resources
from core.encoding.encoder import Encoder
from core.errors import ArtifactError, ParameterError
from core.estimators import catalogue, parameters
from core.estimators.twins import Twin
from core.evaluation.held_out import HeldOut
from core.evaluation.splitters import Forward, Split, Splitter, StratifiedFolds
from core.evaluation.validation import Roles
from core.insights.suspects import score_labels
from core.layers.base import Layer, LayerConfig, LayerKind, Nodes
from core.layers.catalogue import LAYERS
from core.layers.factory import LayerFactory
from core.layers.sigmoid import TanhNodes
from core.layers.training_rows import TrainingRows
from core.models import artifact, onnx_export
from core.objectives.distances import Squared
from core.objectives.losses import OneSided, Welsch
from core.training import pipeline
from core.training.examples import examples_of
from core.training.grid import GridSearch
from core.training.study import cross_validate
from core.tuning.candidates import Params, Tuned
from tests.samples import blobs, supervision_of, table_of


@dataclass(frozen=True)
class Waves(Nodes):
    frequencies: np.ndarray

    def activate(self, rows):
        return np.sin(rows @ self.frequencies.astype(rows.dtype))

    def export(self, graph, rows):
        return graph("Sin", graph("MatMul", rows, self.frequencies))


class Fourier(LayerKind):
    stores = Waves

    def configure(self, given, sharpness, data, scaler):
        return replace(given, gain=given.gain or sharpness, gamma=None)

    def fit(self, config, data, scaler, rng):
        frequencies = rng.normal(0, config.gain, (data.rows.shape[1], config.nodes))
        return Layer(Waves(frequencies), config.nodes + 1, config.nodes**-0.5)


def test_a_new_layer_is_fitted_tuned_stored_and_exported(monkeypatch):
    rows = np.random.default_rng(0).normal(size=(600, 1))
    labels = np.sin(6 * rows[:, 0]) > 0
    examples = examples_of(table_of(rows, labels), "y")
    with pytest.raises(ParameterError):
        catalogue.create("fcwtelm", {"layer": "fourier"})

    monkeypatch.setitem(LAYERS, "fourier", Fourier())
    fitted = pipeline.fit(
        catalogue.create("fcwtelm", {"layer": "fourier"}), examples.take(np.arange(600) < 400)
    )
    stored = artifact.dump(fitted.model)
    model = artifact.load(stored)
    predicted, probabilities = model.labels_and_probabilities(rows)
    exported = onnxruntime.InferenceSession(onnx_export.export(model)).run(
        ["probabilities"], {"x0": rows[:, 0]}
    )

    # At its first gain of 1, the layer has no frequency near 6.
    assert fitted.estimator.params_["gain"] > 3
    assert (predicted == labels)[400:].mean() > 0.9
    np.testing.assert_allclose(probabilities, fitted.estimator.predict_proba(rows), atol=1e-12)
    np.testing.assert_allclose(exported[0], probabilities, atol=1e-6)

    monkeypatch.delitem(LAYERS, "fourier")
    with pytest.raises(ArtifactError):
        artifact.load(stored)


def model_with(nodes):
    """A model of one column and two nodes, with these in their place."""
    examples = examples_of(table_of(*blobs(columns=2)), "y", exclude=["x1"])
    model = pipeline.fit(LSTELM(layer="sigmoid", nodes=2), examples).model
    scorer = replace(model.predictor.scorer, nodes=nodes)
    return replace(model, predictor=replace(model.predictor, scorer=scorer))


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_nodes_whose_arrays_could_not_be_read_back_are_not_stored(monkeypatch, dtype):
    monkeypatch.setitem(LAYERS, "fourier", Fourier())

    with pytest.raises(TypeError, match=r"frequencies.*float64"):
        artifact.dump(model_with(Waves(np.ones((1, 2), dtype))))


def test_nodes_may_hold_numpys_numbers(monkeypatch):
    @dataclass(frozen=True)
    class Harmonics(Waves):
        order: int

    monkeypatch.setattr(Fourier, "stores", Harmonics)
    monkeypatch.setitem(LAYERS, "fourier", Fourier())
    stored = artifact.dump(model_with(Harmonics(np.ones((1, 2)), np.int64(3))))

    assert artifact.load(stored).predictor.scorer.nodes.order == 3


def test_nodes_that_take_another_layers_name_are_refused_and_its_models_still_open(monkeypatch):
    namesake = type("TanhNodes", (Waves,), {})
    stored = artifact.dump(model_with(TanhNodes(np.ones((1, 2)), np.zeros(2))))
    monkeypatch.setattr(Fourier, "stores", namesake)
    monkeypatch.setitem(LAYERS, "fourier", Fourier())

    assert type(artifact.load(stored).predictor.scorer.nodes) is TanhNodes
    with pytest.raises(TypeError, match="a name of its own"):
        artifact.dump(model_with(namesake(np.ones((1, 2)))))


def test_nodes_that_cannot_export_themselves_cannot_be_made():
    class Squares(Nodes):
        def activate(self, rows):
            return rows**2

    with pytest.raises(TypeError, match="export"):
        Squares()


@dataclass(frozen=True)
class Groups(Splitter):
    groups: np.ndarray

    def split(self, labels, count, seed):
        folds = np.unique(self.groups, return_inverse=True)[1] % count
        return (Split(folds != fold, folds == fold) for fold in range(count))

    def take(self, rows):
        return Groups(self.groups[rows])


def examples_with(rows, labels, splitter):
    """The examples with the usual splitter, and then with this one."""
    examples = examples_of(table_of(rows, labels), "y", roles=Roles(group=False))
    return examples, replace(examples, supervision=replace(examples.supervision, splitter=splitter))


def near_copies(count):
    """`count` near copies of each of 80 subjects, whose labels are random; and the splitter by subject."""
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(80), count)
    rows = rng.normal(size=(80, 6))[subjects] + rng.normal(0, 0.01, (len(subjects), 6))
    return rows, rng.permutation(80)[subjects] % 2, Groups(subjects)


@pytest.fixture(scope="module")
def snapshots():
    return examples_with(*near_copies(5))


def test_a_new_splitter_governs_the_tuning_of_a_large_set():
    rows, labels, groups = near_copies(30)
    leaky, grouped = (LSTELM(layer="rbf", nodes=100, scaling="standard") for _ in range(2))
    leaky.fit(rows, labels)
    grouped.fit_matrix(rows, supervision_of(labels, splitter=groups))

    assert grouped.params_["ridge"] > 100 * leaky.params_["ridge"]


def test_a_new_splitter_governs_the_tuning_the_calibration_the_metrics_and_the_suspects(snapshots):
    leaky, grouped = (pipeline.train(FCWTELM(), each) for each in snapshots)
    fresh = np.random.default_rng(1).normal(size=(500, 6))

    def confidence(trained):
        return trained.fitted.estimator.predict_proba(fresh).max(axis=1).mean()

    def mean_suspicion(examples):
        rows = leaky.fitted.model.encoder.encode_table(examples.features)
        return score_labels(leaky.fitted.estimator, rows, examples.supervision).scores.mean()

    assert leaky.metrics.accuracy > 0.95 > 0.65 > grouped.metrics.accuracy
    assert grouped.fitted.estimator.params_["ridge"] > 100 * leaky.fitted.estimator.params_["ridge"]
    assert confidence(leaky) > 0.8 > 0.65 > confidence(grouped)
    assert 3 * mean_suspicion(snapshots[0]) < mean_suspicion(snapshots[1])


def test_a_new_splitter_governs_grids_and_studies(snapshots):
    memoriser = LSTELM(layer="rbf", nodes=200, gamma=0.5, scaling="standard", ridge=1e-3, C=1, rule="nearest")
    leaky, grouped = (
        [
            *GridSearch(memoriser, each, 3).score({}),
            HeldOut.pooled(cross_validate(memoriser, each, "labels", 0, 3, 0)[0]).accuracy(),
        ]
        for each in snapshots
    )

    assert min(leaky) > 0.85 > 0.7 > max(grouped)


def test_no_step_learns_from_rows_later_than_those_that_it_is_tested_on(monkeypatch):
    rows, labels = blobs(rows=150)
    times = np.random.default_rng(0).permutation(300)
    examples = examples_with(np.column_stack([times, rows]), labels, Forward(times, StratifiedFolds()))[1]
    encoded, latest_and_earliest = [], []
    fit, predict = Encoder.fit, pipeline.predict

    def watched_fit(table, supervision):
        encoded.append((fit(table, supervision), max(table["x0"].to_pylist())))
        return encoded[-1][0]

    def watched_predict(model, tested):
        latest = next(time for encoder, time in encoded if encoder is model.encoder)
        latest_and_earliest.append((latest, tested.supervision.splitter.times.min()))
        return predict(model, tested)

    monkeypatch.setattr(Encoder, "fit", watched_fit)
    monkeypatch.setattr(pipeline, "predict", watched_predict)
    search = GridSearch(LSTELM(layer="linear"), examples, folds=3)
    trained = search.train([({}, search.score({}))], lambda *_: None)

    # The last two sixths are measured. The one before has no earlier split by which to choose its model.
    assert trained.metrics.rows == 100
    assert trained.metrics.accuracy > 0.9
    pairs = {(latest + 1, earliest) for latest, earliest in latest_and_earliest}
    assert {(150, 150), (200, 200), (250, 250)} <= pairs
    assert all(end <= start for end, start in pairs)


@dataclass(kw_only=True, repr=False, eq=False)
class HalfWidthTwin(Twin):
    half_width: Annotated[float | None, Field(gt=0), Tuned(1e-4, others=(0.5,))] = None

    def penalties(self, params):
        return Squared(), OneSided(Welsch(2 * params.half_width))


def test_a_new_algorithms_own_parameter_is_validated_described_held_and_tuned(monkeypatch):
    monkeypatch.setitem(catalogue.ALGORITHMS, "half_width_twin", HalfWidthTwin)
    sample = blobs(rows=100)

    def fitted(**params):
        return catalogue.create("half_width_twin", {"layer": "linear", **params}).fit(*sample)

    with pytest.raises(ParameterError, match=r'"half_width" cannot be "-1".*greater than 0'):
        fitted(half_width=-1)
    assert "half_width" in parameters.model_of(HalfWidthTwin).model_json_schema()["properties"]
    assert fitted(half_width=0.3).params_["half_width"] == 0.3
    # At the usual value the loss is flat at every row, so the planes learn nothing from it.
    assert fitted().params_["half_width"] == 0.5


@pytest.mark.parametrize(
    "annotation",
    [Annotated[float, Tuned(0.25)] | None, "Annotated[parameters.Sigma, Tuned(0.25)]"],
    ids=["None outside", "postponed"],
)
def test_a_new_parameter_is_tuned_however_its_annotation_is_written(annotation):
    @dataclass(kw_only=True, repr=False, eq=False)
    class Rewritten(HalfWidthTwin):
        half_width: annotation = None

    assert Rewritten(layer="linear").fit(*blobs()).params_["half_width"] == 0.25


def test_a_new_parameter_on_a_class_that_is_no_dataclass_is_refused_with_the_remedy():
    class Undecorated(HalfWidthTwin):
        theta: parameters.Theta = None

    with pytest.raises(TypeError, match=r'"theta".*@dataclass'):
        Undecorated().fit(*blobs())


def test_a_plain_fit_gives_the_tuned_planes_again_without_splitting():
    rows, labels = blobs(3)
    tuned = CWTELM(layer="rbf", scaling="robust").fit(rows, labels)

    factory = LayerFactory(TrainingRows(rows, supervision_of(labels, splitter=None), seed=0))
    layer = factory.layer(LayerConfig("rbf", "robust", tuned.params_["nodes"], gamma=tuned.params_["gamma"]))
    plain = CWTELM().fit_plain(
        factory.hidden_matrix("robust", layer, resources.budget()), Params(**tuned.params_)
    )

    np.testing.assert_allclose(plain.scorer().scores(rows), tuned.predictor_.scorer.scores(rows), atol=1e-9)
