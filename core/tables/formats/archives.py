"""A table in a gzip file or a zip archive."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator

from core.errors import DataError, listing
from core.tables.options import Limits

GZIP_MARK = b"\x1f\x8b"
ZIP_MARK = b"PK\x03\x04"

_PIECE_BYTES = 2**22
_WORKBOOK_GROWTH = 16
"""The most memory that a byte of a workbook's XML takes to read, unless its cells repeat a long text."""


def unpacked(data: bytes, limits: Limits) -> bytes:
    """Any other file is returned as it is, and so is a workbook, once it has been measured."""
    data = decompress(data, limits) if data.startswith(GZIP_MARK) else data
    if not data.startswith(ZIP_MARK):
        return data
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        if not {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist()):
            limits.check_size(sum(member.file_size for member in archive.infolist()), _WORKBOOK_GROWTH)
            return data
        names = [
            each for each in archive.namelist() if not each.endswith("/") and not each.startswith("__MACOSX/")
        ]
        if len(names) != 1:
            raise DataError(f"The zip archive must hold one table. It holds: {listing(names) or 'nothing'}.")
        limits.check_size(archive.getinfo(names[0]).file_size)
        return archive.read(names[0])
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError) as error:
        raise DataError(f"The file is not a workbook or a zip archive that can be read: {error}") from None


def decompress(data: bytes, limits: Limits) -> bytes:
    """Of gzip, or else of zlib, which HTTP calls deflate."""
    output = io.BytesIO()
    try:
        for piece in _pieces_of(data):
            limits.check_size(output.tell() + len(piece))
            output.write(piece)
    except (OSError, EOFError, zlib.error):
        raise DataError("The compressed data is damaged or cut short. Send it again.") from None
    return output.getvalue()


def _pieces_of(data: bytes) -> Iterator[bytes]:
    if data.startswith(GZIP_MARK):
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            yield from iter(lambda: file.read(_PIECE_BYTES), b"")
        return
    # Deflate packs at most about a thousand bytes into one.
    stream, step = zlib.decompressobj(), _PIECE_BYTES // 1024
    for start in range(0, len(data), step):
        yield stream.decompress(data[start : start + step])
        if stream.eof:
            return
    raise EOFError
