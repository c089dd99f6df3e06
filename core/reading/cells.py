"""Arrow columns to a `Sheet`: the common end of delimited text, workbooks, Parquet and data frames."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from imbfw.core.base import limits
from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.data.dataset import spelled
from imbfw.core.reading.dates import SECONDS_A_DAY
from imbfw.core.reading.header import Expected
from imbfw.core.reading.numbers import readings
from imbfw.core.reading.settings import Reading
from imbfw.core.reading.sheet import Sheet, Text, folded
from imbfw.core.reading.vectors import is_list, places_of, written_lists

CELLS_AT_ONCE = 1 << 18
IGNORE_IT = "Convert it, or list it under `ignore`."
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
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
    def durations(self) -> tuple[Floats, int] | None:
        if not pa.types.is_duration(kind := self._column.type):
            return None
        return np.asarray(self._column.cast("int64").cast("float64", safe=False)), _TICKS_A_SECOND[kind.unit]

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
    expected: Expected | None = None,
    as_written: Callable[[], list[Any]] | None = None,
    *,
    types: Literal["none", "inferred", "declared"] = "none",
    faults: dict[int, str] | None = None,
) -> Sheet:
    """`as_written` gives all columns as text, where some have come from text as numbers.

    `types` says where the columns' types are from. Text that a file declares is not taken for numbers here.
    `faults` says why a column could not be read.
    """
    limits.check_count(source, len(columns), limits.MAX_NAMED_COLUMNS, "columns")
    limits.check_shape(source, len(columns[0]), len(columns), dense=True)
    totals = types == "none" and _ends_in_totals(columns, settings)
    columns = [column[:-1] for column in columns] if totals else columns
    flat: list[_Column] = []
    for origin, column in enumerate(columns):
        found = {} if types == "declared" and _is_string(column) else _readings(column, settings)
        whole = _Column(names[origin] if names else "", column, found, origin, faults.get(origin, "") if faults else "")
        flat += [whole] if found and not (expected and expected.vectors) else _spread(source, whole, settings, expected)

    def spelling(position: int) -> Text:
        _, column, _, origin, _ = flat[position]
        if as_written and origin is not None and not _is_string(column):
            column = as_written()[origin][: len(column)]
        text = ArrowText(column, typed=types != "none")
        text.declared_string = types == "declared" and _is_string(column)
        return text

    read = [one.readings for one in flat]
    marks = {position: mark for position, found in enumerate(read) if len(found) == 1 for mark in found if mark}
    likely = settings.decimal or ("," if set(marks.values()) == {","} else ".")
    numbers = [found[likely] if likely in found else next(iter(found.values())) for found in read if found]
    return Sheet(
        source,
        _side_by_side(numbers, len(columns[0])),
        {position: spelling(position) for position, found in enumerate(read) if not found},
        names and [one.name for one in flat],
        doubts={position: one.fault for position, one in enumerate(flat) if one.fault},
        marks=marks,
        open_marks={position: found for position, found in enumerate(read) if len(found) == 2},
        vectors=frozenset(position for position, one in enumerate(flat) if one.origin is None),
        spelling=spelling,
        found={"decimal": "."},
        notes=["a last row of totals is left out"] * totals,
    )


class _Column(NamedTuple):
    name: str
    cells: Any
    readings: dict[str, Any]
    origin: int | None
    """Its position in the source; None for a place in a vector."""
    fault: str = ""


def _spread(source: str, column: _Column, settings: Reading, expected: Expected | None) -> list[_Column]:
    """The places of a column of vectors; any other column stays one."""
    name, cells = column.name, column.cells
    nested = pa.types.is_nested(cells.type)
    blank = column._replace(cells=pa.repeat("", len(cells)), readings={}) if nested else column
    if folded(name) in (folded(str(key)) for key in (*settings.ignore, settings.id, settings.label) if key):
        return [blank._replace(fault=f"it holds {cells.type}, not single values.") if nested else column]
    width = expected.vectors.get(folded(name)) if expected else None
    lists = cells if is_list(cells.type) else None
    if name and _is_string(cells) and (width or not expected) and name not in (*settings.categorical, *settings.text):
        lists = written_lists(cells)
    places = [] if lists is None else places_of(source, lists)
    no_numbers = width and any(np.isnan(np.asarray(values, float)).all() for values in column.readings.values())
    if width and not places and (no_numbers or (lists is not None and lists.null_count == len(lists))):
        places = [pa.nulls(len(cells), pa.float64())] * width
    if nested and not places:
        return [blank._replace(fault=f"it holds {cells.type}, not values or equally long vectors. {IGNORE_IT}")]
    fault = f"its vectors have {len(places):,} places, not {width:,}." if width and width != len(places) else ""
    named = ((name and f"{name}[{index}]", plain(place)) for index, place in enumerate(places))
    return [_Column(title, place, _readings(place, settings), None, fault) for title, place in named] or [column]


def plain(column: Any) -> Any:
    """A column of any Arrow type as numbers, text without nulls, categories, times, or something nested."""
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType):
        stored = column.cast(kind.storage_type)
        return stored if is_list(stored.type) else pa.array(map(spelled, column.to_pylist()), pa.large_string())
    if pa.types.is_run_end_encoded(kind):
        return plain(pc.run_end_decode(column))
    if pa.types.is_dictionary(kind):
        chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
        values = pa.chunked_array([plain(chunk.dictionary).take(chunk.indices) for chunk in chunks])
        return values if pa.types.is_nested(values.type) else pc.dictionary_encode(plain(values))
    if pa.types.is_null(kind):
        return pa.nulls(len(column), pa.float64())
    if pa.types.is_binary_view(kind):
        return column.cast(pa.large_binary())
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        pc.min_max(column).as_py()  # fails now, by the column's name, for a year or a zone that Python does not know
    if pa.types.is_float16(kind):
        return column.cast("float32")
    return column.cast(pa.large_string()).fill_null("") if is_text(kind) else column


def is_text(kind: Any) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)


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
