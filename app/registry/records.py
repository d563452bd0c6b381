"""What is stored with a version, opened. This runs in a reading or a compute process."""

import numpy as np

from app.errors import ConflictError
from app.registry import service
from app.registry.references import Reference
from app.registry.schemas import Card
from app.registry.tables import VersionRecord
from app.storage import blobs
from app.storage.database import Sessions
from core.insights.overlap import Fingerprints
from core.models import artifact
from core.models.model import Model
from core.training.evidence import Evidence

EVIDENCE, FINGERPRINTS = "evidence", "fingerprints"
"""The names of the blobs that hold the held-out answers, and a hash of each training row."""


def load(sessions: Sessions, reference: Reference) -> tuple[VersionRecord, Model, Card]:
    with sessions() as db:
        version = service.find(db, reference)
        stored, card = service.artifact_of(db, version), Card.model_validate(version)
    return version, artifact.load(stored), card


def packed_evidence(evidence: Evidence) -> bytes:
    return bytes(blobs.packed(evidence.as_table()))


def evidence_of(sessions: Sessions, version: VersionRecord) -> Evidence:
    if (table := blobs.read_table(sessions, version.id, EVIDENCE)) is None:
        raise ConflictError(
            f"Version {version.version} has no held-out answers to choose a threshold by: it was imported, "
            "or trained by release 0.1.0. Train it again."
        )
    return Evidence.from_table(table)


def fingerprints_of(sessions: Sessions, version: VersionRecord) -> Fingerprints:
    """Empty for a version that was imported, or trained by release 0.1.0."""
    with sessions() as db:
        return np.frombuffer(blobs.read(db, version.id, FINGERPRINTS), np.uint64)
