"""Answer a prediction request, whichever protocol brought it. Nothing here knows of HTTP.

Most are answered on the event loop, together with any that came at the same moment. One that is large, or
whose size says nothing of its work, goes to a reading process, so that the others never wait for it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from app.limits import FileLimits
from app.monitoring.traffic import Sample, Traffic
from app.predictions.scoring import Coalescer, Scores, score_on_threads
from app.registry.served import ModelCache, Served
from app.runtime.offload import Context, Readers
from app.settings import Settings
from app.uploads import Upload
from core.arrays import Floats, Ints
from core.encoding.encoder import Encoder

_SHARED_ROWS = 16
"""Up to this many JSON rows, requests share their encoding too."""
_MOST_WORK = 2e6
"""Rows × the model's width, past which even a short body takes more than a few milliseconds."""


@dataclass(slots=True)
class Answer:
    """A reply in its protocol's encoding."""

    content: bytes
    media_type: str = "application/json"
    headers: Mapping[str, str] | None = None


class Query(Protocol):
    """A request that has been parsed, in any protocol."""

    model: str
    probabilities: bool
    rows: Any
    """A list, if the rows came as JSON objects or arrays."""

    @property
    def may_unpack(self) -> bool:
        """Whether its rows may be far larger than its bytes."""

    def codes(self, encoder: Encoder, limits: FileLimits) -> Floats: ...

    def answer(self, served: Served, scores: Scores) -> Answer: ...


Parse = Callable[[bytes], Query]


class Predictions:
    def __init__(self, models: ModelCache, traffic: Traffic, settings: Settings) -> None:
        self._models, self._traffic, self._coalescer = models, traffic, Coalescer(traffic)
        self._limits = FileLimits(settings, "max_predict_size")
        self._readers = Readers(settings, spare=settings.model_cache_size)

    async def answer_small(self, query: Query) -> Answer | None:
        """None if it turns out to need `answer_large`."""
        if query.may_unpack:
            return None
        served, rows = await self._models.get(query.model, may_be_canary=True), query.rows
        if type(rows) is not list or len(rows) > _SHARED_ROWS:
            model = served.model
            rows = query.codes(model.encoder, self._limits)
            if len(rows) * max(model.encoder.width, model.row_cost) > _MOST_WORK:
                return None
        scores = await self._coalescer.score(served, rows, probabilities=query.probabilities)
        return query.answer(served, scores)

    async def answer_large(self, parse: Parse, upload: Upload) -> Answer:
        """The answer's content, which may be larger still, replaces the upload's. `parse` must pickle."""
        async with self._readers.reader() as reader:
            ref, held_id = await reader.run(_parse, parse, upload)
            served = await self._models.get(ref, may_be_canary=True)
            answer, sample, labels = await reader.run(
                _answer, None if served.id == held_id else served, upload
            )
        self._traffic.note(served, sample, labels)
        return answer

    def close(self) -> None:
        self._readers.close()


class _Held:
    """What a reading process keeps between calls."""

    query: Query
    """It waits for its model, which only the API's cache can name."""
    served: Served | None = None
    """The last model, so that it is not sent again for each request."""


def _parse(context: Context, parse: Parse, upload: Upload) -> tuple[str, str | None]:
    _Held.query = parse(upload.read(FileLimits(context.settings, "max_predict_size")))
    return _Held.query.model, _Held.served.id if _Held.served else None


def _answer(context: Context, sent: Served | None, upload: Upload) -> tuple[Answer, Sample, Ints]:
    query, served = _Held.query, sent or _Held.served
    assert served
    del _Held.query
    _Held.served, limits = served, FileLimits(context.settings, "max_predict_size")
    codes = query.codes(served.model.encoder, limits)
    limits.finish()
    scores = score_on_threads(served.model, codes, probabilities=query.probabilities)
    answer = query.answer(served, scores)
    upload.path.write_bytes(answer.content)
    answer.content = b""
    return answer, Sample(codes).thinned(), scores.labels
