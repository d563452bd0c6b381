"""What every classifier shares: scikit-learn's interface, and the order of a fit's steps."""

import secrets
import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from core import resources
from core.arrays import Floats
from core.encoding.encoder import Encoder
from core.errors import CollapseError, DataError, ParameterError, TooLargeError, quote
from core.estimators import parameters
from core.estimators.class_weights import class_weights
from core.estimators.preparation import prepare
from core.estimators.sample_weights import sample_weights
from core.evaluation.copies import copies, folds_of
from core.evaluation.ranked import Ranked
from core.evaluation.splitters import Split
from core.evaluation.supervision import Supervision
from core.evaluation.validation import Roles, choose
from core.layers.base import LayerConfig
from core.layers.catalogue import LAYERS
from core.layers.factory import LayerFactory
from core.layers.hidden import HiddenMatrix, Precision, block_rows
from core.layers.training_rows import TrainingRows
from core.models.inputs import read_codes
from core.models.predictor import Predictor
from core.models.rules import DecisionRule
from core.solvers.solution import Solution
from core.tables import frames
from core.tuning import effort
from core.tuning.candidates import Params, candidates
from core.tuning.criteria import metric_weights
from core.tuning.layer_search import LayerSearch
from core.tuning.objective_search import Trial, best_trial
from core.tuning.plain_fit import PlainFit

ROUGH_TOL = 1e-3
"""For planes that only score held-out rows. What is left of J then moves a score less than sampling does."""
_THREADED_FROM = 3000
"""Rows × classes. Below it, threads would mostly wait for the interpreter's lock."""
_SINGLE_TOL = 1e-6
"""The least `tol` that float32 can honour."""
_CACHED_SHARE = 0.8
"""Of the memory budget. The allocator keeps about the rest, of what earlier steps have freed."""
NOT_CONVERGED = 'The solver did not converge. Raise max_iter, tol or ridge, or use scaling="robust".'


@dataclass(kw_only=True, repr=False, eq=False)
class PlaneClassifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A parameter left at None is tuned; one that is given is held.

    Fitted attributes: `classes_`; `planes_`, one row a plane with the constant's weight last;
    `objective_path_`, summed over the planes; `params_`, given and tuned; `solver_`, which produced the
    planes; `converged_`; `n_iter_`; `layer_`; `wrong_label_share_`, an estimate; `predictor_`, the model
    without scikit-learn's checks; and after a fit to a data frame, `encoder_`, which makes the predictor's
    matrix, and `warnings_`, which name each column that was set aside or respelt.
    """

    layer: parameters.Layer = None
    nodes: parameters.Nodes = None
    gain: parameters.Gain = None
    gamma: parameters.Gamma = None
    scaling: parameters.Scaling = None
    ridge: parameters.Ridge = None
    rule: parameters.Rule = "calibrated"
    class_weight: parameters.ClassWeight = None
    metric: parameters.Metric = "accuracy"
    tol: parameters.Tol = 1e-5
    max_iter: parameters.MaxIter = 1000
    random_state: parameters.Seed = 0

    tuned_layers: ClassVar[Collection[str]] = LAYERS.keys()

    @abstractmethod
    def _solve(self, hidden: HiddenMatrix, params: Params, *, rough: bool, start: Floats | None) -> Solution:
        """Find the planes, from `start` if that helps."""

    @abstractmethod
    def _decision_rule(self, params: Params, classes: int) -> DecisionRule: ...

    @abstractmethod
    def _grams(self, params: Params, rows: int, classes: int) -> float:
        """A fit's work, in units of one product HᵀH. The more it is, the fewer nodes the search allows."""

    def _settings(self, given: dict[str, Any], rows: int) -> list[Params]:
        """The settings of the objective to choose among, the usual one first."""
        return candidates(given, parameters.tuned(type(self)), rows)

    def _fallback(self, params: Params) -> Params | None:
        """A setting to try when a plane has collapsed, if the user left room for one."""
        return None

    def _working_bytes(self, rows: int, width: int, classes: int) -> int:
        """Memory that a fit needs besides H, which can be remade block by block."""
        return 8 * (8 * width**2 + 3 * min(rows, block_rows(width)) * (width + 4 * classes) + 24 * rows)

    def check(self, rows: int, columns: int, classes: NDArray[Any]) -> None:
        """Raise now for whatever is sure to stop a fit on data of this shape."""
        given = parameters.validate(type(self), self.get_params())
        if len(classes) < 2:
            raise DataError(
                f"Every row has the label {quote(classes[0])}: one class. Two or more are needed."
            )
        for name in ("C", "cap"):
            if isinstance(value := given.get(name), list) and len(value) != len(classes):
                raise ParameterError(
                    f'Parameter "{name}" has {len(value)} values for {len(classes)} classes. '
                    "Give one value, or one for each class."
                )
        class_weights(self.class_weight, classes, np.ones(len(classes)))
        nodes = given["nodes"] or effort.LEAST_NODES
        width = 1 + max(LAYERS[each].node_count(nodes, rows, columns) for each in self._layers(rows, columns))
        if (needed := self._working_bytes(rows, width, len(classes))) > resources.budget():
            raise TooLargeError(
                f"This fit ({rows:,} rows, {width - 1:,} nodes, {len(classes):,} classes) needs "
                f"{needed / 2**20:,.0f} MiB, and the memory budget is {resources.budget() / 2**20:,.0f} MiB. "
                'Use fewer nodes, leave solver at "auto", or raise the budget.'
            )

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """`X` is a matrix of finite numbers, or a data frame, which is read as the service reads a file.

        Only the ratios of the weights matter, and a row of weight zero is left out.
        """
        if is_frame := frames.is_frame(X):
            data, targets = frames.arrow_of(X), validate_data(self, y=y)
            if not len(data) or len(data) != len(targets):
                raise DataError(
                    f"X has {len(data):,} rows and y has {len(targets):,}. Give rows, each with a label."
                )
        else:
            data, targets = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(targets)
        weights = sample_weights(sample_weight, len(targets))
        if not (is_kept := weights > 0).all():
            data = data.filter(is_kept) if is_frame else data[is_kept]
        classes, labels = np.unique(targets[is_kept], return_inverse=True)
        supervision = replace(Supervision.of(labels, classes), weights=weights[is_kept])
        if is_frame:
            self._fit_frame(data, supervision, has_names=frames.has_names(X))
        else:
            copied = copies(map(Ranked.of_numbers, data.T), len(data))
            self.fit_matrix(data, replace(supervision, splitter=folds_of(copied)))
        if not self.converged_:
            warnings.warn(NOT_CONVERGED, ConvergenceWarning, stacklevel=2)
        return self

    def fit_matrix(self, rows: Floats, supervision: Supervision) -> list[tuple[Split, Predictor]]:
        """`fit` for a finite matrix, with any weights and splitter. The caller must read `converged_`.

        Returns the splits on which it was tuned and calibrated, each with the model of its training rows.
        """
        classes = supervision.classes
        self.check(len(rows), rows.shape[1], classes)
        given = parameters.validate(type(self), self.get_params())
        if self.random_state is None:
            given["random_state"] = secrets.randbits(32)
        by_class = class_weights(self.class_weight, classes, supervision.class_sizes)
        weighted = replace(supervision, weights=supervision.weights * by_class[supervision.labels])
        factory = LayerFactory(TrainingRows(rows, weighted, given["random_state"]))
        with resources.own_threads(wanted=len(rows) * len(classes) >= _THREADED_FROM):
            config = self._tune_layer(factory, given)
            trial, fit = self._tune_and_fit(factory, config, given | asdict(config))

        solution = fit.solution
        self.encoder_: Encoder | None = None
        self.warnings_: list[str] = []
        self.classes_, self.params_ = classes, vars(trial.params)
        self.layer_, self.planes_, self.objective_path_ = fit.layer, solution.planes, solution.path
        self.solver_, self.converged_, self.n_iter_ = solution.solver, solution.converged, len(solution.path)
        self.predictor_ = Predictor(fit.scorer(), trial.calibration, self.rule)
        self.wrong_label_share_ = trial.calibration.wrong_share
        return [
            (split, Predictor(each.scorer(index), trial.calibration, self.rule))
            for index, (split, each) in enumerate(zip(factory.splits(config), trial.fits, strict=True))
        ]

    def fit_plain(
        self, hidden: HiddenMatrix, params: Params, *, rough: bool = False, start: Floats | None = None
    ) -> PlainFit:
        """The planes for these parameters, with no search and no calibration. The estimator is not changed.

        `rough` planes are good enough to score held-out rows.
        """
        solution = self._solve(hidden, params, rough=rough, start=start)
        return PlainFit(
            hidden.scaler, hidden.layer, solution, self._decision_rule(params, len(hidden.classes))
        )

    def predict(self, X: Any) -> NDArray[Any]:
        rows = self._rows(X)
        labels: NDArray[Any] = self.classes_[self.predictor_.labels(rows)]
        return labels

    def predict_proba(self, X: Any) -> Floats:
        rows = self._rows(X)
        return self.predictor_.labels_and_probabilities(rows)[1]

    def decision_function(self, X: Any) -> Floats:
        rows = self._rows(X)
        decisions = self.predictor_.decide(rows)[0]
        return decisions[:, 1] - decisions[:, 0] if len(self.classes_) == 2 else decisions

    def _fit_frame(self, frame: pa.Table, supervision: Supervision, *, has_names: bool) -> None:
        raw = frames.read_frame(frame)
        table, notes = frames.features_of(raw)
        self.check(len(table), table.num_columns, supervision.classes)
        choice = choose(table, table.column_names, supervision, Roles())
        if group := choice.validation.group:
            table, notes = table.drop_columns(group), [*notes, choice.validation.reason]
        encoder, rows, supervision = prepare(
            table, replace(supervision, splitter=choice.splitter), self.random_state or 0
        )
        self.fit_matrix(rows, supervision)
        self.encoder_, self.warnings_, self._column_names = encoder, notes, list(raw.columns)
        self.n_features_in_ = frame.num_columns
        if has_names:
            self.feature_names_in_ = np.array(frame.column_names, object)

    def _rows(self, X: Any) -> Floats:
        # scikit-learn's checks cost five times what one row does, and a finite matrix needs none of them.
        if type(X) is np.ndarray and self._needs_no_checks(X):
            return X
        check_is_fitted(self, "predictor_")
        if self.encoder_:
            return self.encoder_.expand(read_codes(self.encoder_, X, self._column_names))
        rows: Floats = validate_data(self, X, dtype=np.float64, reset=False)
        return rows

    def _needs_no_checks(self, rows: NDArray[Any]) -> bool:
        if not hasattr(self, "predictor_") or self.encoder_:
            return False
        fits = rows.dtype == np.float64 and rows.shape[1:] == self.predictor_.scorer.scaler.centre.shape
        return fits and len(rows) > 0 and bool(np.isfinite(rows).all())

    def _layers(self, rows: int, columns: int) -> list[str]:
        if self.layer:
            return [self.layer]
        return [name for name in self.tuned_layers if LAYERS[name].suits(rows, columns)]

    def _tune_layer(self, factory: LayerFactory, given: dict[str, Any]) -> LayerConfig:
        (rows, columns), supervision = factory.data.rows.shape, factory.data.supervision
        classes = len(supervision.classes)
        nodes = effort.most_nodes(rows, self._grams(self._settings(given, rows)[0], rows, classes))
        # The other half of the budget is for the hidden matrix.
        while (
            nodes > effort.LEAST_NODES
            and self._working_bytes(rows, nodes + 1, classes) > resources.budget() / 2
        ):
            nodes = max(nodes * 3 // 4, effort.LEAST_NODES)
        config = LayerConfig(**{each.name: given[each.name] for each in fields(LayerConfig)})
        weights = metric_weights(self.metric, supervision.labels, supervision.weights)
        return LayerSearch(factory, config, self._layers(rows, columns), weights, nodes).run()

    def _tune_and_fit(
        self, factory: LayerFactory, config: LayerConfig, given: dict[str, Any]
    ) -> tuple[Trial, PlainFit]:
        rows, classes = len(factory.data.rows), len(factory.data.supervision.classes)
        layer, splits = factory.layer(config), factory.splits(config)
        # The encoder made the rows within the same budget.
        held = self._working_bytes(rows, layer.width, classes) + factory.data.rows.nbytes
        cache_bytes = int(_CACHED_SHARE * resources.budget()) - held
        precision: Precision = "double" if self.tol < _SINGLE_TOL else "by size"
        hidden_matrix = partial(factory.hidden_matrix, config.scaling, layer, cache_bytes, precision)
        if (sample := effort.trial_rows(factory.data)) is not None:
            splits = [Split(split.train[sample], split.test[sample]) for split in splits]

        settings = self._settings(given, rows)
        if not effort.affords_settings(rows, layer.width, classes, len(splits)):
            del settings[1:]
        while True:
            hidden = hidden_matrix(sample)
            trial = best_trial(partial(self.fit_plain, rough=True), settings, hidden, splits, self.metric)
            if sample is not None:
                del hidden  # to free its memory first
                hidden = hidden_matrix()
            try:
                return trial, self.fit_plain(hidden, trial.params, start=trial.start)
            except CollapseError:
                if (fallback := self._fallback(trial.params)) is None:
                    raise
                settings = [fallback]
