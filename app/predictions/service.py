"""Answer a prediction request, whichever protocol brought it. Nothing here knows of HTTP.

Most are answered on the event loop, together with any that came at the same moment. One that is large, or
whose size says nothing of its work, goes to a reading process, so that the others never wait for it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

from app.errors import OverLimitError
from app.limits import FileLimits
from app.monitoring.traffic import Sample, Traffic
from app.outcomes.log import PredictionLog
from app.predictions.scoring import Coalescer, Scores, score_on_threads
from app.registry.served import ModelCache, Served
from app.runtime.offload import Context, Readers
from app.settings import Settings
from app.uploads import Upload
from core.arrays import Floats
from core.encoding.encoder import Encoder
from core.insights.explanations import Explanations

_SHARED_ROWS = 16
"""Up to this many JSON rows, requests share their encoding too."""
_MOST_WORK = 2e6
"""Rows × the model's width, past which even a short body takes more than a few milliseconds."""
_MOST_EXPLAINED = 1000
"""Rows. Each takes thousands of passes through the model, so these hold a reading process for seconds."""
_MOST_IDS, _MOST_KEPT_CELLS = 100_000, 4_000_000
"""Rows, and rows × classes, of a request with ids. Either takes under half of the room for keeping them."""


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
    explain: bool
    ids: list[str] | None

    @property
    def may_unpack(self) -> bool:
        """Whether its rows may be far larger than its bytes."""

    def codes(self, encoder: Encoder, limits: FileLimits) -> Floats: ...

    def answer(self, served: Served, scores: Scores) -> Answer: ...


Parse = Callable[[bytes], Query]


class Predictions:
    def __init__(self, models: ModelCache, traffic: Traffic, log: PredictionLog, settings: Settings) -> None:
        self._models, self._traffic, self._coalescer = models, traffic, Coalescer(traffic)
        self._log, self._limits = log, FileLimits(settings, "max_predict_size")
        self._readers = Readers(settings, spare=settings.model_cache_size)

    async def answer_small(self, query: Query) -> Answer | None:
        """None if it turns out to need `answer_large`."""
        if query.may_unpack:
            return None
        served, rows = await self._models.get(query.model, _first(query.ids), may_be_canary=True), query.rows
        if query.ids:
            self._check_ids(served, len(query.ids))
        if type(rows) is not list or len(rows) > _SHARED_ROWS or query.explain:
            model = served.model
            rows = query.codes(model.encoder, self._limits)
            passes = len(rows) * (served.explainer.steps if query.explain else 1)
            if passes * max(model.encoder.width, model.row_cost) > _MOST_WORK:
                return None
        scores = await self._coalescer.score(
            served, rows, probabilities=query.probabilities or bool(query.ids)
        )
        if query.explain:
            scores.explanations = _explained(served, rows)
        if query.ids:
            self._keep(served, query.ids, scores)
        return query.answer(served, scores)

    async def answer_large(self, parse: Parse, upload: Upload) -> Answer:
        """The answer's content, which may be larger still, replaces the upload's. `parse` must pickle."""
        async with self._readers.reader() as reader:
            ref, ids, held_id = await reader.run(_parse, parse, upload)
            served = await self._models.get(ref, _first(ids), may_be_canary=True)
            if ids:
                self._check_ids(served, len(ids))
            answer, sample, scores = await reader.run(
                _answer, None if served.id == held_id else served, upload
            )
        self._traffic.note(served, sample, scores.labels)
        if ids:
            self._keep(served, ids, scores)
        return answer

    def close(self) -> None:
        self._readers.close()

    def _check_ids(self, served: Served, count: int) -> None:
        if count > (most := min(_MOST_IDS, _MOST_KEPT_CELLS // len(served.model.classes))):
            raise OverLimitError(f"A request with ids may have at most {most:,} rows. Send them in parts.")
        self._log.check_room()

    def _keep(self, served: Served, ids: list[str], scores: Scores) -> None:
        assert scores.probabilities is not None
        self._log.add(served.name, served.version, ids, scores.labels, scores.probabilities)


def _explained(served: Served, codes: Floats) -> Explanations:
    if len(codes) > _MOST_EXPLAINED:
        raise OverLimitError(
            f"A request can explain at most {_MOST_EXPLAINED:,} rows. Send fewer, or use POST /predict/batch."
        )
    return served.explainer.explain(codes)


def _first(ids: list[str] | None) -> str | None:
    return ids[0] if ids else None


class _Held:
    """What a reading process keeps between calls."""

    query: Query
    """It waits for its model, which only the API's cache can name."""
    served: Served | None = None
    """The last model, so that it is not sent again for each request."""


def _parse(context: Context, parse: Parse, upload: Upload) -> tuple[str, list[str] | None, str | None]:
    _Held.query = parse(upload.read(FileLimits(context.settings, "max_predict_size")))
    # One id past the limit is enough to be refused by.
    ids = _Held.query.ids and _Held.query.ids[: _MOST_IDS + 1]
    return _Held.query.model, ids, _Held.served.id if _Held.served else None


def _answer(context: Context, sent: Served | None, upload: Upload) -> tuple[Answer, Sample, Scores]:
    query, served = _Held.query, sent or _Held.served
    assert served
    del _Held.query
    _Held.served, limits = served, FileLimits(context.settings, "max_predict_size")
    codes = query.codes(served.model.encoder, limits)
    limits.finish()
    explanations = _explained(served, codes) if query.explain else None
    scores = score_on_threads(served.model, codes, probabilities=query.probabilities or bool(query.ids))
    answer = query.answer(served, replace(scores, explanations=explanations))
    upload.path.write_bytes(answer.content)
    answer.content = b""
    return (
        answer,
        Sample(codes).thinned(),
        Scores(scores.labels, scores.probabilities if query.ids else None, None),
    )
