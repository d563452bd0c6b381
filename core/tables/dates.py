"""Dates as people write them, as seconds since 1970. A time with no zone is taken as UTC."""

import re
from datetime import UTC, date, datetime, time

from core.errors import quote
from core.tables.cells import MISSING_MARKS

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_PART = rf"([0-9]{{1,4}}|(?:{'|'.join(_MONTHS)})[a-z]*)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_WRITTEN = re.compile(
    rf"{_WEEKDAY}{_PART}([-/. ]) ?{_PART},?\2 ?{_PART}"
    r"(?:(?:t|,? )([0-9]{1,2})(:[0-9:.]+) ?([ap]m)? ?(z|utc|gmt|[-+][0-9:]+)?)?"
)


def looks_like_date(text: str) -> bool:
    match = _WRITTEN.fullmatch(text.lower())
    if not match:
        return False
    first, separator, middle, last = match.group(1, 2, 3, 4)
    has_name = not (first + middle).isdigit()
    # 1.2.10 and 1 2 10 are more often versions or codes.
    return 4 in (len(first), len(last)) or (
        len(last) == 2 and (has_name or separator in "/-" or len(first + middle) == 4)
    )


def as_seconds(cell: object, day_first: bool | None) -> float:
    """NaN for a missing value. `day_first` settles a date such as 03/04/2024."""
    if cell is None or (isinstance(cell, str) and cell.strip() in MISSING_MARKS):
        return float("nan")
    if isinstance(cell, date):
        cell = cell.isoformat()
    if isinstance(cell, str) and (match := _WRITTEN.fullmatch(cell.strip().lower())):
        first, _, middle, last, *clock = match.groups()
        orders = [day_first] if day_first is not None else [True, False]
        readings = {moment for order in orders if (moment := _read(first, middle, last, clock, order))}
        if len(readings) == 1:
            return readings.pop().timestamp()
        if readings:
            raise ValueError(f"{quote(cell)} may have the day or the month first. Write YYYY-MM-DD.")
    raise ValueError(f"{quote(cell)} is not a date. Write YYYY-MM-DD, or null for a missing value.")


def _read(first: str, middle: str, last: str, clock: list[str | None], day_first: bool) -> datetime | None:
    if len(first) == 4 and first.isdigit():
        year, month, day = first, middle, last
    elif not middle.isdigit() or (day_first and first.isdigit()):
        day, month, year = first, middle, last
    else:
        month, day, year = first, middle, last
    hour, rest, half, zone = clock
    try:
        full_year = datetime.strptime(year, "%y").year if len(year) == 2 else int(year)
        hours = int(hour or 0) % 12 + 12 * (half == "pm") if half else int(hour or 0)
        moment = time.fromisoformat(f"{hours:02}{rest or ':00'}{zone if zone and zone[0] in '+-' else ''}")
        calendar = date(full_year, int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1, int(day))
    except ValueError:
        return None
    return datetime.combine(calendar, moment, moment.tzinfo or UTC)
