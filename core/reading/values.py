"""Takes features, ids and the split out of a sheet."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from imbfw.core.base.arrays import Floats, Integers, Matrix, dense, stored_values
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.dataset import UNLABELLED, Split, natural_order
from imbfw.core.reading.dates import days, seconds
from imbfw.core.reading.decimals import decimal_marks
from imbfw.core.reading.header import Expected
from imbfw.core.reading.kinds import DATES, Kind, date_order
from imbfw.core.reading.layout import PART_OF
from imbfw.core.reading.numbers import is_missing, is_number, readings
from imbfw.core.reading.settings import DateOrder, Reading
from imbfw.core.reading.sheet import TRUTHS, Sheet, Text, essence
from imbfw.core.reading.source import quoted
from imbfw.core.reading.units import without_unit

Categories = dict[int, tuple[str, ...]]


def features_of(
    sheet: Sheet,
    places: Integers,
    kinds: dict[int, Kind],
    units: dict[int, str],
    settings: Reading,
    expected: Expected | None,
) -> tuple[Matrix, Categories]:
    """The sheet's columns at `places`. `kinds`, `units` and the categories go by position in `places`."""
    for position in np.intersect1d(places, list(sheet.doubts)).astype(int).tolist():
        check_readable(sheet, position)
    unsettled = np.flatnonzero(np.isin(places, [*sheet.texts, *sheet.open_marks]))
    special = np.union1d(list(kinds), unsettled).astype(int)
    plain = np.delete(np.arange(len(places)), special)
    taken = np.searchsorted(sheet.numeric, places[plain])
    numbers = sheet.numbers if np.array_equal(taken, np.arange(sheet.numbers.shape[1])) else sheet.numbers[:, taken]
    numbers = _with_gaps(sheet, numbers, places[plain], settings)

    options = {
        index: _numbers(sheet, int(places[index]), units.get(index), settings, expected)
        for index in special.tolist()
        if kinds.get(index, "amount") == "amount"
    }
    marked = plain[np.isin(places[plain], list(sheet.marks))]
    fitting: dict[int, Collection[str]] = {
        index: sheet.marks[position] for index, position in zip(marked.tolist(), places[marked].tolist(), strict=True)
    }
    fitting |= {index: found for index, found in options.items() if "" not in found}
    marks = decimal_marks(sheet, places, fitting, settings, expected)
    if not len(special):
        return numbers, {}

    converted, categories = np.empty((len(sheet), len(special))), {}
    for column, index in enumerate(special.tolist()):
        position, kind = int(places[index]), kinds.get(index)
        if kind in ("category", "text"):
            codes, categories[index] = coded(sheet.text(position), settings.missing)
            converted[:, column] = np.where(codes == UNLABELLED, np.nan, codes)
        elif kind in DATES:
            order = date_order(sheet, position, settings) if kind == "date" or settings.date_order else kind
            converted[:, column] = _dates(sheet, position, cast(DateOrder, order or "day-first"), settings)
        elif kind == "duration":
            converted[:, column] = _durations(sheet, position, settings)
        else:
            values = options[index][marks.get(index, "")]
            converted[:, column] = _with_gaps(sheet, values[:, None], places[[index]], settings)[:, 0]
    if sparse.issparse(numbers):
        joined = sparse.hstack([numbers, sparse.csr_array(converted)], format="csr")
        return joined[:, np.argsort(np.concatenate([plain, special]))], categories
    features = np.empty((len(sheet), len(places)))
    features[:, plain], features[:, special] = numbers, converted
    return features, categories


def column_of(sheet: Sheet, position: int, kind: Kind, settings: Reading) -> Floats:
    """One column of numbers, dates or durations."""
    kinds: dict[int, Kind] = {} if kind == "number" else {0: kind}
    return dense(features_of(sheet, np.array([position]), kinds, {}, settings, None)[0])[:, 0].astype(np.float64)


def check_readable(sheet: Sheet, position: int) -> None:
    if position in sheet.doubts:
        raise ImbfwError(f"{sheet.source}, {sheet.title(position)}: {sheet.doubts[position]}")


def ids_of(sheet: Sheet, position: int) -> NDArray[Any]:
    check_readable(sheet, position)
    text = sheet.text(position)
    if text.n_distinct < len(sheet):
        seen: dict[str, int] = {}
        for row, value in enumerate(text.cells().tolist()):
            if not value or value in seen:
                fault = f"the id {quoted(value)} is also in {sheet.place(seen[value])}" if value else "the id is empty"
                raise ImbfwError(f"{sheet.where(row, position)}: {fault}. Each row needs an id of its own.")
            seen[value] = row
    return text.cells()


def split_of(sheet: Sheet, position: int) -> Split:
    """A row with an empty cell is in no part."""
    text = sheet.text(position)
    for value in text.counts:
        if value.lower() not in PART_OF and not is_missing(value):
            where = sheet.where(text.first_row(value), position)
            raise ImbfwError(f"{where}: a split is train, val, test or empty. Got {quoted(value)}.")
    parts = np.array([PART_OF.get(value.lower(), -1) for value in text.values])[text.codes]
    return Split(*(np.flatnonzero(parts == part) for part in range(3)))


def coded(text: Text, missing: Sequence[str], order: tuple[str, ...] | None = None) -> tuple[Integers, tuple[str, ...]]:
    """Words such as NA and None can be classes and categories, so only an empty cell and ? are missing by default."""
    names = order or tuple(sorted(text.counts.keys() - (set() if text.declared else {"?"}), key=natural_order))
    if missing:
        gaps = set(map(essence, missing))
        names = tuple(name for name in names if essence(name) not in gaps)
    code = {name: index for index, name in enumerate(names)}
    return np.array([code.get(value, UNLABELLED) for value in text.values], np.int64)[text.codes], names


def _with_gaps(sheet: Sheet, numbers: Matrix, positions: Integers, settings: Reading) -> Matrix:
    """With NaN for each number that stands for a gap."""
    markers = []
    for marker in settings.missing:
        with suppress(ValueError):
            markers.append(float(marker))
    if markers:
        numbers = numbers.astype(np.result_type(numbers.dtype, np.float32))
        stored_values(numbers)[np.isin(stored_values(numbers), np.array(markers, numbers.dtype))] = np.nan
    if numbers.dtype.kind == "f" and np.isinf(stored_values(numbers)).any():
        rows, columns = (abs(numbers) == np.inf).nonzero()
        where = sheet.where(int(rows[0]), int(positions[columns[0]]))
        raise ImbfwError(f'{where}: the value is infinite. Leave the cell empty, or set missing = ["inf", "-inf"].')
    return numbers


def _dates(sheet: Sheet, position: int, order: DateOrder, settings: Reading) -> Floats:
    text = sheet.text(position)
    if text.iso_days is not None and not settings.missing:
        return text.iso_days
    fault = f"a date when read {order}. Write the column's dates in one order and set `date_order`, or as 2024-12-31"
    return _parsed(sheet, position, lambda cell: days(cell, order, settings.date_order or "day-first"), settings, fault)


def _durations(sheet: Sheet, position: int, settings: Reading) -> Floats:
    if typed := sheet.text(position).durations:
        return typed[0] / typed[1]
    return _parsed(sheet, position, seconds, settings, "a time with its unit. Write it as 1:30:00 or 2 days")


def _parsed(sheet: Sheet, position: int, parse: Callable[[str], float | None], settings: Reading, fault: str) -> Floats:
    text = sheet.text(position)
    read = [np.nan if is_missing(value, settings.missing) else parse(value) for value in text.values]
    if None in read:
        value = text.values[read.index(None)]
        raise ImbfwError(f"{sheet.where(text.first_row(value), position)}: {quoted(value)} is not {fault}.")
    return np.array(read, float)[text.codes]


def _numbers(
    sheet: Sheet, position: int, unit: str | None, settings: Reading, expected: Expected | None
) -> dict[str, Floats]:
    """The column under each decimal mark that fits it, as `readings` gives it."""
    import pyarrow as pa

    if position not in sheet.texts:
        return sheet.open_marks.get(position) or {sheet.marks.get(position, ""): sheet.numbers_at(position)}
    text = sheet.texts[position]
    if text.durations and expected and expected.durations_as_ticks:
        return {"": text.durations[0]}
    cells = [TRUTHS.get(value.lower()) or (without_unit(value, unit) if unit else value) for value in text.values]
    if found := readings(pa.array(cells, pa.string()), settings.missing):
        return {mark: values[text.codes] for mark, values in found.items()}
    filled = [index for index, cell in enumerate(cells) if not is_missing(cell, settings.missing)]
    stray = next((index for index in filled if not is_number(cells[index])), None)
    fault = f"is not a number{f' in the unit {quoted(unit)}' * bool(unit)}. Mend it, or leave the cell empty"
    if stray is None:
        stray = next((index for index in filled if "," in cells[index]), filled[0])
        fault = "is written unlike other numbers in its column. Use one decimal mark and one currency throughout"
    value = text.values[stray]
    raise ImbfwError(f"{sheet.where(text.first_row(value), position)}: {quoted(value)} {fault}.")
