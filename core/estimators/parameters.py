"""Every parameter's range, meaning and values to try. Estimators, validation and `/algorithms` follow this.

The other classes' margin lies 1 from a plane. So the usual values make an objective ignore a row that lies
among another class, and the lenient ones a row that lies beyond it.
"""

import dataclasses
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema, ValidationError, create_model
from pydantic_core import core_schema

from core.errors import ParameterError, quote, unknown
from core.evaluation.held_out import MetricName
from core.layers.catalogue import LAYERS
from core.layers.scaling import ScalingName
from core.models.predictor import RuleName
from core.solvers.planes import SolverName
from core.tuning.candidates import Tuned, Value


def _cap_at(residual: float) -> Value:
    """The cap that ignores a row this far from its plane. An algorithm with no p has the distance |r|."""
    return lambda params: round(residual ** params.get("p", 1), 4)


LayerName = Annotated[str, GetPydanticSchema(lambda *_: core_schema.literal_schema(list(LAYERS)))]
Positive = Annotated[float, Field(ge=1e-12, le=1e12)]
Share = Annotated[float, Field(gt=0, lt=1)]

Layer = Annotated[LayerName | None, Field(description="The map h(x) from a row to the planes' space.")]
Nodes = Annotated[
    Annotated[int, Field(ge=1, le=100_000)] | None,
    Field(description="Hidden nodes, or landmarks of the rbf layer (at most one for each row)."),
]
Gain = Annotated[Positive | None, Field(description="Steepness of the sigmoid and sparse layers' nodes.")]
Gamma = Annotated[Positive | None, Field(description="γ of the rbf layer's kernel, exp(−γ‖x − z‖²).")]
Scaling = Annotated[ScalingName | None, Field(description="How columns are scaled before the layer.")]
Ridge = Annotated[Positive | None, Field(description="Weight of ‖β‖².")]
Tradeoff = Annotated[
    Positive | list[Positive] | None,
    Field(description="Weight of the loss beside the distance: one value, or one for each class."),
    Tuned(1.0, fine=(2.0,)),
]
Exponent = Annotated[
    Annotated[float, Field(gt=0, le=2)] | None,
    Field(description="Exponent of the distance |r|ᵖ."),
    Tuned(2.0, fine=(1.5,)),
]
Cap = Annotated[
    Positive | list[Positive] | None,
    Field(description="Largest distance that a row can cost: one value, or one for each class."),
    Tuned(_cap_at(0.8), lenient=_cap_at(1.2)),
]
Sigma = Annotated[Positive | None, Field(description="Width of the Welsch loss."), Tuned(0.5, lenient=1.0)]
Theta = Annotated[
    Positive | None, Field(description="Where the adaptive loss turns from ξ² to ξ."), Tuned(1.0, fine=(0.3,))
]
LossCap = Annotated[
    Positive | None, Field(description="Largest loss that a row can cost."), Tuned(1.0, lenient=2.0)
]
Eta = Annotated[
    Share | Annotated[list[Share], Field(min_length=2, max_length=2)] | None,
    Field(description="Least share of rows beyond the margin: one value, or the opponent's and the rest's."),
    Tuned(0.6, lenient=0.85, fine=(0.3,)),
]
Band = Annotated[
    Annotated[float, Field(ge=0, lt=1)] | None,
    Field(description="How much nearer than its opponent the remaining classes may come to a plane."),
    Tuned(0.5, fine=(0.2,)),
]
Solver = Annotated[SolverName, Field(description="The route to the planes.")]
Rule = Annotated[RuleName, Field(description="Take the most probable class, or decide as the papers do.")]
ClassWeight = Annotated[
    Literal["balanced"] | dict[Any, Positive] | None,
    Field(description='"balanced", or a weight for each label. A label left out weighs 1.'),
]
Metric = Annotated[MetricName, Field(description="What the tuning and the calibrated rule aim for.")]
Tol = Annotated[Share, Field(description="Stop when the objective can fall by less than this share.")]
MaxIter = Annotated[int, Field(ge=1, le=1_000_000, description="Most steps that a solver may take.")]
Seed = Annotated[
    Annotated[int, Field(ge=0, lt=2**32)] | None, Field(description="Seed of the layer and of the folds.")
]


def tuned(estimator: type) -> dict[str, Tuned]:
    """The values to try for each parameter that declares some. Its last declaration counts."""
    return {name: each for name, hint in _annotations(estimator).items() for each in _tuned_in(hint)}


def _tuned_in(annotation: Any) -> Iterator[Tuned]:
    """At any depth, since `| None` may be written inside `Annotated` or outside it."""
    for part in get_args(annotation):
        yield from [part] if isinstance(part, Tuned) else _tuned_in(part)


@cache
def _annotations(estimator: type) -> dict[str, Any]:
    """Of each parameter, evaluated even if its module postpones annotations."""
    hints = get_type_hints(estimator, include_extras=True)
    names = [each.name for each in dataclasses.fields(estimator)]
    for name, hint in hints.items():
        if name not in names and get_origin(hint) is Annotated:
            raise TypeError(
                f'"{name}" is not yet a parameter of {estimator.__name__}. '
                "Decorate its class with @dataclass(kw_only=True, repr=False, eq=False)."
            )
    return {name: hints[name] for name in names}


def model_of(estimator: type) -> type[BaseModel]:
    """The parameters of an estimator class, as a pydantic model."""
    return _model_of(estimator, tuple(LAYERS))


@cache
def _model_of(estimator: type, _layers: tuple[str, ...]) -> type[BaseModel]:
    """The layers' names are part of the model, and so of the cache's key."""
    hints = _annotations(estimator)
    fields: dict[str, Any] = {
        each.name: (hints[each.name], each.default) for each in dataclasses.fields(estimator)
    }
    return create_model(estimator.__name__, __config__=ConfigDict(allow_inf_nan=False), **fields)


def validate(estimator: type, given: Mapping[str, Any], *, strict: bool = False) -> dict[str, Any]:
    """All the estimator's parameters as plain Python values. `strict` refuses text or true for a number."""
    model = model_of(estimator)
    for name in given:
        if name not in model.model_fields:
            raise ParameterError(unknown(f"{estimator.__name__} parameter", name, model.model_fields))
    try:
        return dict(model.model_validate(given, strict=strict))
    except ValidationError as error:
        # A union reports once for each of its members. The one that got past the type check is the cause.
        fault = min(error.errors(), key=lambda each: each["type"].endswith("_type"))
        name = str(fault["loc"][0])
        raise ParameterError(f'Parameter "{name}" cannot be {quote(given[name])}. {fault["msg"]}.') from None
