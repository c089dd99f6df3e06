"""What each column is. Only the column's own name, place and values decide, never the labels."""

import re
from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Floats, dense
from imbfw.core.base.errors import ImbfwError
from imbfw.core.reading.dates import ORDERS, days, is_date
from imbfw.core.reading.numbers import is_missing, is_number
from imbfw.core.reading.settings import DateOrder, Reading
from imbfw.core.reading.sheet import Sheet
from imbfw.core.reading.source import quoted

type Kind = Literal[
    "number", "category", "date", "day-first", "month-first", "row number", "row name", "empty", "ignored"
]
DATES: tuple[Kind, ...] = ("date", *ORDERS)  # plain "date" where the order made no difference
UNUSED: tuple[Kind, ...] = ("row number", "row name", "empty", "ignored")

NEARLY_ALL = 0.8  # the share of distinct values from which a column may be telling rows apart
FEW = 10  # fewer values than this show no pattern
_ID_NAME = re.compile(
    r"(?i:|#|unnamed: ?\d+|index|idx|row|row.?(num(ber)?|names?)|(.*[\W_])?(id|uuid|guid|key|no|nr|number|serial)\.?"
    r"|id[\W_].*)|.*[a-z](Id|ID|No|Number)"
)
_WITH_UNIT = re.compile(r"[-−]?\d+(?:[.,]\d+ ?| )(?:[^\W\d]|[°/²³]){1,6}")
_FRACTION = re.compile(r"\d[.,]\d")


def kinds_of(sheet: Sheet, settings: Reading, settled: set[int], kept: set[int]) -> dict[int, Kind]:
    """Every column outside `settled` that is not simply a number. Those in `kept` stay features."""
    kinds: dict[int, Kind] = {}
    counters = [] if sheet.matrix else _mostly_distinct_integers(sheet)
    for position in counters:
        if position not in settled | kept and _numbers_rows(sheet, position, len(counters) == 1):
            kinds[position] = "row number"
    for position in [] if sheet.matrix else empty_columns(sheet):
        if position not in settled:
            kinds[position] = "empty"
    for position in sheet.texts.keys() - settled - kinds.keys():
        kinds[position] = _text_kind(sheet, position, settings, position in kept)
    return kinds


def empty_columns(sheet: Sheet) -> list[int]:
    gaps = sheet.numeric[np.isnan(dense(sheet.numbers[:1]).ravel())].tolist()
    empty = [position for position in gaps if np.isnan(sheet.numbers_at(position)).all()]
    return empty + [position for position, text in sheet.texts.items() if text.is_empty]


def has_id_name(sheet: Sheet, position: int) -> bool:
    return sheet.names is not None and bool(_ID_NAME.fullmatch(sheet.names[position][-100:]))


def date_order(sheet: Sheet, position: int, settings: Reading) -> DateOrder | None:
    """The one order in which the column's cells are all dates; None where both give the same."""
    if settings.date_order:
        return settings.date_order
    text = sheet.text(position)
    if text.iso_days is not None:
        return None
    open_question = None
    for value in text.counts:
        if value[4:5] != "-":
            day_first, month_first = (days(value, order) for order in ORDERS)
            if (day_first is None) != (month_first is None):
                return ORDERS[day_first is None]
            open_question = open_question or (value if day_first != month_first else None)
    if open_question:
        raise ImbfwError(
            f"{sheet.where(text.first_row(open_question), position)}: {quoted(open_question)} may begin with the day "
            'or with the month. Set date_order = "day-first" or "month-first".'
        )
    return None


def _mostly_distinct_integers(sheet: Sheet) -> list[int]:
    """A screen on a sample of rows, so that a wide table's columns need not be looked at one by one."""
    rows = np.unique(np.linspace(0, len(sheet) - 1, 30).astype(int))
    sample, positions = sheet.numbers[rows], sheet.numeric
    if sparse.issparse(sample):
        filled = np.flatnonzero(np.bincount(sample.indices, minlength=sample.shape[1]) > len(rows) / 2)
        sample, positions = sample[:, filled].toarray(), positions[filled]
    whole = ((sample == np.trunc(sample)) | np.isnan(sample)).all(axis=0)
    distinct = 1 + (np.diff(np.sort(sample, axis=0), axis=0) > 0).sum(axis=0)
    return positions[whole & (distinct >= 0.7 * len(rows))].tolist()


def _numbers_rows(sheet: Sheet, position: int, only_candidate: bool) -> bool:
    values = sheet.numbers_at(position)
    values = values[np.isfinite(values)]
    distinct = np.unique(values)
    if len(distinct) < max(2, NEARLY_ALL * len(sheet)) or (distinct != np.trunc(distinct)).any():
        return False
    if has_id_name(sheet, position):
        return True
    first = position == 0
    if len(values) < FEW:
        return first and len(values) > 4 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
    steps = np.diff(distinct)
    if (steps == steps[0]).mean() >= 0.9 and len(distinct) >= 0.9 * len(values):
        return True
    if _too_distinct_for_chance(values, distinct) or (first and _in_order(values)):
        return True
    # With no name to go by: a lone first column of long numbers that are not rounded, as case numbers are.
    return first and not sheet.names and only_candidate and np.median(values) > 5e5 and (values % 10).any()


def _in_order(values: Floats) -> bool:
    steps = np.diff(values)
    return bool(max((steps > 0).mean(), (steps < 0).mean()) >= 0.9)


def _too_distinct_for_chance(values: Floats, distinct: Floats) -> bool:
    """Measurements that lie this close together would collide far more often; numbers that are handed out do not."""
    inner = distinct[len(distinct) // 20 : len(distinct) - len(distinct) // 20]  # an outlier must not stretch the range
    room = (inner[-1] - inner[0] + 1) * len(distinct) / len(inner)
    expected_repeats = len(values) + room * np.expm1(-len(values) / room)
    return bool(expected_repeats >= 8 and len(values) - len(distinct) <= expected_repeats / 4)


def _text_kind(sheet: Sheet, position: int, settings: Reading, kept: bool) -> Kind:
    text = sheet.texts[position]
    if text.iso_days is not None:
        return "row name" if position == 0 and not kept and _is_time_index(text.iso_days) else "date"
    counts = {value: count for value, count in text.counts.items() if not is_missing(value, settings.missing)}
    filled = sum(counts.values())
    distinct_share = len(counts) / max(filled, 1)
    unique = distinct_share >= NEARLY_ALL and len(counts) >= min(5, max(3, len(sheet)))
    names_rows = not kept and (unique or (distinct_share > 0.5 and len(counts) > 2 * FEW))
    if names_rows and has_id_name(sheet, position):
        return "row name"
    if counts and _are(is_date, "a date", sheet, position, counts):
        for order in ORDERS if names_rows and position == 0 else ():
            if _is_time_index(np.array([days(value, order) for value in text.values], float)[text.codes]):
                return "row name"
        return date_order(sheet, position, settings) or "date"
    if counts and not text.declared and _are(is_number, "a number", sheet, position, counts):
        return "number"
    if not text.declared and len(counts) > 2 * FEW and all(map(_WITH_UNIT.fullmatch, counts)):
        value = next(iter(counts))
        raise ImbfwError(
            f"{sheet.where(text.first_row(value), position)}: {quoted(value)} is a number with a unit. Remove the "
            "units, or list the column under `categorical` or `ignore`."
        )
    return "row name" if names_rows else "category"


def _is_time_index(column: Floats) -> bool:
    """One row a day or a moment."""
    values = column[~np.isnan(column)]
    distinct = np.unique(values)
    if len(values) < NEARLY_ALL * len(column) or len(distinct) < max(FEW, NEARLY_ALL * len(values)):
        return False
    return _in_order(values) or ((values == np.trunc(values)).all() and _too_distinct_for_chance(values, distinct))


def _are(test: Callable[[str], bool], what: str, sheet: Sheet, position: int, counts: dict[str, int]) -> bool:
    """Whether all values pass. Measurements with a few that do not must not turn into categories unnoticed."""
    values = list(counts)
    sample = values[:: max(1, len(values) // 100)]
    if 2 * sum(map(test, sample)) < len(sample):
        return False
    strays = [value for value in values if not test(value)]
    if not strays:
        return True
    others = set(values) - set(strays)
    fractions = sum(bool(_FRACTION.search(value)) for value in others)
    measured = len(others) > FEW or test is is_date or fractions
    many_strays = len(strays) > max(3, len(values) / 20) and fractions < max(FEW, len(values) / 2)
    if not measured or sheet.texts[position].declared or many_strays:
        return False
    row = sheet.texts[position].first_row(strays[0])
    header = " If that line holds the names, set header = true." if row == 0 and sheet.names is None else ""
    raise ImbfwError(
        f"{sheet.where(row, position)}: {quoted(strays[0])} is not {what}, as the column's other values are. "
        f"Mend it, or list it under `missing`, or the column under `categorical` or `ignore`.{header}"
    )
