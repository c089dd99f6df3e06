"""Dates as days since 1970, with the time of day as the fraction, and durations as seconds."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import numpy as np

from imbfw.core.base.arrays import Floats
from imbfw.core.reading.settings import DateOrder

_MONTHS = "january february march april may june july august september october november december"
_MONTH = {key: number for number, name in enumerate(_MONTHS.split(), 1) for key in (name, name[:3], name[:4])}
_DATE = re.compile(
    r"(\d{1,4}|[a-z]{3,9})([./-] ?| )(\d{1,2}|[a-z]{3,9})(?:[./,-] ?| )(\d{1,4})"
    r"(?:,?[ t](\d{1,2}):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?(?: ?(?:z|utc))?)?",
    re.IGNORECASE | re.ASCII,
)
_PERIOD = re.compile(r"(\d{4})(?:-(\d\d)|Q([1-4]))", re.ASCII)  # too like a code to make a column one of dates
_CLOCK = re.compile(
    r"(?:(-?\d{1,9}) days?,? )?([+-]?)(\d{1,9})(?::([0-5]\d))?(?::([0-5]\d(?:\.\d+)?))?"
    r" ?([ap]m)?(?:z|([+-]\d\d):?(\d\d))?",
    re.IGNORECASE | re.ASCII,
)
_COUNT = r"(\d{1,12}(?:\.\d+)?) ?"
_SPAN = re.compile(
    rf"P?(?:(-?\d{{1,9}}) ?d(?:ays?)?,? ?)?T?(?:{_COUNT}h(?:ours?|rs?)? ?)?(?:{_COUNT}m(?:inutes?|ins?)? ?)?"
    rf"(?:{_COUNT}s(?:econds?|ecs?)?)?",
    re.IGNORECASE | re.ASCII,
)
_SPAN_UNITS = 86_400, 3600, 60, 1
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
SECONDS_A_DAY = 86_400
ORDERS: tuple[DateOrder, ...] = ("day-first", "month-first")
CYCLES = {"weekday": 7, "month": 12, "hour": 24}


def is_date(cell: str, orders: Sequence[DateOrder] = ORDERS) -> bool:
    return not _PERIOD.fullmatch(cell) and any(days(cell, one, one) is not None for one in orders)


def days(cell: str, order: DateOrder, dotted: DateOrder = "day-first") -> float | None:
    """None if the cell is no date in that order. Dates that begin with the year or spell the month have just one.

    Dates such as 02.01.2024 have an order of their own, since by custom they begin with the day.
    """
    try:
        iso = cell[4:5] == "-" == cell[7:8]
        moment = datetime.fromisoformat(cell) if iso else _spelled_otherwise(cell, order, dotted)
    except (ValueError, KeyError, OverflowError):
        return None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH).total_seconds() / SECONDS_A_DAY


def place_in_cycle(dates: Floats, cycle: str) -> Floats:
    """The weekday from Monday, the month or the hour, counted from 0. A gap stays NaN."""
    hours = np.rint(np.nan_to_num(dates).astype(np.float64) * SECONDS_A_DAY).astype(np.int64) // 3600
    if cycle == "month":
        places = hours.astype("datetime64[h]").astype("datetime64[M]").astype(np.int64)
    else:
        places = hours if cycle == "hour" else hours // 24 + _EPOCH.weekday()
    return np.where(np.isnan(dates), np.nan, places % CYCLES[cycle])


def seconds(cell: str) -> float | None:
    """A duration, or a time of day as the time since midnight. None if the cell is neither."""
    if (match := _CLOCK.fullmatch(cell)) and (match[4] or match[5] or match[6]):
        whole_days, sign, hours, minutes, rest, half, zone, zone_minutes = match.groups()
        if rest and not minutes:  # only seconds have a fraction, as in 1:23.4
            hours, minutes = "0", hours
        time = _hours(hours, half) * 3600 + int(minutes or 0) * 60 + float(rest or 0)
        offset = int(zone) * 3600 + int(zone[0] + zone_minutes) * 60 if zone else 0
        return int(whole_days or 0) * SECONDS_A_DAY + (-time if sign == "-" else time) - offset
    if (match := _SPAN.fullmatch(cell)) and any(match.groups()):
        return sum(float(count or 0) * unit for count, unit in zip(match.groups(), _SPAN_UNITS, strict=True))
    return None


def _hours(hour: str | None, half: str | None) -> int:
    return int(hour or 0) % 12 + 12 * (half.lower() == "pm") if half else int(hour or 0)


def _spelled_otherwise(cell: str, order: DateOrder, order_if_dotted: DateOrder) -> datetime:
    if period := _PERIOD.fullmatch(cell):
        return datetime(int(period[1]), int(period[2]) if period[2] else 3 * int(period[3]) - 2, 1)
    match = _DATE.fullmatch(cell.lower())
    if not match:
        raise ValueError(cell)
    first, separator, second, third, hour, minute, rest, half = match.groups()
    dotted = separator[0] == "."
    order = order_if_dotted if dotted else order
    if first.isdigit() and (len(first) == 4 or order == "year-first"):
        year, month, day = first, second, third
    elif first.isalpha() or (order == "month-first" and second.isdigit()):
        month, day, year = first, second, third
    else:
        day, month, year = first, second, third
    is_version = dotted and len(first + second + third) < 6
    if len(year) not in (2, 4) or is_version or (separator == " " and month.isdigit()):
        raise ValueError(cell)
    century = 0 if len(year) == 4 else 1900 if int(year) > 68 else 2000  # as POSIX has it
    month_number = _MONTH[month] if month.isalpha() else int(month)
    moment = datetime(century + int(year), month_number, int(day), _hours(hour, half), int(minute or 0))
    return moment + timedelta(seconds=float(rest or 0))
