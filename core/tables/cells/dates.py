"""Dates as people write them, as seconds since 1970. A time with no zone is taken as UTC.

A date is a year, a month and perhaps a day, with anything but letters and digits between them, and a time
anywhere among them. Four digits are the year and a name is the month. The column's order places the rest.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Literal

import numpy as np
import pyarrow as pa

from core.arrays import Floats
from core.errors import quote
from core.tables.cells.missing import filled
from core.tables.cells.parsed import Parsed
from core.tables.cells.tally import Tally
from core.tables.cells.times import CLOCK, clock_seconds, with_colons
from core.tables.columns import as_floats

Reading = tuple[int, int, int, float]
"""Year (below 100 if it had two digits), month, day, and seconds after that day's midnight in UTC."""

_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, start=1)
    for name in names.split()
    for length in (3, 4, None)
    if name[:length] != "jui"
}
_ISO = re.compile(r"[0-9]{4}(-[0-9]{2}-[0-9]{2}|[0-9]{4}|-W[0-9]{2}(-[1-7])?)([T ][0-9].*)?")
_ZONES = {
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "cet": 1,
    "cest": 2,
    "jst": 9,
    "edt": -4,
    "est": -5,
    "cdt": -5,
    "cst": -6,
}
_ZONES |= {"mdt": -6, "mst": -7, "pdt": -7, "pst": -8}
_TIME = re.compile(
    rf"(?<![0-9])(?=[0-9]{{1,2}}[:h]){CLOCK} ?({'|'.join(_ZONES)})? ?"
    r"(?:([-+])([0-9]{1,2}):?([0-9]{2})?(?: \([a-z ]+\)| [a-z]{3,4}$)?)?(?![0-9])"
)
_DOTTED_TIME = re.compile(r"(?<=[0-9]{2}[- ])[0-9]{1,2}(\.[0-9]{2}){1,2}$")
_YEAR_AND_MONTH = re.compile(r"^([0-9]{4}) ?[m年년] ?([0-9]{1,2})[月월]?$")
_FILLER = re.compile(
    r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=[0-9])(st|nd|rd|th|t)\b|\b(of|at|de)\b|[年月日년월일]"
)
_PARTS = re.compile(r"[0-9]+|[^\W0-9_]+")
_QUARTER = re.compile(r"q([1-4])[-/ ]?([0-9]{4})|([0-9]{4})[-/ ]?q([1-4])")
_SHAPE = re.compile(
    r"[0-9]{4}[-/][0-9]{1,2}|[0-9]{1,2}[-/][0-9]{4}|[0-9]+([-/])[0-9]+\1[0-9]+|(?:[0-9]{2}\.){2}[0-9]{2}"
    r"|[01][0-9]\.(?:19|20)[0-9]{2}"
)
"""Dates that have no name and no four-digit year. 1.2.10 and 1 2 10 are more often versions or codes."""
_MEANT = re.compile(r"[0-9]{4}([-/.])[0-9]{2}\1[0-9]{2}|[0-9]{2}([-/.])[0-9]{2}\2[0-9]{4}")
_FIRST_SECOND, _LAST_SECOND = -62_135_596_800, 253_402_300_800
_SERIAL = re.compile(r"[0-9]{5}(\.[0-9]+)?")
_SERIAL_ZERO, _SERIAL_OF_2000 = datetime(1899, 12, 30), 36_526
_YEARS_AHEAD = 10
"""Due dates and expiry dates may lie this far in the future."""


@dataclass(frozen=True)
class DateFormat:
    order: str = ""
    """Such as "dmy". Empty if the column did not show it."""
    first_year: int | None = None
    """Of the hundred in which a two-digit year lies."""
    has_serials: bool = False
    """Whether a bare number counts days, as in a spreadsheet."""
    kind: Literal["date"] = "date"

    def parse(self, cells: pa.ChunkedArray, day_first: bool | None) -> Parsed:
        if not pa.types.is_timestamp(cells.type):
            texts = filled(cells)
            try:
                texts[:100].cast(pa.timestamp("us"))
                cells = texts.cast(pa.timestamp("us"))
            except pa.ArrowInvalid:
                return self._parse_texts(Tally.of(texts), day_first)
        seconds = as_floats(cells)
        is_outside = (seconds < _FIRST_SECOND) | (seconds >= _LAST_SECOND)
        seconds = np.where(is_outside, np.nan, seconds)
        return Parsed(seconds, self._learned(seconds, _order_of(day_first)), np.flatnonzero(is_outside))

    def _parse_texts(self, tally: Tally, day_first: bool | None) -> Parsed:
        if self.has_serials:
            tally = tally.respelt(
                [from_serial(each) if _SERIAL.fullmatch(each) else each for each in tally.texts]
            )
        (order, readings), *rivals = _best_orders(tally.texts, _order_of(day_first), self.order).items()
        years, months, days, clock = np.array([each or (np.nan,) * 4 for each in readings]).reshape(-1, 4).T
        is_short = years < 100
        if is_short.any():
            first = self.first_year or _first_year(years[is_short])
            years = np.where(is_short, first + (years - first) % 100, years)
        starts = (
            np.nan_to_num(12 * (years - 1970) + months - 1).astype("datetime64[M]").astype("datetime64[s]")
        )
        seconds = starts.astype(float) + 86_400 * (days - 1) + clock
        seconds[(seconds < _FIRST_SECOND) | (seconds >= _LAST_SECOND)] = np.nan
        values, unreadable = tally.by_row(seconds)
        parsed = Parsed(values, self._learned(seconds, "" if rivals else order), unreadable)
        if differing := [at for _, other in rivals for at, each in enumerate(other) if each != readings[at]]:
            row = int(np.argmax(tally.indices == differing[0]))
            parsed.doubt = row, "may have the day or the month first", "Set day_first, or write YYYY-MM-DD."
        if is_short.any():
            read_as = np.datetime64(int(seconds[at := int(is_short.argmax())]), "s").astype("datetime64[D]")
            parsed.notes.append(f"has two-digit years: {quote(tally.texts[at])} is read as {read_as}.")
        return parsed

    def _learned(self, seconds: Floats, order: str) -> "DateFormat":
        """Later two-digit years are put in the century that is centred on these dates."""
        first_year = self.first_year
        if first_year is None and (years := 1970 + seconds[~np.isnan(seconds)] // 31_556_952).size:
            first_year = (
                int((years.min() + years.max() + 1) / 2 if np.ptp(years) < 100 else np.median(years)) - 50
            )
        return replace(self, order=order or self.order, first_year=first_year)


def iso_seconds(text: str) -> float | None:
    """None for any text that is not a date in ISO 8601."""
    if _ISO.fullmatch(text):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text)
            return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).timestamp()
    return None


def sure_seconds(text: str) -> float | None:
    """None unless it is a date with a full year that every order reads alike, such as Mar-2018."""
    if (seconds := iso_seconds(text)) is not None:
        return seconds
    reading, *others = {_read(text, order) for order in ("dmy", "mdy", "ymd")}
    if others or not reading or not 100 <= reading[0] < 9999:
        return None
    return datetime(*reading[:3], tzinfo=UTC).timestamp() + reading[3]


def from_serial(days: str | float) -> str:
    """A spreadsheet's count of days, in ISO 8601."""
    return (_SERIAL_ZERO + timedelta(seconds=round(86_400 * float(days)))).isoformat()


def may_be_serials(numbers: Floats) -> bool:
    """Whether, as a spreadsheet's counts of days, they would all be recent dates. So may salaries be."""
    latest = (datetime.now() - _SERIAL_ZERO).days + 365 * _YEARS_AHEAD
    return (
        not numbers[0] < _SERIAL_OF_2000
        and _SERIAL_OF_2000 <= np.fmin.reduce(numbers) < np.fmax.reduce(numbers) < latest
    )


def is_date(text: str) -> bool:
    """Or is plainly meant for one, as 2024-02-30 is."""
    return any(_read(text, order) for order in ("dmy", "mdy", "ymd")) or bool(_MEANT.fullmatch(text))


def _order_of(day_first: bool | None) -> str:
    return {True: "dmy", False: "mdy", None: ""}[day_first]


def _best_orders(texts: list[str], given: str, usual: str) -> dict[str, list[Reading | None]]:
    """The readings in each order that fits as many of the texts as any does."""
    readings = {}
    for order in [given] if given else dict.fromkeys(filter(None, (usual, "dmy", "mdy", "ymd"))):
        readings[order] = [_read(text, order) for text in texts]
        if order == usual and all(readings[order]):
            return {order: readings[order]}
    misses = {order: each.count(None) for order, each in readings.items()}
    best = {order: each for order, each in readings.items() if misses[order] == min(misses.values())}
    if len(best) > 1 and "ymd" in best:
        # Two-digit years seldom come first. They do where the last part runs through a month's days, and
        # the first keeps to fewer, recent years.
        years_first = best.pop("ymd")
        years, days = ({each[part] for each in years_first if each} for part in (0, 2))
        are_days = len(days) >= 20 and max(days) >= 28 and len(days) > len(years)
        if are_days and 1 < max(years) <= date.today().year % 100 + 1:
            return {"ymd": years_first}
    return best


def _first_year(years: Floats) -> int:
    """The century starts after the longest run of unused years, and as late as keeps it out of the future."""
    used = np.unique(years)
    gaps = np.diff(used, prepend=used[-1] - 100)
    start, span, now = int(used[gaps.argmax()]), int(100 - gaps.max()), date.today().year
    latest_start = min(now + 1, now + _YEARS_AHEAD - span)
    return latest_start - (latest_start - start) % 100


def _read(text: str, order: str) -> Reading | None:
    if len(text) > 80:
        return None
    if (
        seconds := iso_seconds(f"{text[:8]}T{text[8:]}" if len(text) == 14 and text.isdigit() else text)
    ) is not None:
        return 1970, 1, 1, seconds
    text, clock = _DOTTED_TIME.sub(lambda time: time[0].replace(".", ":"), with_colons(text.lower())), 0.0
    if time := _TIME.search(text):
        *reading, zone, sign, hours, minutes = time.groups()
        if (since_midnight := clock_seconds(*reading)) is None or since_midnight > 86_400:
            return None
        clock = since_midnight - 3600 * _ZONES.get(zone, 0)
        clock -= (-1 if sign == "-" else 1) * (3600 * int(hours or 0) + 60 * int(minutes or 0))
        text = f"{text[: time.start()]} {text[time.end() :]}"
    day = _read_day(text, order)
    return day and (*day, clock)


@lru_cache(20_000)
def _read_day(text: str, order: str) -> tuple[int, int, int] | None:
    text = _FILLER.sub(" ", _YEAR_AND_MONTH.sub(r"\1-\2", text)).strip(" ,:")
    if quarter := _QUARTER.fullmatch(text):
        return int(quarter[2] or quarter[3]), 3 * int(quarter[1] or quarter[4]) - 2, 1
    parts = _PARTS.findall(text)
    numbers, names = (
        [each for each in parts if each.isdigit()],
        [each for each in parts if not each.isdigit()],
    )
    has_year = any(len(each) == 4 for each in numbers)
    if (
        len(parts) not in (2, 3)
        or len(names) > 1
        or not (names or _SHAPE.fullmatch(text) or has_year & len(parts) % 2)
    ):
        return None
    if len(parts) == 2:
        # "Sep-63" is a spreadsheet's month, but "Sep 12" and "12-Sep" may be days.
        if not has_year and not re.fullmatch(r"\D+[-/'][0-9]{2}", text):
            return None
        order = "ym" if len(parts[0]) == 4 and parts[0].isdigit() else "my"
    elif has_year:
        order = "ymd" if len(parts[0]) == 4 and parts[0].isdigit() else order.replace("y", "") + "y"
    found = dict(zip(order.replace("m", "") if names else order, numbers, strict=True))
    with suppress(KeyError, ValueError):
        year, month, day = (
            int(found["y"]),
            _MONTHS[names[0]] if names else int(found["m"]),
            int(found.get("d", 1)),
        )
        if len(found["y"]) == 2 or (len(found["y"]) == 4 and year >= 100):
            return year, month, date(year if year >= 100 else 2000 + year, month, day).day
    return None
