"""What every classifier shares: scikit-learn's interface, and the order of a fit's steps."""

import secrets
import warnings
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from core import resources
from core.arrays import Floats, Ints
from core.errors import CollapseError, DataError, ParameterError, TooLargeError, quote, unknown
from core.estimators import parameters
from core.layers.base import LayerName
from core.layers.hidden import Design, Precision, block_rows
from core.models.predictor import Predictor
from core.models.rules import Readout
from core.solvers.solution import Solution
from core.tables.cells import as_category
from core.tuning import effort
from core.tuning.basis import Basis, Workshop
from core.tuning.goals import stakes_of
from core.tuning.search import BasisSearch
from core.tuning.shapes import Shape, candidate_shapes
from core.tuning.trials import best_trial

ROUGH_TOL = 1e-3
_THREADED_FROM = 3000
"""Rows × classes. Below it, threads would mostly wait for the interpreter's lock."""
_SINGLE_TOL = 1e-6
"""The least `tol` that float32 can honour."""
NOT_CONVERGED = 'The solver did not converge. Raise max_iter, tol or ridge, or use scaling="robust".'


@dataclass(kw_only=True, repr=False, eq=False)
class PlaneClassifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A parameter left at None is tuned; one that is given is held.

    Fitted attributes: `classes_`; `planes_`, one row a plane with the constant's weight last;
    `objective_path_`, summed over the planes; `params_`, given and tuned; `solver_`, which produced the
    planes; `converged_`; `n_iter_`; `layer_`; and `predictor_`, the model without scikit-learn's checks.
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

    tuned_layers: ClassVar[tuple[LayerName, ...]] = ("rbf", "linear", "sigmoid", "sparse", "greedy")
    margin_width: ClassVar[float] = 1
    """How far apart the objective wants a plane's values on its own rows and on the others."""

    @abstractmethod
    def _solve(self, design: Design, shape: Shape, *, final: bool, start: Floats | None) -> Solution:
        """Find the planes. Those that are not `final` only score held-out rows, so they may be rough."""

    @abstractmethod
    def _readout(self, shape: Shape) -> Readout: ...

    def _shapes(self, given: dict[str, Any]) -> list[Shape]:
        """The settings of the objective to choose among."""
        return candidate_shapes(given, self.margin_width)

    def _retreat(self, shape: Shape) -> Shape | None:
        """A setting to fall back on when a plane has collapsed, if the user left room for one."""
        return None

    @abstractmethod
    def _grams(self, rows: int, classes: int) -> float:
        """About how many Gram matrices' worth of work a fit takes."""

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
        self._class_weights(classes, np.ones(len(classes)))
        nodes = given["nodes"] or effort.LEAST_NODES
        widths = {"linear": columns, "rbf": min(nodes, rows)}
        width = 1 + max(widths.get(layer, nodes) for layer in self._layers(columns))
        if (needed := self._working_bytes(rows, width, len(classes))) > resources.budget():
            raise TooLargeError(
                f"This fit ({rows:,} rows, {width - 1:,} nodes, {len(classes):,} classes) needs "
                f"{needed / 2**20:,.0f} MiB, and the memory budget is {resources.budget() / 2**20:,.0f} MiB. "
                'Use fewer nodes, leave solver at "auto", or raise the budget.'
            )

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, targets = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(targets)
        classes, labels = np.unique(targets, return_inverse=True)
        self.fit_labels(rows, labels, classes)
        if not self.converged_:
            warnings.warn(NOT_CONVERGED, ConvergenceWarning, stacklevel=2)
        return self

    def fit_labels(self, rows: Floats, labels: Ints, classes: NDArray[Any]) -> None:
        """`fit` for a finite matrix and each row's place in `classes`. The caller must read `converged_`."""
        self.check(len(rows), rows.shape[1], classes)
        given = parameters.validate(type(self), self.get_params())
        if self.random_state is None:
            given["random_state"] = secrets.randbits(32)
        self.classes_, weights = classes, self._class_weights(classes, np.bincount(labels))[labels]
        with resources.own_threads(wanted=len(rows) * len(classes) >= _THREADED_FROM):
            self._fit(given, Workshop(rows, labels, weights, given["random_state"]))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        rows = self._rows(X)
        labels: NDArray[Any] = self.classes_[self.predictor_.labels(rows)]
        return labels

    def predict_proba(self, X: ArrayLike) -> Floats:
        rows = self._rows(X)
        return self.predictor_.labels_and_probabilities(rows)[1]

    def decision_function(self, X: ArrayLike) -> Floats:
        rows = self._rows(X)
        decisions = self.predictor_.decide(rows)[0]
        return decisions[:, 1] - decisions[:, 0] if len(self.classes_) == 2 else decisions

    def _rows(self, X: ArrayLike) -> Floats:
        # scikit-learn's checks cost five times what one row does, and a plain matrix needs none of them.
        if type(X) is np.ndarray and self._is_plain(X):
            return X
        check_is_fitted(self, "predictor_")
        rows: Floats = validate_data(self, X, dtype=np.float64, reset=False)
        return rows

    def _is_plain(self, rows: NDArray[Any]) -> bool:
        if not hasattr(self, "predictor_") or hasattr(self, "feature_names_in_"):
            return False
        fits = rows.dtype == np.float64 and rows.shape[1:] == self.predictor_.scaler.centre.shape
        return fits and len(rows) > 0 and bool(np.isfinite(rows).all())

    def _class_weights(self, classes: NDArray[Any], counts: NDArray[Any]) -> Floats:
        if not isinstance(self.class_weight, dict):
            return np.ones(len(classes)) if self.class_weight is None else counts.mean() / counts
        # JSON can only key an object by text.
        names = classes.tolist()
        index = {
            key: place for place, name in enumerate(names) for key in (as_category(name), str(name), name)
        }
        weights = np.ones(len(classes))
        for label, weight in self.class_weight.items():
            if label not in index:
                raise ParameterError(
                    f'Parameter "class_weight": {unknown("class", str(label), map(str, classes))}'
                )
            weights[index[label]] = weight
        return weights

    def _fit(self, given: dict[str, Any], workshop: Workshop) -> None:
        rows, classes = len(workshop.rows), len(self.classes_)
        open_basis = Basis(**{each.name: given[each.name] for each in fields(Basis)})
        stakes = stakes_of(self.metric, workshop.labels, workshop.weights)
        layers, most_nodes = self._layers(workshop.rows.shape[1]), self._most_nodes(rows, classes)
        basis = BasisSearch(workshop, open_basis, layers, stakes, most_nodes).run()
        scaler, layer = workshop.scaler(basis.scaling), workshop.layer(basis)
        room = resources.budget() - self._working_bytes(rows, layer.width, classes)
        precision: Precision = "double" if self.tol < _SINGLE_TOL else "by size"
        sample = workshop.trial_rows()
        folds = [held[sample] for held in workshop.folds(basis)]

        shapes = self._shapes(given | asdict(basis))[: effort.shapes_to_try(rows, layer.width, classes)]
        while True:
            design = workshop.design(scaler, layer, sample, room, precision)
            trial = best_trial(self._fit_fold, shapes, design, folds, self.metric)
            if len(design.labels) < rows:
                del design  # to free its room first
                design = workshop.design(scaler, layer, slice(None), room, precision)
            try:
                solution = self._solve(design, trial.shape, final=True, start=trial.start)
                break
            except CollapseError:
                if (safer := self._retreat(trial.shape)) is None:
                    raise
                shapes = [safer]

        self.layer_, self.planes_, self.objective_path_ = layer, solution.planes, solution.path
        self.solver_, self.converged_, self.n_iter_ = solution.solver, solution.converged, len(solution.path)
        chosen = given | asdict(basis) | asdict(trial.shape)
        self.params_ = {name: chosen[name] for name in given}
        planes, readout = layer.unmixed(self.planes_), self._readout(trial.shape)
        self.predictor_ = Predictor(scaler, layer.nodes, planes, readout, trial.calibration, self.rule)

    def _fit_fold(self, design: Design, shape: Shape) -> tuple[Floats, Readout]:
        return self._solve(design, shape, final=False, start=None).planes, self._readout(shape)

    def _layers(self, columns: int) -> list[LayerName]:
        affordable = [
            each for each in self.tuned_layers if each != "linear" or columns <= effort.MOST_LINEAR_COLUMNS
        ]
        return [self.layer] if self.layer else affordable

    def _most_nodes(self, rows: int, classes: int) -> int:
        """The most that tuning may choose, in the time and the memory that there are."""
        nodes = effort.most_nodes(rows, self._grams(rows, classes))
        while (
            nodes > effort.LEAST_NODES
            and self._working_bytes(rows, nodes + 1, classes) > resources.budget() / 2
        ):
            nodes = max(nodes * 3 // 4, effort.LEAST_NODES)
        return nodes
