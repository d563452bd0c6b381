"""What every benchmark needs: a command line, a stopwatch and a table."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

Row = Sequence[object]


def main(*sections: Callable[[Path], Iterable[Row]]) -> None:
    """Run the sections that the command line names. Each yields a table's header and then its rows."""
    parser = argparse.ArgumentParser()
    parser.add_argument(
        "--data", type=Path, required=True, help="The folder that docs/benchmarks.md describes."
    )
    parser.add_argument("sections", nargs="*", help=", ".join(each.__name__ for each in sections))
    arguments = parser.parse_args()
    by_name = {each.__name__: each for each in sections}
    for name in arguments.sections or by_name:
        print(f"\n### {name}\n\n{by_name[name].__doc__}\n")
        for number, row in enumerate(by_name[name](arguments.data)):
            print("| " + " | ".join(map(str, row)) + " |", flush=True)
            if number == 0:
                print("|---" + "|---:" * (len(row) - 1) + "|")


def side_by_side(*contestants: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each one's median seconds. They take turns, so that a busy moment falls on all of them."""

    def seconds(run: Callable[[], object]) -> float:
        started = time.perf_counter()
        run()
        return time.perf_counter() - started

    times = [[seconds(run) for run in contestants] for _ in range(rounds)]
    return [statistics.median(each) for each in zip(*times, strict=True)]
