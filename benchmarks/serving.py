"""`/predict` under wrk, with every server on one core. Ours runs as shipped, with a key and metrics."""

import io
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import orjson
import pandas as pd
import pyarrow as pa

from benchmarks.data import synthetic
from benchmarks.harness import Row, main, side_by_side
from benchmarks.load import FRESH_ID, SERVER_CORE, Target
from benchmarks.server import COMMAND, Api, Service, database_in, eventually, free_port, pinned

_KEY = "benchmark"
_ROOT = Path(__file__).parents[1]
_PEERS = {
    "kserve": ["kserve==0.21.0"],
    "kserve_catboost": ["kserve==0.21.0", "catboost==1.2.10"],
    "mlserver": ["mlserver==1.7.0", "uvloop==0.21.0"],
}
_CORE_NEEDS = ["scikit-learn", "osqp", "clarabel", "pyarrow", "safetensors"]
_JSON = {"Content-Type": "application/json"}
_ROWS = synthetic(100_000)[0].round(4)


@contextmanager
def with_model(command: Path = COMMAND, database_url: str = "") -> Iterator[Api]:
    """A server with the model "numbers": 20 columns and 200 sigmoid nodes."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(database_url or f"sqlite:///{folder}/db", Path(folder), api_key=_KEY) as service,
    ):
        service.command = command
        with pinned(SERVER_CORE):
            api = service.serve()
        api.headers["Authorization"] = f"Bearer {_KEY}"
        rows, labels = synthetic(5000)
        api.upload(_frame(rows).assign(label=labels).to_csv(index=False), name="numbers")
        api.train(dataset="numbers", params={"layer": "sigmoid", "nodes": 200})
        yield api


@contextmanager
def peer_server(name: str, artifact: Path) -> Iterator[str]:
    """Each peer has an environment of its own, made on first use. Yields its address."""
    environment = Path(os.environ.get("PEER_ENVIRONMENTS", _ROOT / ".venv")) / name
    if not environment.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run(
            [environment / "bin/pip", "install", "--quiet", *_PEERS[name], *_CORE_NEEDS], check=True
        )
    port, script = free_port(), _ROOT / "benchmarks" / "peer_servers" / f"with_{name}.py"
    with pinned(SERVER_CORE):
        command = [str(each) for each in (environment / "bin/python", script, artifact, port)]
        process = subprocess.Popen(
            command,
            cwd=artifact.parent,
            env=os.environ | {"PYTHONPATH": str(_ROOT)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    try:
        eventually(lambda: httpx.get(f"http://127.0.0.1:{port}/v2/models/peer/ready").is_success)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()


def _frame(rows: Any) -> pd.DataFrame:
    return pd.DataFrame(rows).add_prefix("x")


def _target(api: Api, path: str, body: Any, headers: dict[str, str] = _JSON) -> Target:
    content = body if isinstance(body, bytes) else orjson.dumps(body)
    return Target(f"{api.base_url}{path}", content, headers | {"Authorization": f"Bearer {_KEY}"})


def _arrays(api: Api, count: int, **options: Any) -> Target:
    return _target(api, "/predict", {"model": "numbers", "rows": _ROWS[:count].tolist(), **options})


def _arrow(api: Api, count: int) -> Target:
    table, sink = pa.Table.from_pandas(_frame(_ROWS[:count])).replace_schema_metadata(), io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return _target(
        api,
        "/predict?model=numbers",
        sink.getvalue(),
        {"Content-Type": "application/vnd.apache.arrow.stream"},
    )


def _inference(count: int, **tensor: Any) -> dict[str, Any]:
    tensor = tensor or {"data": _ROWS[:count].ravel().tolist()}
    return {
        "inputs": [{"name": "rows", "shape": [count, 20], "datatype": "FP64", **tensor}],
        "outputs": [{"name": "predictions"}],
    }


def _tensors(api: Api, count: int) -> Target:
    data = _ROWS[:count].tobytes()
    header = orjson.dumps(_inference(count, parameters={"binary_data_size": len(data)}))
    return _target(
        api, "/v2/models/numbers/infer", header + data, {"Inference-Header-Content-Length": str(len(header))}
    )


def _post(target: Target) -> Any:
    return (
        httpx.post(target.url, content=target.body, headers=dict(target.headers), timeout=300)
        .raise_for_status()
        .json()
    )


def peers(_: Path) -> Iterator[Row]:
    """Requests a second, and the median and p99 in ms, over 16 connections: the middle of three turns."""
    with ExitStack() as stack:
        api = stack.enter_context(with_model())
        artifact = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "model"
        artifact.write_bytes(api.get("/models/numbers/artifact").content)
        kserve, mlserver = (
            stack.enter_context(peer_server(name, artifact)) for name in ("kserve", "mlserver")
        )
        yield "Request", "Server", "A second", "Median", "p99", "÷ best peer"
        for count in (1, 1000):
            targets = {
                "KServe": Target(
                    f"{kserve}/v1/models/peer:predict",
                    orjson.dumps({"instances": _ROWS[:count].tolist()}),
                    _JSON,
                ),
                "MLServer": Target(
                    f"{mlserver}/v2/models/peer/infer", orjson.dumps(_inference(count)), _JSON
                ),
                "twinserve, JSON": _arrays(api, count),
            }
            if count > 1:
                targets |= {
                    "twinserve, Arrow": _arrow(api, count),
                    "twinserve, binary tensor": _tensors(api, count),
                }
            answers = [
                reply.get("predictions") or reply["outputs"][0]["data"]
                for reply in map(_post, targets.values())
            ]
            if any(each != answers[0] for each in answers):
                raise RuntimeError("The servers' predictions differ.")
            turns = zip(*([target.drive() for target in targets.values()] for _ in range(3)), strict=True)
            loads = [sorted(each, key=lambda load: load.rate)[1] for each in turns]
            best = max(load.rate for load in loads[:2])
            for name, load in zip(targets, loads, strict=True):
                yield (
                    f"{count:,} × 20",
                    name,
                    f"{load.rate:,.0f}",
                    f"{load.median_ms:.2f}",
                    f"{load.p99_ms:.2f}",
                    f"{load.rate / best:.1f}",
                )


def request_forms(api: Api, data: Path) -> dict[str, Callable[[int], Target]]:
    """For each form of request, what makes one of so many rows."""
    adult = pd.read_csv(data / "large" / "adult.csv.gz")
    people = pd.concat([adult[adult.isna().any(axis=1)][:1], adult, adult, adult]).drop(columns="class")
    api.upload(data / "large" / "adult.csv.gz")
    api.train(dataset="adult")

    def objects(model: str, frame: pd.DataFrame, count: int) -> Target:
        return _target(
            api,
            "/predict",
            {"model": model, "rows": orjson.loads(frame[:count].to_json(orient="records"))},
        )

    return {
        "Arrays": partial(_arrays, api),
        "Arrays, with probabilities": partial(_arrays, api, probabilities=True),
        "Objects": partial(objects, "numbers", _frame(_ROWS)),
        "`adult` objects, with categories and missing values": partial(objects, "adult", people),
        "CSV": lambda count: _target(
            api,
            "/predict?model=numbers",
            _frame(_ROWS[:count]).to_csv(index=False).encode(),
            {"Content-Type": "text/csv"},
        ),
        "Arrow": partial(_arrow, api),
        "`/v2`, JSON": lambda count: _target(api, "/v2/models/numbers/infer", _inference(count)),
        "`/v2`, binary tensor": partial(_tensors, api),
    }


def forms(data: Path) -> Iterator[Row]:
    """Requests a second for each other form of request, and ms for one of 100,000 rows."""
    with with_model() as api:
        yield "Form", "1 row", "1,000 rows", "100,000 rows, ms"
        for name, make in request_forms(api, data).items():
            seconds = side_by_side(partial(_post, make(100_000)), rounds=3)[0]
            yield name, *(f"{make(count).drive(1).rate:,.0f}" for count in (1, 1000)), f"{1000 * seconds:.0f}"


def ids(_: Path) -> Iterator[Row]:
    """One-row requests a second without and with `ids`, on TWINSERVE_DATABASE_URL or else SQLite."""
    yield "Round", "Without", "With", "Share", "p99 with, ms"
    with tempfile.TemporaryDirectory() as folder, with_model(database_url=database_in(Path(folder))) as api:
        for number in (1, 2, 3):
            plain, kept = _arrays(api, 1).drive(5), _arrays(api, 1, ids=[FRESH_ID]).drive(5)
            # This waits until all are written, so that the next round does not pay for them.
            api.post("/models/numbers/outcomes", json={"ids": [], "labels": []}).raise_for_status()
            yield (
                number,
                f"{plain.rate:,.0f}",
                f"{kept.rate:,.0f}",
                f"{kept.rate / plain.rate:.2f}",
                f"{kept.p99_ms:.1f}",
            )


def interference(_: Path) -> Iterator[Row]:
    """The p99 of one-row requests, in ms, while heavy work shares the server's core."""
    rows, labels = synthetic(200_000)
    file = _frame(rows).assign(label=labels).to_csv(index=False).encode()
    with with_model() as api:
        small, large = _arrays(api, 1), _arrays(api, 100_000)
        api.upload(file, name="large")
        yield "While", "1 connection", "16 connections"

        def p99s() -> list[str]:
            return [f"{small.drive(3, connections).p99_ms:.2f}" for connections in (1, 16)]

        yield "Idle", *p99s()
        job = api.post("/train", json={"dataset": "large", "params": {"nodes": 2000}}).json()
        yield "Training on 200,000 rows", *p99s()
        api.post(f"/jobs/{job['id']}/cancel").raise_for_status()
        for name, work in (
            ("Serving 100,000-row requests", partial(_post, large)),
            ("Uploading 80 MB", partial(api.upload, file)),
        ):
            with _repeating(work):
                figures = p99s()
            yield name, *figures


@contextmanager
def _repeating(work: Callable[[], object]) -> Iterator[None]:
    is_over = threading.Event()

    def repeat() -> None:
        while not is_over.is_set():
            work()

    with ThreadPoolExecutor(1) as pool:
        repeating = pool.submit(repeat)
        try:
            yield
        finally:
            is_over.set()
        repeating.result()


if __name__ == "__main__":
    main(peers, forms, ids, interference)
