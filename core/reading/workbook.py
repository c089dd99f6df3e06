"""Excel workbooks."""

import re
import zipfile
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook

from imbfw.core.base import limits
from imbfw.core.base.errors import ImbfwError, suggestion
from imbfw.core.data.dataset import spelled
from imbfw.core.reading.cells import sheet_of
from imbfw.core.reading.header import HEAD_ROWS, MOST_TITLE_ROWS, Expected, find_start
from imbfw.core.reading.settings import Reading
from imbfw.core.reading.sheet import Sheet
from imbfw.core.reading.source import quoted, reading

CELL_BYTES = 32  # what the library sets aside for each cell of a sheet's rectangle, empty or not
_FILLED_CELL = re.compile(rb"""c\s(?:[^<>]*?\s)?r\s*=\s*["']([A-Za-z]+)(\d+)["'][^<>]*+(?<!/)>""")
_ROW = re.compile(rb"""row\s(?:[^<>]*?\s)?r\s*=\s*["'](\d+)["'][^<>]*+(?<!/)>\s*<(?:\w+:)?c(?![^<>]*\sr\s*=)""")
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si[\s/>]")
_SHARED_USE = re.compile(rb"""t\s*=\s*["']s["'][^<>]*+>\s*<(?:\w+:)?v>(\d{1,9})<""")


def read_workbook(path: Path, settings: Reading, expected: Expected | None = None, every_row: bool = False) -> Sheet:
    with reading(path, "an Excel workbook"):
        _check_size(path)
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if settings.sheet is not None and settings.sheet not in names:
                raise ImbfwError(f"{path} has no sheet {quoted(settings.sheet)}. {suggestion(settings.sheet, names)}")
            visible = [one.name for one in book.sheets_metadata if one.visible == type(one.visible).Visible]
            visible = [expected.sheet] if expected and expected.sheet in visible else visible
            wanted = [settings.sheet] if settings.sheet else visible
            tab = _first_table(book.get_sheet_by_name(name, load_merged_cells=True) for name in wanted)
            if tab is None or tab.start is None:
                raise ImbfwError(f"{path} is empty.")
            cells, merged, corner = tab.to_python(), tab.merged_cell_ranges, tab.start
    filled = [index for index, row in enumerate(cells) if _is_filled(row)]
    if not filled:
        raise ImbfwError(f"{path} is empty.")
    start = find_start([list(map(_as_text, cells[index])) for index in filled[:HEAD_ROWS]], settings, expected)
    if start.first_data_row == len(filled):
        raise ImbfwError(f"{path} has a header and no rows. If that is a row, set header = false.")
    body = filled[start.first_data_row :]
    taken = range(filled[start.row] + bool(start.names), body[-1] + 1) if every_row else body
    _fill_merged(path, cells, merged, corner, body[0])
    columns = list(map(_column, islice(zip(*(cells[index] for index in taken), strict=True), start.width)))
    sheet = sheet_of(str(path), columns, start.names, settings, expected)
    sheet.line_of = lambda row: corner[0] + 1 + taken[row]
    sheet.empty_rows = np.flatnonzero(~np.isin(taken, body)).tolist()
    if len(names) > 1:
        sheet.notes.append(f"sheet {quoted(tab.name)}")
    if start.row:
        sheet.notes.append(f"table from line {corner[0] + 1 + filled[start.row]}")
    return sheet


def _as_text(value: object) -> str:
    return spelled(value).strip()


def _is_filled(row: list[Any]) -> bool:
    return any(map(_as_text, row))


def _fill_merged(path: Path, cells: list[list[Any]], merged: list[Any], corner: tuple[int, int], first: int) -> None:
    """A cell that is merged over several rows holds for each of them, from the row `first` on."""
    room = len(cells) * len(cells[0])
    for (top, left), (bottom, _) in merged:
        row, column = top - corner[0], left - corner[1]
        if first <= row < len(cells) and 0 <= column < len(cells[row]):
            below = cells[row + 1 : bottom - corner[0] + 1]
            if (room := room - len(below)) < 0:
                raise ImbfwError(f"{path} is damaged: its merged cells overlap.")
            for other in below:
                other[column] = cells[row][column]


def _column(cells: tuple[Any, ...]) -> Any:
    types = set(map(type, cells))
    if types <= {int, float}:
        return pa.array(np.array(cells, float))
    if {type(cell) for cell in cells if cell != ""} <= {int, float}:
        return pa.array(np.array([np.nan if cell == "" else cell for cell in cells], float))
    texts = list(map(_as_text, cells))
    if float in types:  # a fourth decimal keeps the number 1.234 from being taken for grouped digits
        texts = [
            text + "0" * (type(cell) is float and text[-4:-3] == ".") for cell, text in zip(cells, texts, strict=True)
        ]
    return pa.array(texts, pa.large_string())


def _first_table(tabs: Iterable[CalamineSheet]) -> CalamineSheet | None:
    """The first that is too large to be a cover or a page of notes, or else the largest."""
    small = []
    for tab in tabs:
        if tab.width > 2 and tab.height > MOST_TITLE_ROWS:
            return tab
        small.append(tab)
    return max(small, key=lambda tab: (tab.width > 1, tab.width * tab.height), default=None)


def _check_size(path: Path) -> None:
    """A small workbook can unpack to gigabytes, fill a sheet's far corner, or show one long text in every cell."""
    with zipfile.ZipFile(path) as archive:
        limits.check_unpacked(path, sum(member.file_size for member in archive.infolist()), text=True)
        lengths: list[int] = []
        uses: Counter[bytes] = Counter()
        for member in archive.infolist():
            content = archive.read(member)
            if member.filename.lower().endswith("sharedstrings.xml"):
                lengths = list(map(len, _SHARED_TEXT.split(content)[1:]))
            if b"sheetData" not in content:
                continue
            uses.update(_SHARED_USE.findall(content))
            cells = _FILLED_CELL.findall(content)
            columns, rows = (set(map(itemgetter(part), cells)) for part in (0, 1))
            height = max(map(int, {*rows, *_ROW.findall(content)}), default=0)
            width = 0
            for letter in max(map(bytes.upper, columns), key=lambda name: (len(name), name), default=b""):
                width = 26 * width + letter - ord("A") + 1
            limits.check_unpacked(path, CELL_BYTES * (height * max(width, 1) - len(cells)))
    limits.check_unpacked(
        path, sum(lengths[int(key)] * count for key, count in uses.items() if int(key) < len(lengths))
    )
