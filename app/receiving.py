"""Write an upload to disk as it arrives."""

import shutil
from typing import IO, Any

from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from app.errors import InvalidError


async def receive(request: Request, file: IO[bytes]) -> tuple[str, dict[str, Any]]:
    """The file's name and the other fields, if it came in a form."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        async for chunk in request.stream():
            file.write(chunk)
        file.flush()
        return "", {}
    async with request.form() as form:
        fields = dict(form)
        if not isinstance(upload := fields.pop("file", None), UploadFile) or len(form.getlist("file")) > 1:
            raise InvalidError('The form needs one file, in the field "file". With curl: -F file=@data.csv')
        await run_in_threadpool(shutil.copyfileobj, upload.file, file, 2**22)
        file.flush()
        return upload.filename or "", fields
