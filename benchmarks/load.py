"""Drive a server on this machine with wrk, from the last core."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

SERVER_CORE, *_, CLIENT_CORE = sorted(os.sched_getaffinity(0))

FRESH_ID = "@id@"
"""In a body, each request replaces this with an id of its own. They come in no order, as UUIDs would."""

_SCRIPT = """
wrk.method = "POST"
wrk.body = io.open("body", "rb"):read("*a")
local from, to = wrk.body:find("@id@", 1, true)
if from then
  local before, after, run, count = wrk.body:sub(1, from - 1), wrk.body:sub(to + 1), os.time(), 0
  math.randomseed(run)
  request = function()
    count = count + 1
    return wrk.format(nil, nil, nil, before .. math.random(1e9) .. "-" .. run .. "-" .. count .. after)
  end
end
done = function(summary, latency)
  local errors = summary.errors
  print(summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
    errors.status + errors.connect + errors.read + errors.write + errors.timeout)
end
"""


@dataclass(frozen=True)
class Load:
    rate: float
    median_ms: float
    p99_ms: float


@dataclass(frozen=True)
class Target:
    url: str
    body: bytes
    headers: Mapping[str, str]

    def drive(self, seconds: int = 2, connections: int = 16) -> Load:
        headers = [part for name, value in self.headers.items() for part in ("-H", f"{name}: {value}")]
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "body").write_bytes(self.body)
            (Path(folder) / "post.lua").write_text(_SCRIPT)
            wrk = [
                "wrk",
                "-t1",
                f"-c{connections}",
                f"-d{seconds}",
                "--timeout=30",
                "-spost.lua",
                *headers,
                self.url,
            ]
            output = subprocess.check_output(["taskset", "-c", str(CLIENT_CORE), *wrk], cwd=folder, text=True)
        *figures, failures = map(float, output.splitlines()[-1].split())
        if failures:
            raise RuntimeError(f"{failures:.0f} requests to {self.url} failed.")
        return Load(*figures)
