"""What every benchmark needs: a command line, a stopwatch and a table."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from benchmarks.catalogue import MissingSetsError

Row = Sequence[object]


def main(*sections: Callable[[Path], Iterable[Row]]) -> None:
    """Run the sections that the command line names. Each yields a table's header and then its rows.

    One that lacks a set stops there and says so. The others still run, and the exit status is 1.
    """
    parser = argparse.ArgumentParser()
    parser.add_argument(
        "--data", type=Path, required=True, help="The folder that benchmarks.build_data makes."
    )
    parser.add_argument("sections", nargs="*", help=", ".join(each.__name__ for each in sections))
    arguments = parser.parse_args()
    by_name = {each.__name__: each for each in sections}
    is_whole = True
    for name in arguments.sections or by_name:
        print(f"\n### {name}\n\n{by_name[name].__doc__}\n")
        try:
            _print_table(by_name[name](arguments.data))
        except MissingSetsError as error:
            print(f"\n{error}")
            is_whole = False
    if not is_whole:
        sys.exit(1)


def _print_table(rows: Iterable[Row]) -> None:
    for number, row in enumerate(rows):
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
