"""Drive a server on this machine with wrk, from the last core."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

SERVER_CORE, *_, CLIENT_CORE = sorted(os.sched_getaffinity(0))

_SCRIPT = """
wrk.method = "POST"
wrk.body = io.open("body", "rb"):read("*a")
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
