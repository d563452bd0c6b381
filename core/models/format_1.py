"""Turn the model of an artifact of format 1, which release 0.1.0 wrote, into the current format."""

from typing import Any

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
    return tree | {"predictor": predictor | {"scorer": {"part": "Scorer", **scorer}}}


def _renamed(value: Any) -> Any:
    if not isinstance(value, dict) or "part" not in value:
        return value
    members = {_FIELDS.get(name, name): _renamed(member) for name, member in value.items()}
    return members | {"part": _PARTS.get(value["part"], value["part"])}
