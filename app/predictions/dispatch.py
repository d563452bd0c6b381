"""Take a prediction request from its bytes to its reply, by the route that suits its size.

Most are answered on the event loop, together with any that came at the same moment. A large one goes to disk
and then to another process, so that the others never wait for it.
"""

from collections.abc import Callable
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, Protocol

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from app.monitoring.traffic import sample_of
from app.predictions import service
from app.registry.served import Served
from app.settings import Settings
from core.arrays import Floats, Ints
from core.encoding.encoder import Encoder

_SMALL_ROWS = 16
_LARGE_BYTES = 2**20
_LARGE_WORK = 2e6
"""Rows × nodes, past which even a short body takes more than a few milliseconds."""


class Question(Protocol):
    """A request that has been parsed, in any protocol."""

    model: str
    probabilities: bool
    rows: Any
    """A list, if the rows came as JSON objects or arrays."""

    @property
    def is_packed(self) -> bool:
        """Whether its size says nothing of its work."""

    def codes(self, encoder: Encoder, settings: Settings) -> Floats: ...

    def reply(self, served: Served, answers: service.Answers) -> Response: ...


Parse = Callable[[bytes], Question]
Outcome = tuple[Response, Floats, Ints]
"""The reply, a sample of the codes, and the labels."""


async def dispatch(request: Request, parse: Parse) -> Response:
    """`parse` must be picklable."""
    state = request.scope["state"]
    chunks, size, has_more = [], 0, True
    while has_more and size <= _LARGE_BYTES:
        message = await request.receive()
        if message["type"] != "http.request":
            raise ClientDisconnect
        chunks.append(message["body"])
        size, has_more = size + len(chunks[-1]), message["more_body"]
    body = b"".join(chunks)
    if has_more or size > _LARGE_BYTES:
        return await _dispatch_large(request, parse, body, has_more)

    question = parse(body)
    if question.is_packed:
        return await _dispatch_large(request, parse, body, has_more=False)
    served = await state["models"].get(question.model)
    rows = question.rows
    if type(rows) is not list or len(rows) > _SMALL_ROWS:
        rows = question.codes(served.model.encoder, state["settings"])
        if len(rows) * max(served.model.predictor.planes.shape) > _LARGE_WORK:
            return await _dispatch_large(request, parse, body, has_more=False)
    answers = await state["coalescer"].answer(served, rows, probabilities=question.probabilities)
    return question.reply(served, answers)


async def _dispatch_large(request: Request, parse: Parse, start: bytes, has_more: bool) -> Response:
    state = request.scope["state"]
    with NamedTemporaryFile(prefix="twinserve-") as file:
        file.write(start)
        if has_more:
            async for chunk in request.stream():
                file.write(chunk)
        file.flush()
        async with state["large_predictions"].process() as run:
            served = await state["models"].get(await run(_parse_file, parse, Path(file.name)))
            outcome: Outcome = await run(_answer_parsed, served, state["settings"])
    response, sample, labels = outcome
    state["traffic"].note(served, sample, labels)
    return response


_parsed: list[Question] = []
"""In the other process: the question that waits for its model, which only the API's cache can name."""


def _parse_file(parse: Parse, file: Path) -> str:
    _parsed[:] = [parse(file.read_bytes())]
    return _parsed[0].model


def _answer_parsed(served: Served, settings: Settings) -> Outcome:
    question = _parsed.pop()
    codes = question.codes(served.model.encoder, settings)
    answers = service.answer(served, codes, probabilities=question.probabilities)
    return question.reply(served, answers), sample_of(codes), answers.labels
