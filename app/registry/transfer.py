"""Move a version from one server to another, as one file."""

import numpy as np
from pydantic import ValidationError
from sqlalchemy.orm import Session

from app.errors import InvalidError
from app.registry import service
from app.registry.schemas import Card
from app.registry.tables import VersionRecord
from core.errors import ArtifactError
from core.models import artifact


def export(db: Session, version: VersionRecord) -> bytes:
    return artifact.dump(service.load(db, version), Card.model_validate(version).model_dump_json())


def import_(db: Session, name: str, data: bytes, *, promote: bool) -> VersionRecord:
    try:
        model, card = artifact.load(data), Card.model_validate_json(artifact.card_of(data))
    except ArtifactError as error:
        raise InvalidError(f"{error} Send a file from GET /models/{{ref}}/artifact.") from None
    except ValidationError:
        raise InvalidError("The artifact does not describe its model. Export it again.") from None
    classes, baseline = len(model.classes), card.baseline
    matrix = card.metrics.confusion_matrix
    if not (
        len(baseline.edges) == len(model.encoder.features)
        and [len(each) + 2 for each in baseline.edges] == [len(each) for each in baseline.counts]
        and [len(row) for row in matrix] == [classes] * classes
        and all(
            min(counts) >= 0 < sum(counts) < 1e15 for counts in (*baseline.counts, np.ravel(matrix).tolist())
        )
    ):
        raise InvalidError("The artifact's description does not match its model. Export it again.")
    return service.register(db, name, model, card, promote=promote)
