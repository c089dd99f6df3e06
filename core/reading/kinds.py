"""What each column is. Only the column's own name, place and values decide, never the labels."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Floats, dense
from imbfw.core.base.errors import ImbfwError
from imbfw.core.reading.dates import ORDERS, days, is_date, seconds
from imbfw.core.reading.ngrams import mean_words
from imbfw.core.reading.numbers import is_missing, is_number, is_number_or_truth
from imbfw.core.reading.settings import DateOrder, Reading
from imbfw.core.reading.sheet import Sheet, Text
from imbfw.core.reading.source import quoted
from imbfw.core.reading.units import split_unit

type Kind = Literal[
    "number",
    "amount",
    "category",
    "text",
    "duration",
    "date",
    "day-first",
    "month-first",
    "year-first",
    "row number",
    "row name",
    "empty",
    "ignored",
    "time",
    "group",
]
DATES: tuple[Kind, ...] = ("date", *ORDERS, "year-first")  # plain "date" where the order made no difference
ROW_IDS: tuple[Kind, ...] = ("row number", "row name")
UNUSED: tuple[Kind, ...] = (*ROW_IDS, "empty", "ignored", "time", "group")

NEARLY_ALL = 0.8  # the share of distinct values from which a column may be telling rows apart
FEW = 10  # fewer values than this show no pattern
_INDEX_NAME = r"|#|unnamed: ?[\d.]+|__index_level_\d+__|index|idx|row|row.?(num(ber)?|no|nr|names?)"
# "Number" alone tells nothing: a policy's number names a row, and a platelet number is a count.
_NUMBERED = (
    "account|acct|application|booking|card|case|claim|client|contract|customer|employee|invoice|item|loan|member|"
    "node|order|patient|phone|policy|product|record|ref|reference|sample|serial|student|ticket|transaction|user"
)
_ID_NAME = re.compile(
    rf"(?i:{_INDEX_NAME}|(key|no|nr|number|serial|node)\.?|(.*[\W_])?(id|uuid|guid)|id[\W_].*"
    rf"|(.*[\W_])?({_NUMBERED})[\W_]?(id|key|no|nr|num|number|#)\.?)|.*[a-z](Id|ID)"
)
_CODE = re.compile(r"\d+([A-Z]?|st|nd|rd|th)")  # a seat or a floor
_FRACTION = re.compile(r"\d[.,]\d")


def kinds_of(sheet: Sheet, settings: Reading, settled: set[int], kept: set[int]) -> dict[int, Kind]:
    """Every column outside `settled` that is not simply a number. Those in `kept` stay features."""
    kinds: dict[int, Kind] = {}
    counters = mostly_distinct_integers(sheet)
    for position in counters:
        if position not in settled | kept and _numbers_rows(sheet, position, len(counters) == 1):
            kinds[position] = "row number"
    for position in [] if sheet.matrix else empty_columns(sheet):
        if position not in settled and position not in sheet.doubts:
            kinds[position] = "empty"
    for position in sheet.texts.keys() - settled - kinds.keys():
        kinds[position] = _text_kind(sheet, position, settings, position in kept)
    return kinds


def kind_of_time(sheet: Sheet, position: int, settings: Reading) -> Kind:
    """Text that is no other measure of time must be dates, or periods such as 2024-03."""
    kind = _text_kind(sheet, position, settings, True) if position in sheet.texts else "number"
    if kind == "category" and all(map(is_number, sheet.texts[position].counts)):
        return "number"
    return kind if kind in (*DATES, "number", "duration") else "date"


def empty_columns(sheet: Sheet) -> list[int]:
    gaps = sheet.numeric[np.isnan(dense(sheet.numbers[:1]).ravel())].tolist()
    empty = [position for position in gaps if np.isnan(sheet.numbers_at(position)).all()]
    return empty + [position for position, text in sheet.texts.items() if text.is_empty]


def has_id_name(sheet: Sheet, position: int) -> bool:
    return sheet.names is not None and bool(_ID_NAME.fullmatch(sheet.names[position][-100:]))


def has_index_name(sheet: Sheet, position: int) -> bool:
    """Whether the column is named as the row numbers that a program adds when it saves a table."""
    return sheet.names is not None and bool(re.fullmatch(_INDEX_NAME, sheet.names[position], re.IGNORECASE))


def unit_of(text: Text) -> str:
    """That of a column of the kind "amount"."""
    return next(amount[1] for value in text.counts if (amount := split_unit(value)) and amount[1])


def date_order(sheet: Sheet, position: int, settings: Reading) -> DateOrder | None:
    """The one order in which the column's cells are all dates; None where both give the same."""
    text = sheet.text(position)
    if settings.date_order or text.date_order:
        return settings.date_order or text.date_order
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


def mostly_distinct_integers(sheet: Sheet) -> list[int]:
    """A screen on a sample of rows, so that a wide table's columns need not be looked at one by one."""
    if sheet.matrix:
        return []
    rows = np.unique(np.linspace(0, len(sheet) - 1, 30).astype(int))
    sample, positions = sheet.numbers[rows], sheet.numeric
    if sparse.issparse(sample):
        filled = np.flatnonzero(np.bincount(sample.indices, minlength=sample.shape[1]) > len(rows) / 2)
        sample, positions = sample[:, filled].toarray(), positions[filled]
    whole = ((sample == np.trunc(sample)) | np.isnan(sample)).all(axis=0)
    in_order = np.sort(sample, axis=0)
    distinct = 1 + (in_order[1:] > in_order[:-1]).sum(axis=0)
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
    if _evenly_spaced(values, distinct) or _too_distinct_for_chance(values, distinct):
        return True
    # With no name to go by: a lone first column of long numbers that are not rounded, as case numbers are.
    return first and not sheet.names and only_candidate and np.median(values) > 5e5 and (values % 10).any()


def _evenly_spaced(values: Floats, distinct: Floats) -> bool:
    steps = np.diff(distinct)
    return bool(np.isclose(steps, np.median(steps)).mean() >= 0.9 and len(distinct) >= 0.9 * len(values))


def _too_distinct_for_chance(values: Floats, distinct: Floats) -> bool:
    """Measurements that lie this close together would collide far more often; numbers that are handed out do not."""
    inner = distinct[len(distinct) // 20 : len(distinct) - len(distinct) // 20]  # an outlier must not stretch the range
    room = (inner[-1] - inner[0] + 1) * len(distinct) / len(inner)
    expected_repeats = len(values) + room * np.expm1(-len(values) / room)
    return bool(expected_repeats >= 8 and len(values) - len(distinct) <= expected_repeats / 4)


def _text_kind(sheet: Sheet, position: int, settings: Reading, kept: bool) -> Kind:
    text = sheet.texts[position]
    may_index = position == 0 and not kept
    if position in sheet.doubts:
        return "number"  # and refused as such
    if text.durations is not None and not text.declared:
        return "duration"
    if text.iso_days is not None and not text.declared:
        return "row name" if may_index and _is_time_index(text.iso_days) else "date"
    counts = {value: count for value, count in text.counts.items() if not is_missing(value, settings.missing)}
    names_rows = not kept and _names_rows(sheet, position, counts)
    if not counts or text.declared or (names_rows and has_id_name(sheet, position)):
        return "row name" if names_rows else "category"
    orders = (*ORDERS, settings.date_order) if settings.date_order else ORDERS
    if _are(lambda value: is_date(value, orders), "a date", sheet, position, counts):
        for order in ORDERS if names_rows and may_index else ():
            if _is_time_index(np.array([days(value, order) for value in text.values], float)[text.codes]):
                return "row name"
        return date_order(sheet, position, settings) or "date"
    varied = 2 * len(counts) > sum(counts.values()) and len(counts) > 2
    # Text that a file declares is a code, unless it can only be a measurement.
    may_be_numbers = not text.declared_string or (varied and any(map(_FRACTION.search, counts)))
    if may_be_numbers and _are(is_number_or_truth, "a number", sheet, position, counts):
        return "number" if any(map(is_number, counts)) else "category"
    if kind := _measure(sheet, position, counts, many=varied or len(counts) > 2 * FEW):
        return kind
    if _is_prose(counts, varied):
        return "text"
    return "row name" if names_rows else "category"


def _is_prose(counts: dict[str, int], varied: bool) -> bool:
    """The more the values recur, as a firm's name or a survey's answer does, the more words they need."""
    if not varied and len(counts) <= 2 * FEW:
        return False
    many, distinct = len(counts) > 10 * FEW, len(counts) >= NEARLY_ALL * sum(counts.values())
    needed = 3 if distinct or (many and varied) else 4 if many else 6
    return mean_words(sorted(counts)[:: len(counts) // 500 + 1]) >= needed


def _names_rows(sheet: Sheet, position: int, counts: dict[str, int]) -> bool:
    """Whether hardly any value repeats. One that many rows share, such as a busy merchant, is something to learn."""
    filled = sum(counts.values())
    if len(counts) < max(min(5, max(3, len(sheet))), NEARLY_ALL * filled) or 2 * filled < len(sheet):
        return False
    rarely_shared = len(counts) >= 0.9 * filled and max(counts.values()) <= max(4, filled / 100)
    return rarely_shared or has_id_name(sheet, position)


def _measure(sheet: Sheet, position: int, counts: dict[str, int], many: bool) -> Kind | None:
    """Tells durations, times of day and amounts with a unit. Of a few values, only a clock's are no categories."""
    text, values = sheet.texts[position], list(counts)
    amounts = [split_unit(value) for value in values[:: max(1, len(values) // 100)]]
    units = Counter(amount[1] for amount in amounts if amount and amount[0] != "0")
    in_days = units.keys() == {"day"}  # as pandas writes a duration of whole days
    timed = (many or in_days or ":" in values[0]) and (len(units) != 1 or in_days or None in amounts)
    if timed and _are(lambda value: seconds(value) is not None, "a time", sheet, position, counts):
        short = [value for value in values if re.fullmatch(r"\d+:\d\d", value)]
        if short and any(value.count(":") == 2 or "." in value for value in values):
            raise ImbfwError(
                f"{sheet.where(text.first_row(short[0]), position)}: {quoted(short[0])} may be hours and minutes, or "
                "minutes and seconds. Write all the column's times as h:mm:ss."
            )
        return "duration"
    if not many or not 0 < len(units.keys() - {""}) <= 5:
        return None
    if not _are(lambda value: split_unit(value) is not None, "an amount", sheet, position, counts):
        return None
    usual = next(unit for unit, _ in units.most_common() if unit)
    others = [value for value in values if (amount := split_unit(value)) and amount[1] != usual and amount[0] != "0"]
    if not others:
        return "amount"
    if len(values) <= 2 * FEW or all(map(_CODE.fullmatch, values)):
        return None
    raise ImbfwError(
        f"{sheet.where(text.first_row(others[0]), position)}: {quoted(others[0])} is not in the unit {quoted(usual)}, "
        "as other values are. Use one unit, or list the column under `categorical` or `ignore`."
    )


def _is_time_index(column: Floats) -> bool:
    """One row a day, or at any other even step."""
    values = column[~np.isnan(column)]
    distinct = np.unique(values)
    if len(values) < NEARLY_ALL * len(column) or len(distinct) < max(FEW, NEARLY_ALL * len(values)):
        return False
    whole_days = bool((values == np.trunc(values)).all())
    return _evenly_spaced(values, distinct) or (whole_days and _too_distinct_for_chance(values, distinct))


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
    measured = len(others) > FEW or what == "a date" or fractions
    many_strays = len(strays) > max(3, len(values) / 20) and fractions < max(FEW, len(values) / 2)
    if not measured or many_strays:
        return False
    row = sheet.texts[position].first_row(strays[0])
    header = " If that line holds the names, set header = true." if row == 0 and sheet.names is None else ""
    raise ImbfwError(
        f"{sheet.where(row, position)}: {quoted(strays[0])} is not {what}, as the column's other values are. "
        f"Mend it, or list it under `missing`, or the column under `categorical` or `ignore`.{header}"
    )
