"""A dataset's uploaded file as a stream, for work that never holds it whole."""

import io

import pyarrow as pa

from app.datasets.contents import FILE
from app.storage.blobs import BlobPart
from app.storage.database import Sessions


def open_file(sessions: Sessions, dataset_id: str) -> io.RawIOBase:
    """Empty if the dataset has only its cells."""
    stream: io.RawIOBase = pa.input_stream(_Parts(sessions, dataset_id), "zstd")
    return stream


class _Parts(io.RawIOBase):
    """Each part is fetched in a session of its own, so that no transaction lasts as long as the work."""

    def __init__(self, sessions: Sessions, dataset_id: str) -> None:
        self._sessions, self._dataset_id = sessions, dataset_id
        self._part, self._place = io.BytesIO(), 0

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        if data := self._part.read(size):
            return data
        with self._sessions() as db:
            part = db.get(BlobPart, (self._dataset_id, FILE, self._place))
            self._part, self._place = io.BytesIO(part.data if part else b""), self._place + 1
        return self._part.read(size)
