"""Arrow columns to a `Sheet`: the common end of delimited text, workbooks, Parquet and data frames."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from imbfw.core.base import limits
from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.data.dataset import spelled
from imbfw.core.reading.dates import SECONDS_A_DAY
from imbfw.core.reading.numbers import readings
from imbfw.core.reading.settings import Reading
from imbfw.core.reading.sheet import Sheet, Text
from imbfw.core.reading.source import quoted

CELLS_AT_ONCE = 1 << 18
_TOTAL = re.compile(r"\s*(grand )?(totals?|sum|summe|gesamt)\s*:?\s*", re.IGNORECASE)
_TYPES = {
    bool: pa.types.is_boolean,
    int: pa.types.is_integer,
    float: pa.types.is_floating,
    str: pa.types.is_large_string,
}
_ISO_DATE = r"^(\d{4}-\d\d-\d\d.*)?$"


class ArrowText(Text):
    """Makes Python strings only when they are asked for, which a list of edges or a column of dates never does."""

    def __init__(self, column: Any, typed: bool = False) -> None:
        self.declared = pa.types.is_dictionary(column.type)
        self._column = column.cast(column.type.value_type) if self.declared else column
        self.value_type = next((kind for kind, test in _TYPES.items() if typed and test(self._column.type)), None)

    @cached_property
    def arrow(self) -> Any:
        column = self._column
        if _is_string(column):
            return pc.utf8_trim_whitespace(column)
        if pa.types.is_integer(column.type):
            return column.cast(pa.large_string()).fill_null("")
        distinct = pc.unique(column)
        return pa.array(map(spelled, distinct.to_pylist()), pa.large_string()).take(pc.index_in(column, distinct))

    @cached_property
    def _encoded(self) -> Any:
        encoded = pc.dictionary_encode(self.arrow)
        return encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded

    @cached_property
    def codes(self) -> Integers:  # type: ignore[override]
        return np.asarray(self._encoded.indices)

    @cached_property
    def values(self) -> Sequence[str]:  # type: ignore[override]
        return self._encoded.dictionary.to_pylist()

    @property
    def n_distinct(self) -> int:
        return int(np.count_nonzero(np.asarray(pc.binary_length(self._encoded.dictionary))))

    @property
    def is_empty(self) -> bool:
        return not pc.max(pc.binary_length(self.arrow)).as_py()

    @cached_property
    def iso_days(self) -> Floats | None:
        cells = self.arrow
        if self.is_empty or not all(
            pc.all(pc.match_substring_regex(part, _ISO_DATE)).as_py() for part in (cells[:9], cells)
        ):
            return None
        try:
            moments = pc.if_else(pc.equal(cells, ""), None, cells).cast(pa.timestamp("us"))
        except pa.ArrowInvalid:
            return None
        return np.asarray(moments.cast("int64").cast("float64", safe=False)) / 1e6 / SECONDS_A_DAY


def sheet_of(
    source: str,
    columns: list[Any],
    names: list[str] | None,
    settings: Reading,
    usual_decimal: str | None = None,
    as_written: Callable[[], list[Any]] | None = None,
    *,
    typed: bool = False,
) -> Sheet:
    """`usual_decimal` is the mark to assume where neither the settings nor any number in the file tell.

    `as_written` gives all columns as text, where some have come from text as numbers.
    """
    limits.check_count(source, len(columns), limits.MAX_NAMED_COLUMNS, "columns")
    limits.check_shape(source, len(columns[0]), len(columns), dense=True)
    totals = _ends_in_totals(columns, settings)
    columns = [column[:-1] for column in columns] if totals else columns
    read = [_readings(column, settings) for column in columns]
    written = {mark for found in read if len(found) == 1 for mark in found} - {""}
    decimal = settings.decimal or (written.pop() if len(written) == 1 else None if written else usual_decimal)

    def spelling(position: int) -> Text:
        column = columns[position]
        column = as_written()[position][: len(column)] if as_written and not _is_string(column) else column
        return ArrowText(column, typed)

    texts: dict[int, Text] = {position: spelling(position) for position, found in enumerate(read) if not found}
    numbers = [found[decimal] if decimal in found else next(iter(found.values())) for found in read if found]
    sheet = Sheet(source, _side_by_side(numbers, len(columns[0])), texts, names, spelling=spelling)
    for position, found in enumerate(read):
        if len(found) == 2 and decimal is None:
            row = int(np.argmax(np.nan_to_num(found["."]) != np.nan_to_num(found[","])))
            cell = quoted(columns[position][row].as_py().strip())
            either = " or ".join(map(spelled, sorted(values[row].item() for values in found.values())))
            sheet.doubts[position] = row, f'{cell} may be {either}. Set decimal = "," or decimal = ".".'
    sheet.found["decimal"] = decimal
    sheet.notes += ["a last row of totals is left out"] * totals
    return sheet


def _side_by_side(columns: list[Any], n_rows: int) -> Floats:
    """Arrow or numpy columns as one matrix by rows. It is float32 if they all are."""
    table = pa.table(columns, [""] * len(columns))
    narrow = set(table.schema.types) == {pa.float32()}
    matrix, start = np.empty((n_rows, len(columns)), np.float32 if narrow else np.float64), 0
    for batch in table.to_batches(max(256, CELLS_AT_ONCE // max(1, len(columns)))):
        if batch.num_rows:
            matrix[start : start + batch.num_rows] = batch.to_tensor(null_to_nan=True).to_numpy()
            start += batch.num_rows
    return matrix


def _ends_in_totals(columns: list[Any], settings: Reading) -> bool:
    """Whether the last row is called so, and holds the sum of some column."""
    if len(columns[0]) < 3 or not any(_TOTAL.fullmatch(str(column[-1].as_py())) for column in columns[:3]):
        return False
    candidates = (np.asarray(values) for column in columns for values in _readings(column, settings).values())
    return any(values[-1] and np.isclose(values[-1], np.nansum(values[:-1]), 1e-3) for values in candidates)


def _readings(column: Any, settings: Reading) -> dict[str, Any]:
    kind = column.type
    if pa.types.is_float64(kind) or pa.types.is_float32(kind) or pa.types.is_int64(kind):
        return {"": column}
    if pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        return {"": column.cast("float64", safe=False)}
    return readings(column, settings.missing) if _is_string(column) else {}


def _is_string(column: Any) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
