"""Every parameter's range and meaning. Estimators, request validation and `/algorithms` all follow this."""

import dataclasses
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from core.errors import ParameterError, quote, unknown
from core.evaluation.metrics import MetricName
from core.layers.base import LayerName
from core.layers.scaling import ScalingName
from core.models.predictor import RuleName
from core.solvers.planes import SolverName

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
]
Exponent = Annotated[
    Annotated[float, Field(gt=0, le=2)] | None, Field(description="Exponent of the distance |r|ᵖ.")
]
Cap = Annotated[
    Positive | list[Positive] | None,
    Field(description="Largest distance that a row can cost: one value, or one for each class."),
]
Sigma = Annotated[Positive | None, Field(description="Width of the Welsch loss.")]
Theta = Annotated[Positive | None, Field(description="Where the adaptive loss turns from ξ² to ξ.")]
LossCap = Annotated[Positive | None, Field(description="Largest loss that a row can cost.")]
Eta = Annotated[
    Share | Annotated[list[Share], Field(min_length=2, max_length=2)] | None,
    Field(description="Least share of rows beyond the margin: one value, or the opponent's and the rest's."),
]
Band = Annotated[
    Annotated[float, Field(ge=0, lt=1)] | None,
    Field(description="How much nearer than its opponent the remaining classes may come to a plane."),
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


@cache
def model_of(estimator: type) -> type[BaseModel]:
    """The parameters of an estimator class, as a pydantic model."""
    fields: dict[str, Any] = {each.name: (each.type, each.default) for each in dataclasses.fields(estimator)}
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
