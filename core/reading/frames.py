"""Tables whose columns have types: Parquet files and data frames."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from imbfw.core.base import limits
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.dataset import spelled
from imbfw.core.reading.cells import sheet_of
from imbfw.core.reading.settings import Reading
from imbfw.core.reading.sheet import Sheet
from imbfw.core.reading.source import quoted, reading


def read_parquet(path: Path, settings: Reading) -> Sheet:
    from pyarrow import parquet

    with reading(path, "Parquet"):
        facts = parquet.read_metadata(path)
        limits.check_shape(path, facts.num_rows, facts.num_columns, dense=True)
        groups = [facts.row_group(index) for index in range(facts.num_row_groups)]
        chunks = [group.column(index) for group in groups for index in range(facts.num_columns)]
        limits.check_unpacked(path, sum(max(8 * one.num_values, one.total_uncompressed_size) for one in chunks))
        # As dictionaries at first, since one long text in every row takes no room in the file.
        schema = facts.schema.to_arrow_schema()
        texts = [field.name for field in schema if _is_text(field.type)]
        with parquet.ParquetFile(path, read_dictionary=texts) as file:
            table = file.read()
        limits.check_unpacked(path, sum(map(_decoded_bytes, table.columns)))
        columns = [
            column.cast(pa.large_string()) if name in texts else column
            for name, column in zip(table.column_names, table.columns, strict=True)
        ]
        sheet = sheet_of_columns(str(path), table.column_names, columns, settings)
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    sheet.unused = frozenset(position for position, name in enumerate(sheet.names or ()) if name in index)
    return sheet


def sheet_of_frame(frame: Any, settings: Reading) -> Sheet:
    """From pandas, or from anything that exports an Arrow stream, such as Polars."""
    if not hasattr(frame, "iloc"):
        table = pa.table(frame)
        return sheet_of_columns("the data frame", table.column_names, table.columns, settings)
    index = frame.index
    if settings.id is not None and settings.id == frame.index.name:
        frame = frame.reset_index()
    columns = [
        arrow_column(series.sparse.to_dense() if hasattr(series, "sparse") else series) for _, series in frame.items()
    ]
    sheet = sheet_of_columns("the data frame", list(map(str, frame.columns)), columns, settings)
    sheet.index = index[: len(sheet)]
    return sheet


def arrow_column(values: Any) -> Any:
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # values of several types
        return pa.array(list(map(spelled, values)))


def sheet_of_columns(source: str, names: list[str], columns: list[Any], settings: Reading) -> Sheet:
    """A column of equally long lists, such as embeddings, becomes one column for each place."""
    if not columns or not len(columns[0]):
        raise ImbfwError(f"{source} has no rows.")
    flat_names, flat, doubts, vectors = [], [], {}, []
    for name, column in zip(names, columns, strict=True):
        if places := _places(column):
            flat_names += [f"{name.strip()}[{index}]" for index in range(len(places))]
            vectors += range(len(flat), len(flat) + len(places))
            flat += places
            continue
        if pa.types.is_nested(column.type):
            doubts[len(flat)] = 0, f"it holds {column.type}, not a value or a vector. Add {quoted(name)} to `ignore`."
        flat_names.append(name.strip())
        flat.append(_plain(column))
    sheet = sheet_of(source, flat, flat_names, settings, ".", typed=True)
    sheet.vectors = frozenset(vectors)
    sheet.doubts.update(doubts)
    return sheet


def _places(column: Any) -> list[Any]:
    kind = column.type
    if not (pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)):
        return []
    lengths = pc.unique(pc.list_value_length(column)).to_pylist()
    if len(lengths) > 1 or not lengths[0] or pa.types.is_nested(kind.value_type):
        return []
    values = pc.list_flatten(column)
    return [_plain(values.take(np.arange(index, len(values), lengths[0]))) for index in range(lengths[0])]


def _plain(column: Any) -> Any:
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        return pa.repeat("", len(column))
    if pa.types.is_duration(column.type):
        return column.cast("int64")
    if pa.types.is_float16(column.type):
        return column.cast("float32")
    if _is_text(column.type):
        return column.cast(pa.large_string()).fill_null("")
    if pa.types.is_dictionary(column.type) and _is_text(column.type.value_type):
        return pc.dictionary_encode(_plain(column.cast(column.type.value_type)))
    return column


def _is_text(kind: Any) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)


def _decoded_bytes(column: Any) -> int:
    if not (pa.types.is_dictionary(column.type) and _is_text(column.type.value_type)):
        return column.nbytes
    return sum(pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0 for chunk in column.chunks)
