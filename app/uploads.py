"""An upload goes to disk as it arrives, untouched. It is taken apart later, off the event loop."""

import sys
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated, BinaryIO

from fastapi import Depends, Request
from python_multipart import create_form_parser
from python_multipart.multipart import Field, File

from app.errors import InvalidError


@dataclass
class Contents:
    data: bytes
    filename: str
    fields: dict[str, str]


@dataclass(frozen=True)
class Upload:
    path: Path
    content_type: str

    def open(self) -> Contents:
        """The body is the file, or a form with the file in its field `file`."""
        with self.path.open("rb") as body:
            if is_form(self.content_type):
                return read_multipart(body, self.content_type)
            return Contents(body.read(), "", {})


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
    with files[0].file_object as stream:
        stream.seek(0)
        named = {_text(each.field_name): _text(each.value) for each in fields if each.value}
        return Contents(stream.read(), _text(files[0].file_name), named)


def _text(value: bytes | None) -> str:
    return (value or b"").decode(errors="replace")


async def _receive(request: Request) -> AsyncIterator[Upload]:
    with NamedTemporaryFile(prefix="twinserve-") as file:
        async for chunk in request.stream():
            file.write(chunk)
        file.flush()
        yield Upload(Path(file.name), request.headers.get("content-type", ""))


Received = Annotated[Upload, Depends(_receive, scope="function")]
