"""Many calls across the routes at the same moment, each on a connection of its own."""

import asyncio
import json
import time
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

from benchmarks.server import Api


@dataclass(frozen=True)
class Call:
    line: str
    """The method and the path."""
    expected: str
    """Text that a right answer holds."""
    body: Any = ""


@dataclass(frozen=True)
class Ending:
    call: Call
    status: int
    text: str
    seconds: float

    @property
    def is_right(self) -> bool:
        return self.status < 300 and self.call.expected in self.text


def mixed_calls(name: str, row: list[float], label: str, file: str) -> list[Call]:
    """For a model and a dataset called `name`, which gives `row` that `label`. `file` is a small CSV."""
    tensor = {"name": "rows", "shape": [1, len(row)], "datatype": "FP64", "data": row}
    quick = {"dataset": name, "model": "burst", "algorithm": "lstelm", "params": {"layer": "linear"}}
    return [
        Call(f"GET /models/{name}", '"accuracy"'),
        Call("POST /predict", f'["{label}"]', {"model": name, "rows": [row]}),
        Call("GET /jobs?limit=5", '"items"'),
        Call("POST /datasets?name=burst", '"preview"', file),
        Call(f"GET /datasets/{name}", '"preview"'),
        Call(f"POST /v2/models/{name}/infer", f'["{label}"]', {"inputs": [tensor]}),
        Call("POST /train", '"kind":"train"', quick),
        Call(f"GET /models/{name}/suspects?limit=5", '"score"'),
        Call(f"PUT /models/{name}/aliases/burst", '"version":1', {"version": 1}),
        Call(f"GET /models/{name}/drift", '"features"'),
        Call("GET /metrics", "twinserve_queue_depth"),
        Call(f"GET /models/{name}/artifact", "sha256"),
        Call("POST /predict/batch", '"kind":"predict"', {"model": name, "dataset": name}),
        Call(f"GET /console/models/{name}", "Confusion matrix"),
        Call("GET /models", '"items"'),
    ]


def burst(api: Api, calls: list[Call], count: int) -> tuple[list[Ending], list[Ending]]:
    """How `count` of the calls ended, and how the probes of `/readyz` did that were sent meanwhile."""

    async def send(call: Call) -> Ending:
        body = (call.body if isinstance(call.body, str) else json.dumps(call.body)).encode()
        head = f"{call.line} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: {len(body)}"
        kind = "text/csv" if isinstance(call.body, str) else "application/json"
        started = time.perf_counter()
        reader, writer = await asyncio.open_connection(api.base_url.host, api.base_url.port)
        writer.write(f"{head}\r\nContent-Type: {kind}\r\n\r\n".encode() + body)
        reply = (await asyncio.wait_for(reader.read(), 120)).decode(errors="replace")
        writer.close()
        return Ending(call, int(reply.split(" ", 2)[1]), reply, time.perf_counter() - started)

    async def send_all() -> tuple[list[Ending], list[Ending]]:
        endings, probes = asyncio.gather(*map(send, islice(cycle(calls), count))), []
        while not endings.done():
            await asyncio.sleep(0.05)
            probes.append(await send(Call("GET /readyz", '"ok"')))
        return await endings, probes

    return asyncio.run(send_all())
