"""Turn the model of an artifact of format 1, which release 0.1.0 wrote, into the current format."""

from typing import Any

from core.tables.cells.numbers import unit_key

_PARTS = {
    "Linear": "IdentityNodes",
    "Sigmoid": "TanhNodes",
    "Gaussian": "GaussianNodes",
    "Twins": "TwinRule",
    "Separators": "SignRule",
    "Pairs": "PairwiseRule",
}
_FIELDS = {
    "spread": "scale",
    "reach": "amplitude",
    "readout": "decision_rule",
    "handicaps": "decision_offsets",
}


def convert(tree: dict[str, Any]) -> dict[str, Any]:
    predictor = _renamed(tree["predictor"])
    scorer = {name: predictor.pop(name) for name in ("scaler", "nodes", "planes", "decision_rule")}
    encoder = tree["encoder"] | {"features": list(map(_with_format, tree["encoder"]["features"]))}
    return tree | {"encoder": encoder, "predictor": predictor | {"scorer": {"part": "Scorer", **scorer}}}


def _with_format(feature: dict[str, Any]) -> dict[str, Any]:
    """How a column was written had fields of its own, and a two-digit year lay in 1969 to 2068."""
    if feature["part"] == "CategoryFeature":
        return feature
    unit, decimal = feature.pop("unit"), feature.pop("decimal")
    if feature["part"] == "NumberFeature":
        return feature | {
            "format": {"part": "NumberFormat", "decimal": decimal, "units": [unit_key(unit)] * bool(unit)}
        }
    order = {True: "dmy", False: "mdy", None: ""}[feature.pop("day_first")]
    return feature | {"format": {"part": "DateFormat", "order": order, "first_year": 1969}}


def _renamed(value: Any) -> Any:
    if not isinstance(value, dict) or "part" not in value:
        return value
    members = {_FIELDS.get(name, name): _renamed(member) for name, member in value.items()}
    return members | {"part": _PARTS.get(value["part"], value["part"])}
