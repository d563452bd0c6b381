"""Carry a prediction request from HTTP to the prediction service, and its answer back."""

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from app.http.files import file_response, spool
from app.predictions.service import Parse, Predictions

_SMALL_BYTES = 2**20
"""A longer body goes to disk as it arrives."""


async def dispatch(request: Request, parse: Parse) -> Response:
    state = request.scope["state"]
    service: Predictions = state["predictions"]
    chunks, size, has_more = [], 0, True
    while has_more and size <= _SMALL_BYTES:
        message = await request.receive()
        if message["type"] != "http.request":
            raise ClientDisconnect
        chunks.append(message["body"])
        size, has_more = size + len(chunks[-1]), message["more_body"]
    body = b"".join(chunks)
    if (
        size <= _SMALL_BYTES
        and not state["is_compressed"]
        and (answer := await service.answer_small(parse(body)))
    ):
        return Response(answer.content, 200, answer.headers, answer.media_type)
    async with spool(request, body, has_more=has_more) as upload:
        answer = await service.answer_large(parse, upload)
        return file_response(upload.path, answer.media_type, answer.headers)
