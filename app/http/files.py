"""Bodies that may be large pass between the client and a reading process as temporary files."""

import os
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated, BinaryIO
from urllib.parse import quote

from fastapi import Depends, Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from app.uploads import Upload

TABLE_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}

_CHUNK_BYTES = 2**20


@contextmanager
def scratch_file() -> Iterator[Path]:
    with NamedTemporaryFile(prefix="twinserve-") as file:
        yield Path(file.name)


@asynccontextmanager
async def spool(request: Request, start: bytes = b"", *, has_more: bool = True) -> AsyncIterator[Upload]:
    """The body on disk. `start` is what has been received of it already."""
    with NamedTemporaryFile(prefix="twinserve-") as file:
        file.write(start)
        if has_more:
            async for chunk in request.stream():
                file.write(chunk)
        file.flush()
        yield Upload(Path(file.name), request.headers.get("content-type", ""), request.state.is_compressed)


def file_response(path: Path, media_type: str, headers: Mapping[str, str] | None = None) -> Response:
    """The file may be deleted as soon as this returns."""
    file = path.open("rb")
    if (size := os.fstat(file.fileno()).st_size) <= _CHUNK_BYTES:
        with file:
            return Response(file.read(), headers=headers, media_type=media_type)
    return _OpenFileResponse(file, {**(headers or {}), "Content-Length": str(size)}, media_type)


class _OpenFileResponse(StreamingResponse):
    """Closes the file however the reply ends, which frees its room on the disk."""

    def __init__(self, file: BinaryIO, headers: Mapping[str, str], media_type: str) -> None:
        super().__init__(iter(lambda: file.read(_CHUNK_BYTES), b""), 200, headers, media_type)
        self._file = file

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._file:
            await super().__call__(scope, receive, send)


def attachment(filename: str) -> dict[str, str]:
    """A name that is not plain is percent-encoded, as RFC 6266 has it."""
    encoded = quote(filename, safe="")
    parameter = f'filename="{filename}"' if encoded == filename else f"filename*=utf-8''{encoded}"
    return {"Content-Disposition": f"attachment; {parameter}"}


async def _receive(request: Request) -> AsyncIterator[Upload]:
    async with spool(request) as upload:
        yield upload


async def _scratch() -> AsyncIterator[Path]:
    with scratch_file() as path:
        yield path


Received = Annotated[Upload, Depends(_receive, scope="function")]
Scratch = Annotated[Path, Depends(_scratch, scope="function")]
"""An empty file, for a reading process to write the reply into."""
