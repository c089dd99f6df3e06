"""CSV, TSV and blank-separated text."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from imbfw.core.base import limits
from imbfw.core.base.errors import ImbfwError
from imbfw.core.reading.cells import CELLS_AT_ONCE, sheet_of
from imbfw.core.reading.header import HEAD_ROWS, Expected, find_start, is_comment, usual_width
from imbfw.core.reading.numbers import is_number
from imbfw.core.reading.settings import Reading
from imbfw.core.reading.sheet import Sheet

DELIMITERS = "\t;|,"  # where two fit equally, the comma is the likelier to be part of a cell
HEAD_CHARACTERS = 1 << 20
SAMPLED_CELLS = 10_000
_GAPS = ["", "?", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL"]
_PLAIN_NUMBERS = re.compile(r"(?:(?:-?\d++(?:\.\d*+)?(?:[eE][-+]?\d++)?|\?|NA|NaN|nan)?(?:\n|$))*+", re.ASCII)
_WHOLE_NUMBERS = re.compile(r"(?:(?:-?\d++|\?|NA)?(?:\n|$))*+", re.ASCII)
_SURELY_A_POINT = re.compile(r"^-?(0\.\d+|\d+\.(\d\d?|\d{4,}))$", re.MULTILINE)
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_FILLED_LINE = re.compile(r"^[^\S\n]*+[^\s][^\n]*", re.MULTILINE)


def read_delimited(
    path: Path, text: str, settings: Reading, expected: Expected | None = None, every_row: bool = False
) -> Sheet:
    lines = _first_lines(text)
    delimiter = settings.delimiter or _delimiter(lines, expected)
    if delimiter == " ":
        text = "\n".join([" ".join(line.split()) for line in text.split("\n")])
    if delimiter in text[: 4 * HEAD_CHARACTERS]:
        widest = max(line.count(delimiter) + 1 for line in lines) if delimiter != " " else len(lines[-1].split())
        limits.check_count(path, widest, limits.MAX_NAMED_COLUMNS, "columns")
    head = list(islice(_records(path, text, delimiter), len(lines)))
    if not head:
        raise ImbfwError(f"{path} is empty.")
    start = find_start([[cell.strip() for cell in cells] for _, cells in head], settings, expected)
    above = head[start.row][0] - (start.names is None) if start.names or start.row else 0
    with_empty = every_row and _has_empty_row(text, delimiter, start.width)

    def body() -> Iterator[tuple[int, list[str]]]:
        if not with_empty:
            return islice(_records(path, text, delimiter), start.first_data_row, None)
        rows = _records(path, text.rstrip("\n"), delimiter, start.width)
        return (row for row in rows if row[0] > above)

    if (first_row := next(body(), None)) is None:
        raise ImbfwError(f"{path} has a header and no rows. If line {head[-1][0]} is a row, set header = false.")
    offset = sum(len(match[0].encode()) for match in islice(_LINE.finditer(text), first_row[0] - 1))

    def regular(types: dict[int, Any]) -> list[Any] | None:
        return None if with_empty else _regular_columns(text.encode(), offset, delimiter, start.width, types)

    @cache
    def as_written() -> list[Any]:
        model = f"the header in line {head[start.row][0]} has" if start.names else "most rows have"
        return regular({}) or _columns_of((_fitted(path, *row, start.width, model) for row in body()), start.width)

    sample = [cells for _, cells in head[start.first_data_row :][: max(3, SAMPLED_CELLS // start.width)]]
    may_be_commas = expected and (expected.decimal == "," or expected.marks)
    types, pointed = ({}, []) if may_be_commas else _number_types(sample, delimiter, settings)
    columns = regular(types) if types else None
    sheet = sheet_of(str(path), columns or as_written(), start.names, settings, expected, as_written)
    if columns and not sheet.vectors:
        sheet.marks |= dict.fromkeys(pointed, ".")
    sheet.line_of = lambda row: next(islice(body(), row, None))[0]
    sheet.found |= {"delimiter": delimiter, "decimal": "." if delimiter in ", " else None}
    if with_empty:
        sheet.empty_rows = [row for row, (_, cells) in enumerate(body()) if not any(map(str.strip, cells))]
    if start.row:
        sheet.notes.append(f"table from line {head[start.row][0]}")
    return sheet


def _has_empty_row(text: str, delimiter: str, width: int) -> bool:
    """Whether a line holds nothing but empty cells. In a single column, that is any blank line between others."""
    mark = re.escape(delimiter)
    line = r'[ "]*\n\s*\S|""' if width == 1 else rf'[ "]*{mark}[{mark} "]*(?:\n|$)'
    return delimiter != " " and bool(re.match(line, text) or re.search(f"\n(?:{line})", text))


def _first_lines(text: str) -> list[str]:
    lines: list[str] = []
    for match in islice(_FILLED_LINE.finditer(text), HEAD_ROWS):
        if match.start() > HEAD_CHARACTERS and len(lines) >= 10:
            break
        lines.append(match[0])
    return lines


def _delimiter(lines: list[str], expected: Expected | None) -> str:
    """The one that cuts the most lines into equally many cells; blanks only where no other does."""
    known = (expected and expected.delimiter) or ""
    scores: dict[str, tuple[int, float]] = {}
    for delimiter in dict.fromkeys(known + DELIMITERS + " "):
        pieces = [" ".join(line.split()) for line in lines] if delimiter == " " else lines
        try:
            rows = list(csv.reader(pieces, delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            continue
        rows = [row for row in rows if not is_comment(row)] or rows
        width = usual_width(rows)
        share = sum(len(row) == width for row in rows) / len(rows) if width > 1 else 0
        handicap = 0.5 if delimiter == " " else 1
        scores[delimiter] = (max(map(expected.matches, rows[:30])) if expected else 0, share * handicap)
    if known in scores and scores[known][0] == max(scores.values())[0] > 0:
        return known
    return max(scores, key=scores.__getitem__, default=",")


def _records(path: Path, text: str, delimiter: str, width: int | None = None) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line on which it begins. An empty one counts only if it has `width` cells."""
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for match in _LINE.finditer(text):
            taken.append(match[0])
            yield taken[-1]

    number = 1
    try:
        for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
            if len(taken) > 1:  # a cell may span lines, but a stray quote must not swallow rows
                list(csv.reader(taken, delimiter=delimiter, skipinitialspace=True, strict=True))
                if _are_rows(taken, delimiter, len(cells)):
                    raise ImbfwError(
                        f"{path}, line {number}: a quote opens a cell of {len(taken):,} lines, each of which looks "
                        f"like a row. Remove the quotes in lines {number} and {number + len(taken) - 1}."
                    )
            if any(map(str.strip, cells)) or (width and max(len(cells), 1) >= width):
                yield number, cells or [""]
            number += len(taken)
            taken.clear()
    except csv.Error as error:
        raise ImbfwError(
            f"{path}, line {number}: a quote is not closed, or a cell has over {csv.field_size_limit():,} characters."
        ) from error


def _are_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether the lines of one record are whole rows, between ditto marks or with numbers in the same column."""
    if width < 2 or any(line.count(delimiter) != width - 1 for line in lines if line.strip()):
        return False
    rows = [[cell.strip() for cell in line.split(delimiter)] for line in lines if line.strip()]
    ditto = '"' in rows[0] and '"' in rows[-1]
    return ditto or (len(rows) > 2 and any(all(map(is_number, column)) for column in zip(*rows, strict=True)))


def _columns_of(rows: Iterable[Sequence[str]], width: int) -> list[Any]:
    """Rows of `width` cells as Arrow columns, with few Python strings alive at a time."""
    cells = chain.from_iterable(rows)
    chunks = [pa.array([], pa.large_string())]
    while chunk := list(islice(cells, CELLS_AT_ONCE)):
        chunks.append(pa.array(chunk, pa.large_string()))
    flat = pa.concat_arrays(chunks)
    return [flat.take(np.arange(position, len(flat), width)) for position in range(width)]


def _fitted(path: Path, line: int, cells: list[str], width: int, model: str) -> list[str]:
    if len(cells) < width or any(map(str.strip, cells[width:])):
        raise ImbfwError(
            f"{path}, line {line}: the row has {len(cells)} cell{'s' * (len(cells) > 1)}, and {model} {width}. "
            "Mend or remove the line; if cells are cut in the wrong places, set `delimiter`."
        )
    return cells[:width]


def _number_types(rows: list[list[str]], delimiter: str, settings: Reading) -> tuple[dict[int, Any], list[int]]:
    """The columns that Arrow may read as numbers at once, by the first rows, and those of them with a decimal point.

    Should it fail, all are read as text. So are the first and the last, whose spelling is usually needed.
    """
    cells = [cell for row in rows for cell in row]
    if settings.missing or settings.decimal == "," or any("," in cell and is_number(cell) for cell in cells):
        return {}, []
    columns = dict(list(enumerate(map("\n".join, zip(*rows, strict=False))))[1:-1])
    plain = [index for index, column in columns.items() if _PLAIN_NUMBERS.fullmatch(column)]
    if delimiter in ", " or settings.decimal == ".":
        return dict.fromkeys(plain, pa.float64()), [index for index in plain if "." in columns[index]]
    if pointed := [index for index in plain if _SURELY_A_POINT.search(columns[index])]:
        return dict.fromkeys(pointed, pa.float64()), pointed
    return {index: pa.int64() for index in plain if _WHOLE_NUMBERS.fullmatch(columns[index])}, []


def _regular_columns(
    content: bytes, offset: int, delimiter: str, width: int, types: dict[int, Any]
) -> list[Any] | None:
    """Arrow's reading, several times as fast as `_records`; None where the two might differ or a row is ragged."""
    has_quotes = content.find(b'"', offset) >= 0
    if has_quotes and delimiter != " " and content.find(b' "', offset) >= 0:
        return None
    schema = {str(index): types.get(index, pa.string()) for index in range(width)}
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(content)[offset:],
            arrow_csv.ReadOptions(column_names=list(schema), block_size=min(max(1 << 20, width << 11), 1 << 30)),
            arrow_csv.ParseOptions(delimiter=delimiter),
            arrow_csv.ConvertOptions(column_types=schema, check_utf8=False, null_values=_GAPS),
        )
    except pa.ArrowInvalid:
        return None
    if has_quotes and len(table) != content.rstrip(b"\n").count(b"\n", offset) + 1:
        return None
    empty = np.ones(len(table), bool)
    for index, column in enumerate(table.itercolumns()):
        empty &= np.asarray(column.is_null() if index in types else pc.equal(pc.utf8_trim_whitespace(column), ""))
        if not empty.any():
            return table.columns
    return None if types else table.filter(~empty).columns  # a row of "?" is not empty
