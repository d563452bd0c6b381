"""This checkout beside the last release, which is installed from git on first use."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from benchmarks.harness import Row, main, side_by_side
from benchmarks.service import fresh_service
from benchmarks.serving import request_forms, with_model

_RELEASE = "f817dbc"
_ROOT = Path(__file__).parents[1]


def _released_command() -> Path:
    environment = _ROOT / ".venv" / _RELEASE
    if not environment.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        wanted = ["--constraint", f"{_ROOT}/constraints.txt", f"git+{_ROOT.as_uri()}@{_RELEASE}"]
        subprocess.run([f"{environment}/bin/pip", "install", "--quiet", *wanted], check=True)
    return environment / "bin" / "twinserve"


def serving(data: Path) -> Iterator[Row]:
    """Requests a second as a multiple of the release's: the median of five turns each."""
    with with_model() as ours, with_model(_released_command()) as theirs:
        our_forms, their_forms = request_forms(ours, data), request_forms(theirs, data)
        yield "Form", "1 row", "1,000 rows"
        for name in our_forms:
            pairs = [(our_forms[name](count), their_forms[name](count)) for count in (1, 1000)]
            ratios = [median(new.drive(1).rate / old.drive(1).rate for _ in range(5)) for new, old in pairs]
            yield name, *(f"{each:.2f}" for each in ratios)


def wide(_: Path) -> Iterator[Row]:
    """Seconds to upload a CSV file of 5,000 columns and 200 rows."""
    rng, shape = np.random.default_rng(0), (200, 4999)
    tables = {
        "Fractions": rng.normal(size=shape).round(4),
        "Counts": rng.poisson(30, shape),
        "Categories": rng.choice(["AA", "AG", "GG"], shape),
    }
    with fresh_service() as ours, fresh_service() as theirs:
        theirs.command = _released_command()
        servers = ours.serve(), theirs.serve()
        yield "Cells", "Seconds", "0.1.0, seconds", "Ratio"
        for name, cells in tables.items():
            file = pd.DataFrame(cells).add_prefix("x").assign(y=rng.integers(0, 2, 200)).to_csv(index=False)
            new, old = side_by_side(*(partial(api.upload, file) for api in servers))
            yield name, f"{new:.2f}", f"{old:.2f}", f"{new / old:.2f}"


if __name__ == "__main__":
    main(serving, wide)
