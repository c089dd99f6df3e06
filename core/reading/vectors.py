"""A column of equally long lists, such as embeddings, becomes one column for each place."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from imbfw.core.base import limits
from imbfw.core.reading.numbers import PROBE

_NUMBER = r"(-?\d+\.?\d*([eE][+-]?\d+)?|nan)"
_WRITTEN = rf"^\s*(\[\s*{_NUMBER}([\s,]+{_NUMBER})+\s*\])?\s*$"
_LISTS = (
    pa.types.is_list,
    pa.types.is_large_list,
    pa.types.is_fixed_size_list,
    pa.types.is_list_view,
    pa.types.is_large_list_view,
)


def is_list(kind: Any) -> bool:
    return any(test(kind) for test in _LISTS)


def written_lists(cells: Any) -> Any:
    """Text such as [0.5, 1.5], which is how a list gets into a CSV file, as lists. None for any other text."""
    if not all(cell.lstrip()[:1] in "[" for cell in cells[:PROBE].to_pylist()):
        return None
    if not pc.all(pc.match_substring_regex(cells, _WRITTEN)).as_py():
        return None
    inner = pc.utf8_trim(pc.replace_substring(cells, ",", " "), "[] \t\n")
    return pc.utf8_split_whitespace(pc.if_else(pc.equal(inner, ""), None, inner)).cast(pa.large_list(pa.float64()))


def places_of(source: str, column: Any) -> list[Any]:
    """None at all unless the lists are equally long. A row without one has a gap in each place."""
    filled = np.asarray(pc.list_value_length(column).fill_null(0)) > 0
    values, width = column.filter(filled), 1
    while is_list(values.type):  # a matrix is read row by row
        lengths = pc.unique(pc.list_value_length(values)).to_pylist()
        if len(lengths) != 1 or not lengths[0]:
            return []
        values, width = pc.list_flatten(values), width * lengths[0]
    if pa.types.is_nested(values.type):
        return []
    limits.check_count(source, width, limits.MAX_NAMED_COLUMNS, "columns")
    limits.check_shape(source, len(column), width, dense=True)
    starts = (np.cumsum(filled) - 1) * width
    return [values.take(pa.array(starts + place, mask=~filled)) for place in range(width)]
