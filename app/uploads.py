"""A request's body as it waits on disk, untouched. A reading process takes it apart."""

import io
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, cast

from python_multipart import create_form_parser
from python_multipart.multipart import Field, File

from app.errors import InvalidError
from app.limits import FileLimits
from core.tables.formats.archives import decompress


@dataclass
class Contents:
    data: bytes
    filename: str
    fields: dict[str, str]


@dataclass(frozen=True)
class Upload:
    path: Path
    content_type: str = ""
    is_compressed: bool = False
    """By the client, for the journey: with gzip or deflate."""

    def read(self, limits: FileLimits) -> bytes:
        with self._stream(limits) as body:
            return body.read()

    def open(self, limits: FileLimits) -> Contents:
        """The body is the file, or a form with the file in its field `file`."""
        if not is_form(self.content_type):
            return Contents(self.read(limits), "", {})
        with self._stream(limits) as body:
            return read_multipart(body, self.content_type)

    def _stream(self, limits: FileLimits) -> BinaryIO:
        limits.check_size(self.path.stat().st_size)
        if self.is_compressed:
            return io.BytesIO(decompress(self.path.read_bytes(), limits))
        return self.path.open("rb")


def is_form(content_type: str) -> bool:
    return content_type.lower().startswith("multipart/form-data")


def read_multipart(body: BinaryIO, content_type: str) -> Contents:
    fields, files = list[Field](), list[File]()
    try:
        # The file is about to be read whole, so a second copy on disk would only cost time.
        headers = {"Content-Type": content_type.encode("latin-1")}
        parser = create_form_parser(
            headers, fields.append, files.append, {"MAX_MEMORY_FILE_SIZE": sys.maxsize}
        )
        for chunk in iter(lambda: body.read(2**20), b""):
            parser.write(chunk)
        parser.finalize()
    except ValueError as error:
        raise InvalidError(f"The form cannot be read: {error}") from None
    if [file.field_name for file in files] != [b"file"]:
        raise InvalidError('The form needs one file, in the field "file". With curl: -F file=@data.csv')
    named = {_text(each.field_name): _text(each.value) for each in fields if each.value}
    # Unlike `read`, `getvalue` hands over the buffer without a copy.
    return Contents(cast(io.BytesIO, files[0].file_object).getvalue(), _text(files[0].file_name), named)


def _text(value: bytes | None) -> str:
    return (value or b"").decode(errors="replace")
