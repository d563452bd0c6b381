"""Move a version to or from another server or runtime, as one file. This runs in a reading process."""

from pathlib import Path

import numpy as np
from pydantic import ValidationError

from app.errors import InvalidError
from app.limits import FileLimits
from app.registry import records, service
from app.registry.references import Reference
from app.registry.schemas import Card, Version
from app.runtime.offload import Context
from app.uploads import Upload
from core.errors import ArtifactError
from core.models import artifact, onnx_export
from core.models.model import Model


def export_artifact(context: Context, reference: Reference, file: Path) -> None:
    model, card = records.load(context.sessions, reference)[1:]
    file.write_bytes(artifact.dump(model, card.model_dump_json()))


def export_onnx(context: Context, reference: Reference, file: Path) -> None:
    file.write_bytes(onnx_export.export(records.load(context.sessions, reference)[1]))


def import_artifact(context: Context, name: str, upload: Upload, *, promote: bool) -> Version:
    data = upload.open(FileLimits(context.settings, "max_upload_size")).data
    try:
        model, card = artifact.load(data), Card.model_validate_json(artifact.card_of(data))
    except ArtifactError as error:
        raise InvalidError(f"{error} Send a file from GET /models/{{ref}}/artifact.") from None
    except ValidationError:
        raise InvalidError("The artifact does not describe its model. Export it again.") from None
    if not _describes(card, model):
        raise InvalidError("The artifact's description does not match its model. Export it again.")
    new = service.NewVersion.of(model, card)
    with context.sessions.begin() as db:
        return Version.model_validate(service.register(db, name, new, promote=promote))


def _describes(card: Card, model: Model) -> bool:
    classes, baseline, matrix = len(model.classes), card.baseline, card.metrics.confusion_matrix
    return (
        len(baseline.edges) == len(model.encoder.features)
        and [len(each) + 2 for each in baseline.edges] == [len(each) for each in baseline.counts]
        and [len(row) for row in matrix] == [classes] * classes
        and all(
            min(counts) >= 0 < sum(counts) < 1e15 for counts in (*baseline.counts, np.ravel(matrix).tolist())
        )
    )
