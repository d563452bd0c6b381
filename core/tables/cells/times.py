"""Times of day and durations, as seconds: 11:09, 1:00 AM, 02:50:58, 1h 46m, 2 days 03:00:00 and PT1H30M."""

import math
import re
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa

from core.tables.cells.missing import filled
from core.tables.cells.parsed import Parsed
from core.tables.cells.plain import PLAIN
from core.tables.cells.tally import Tally

CLOCK = r"([0-9]{1,4})[:h]([0-5][0-9])(?::([0-6][0-9]))?([.,][0-9]+)? ?(?:([ap])\.?m\b\.?)?"
"""In lower case. Its groups are the arguments of `clock_seconds`."""

_CLOCK = re.compile(rf"{CLOCK}(?:z|utc|gmt|uhr|h|hrs)?")
_LOOSE_CLOCK = re.compile(r"(?<![0-9:.])([0-9]{1,2})((?:\.[0-9]{2}){0,2})(?=(\.[0-9]+)? ?[ap]\.?m\b)")
_UNITS = {
    "w|wks?|weeks?": 604_800,
    "d|days?": 86_400,
    "h|hrs?|hours?": 3600,
    "m|mins?|minutes?": 60,
    "s|secs?|seconds?": 1,
    "ms": 0.001,
}
_AMOUNT = re.compile(
    rf"([0-9]+(?:\.[0-9]+)?) ?(?:{'|'.join(f'({names})' for names in _UNITS)})(?![a-su-z]|[0-9]{{2}}$)"
    r"(?:[t,. ]|and)*\+?"
)
_SECONDS = list(_UNITS.values())


@dataclass(frozen=True)
class TimeFormat:
    short_form: Literal["", "h:mm", "m:ss"] = ""
    """What 3:45 means. Empty until the column has shown it."""
    kind: Literal["time"] = "time"

    def parse(self, cells: pa.ChunkedArray) -> Parsed:
        """A bare number is seconds."""
        tally = Tally.of(filled(cells))
        form = self.short_form or _short_form(tally.texts)
        seconds = [
            float(each) if PLAIN.fullmatch(each) else _read(each.lower(), form) for each in tally.texts
        ]
        values, unreadable = tally.by_row([each if math.isfinite(each) else math.nan for each in seconds])
        return Parsed(values, TimeFormat(form), unreadable, notes=["holds times, which are read as seconds."])


def is_time(text: str) -> bool:
    return not math.isnan(_read(text.lower(), "h:mm"))


def clock_seconds(
    hours: str, minutes: str, seconds: str | None, fraction: str | None, half: str | None
) -> float | None:
    if half and int(hours) > 12:
        return None
    whole_hours = int(hours) % 12 + 12 * (half == "p") if half else int(hours)
    return 3600 * whole_hours + 60 * int(minutes) + int(seconds or 0) + float(f"0.{(fraction or '')[1:]}")


def with_colons(text: str) -> str:
    """3 pm and 3.15 pm as 3:00 pm and 3:15 pm."""
    return _LOOSE_CLOCK.sub(lambda time: time[1] + (time[2].replace(".", ":") or ":00"), text)


def _short_form(texts: list[str]) -> Literal["h:mm", "m:ss"]:
    """Minutes come first in 3:45.2, and in 59:30 beside 1:02:03."""
    clocks = [match for text in texts if (match := _CLOCK.fullmatch(text))]
    short = [each for each in clocks if not each[3]]
    is_race = len(short) < len(clocks) and any(int(each[1]) > 24 for each in short)
    return "m:ss" if is_race or any(each[4] for each in short) else "h:mm"


def _read(text: str, short_form: str) -> float:
    """Any amounts, and then perhaps a clock. NaN for anything else."""
    sign, text = -1 if text.startswith("-") else 1, text[text.startswith(("-", "+")) :]
    if (is_iso := text.startswith("p")) and "m" in text.partition("t")[0]:
        return math.nan  # months, which have no one length
    text, total, end = with_colons(text.removeprefix("p").removeprefix("t")), 0.0, 0
    while amount := _AMOUNT.match(text, end):
        total, end = total + float(amount[1]) * _SECONDS[(amount.lastindex or 0) - 2], amount.end()
    if clock := None if is_iso else _CLOCK.fullmatch(text, end):
        first, second, third, fraction, half = clock.groups()
        is_minutes = short_form == "m:ss" and not (third or half or end)
        seconds = clock_seconds(
            *(("0", first, second) if is_minutes else (first, second, third)), fraction, half
        )
        # Python and pandas write an hour below zero as "-1 day, 23:00:00".
        return math.nan if seconds is None else sign * total + (1 if end else sign) * seconds
    return sign * total if 0 < end == len(text) else math.nan
