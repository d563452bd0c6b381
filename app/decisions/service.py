"""Change how a version decides, by its held-out answers. This runs in a reading or a compute process."""

from dataclasses import asdict

from app.decisions.schemas import DecisionRequest, NewDecision, Thresholds
from app.diagnostics import suspects
from app.errors import InvalidError
from app.registry import records
from app.registry import service as registry
from app.registry.references import Reference
from app.registry.schemas import Card, Decision, Version
from app.runtime.offload import Context
from app.storage import blobs
from core.errors import listing
from core.models.model import Model
from core.training import decisions
from core.training.evidence import Evidence
from core.training.labelled import class_index


def wanted_by(request: DecisionRequest) -> decisions.Wanted:
    return decisions.Wanted(**dict(request))


def applied(
    request: DecisionRequest | None, model: Model, evidence: Evidence, card: Card
) -> tuple[Model, Evidence, Card]:
    """With the decision, if one is asked for, and with all that the card says of it."""
    if request:
        model, evidence = decisions.decided(model, evidence, wanted_by(request))
        card = card.model_copy(
            update={"metrics": evidence.metrics(model), "params": card.params | {"rule": "calibrated"}}
        )
    rule, warnings = (
        decisions.rule_of(model, evidence),
        card.warnings + evidence.warnings(model, card.metrics),
    )
    return (
        model,
        evidence,
        card.model_copy(update={"decision": rule and Decision(**asdict(rule)), "warnings": warnings}),
    )


def add_version(context: Context, reference: Reference, request: NewDecision) -> Version:
    """The same fitted model as the model's next version, deciding as asked."""
    old, model, card = records.load(context.sessions, reference)
    evidence = records.evidence_of(context.sessions, old)
    outdated = evidence.warnings(model, card.metrics)
    card.warnings = [each for each in card.warnings if each not in outdated]
    model, evidence, card = applied(request.decision, model, evidence, card)
    new, packed = registry.NewVersion.of(model, card), records.packed_evidence(evidence)
    with context.sessions.begin() as db:
        version = registry.register(db, old.model, new, promote=request.promote)
        registry.find_by_id(db, old.id)
        blobs.write(db, version.id, packed, records.EVIDENCE)
        blobs.copy(db, old.id, version.id, [records.FINGERPRINTS, *suspects.KINDS])
        return Version.model_validate(version)


def thresholds_of(context: Context, reference: Reference, label: str | None) -> Thresholds:
    with context.sessions() as db:
        version = registry.find(db, reference)
    evidence, classes = records.evidence_of(context.sessions, version), version.classes
    if label is None and (label := (version.decision or {}).get("class")) is None:
        raise InvalidError(f'Name a class in "class": {listing(list(map(str, classes)))}.')
    sought = class_index(label, classes)
    return Thresholds.model_validate(
        {
            "model": version.model,
            "version": version.version,
            "class": classes[sought],
            "rows": len(evidence.served),
            "items": decisions.thresholds(evidence, classes, sought),
        }
    )
