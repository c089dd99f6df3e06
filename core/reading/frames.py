"""Tables whose values have types: Parquet files, JSON records and data frames."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from imbfw.core.base import limits
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.dataset import spelled
from imbfw.core.reading.cells import IGNORE_IT, is_text, plain, sheet_of
from imbfw.core.reading.header import Expected
from imbfw.core.reading.settings import Reading
from imbfw.core.reading.sheet import Sheet
from imbfw.core.reading.source import reading

DELTA_ROWS_AT_ONCE = 1024


def read_parquet(path: Path, settings: Reading, expected: Expected | None = None) -> Sheet:
    from pyarrow import parquet

    with reading(path, "Parquet"):
        facts = parquet.read_metadata(path)
        limits.check_shape(path, facts.num_rows, facts.num_columns, dense=True)
        groups = [facts.row_group(index) for index in range(facts.num_row_groups)]
        chunks = [group.column(index) for group in groups for index in range(facts.num_columns)]
        limits.check_unpacked(path, sum(max(8 * one.num_values, one.total_uncompressed_size) for one in chunks))
        # One long text in every row takes no room in the file, so text is measured before it is spelled out: as a
        # dictionary, or in batches where it is delta-encoded, which Arrow cannot read as a dictionary.
        schema = facts.schema.to_arrow_schema()
        delta = {one.path_in_schema for one in chunks if one.physical_type == "BYTE_ARRAY" and _is_delta(one)}
        texts = [field.name for field in schema if is_text(field.type) and field.name not in delta]
        with parquet.ParquetFile(path, read_dictionary=texts) as file:
            size = 0
            for batch in file.iter_batches(DELTA_ROWS_AT_ONCE, columns=sorted(delta)) if delta else ():
                limits.check_unpacked(path, size := size + batch.nbytes)
            table = file.read()
        limits.check_unpacked(path, sum(map(_decoded_bytes, table.columns)))
        of_pandas = schema.pandas_metadata or {}
        own_types = [
            one["field_name"]
            for one in of_pandas.get("columns", [])
            if str(one["numpy_type"]).startswith(("period", "interval"))
        ]
        columns = [
            _pandas_column(path, name)
            if name in own_types
            else column.cast(pa.large_string())
            if name in texts
            else column
            for name, column in zip(table.column_names, table.columns, strict=True)
        ]
        sheet = sheet_of_columns(str(path), table.column_names, columns, settings, expected, "declared")
    index = of_pandas.get("index_columns", [])
    sheet.unused = frozenset(position for position, name in enumerate(sheet.names or ()) if name in index)
    return sheet


def read_records(path: Path, text: str, settings: Reading, expected: Expected | None = None) -> Sheet:
    """JSON Lines, or one JSON list of objects. A key that a row lacks is a gap."""
    whole = text.lstrip().startswith("[")
    pieces = (
        [(1, text)] if whole else [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    )
    rows: list[dict[str, Any]] = []
    for number, piece in pieces:
        try:
            found = json.loads(piece) if whole else [json.loads(piece)]
        except (ValueError, RecursionError) as error:
            line, cause = number + getattr(error, "lineno", 1) - 1, getattr(error, "msg", error)
            raise ImbfwError(f"{path}, line {line}: this is not JSON, with an object for each row: {cause}.") from None
        if not all(isinstance(row, dict) for row in found):
            raise ImbfwError(f'{path}, line {number}: each row must be an object, such as {{"size": 3, "kind": "a"}}.')
        rows += found
    # The fullest row gives the order, so that a gap in the first does not change which column is the last.
    fullest = [max(rows, key=len)] if rows else []
    names = list(dict.fromkeys(key for row in fullest + rows for key in row))
    limits.check_unpacked(path, 8 * len(rows) * len(names))
    if expected and expected.sparse_keys:
        names += [name for name in expected.sparse_keys if name not in names]
    columns = [[row.get(name) for row in rows] for name in names]
    sheet = sheet_of_columns(str(path), names, columns, settings, expected)
    sheet.line_of = None if whole else lambda row: pieces[row][0]
    sheet.found["sparse_keys"] = [name for name in names if any(name not in row for row in rows)]
    return sheet


def sheet_of_frame(frame: Any, settings: Reading, expected: Expected | None = None) -> Sheet:
    """From pandas, or from anything that exports an Arrow stream, such as Polars."""
    if not hasattr(frame, "iloc"):
        table = pa.table(frame)
        return sheet_of_columns("the data frame", table.column_names, table.columns, settings, expected)
    index = frame.index
    if settings.id is not None and settings.id == index.name and settings.id not in frame.columns:
        frame = frame.reset_index()
    columns = [series for _, series in frame.items()]
    sheet = sheet_of_columns("the data frame", list(map(str, frame.columns)), columns, settings, expected)
    sheet.index = index
    return sheet


def sheet_of_columns(
    source: str,
    names: list[str] | None,
    columns: list[Any],
    settings: Reading,
    expected: Expected | None = None,
    types: Literal["inferred", "declared"] = "inferred",
) -> Sheet:
    """From Arrow, pandas or numpy columns, or lists. One that cannot be read is refused only once it is needed."""
    if not columns or not len(columns[0]):
        raise ImbfwError(f"{source} has no rows.")
    converted, faults = [], {}
    for position, column in enumerate(columns):
        try:
            converted.append(plain(_arrow_column(column)))
        except Exception as error:  # the values' own methods may raise anything
            converted.append(pa.repeat("", len(column)))
            faults[position] = f"it cannot be read: {str(error)[:200].rstrip('.')}. {IGNORE_IT}"
    stripped = names and [name.strip() for name in names]
    return sheet_of(source, converted, stripped, settings, expected, types=types, faults=faults)


def _arrow_column(values: Any) -> Any:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    dtype = str(getattr(values, "dtype", "")).lower()
    if dtype.startswith("sparse"):
        values = values.sparse.to_dense()
    elif dtype.startswith("period"):
        values = values.dt.start_time
    elif dtype.startswith("interval"):
        values = list(map(spelled, values))
    elif dtype == "category":
        codes = np.asarray(values.cat.codes)
        known = plain(_arrow_column(values.cat.categories.to_series()))
        known = known.combine_chunks() if isinstance(known, pa.ChunkedArray) else known
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), known)
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return _python_column(values)


def _python_column(values: Iterable[Any]) -> Any:
    """Tensors, values of several types, and values of types that Arrow does not know."""
    cells = [value.tolist() if hasattr(value, "tolist") else value for value in values]
    if any(isinstance(cell, list | tuple) for cell in cells):
        return pa.array([cell if isinstance(cell, list | tuple) or spelled(cell) else None for cell in cells])
    for kind in set(map(type, cells)):
        if issubclass(kind, dict | set | complex) or (kind.__str__, kind.__repr__) == (object.__str__, object.__repr__):
            raise TypeError(f"it holds values of the type {kind.__name__}")
    return pa.array(map(spelled, cells), pa.large_string())


def _pandas_column(path: Path, name: str) -> Any:
    """Only pandas knows what the numbers stand for that it stores for a period or an interval."""
    import pandas as pd

    return pd.read_parquet(path, columns=[name]).reset_index()[name]


def _is_delta(chunk: Any) -> bool:
    return any(encoding.startswith("DELTA") for encoding in chunk.encodings)


def _decoded_bytes(column: Any) -> int:
    if not (pa.types.is_dictionary(column.type) and is_text(column.type.value_type)):
        return column.nbytes
    return sum(pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0 for chunk in column.chunks)
