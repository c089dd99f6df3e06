"""libsvm text: on each line a label, which may be absent, and then index:value pairs."""

import re
from itertools import islice
from pathlib import Path

import numpy as np
from scipy import sparse

from imbfw.core.base import limits
from imbfw.core.base.arrays import Floats
from imbfw.core.base.errors import ImbfwError
from imbfw.core.reading.sheet import Sheet, Text
from imbfw.core.reading.source import quoted

ROWS_AT_ONCE = 100
_ROW = re.compile(r"([^\s:,;]++(?:\s++|$))?+(?:qid:\d++(?:\s++|$))?+((?:\d{1,15}+:[^\s:,;]++\s*+)*+)", re.ASCII)


def is_libsvm(text: str) -> bool:
    lines = islice(re.finditer(r"^[^\S\n]*+([^\s#][^#\n]*)", text, re.MULTILINE), 20)
    rows = [_ROW.fullmatch(line[1]) for line in lines]
    return bool(rows and rows[0]) and 2 * sum(map(bool, rows)) >= len(rows) and any(row and row[2] for row in rows)


def read_libsvm(path: Path, text: str, width: int | None = None, first_index: int | None = None) -> Sheet:
    """Indices count from 1, unless one is 0. With `first_index`, any below it are passed over."""
    lines, labels, rows = [], [], []
    for number, raw in enumerate(text.split("\n"), 1):
        if line := raw.partition("#")[0].strip():
            if not (match := _ROW.fullmatch(line)):
                raise _fault(path, number, line)
            lines.append(number)
            labels.append((match[1] or "").strip())
            rows.append(match[2])
    if not lines:
        raise ImbfwError(f"{path} has no rows.")
    indptr = np.cumsum([0, *(row.count(":") for row in rows)])
    indices, values = np.empty(indptr[-1], np.int64), np.empty(indptr[-1])
    for start in range(0, len(rows), ROWS_AT_ONCE):
        block = slice(start, start + ROWS_AT_ONCE)
        if (pairs := _pairs(" ".join(rows[block]))) is None:
            row = next(row for row in range(start, len(rows)) if _pairs(rows[row]) is None)
            raise _fault(path, lines[row], rows[row])
        places = slice(indptr[start], indptr[start] + len(pairs))
        indices[places], values[places] = pairs.T
    first = min(1, int(indices.min(initial=1))) if first_index is None else first_index
    used = int(indices.max(initial=first)) + 1 - first
    limits.check_shape(path, len(lines), used, dense=False)
    if width is not None and used > width:
        raise ImbfwError(f"{path} has {used:,} columns, more than n_features = {width}.")
    matrix = sparse.csr_array((values, indices, indptr.copy()), shape=(len(lines), (width or used) + first))
    matrix.sum_duplicates()
    if len(repeats := np.flatnonzero(matrix.indptr != indptr)):
        raise ImbfwError(f"{path}, line {lines[repeats[0] - 1]}: an index is given twice.")
    sheet = Sheet.of_matrix(str(path), matrix[:, first:], Text.of(labels) if any(labels) else None)
    sheet.line_of = lines.__getitem__
    sheet.found["first_index"] = first
    return sheet


def _pairs(text: str) -> Floats | None:
    """[pairs, 2], or None if a value is no number."""
    if ":" not in text:
        return np.empty((0, 2))
    try:
        return np.loadtxt([text.replace(":", " ")], comments=None).reshape(text.count(":"), 2)
    except ValueError:
        return None


def _fault(path: Path, number: int, line: str) -> ImbfwError:
    return ImbfwError(f"{path}, line {number}: expected one label and then index:value pairs, got {quoted(line)}.")
