"""Takes features, labels, ids and the split out of a sheet."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from imbfw.core.base import limits
from imbfw.core.base.arrays import Floats, Integers, Matrix, stored_values
from imbfw.core.base.errors import ImbfwError, suggestion
from imbfw.core.data.dataset import UNLABELLED, Split, natural_order
from imbfw.core.reading.dates import days
from imbfw.core.reading.kinds import DATES, Kind, date_order
from imbfw.core.reading.layout import PART_OF
from imbfw.core.reading.numbers import is_missing, is_number, readings
from imbfw.core.reading.settings import DateOrder, Reading
from imbfw.core.reading.sheet import Sheet, Text, gist
from imbfw.core.reading.source import quoted

Categories = dict[int, tuple[str, ...]]


def features_of(sheet: Sheet, places: Integers, kinds: dict[int, Kind], settings: Reading) -> tuple[Matrix, Categories]:
    """The sheet's columns at `places`. `kinds` and the categories go by position in `places`."""
    for position in np.intersect1d(places, list(sheet.doubts)).astype(int).tolist():
        if kinds.get(int(np.argmax(places == position))) != "category":
            row, doubt = sheet.doubts[position]
            raise ImbfwError(f"{sheet.where(row, position)}: {doubt}")
    special = np.union1d(list(kinds), np.flatnonzero(np.isin(places, list(sheet.texts)))).astype(int)
    plain = np.delete(np.arange(len(places)), special)
    taken = np.searchsorted(sheet.numeric, places[plain])
    numbers = sheet.numbers if np.array_equal(taken, np.arange(sheet.numbers.shape[1])) else sheet.numbers[:, taken]
    if markers := [float(marker) for marker in settings.missing if _is_float(marker)]:
        numbers = numbers.astype(np.result_type(numbers.dtype, np.float32))
        stored_values(numbers)[np.isin(stored_values(numbers), np.array(markers, numbers.dtype))] = np.nan
    if numbers.dtype.kind == "f" and np.isinf(stored_values(numbers)).any():
        rows, columns = (abs(numbers) == np.inf).nonzero()
        where = sheet.where(int(rows[0]), int(places[plain[columns[0]]]))
        raise ImbfwError(f'{where}: the value is infinite. Leave the cell empty, or set missing = ["inf", "-inf"].')
    if not len(special):
        return numbers, {}

    converted, categories = np.empty((len(sheet), len(special))), {}
    for column, index in enumerate(special.tolist()):
        position, kind = int(places[index]), kinds.get(index, "number")
        if kind == "category":
            codes, categories[index] = _coded(sheet.text(position), settings.missing)
            converted[:, column] = np.where(codes == UNLABELLED, np.nan, codes)
        elif kind in DATES:
            order = date_order(sheet, position, settings) if kind == "date" or settings.date_order else kind
            converted[:, column] = _dates(sheet, position, cast(DateOrder, order or "day-first"), settings)
        else:
            converted[:, column] = _numbers(sheet, position, settings)
    if sparse.issparse(numbers):
        joined = sparse.hstack([numbers, sparse.csr_array(converted)], format="csr")
        return joined[:, np.argsort(np.concatenate([plain, special]))], categories
    features = np.empty((len(sheet), len(places)))
    features[:, plain], features[:, special] = numbers, converted
    return features, categories


def labels_of(sheet: Sheet, position: int, settings: Reading) -> tuple[Integers, tuple[str, ...]]:
    text = sheet.text(position)
    if sheet.classes is None:
        usual = _usual_spellings(text, gist if settings.spellings == "merge" else partial(normalize, "NFC"))
        text = text.mapped(lambda value: usual.get(value, value)) if usual else text
    return _coded(text, settings.missing, sheet.classes)


def check_labels(sheet: Sheet, position: int, settings: Reading) -> str:
    """Refuse labels from which nothing can be learnt. Gives a remark on any class that may be none."""
    labels, classes = labels_of(sheet, position, settings)
    present = np.unique(labels[labels != UNLABELLED])
    where = sheet.source if sheet.matrix else f"{sheet.source}, {sheet.title(position)}"
    advice = "Among arrays, -1 means unlabelled." if sheet.matrix else "If the classes are elsewhere, set `label`."
    if len(present) < 2:
        found = f"a single class, {quoted(classes[present[0]])}" if len(present) else "no labels"
        raise ImbfwError(f"{where} has {found}. At least two classes are needed. {advice}")
    labelled = np.count_nonzero(labels != UNLABELLED)
    measured = not sheet.matrix and len(present) > max(20, 0.8 * labelled) and labelled > len(labels) / 2
    if len(present) > limits.MAX_CLASSES or measured:
        raise ImbfwError(
            f"{where} has {len(present):,} different values in {labelled:,} rows, too many to be classes (the limit "
            f"is {limits.MAX_CLASSES:,}, and most must repeat). If the classes are elsewhere, set `label`."
        )
    text = sheet.text(position)
    if settings.spellings is None and sheet.classes is None and not text.declared:
        for rare, usual in _usual_spellings(text, gist).items():
            if rare in classes and usual in classes and not is_number(usual):
                raise ImbfwError(
                    f"{sheet.where(text.first_row(rare), position)}: {quoted(rare)} may be the class {quoted(usual)}. "
                    'Set spellings = "merge" if such labels are one class, or spellings = "keep" if not.'
                )
    doubtful = next((name for name in classes if name in ("NA", "NaN", "nan", "NULL", "null", "#N/A")), None)
    return (
        f"{quoted(doubtful)} is read as a class; if it means unlabelled, list it under `missing`." if doubtful else ""
    )


def positive_class(classes: tuple[str, ...], labels: Integers, name: str | None) -> str | None:
    if name is None:
        return None
    present = [classes[label] for label in np.unique(labels[labels != UNLABELLED])]
    found = [name] if name in present else [one for one in present if gist(one) == gist(name)]
    if len(found) != 1:
        raise ImbfwError(f"`positive` names {quoted(name)}, which is no class. {suggestion(name, present)}")
    if len(present) > 2:
        raise ImbfwError(f"`positive` chooses one of two classes, and there are {len(present):,}. Leave it out.")
    return found[0]


def _usual_spellings(text: Text, key: Callable[[str], str]) -> dict[str, str]:
    """For each value that has a commoner one with the same key, that one."""
    commonest: dict[str, str] = {}
    by_count = sorted(text.counts, key=lambda value: (-text.counts[value], value))
    return {value: usual for value in by_count if (usual := commonest.setdefault(key(value), value)) != value}


def ids_of(sheet: Sheet, position: int) -> NDArray[Any]:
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


def _coded(
    text: Text, missing: Sequence[str], order: tuple[str, ...] | None = None
) -> tuple[Integers, tuple[str, ...]]:
    """Words such as NA and None can be classes and categories, so only an empty cell and ? are missing by default."""
    names = order or tuple(sorted(text.counts.keys() - {"?", *missing}, key=natural_order))
    code = {name: index for index, name in enumerate(names)}
    return np.array([code.get(value, UNLABELLED) for value in text.values], np.int64)[text.codes], names


def _dates(sheet: Sheet, position: int, order: DateOrder, settings: Reading) -> Floats:
    text = sheet.text(position)
    if text.iso_days is not None and not settings.missing:
        return text.iso_days
    read = [np.nan if is_missing(value, settings.missing) else days(value, order) for value in text.values]
    if None in read:
        value = text.values[read.index(None)]
        raise ImbfwError(
            f"{sheet.where(text.first_row(value), position)}: {quoted(value)} is not a date when read {order}. "
            "Write the column's dates in one order and set `date_order`, or write them as 2024-12-31."
        )
    return np.array(read, float)[text.codes]


def _numbers(sheet: Sheet, position: int, settings: Reading) -> Floats:
    import pyarrow as pa

    text = sheet.text(position)
    if found := readings(pa.array(text.values, pa.string()), settings.missing):
        return found.get(settings.decimal or ".", next(iter(found.values())))[text.codes]
    filled = [value for value in text.counts if not is_missing(value, settings.missing)]
    stray = next((value for value in filled if not is_number(value)), None)
    fault = "is not a number. Mend it, or leave the cell empty"
    if stray is None:
        stray = next((value for value in filled if "," in value), filled[0])
        fault = "is written unlike other numbers in its column. Use one decimal mark throughout"
    raise ImbfwError(f"{sheet.where(text.first_row(stray), position)}: {quoted(stray)} {fault}.")


def _is_float(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
