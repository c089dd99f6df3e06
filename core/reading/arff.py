"""Weka's ARFF, dense and sparse, and KEEL's dialect of it."""

import re
from array import array
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from imbfw.core.base import limits
from imbfw.core.base.arrays import Floats, Matrix, stored_values
from imbfw.core.base.errors import ImbfwError, suggestion
from imbfw.core.reading.settings import DateOrder
from imbfw.core.reading.sheet import Sheet, Text
from imbfw.core.reading.source import quoted

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_FIELD = re.compile(rf"\s*+((?:\d+\s+)?(?:{_QUOTED})|[^,%]*+)\s*+(,|%.*|$)")
_COMMENT = re.compile(r"\}\s*+%[^}]*+$")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r"}
_WEIGHT = re.compile(r"\{\s*(-?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*\}\s*(?:%.*)?")
_DATE_FORMAT = re.compile(rf"\s*({_QUOTED}|[^%]*)")
_PATTERN_PIECE = re.compile(r"([A-Za-z])\1*|'[^']*'|%")
_DIRECTIVES = {
    **{"y": "%Y", "yy": "%y", "M": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d", "D": "%j", "E": "%a", "EEEE": "%A"},
    **{"H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f", "z": "%Z", "Z": "%z", "X": "%z"},
}
_ORDERS: dict[str, DateOrder] = {"y": "year-first", "M": "month-first", "d": "day-first"}
_MISSING = frozenset({"?", "<null>", ""})


@dataclass
class _Attribute:
    name: str
    codes: dict[str, int] | None
    """The code of each value; None for numbers."""
    declared: bool = False
    date_format: str | None = None
    """As Java writes it; "" for ISO dates, and None for anything but dates."""
    known: dict[str, float] = field(default_factory=dict)

    def value(self, cell: str) -> float:
        """The cell's number, or its code."""
        if self.codes is None:
            try:
                return float(cell)
            except ValueError:  # a missing or quoted number
                pass
        if cell in self.known:
            return self.known[cell]
        if cell.strip() in _MISSING:
            return np.nan
        text = _unquoted(cell)
        if self.codes is None:
            try:
                return float(text)
            except ValueError:
                raise ImbfwError(f"{quoted(self.name)} must be a number or ?, got {quoted(text)}.") from None
        if self.declared and text not in self.codes:
            raise ImbfwError(f"{quoted(self.name)} does not declare {quoted(text)}. {suggestion(text, self.codes)}")
        self.known[cell] = self.codes.setdefault(text, len(self.codes))
        return self.known[cell]


def is_arff(text: str) -> bool:
    return bool(re.match(r"(?:\s*+%.*+)*+\s*+@(?:relation|attribute)\s", text, re.IGNORECASE))


def read_arff(path: Path, text: str) -> Sheet:
    lines = [(number, line) for number, raw in enumerate(text.split("\n"), 1) if (line := raw.strip())[:1] not in "%"]
    start = next((index for index, (_, line) in enumerate(lines) if line[:5].lower() == "@data"), None)
    if start is None or start + 1 == len(lines):
        raise ImbfwError(f"{path} has no rows: an ARFF file needs a line @data, and the rows below it.")
    attributes, listed = _header(path, lines[:start])
    rows = lines[start + 1 :]
    weights = _take_weights(path, rows)
    table = (_sparse if any(line[0] == "{" for _, line in rows) else _dense)(path, rows, attributes)

    coded = [position for position, attribute in enumerate(attributes) if attribute.codes is not None]
    limits.check_unpacked(path, 8 * len(rows) * len(coded))
    texts = {}
    by_column = table[:, coded].tocsc() if sparse.issparse(table) else table[:, coded]
    for index, position in enumerate(coded):
        codes = by_column[:, [index]].toarray().ravel() if sparse.issparse(table) else by_column[:, index]
        attribute = attributes[position]
        values = [*(attribute.codes or ()), ""]
        codes = np.nan_to_num(codes, nan=len(values) - 1).astype(np.int64)
        is_string = not attribute.declared and attribute.date_format is None
        texts[position] = Text(codes, values, attribute.declared, declared_string=is_string).mapped(str)
    names = [attribute.name for attribute in attributes]
    sheet = Sheet(str(path), table[:, np.delete(np.arange(len(names)), coded)], texts, names)
    sheet.line_of, sheet.weights = lambda row: rows[row][0], weights
    for position in coded:
        if pattern := attributes[position].date_format:
            texts[position] = _iso_dates(sheet, position, pattern)
    _check_flags(sheet, [place for place, one in enumerate(attributes) if one.declared and one.codes is None])
    if len(outputs := listed.get("@output", [])) == 1 and outputs[0] in names:
        sheet.roles["label"] = names.index(outputs[0])
    if (inputs := set(listed.get("@input", []))) and inputs <= set(names):
        sheet.unused = frozenset(position for position, name in enumerate(names) if name not in inputs)
    return sheet


def _take_weights(path: Path, rows: list[tuple[int, str]]) -> Floats | None:
    """Cuts each row's weight, such as {5}, from its end. A row without one weighs 1."""
    weights = None
    for row, (number, line) in enumerate(rows):
        cut = line.rfind("{")
        if cut > 0 and line[cut - 1] in ", \t}" and (match := _WEIGHT.fullmatch(line, cut)):
            weights = np.ones(len(rows)) if weights is None else weights
            weights[row], rows[row] = float(match[1]), (number, line[:cut].rstrip().removesuffix(",").rstrip())
            if not 0 <= weights[row] < np.inf:
                raise ImbfwError(f"{path}, line {number}: a row's weight must be 0 or more, got {match[1]}.")
    return weights


def _iso_dates(sheet: Sheet, position: int, pattern: str) -> Text:
    """The column's dates, which are in the format that Java's SimpleDateFormat gives to `pattern`."""

    def directive(piece: re.Match[str]) -> str:
        if piece[1] is None:
            return (piece[0].strip("'") or "'").replace("%", "%%")
        if not (found := _DIRECTIVES.get(piece[0][:4]) or _DIRECTIVES.get(piece[1])):
            raise ImbfwError(f"{sheet.source}: {quoted(piece[0])} in the date format {quoted(pattern)} is not read.")
        return found

    text, form = sheet.texts[position], _PATTERN_PIECE.sub(directive, pattern)
    year = "" if "%y" in form.lower() else "1970"  # as Java has it

    def iso(value: str) -> str:
        try:
            return value and datetime.strptime(f"{value}|{year}", f"{form}|{year and '%Y'}").isoformat()
        except (ValueError, re.error):
            where = sheet.where(text.first_row(value), position)
            raise ImbfwError(f"{where}: {quoted(value)} is not a date of the format {quoted(pattern)}.") from None

    dates = text.mapped(iso)
    dates.date_order = _ORDERS.get(pattern[0])
    return dates


def _check_flags(sheet: Sheet, positions: list[int]) -> None:
    """An attribute of the type {0,1} is read as a number, and may be no other."""
    flags = sheet.numbers[:, np.searchsorted(sheet.numeric, positions)]
    values = stored_values(flags)
    if len(wrong := values[(values != 0) & (values != 1) & ~np.isnan(values)]):
        rows, columns = (flags == wrong[0]).nonzero()
        raise ImbfwError(f"{sheet.where(rows[0], positions[columns[0]])}: {{0,1}} does not declare {wrong[0]:g}.")


def _header(path: Path, lines: list[tuple[int, str]]) -> tuple[list[_Attribute], dict[str, list[str]]]:
    """The attributes, and KEEL's lists of inputs and outputs."""
    limits.check_count(path, len(lines), limits.MAX_NAMED_COLUMNS, "attributes")
    attributes, listed = [], {}
    for number, line in lines:
        keyword = line.split(None, 1)[0].lower()
        if keyword.rstrip("s") in ("@input", "@output"):
            listed[keyword.rstrip("s")] = [_unquoted(name) for name in _fields(line[len(keyword) :])]
        elif keyword != "@relation":
            match = _ATTRIBUTE.fullmatch(line)
            name, kind = (_unquoted(match[1]), match[2]) if match else ("", "")
            if kind.lower().startswith(("numeric", "real", "integer")):
                attributes.append(_Attribute(name, None))
            elif kind.lower().startswith("string"):
                attributes.append(_Attribute(name, {}))
            elif kind.lower().startswith("date"):
                attributes.append(_Attribute(name, {}, date_format=_unquoted(_DATE_FORMAT.findall(kind[4:])[0])))
            elif (kind := _COMMENT.sub("}", kind)).startswith("{") and kind.endswith("}"):
                values = dict.fromkeys(map(_unquoted, _fields(kind[1:-1])))
                codes = {value: code for code, value in enumerate(values)}
                # A flag stays a number, so that a sparse file of them stays sparse.
                attributes.append(_Attribute(name, None if list(codes) == ["0", "1"] else codes, declared=True))
            else:
                raise ImbfwError(
                    f"{path}, line {number}: expected @attribute, a name, and numeric, string, date or "
                    f"{{values}}. Got {quoted(line)}."
                )
    return attributes, listed


def _dense(path: Path, rows: list[tuple[int, str]], attributes: list[_Attribute]) -> Matrix:
    coded: Any = {position: one.value for position, one in enumerate(attributes) if one.codes is not None}
    if not any("%" in line for _, line in rows):
        with suppress(ValueError):  # at a missing number, a quoted comma or a fault, which the loop below deals with
            table = np.loadtxt([line for _, line in rows], delimiter=",", comments=None, converters=coded, ndmin=2)
            if table.shape[1] == len(attributes):
                return table
    values = array("d")
    for number, line in rows:
        try:
            values.extend(map(_Attribute.value, attributes, _dense_cells(line, attributes)))
        except ImbfwError as error:
            raise ImbfwError(f"{path}, line {number}: {error}") from None
    return np.frombuffer(values).reshape(len(rows), len(attributes))


def _dense_cells(line: str, attributes: list[_Attribute]) -> list[str]:
    cells = _fields(line)
    if len(cells) == 1 < len(attributes):  # Weka also takes blanks between values
        cells = re.findall(rf"{_QUOTED}|\S+", line)
    if len(cells) != len(attributes):
        raise ImbfwError(f"there are {len(cells)} values for {len(attributes)} attributes.")
    return cells


def _sparse(path: Path, rows: list[tuple[int, str]], attributes: list[_Attribute]) -> Matrix:
    """A value that is left out is 0: the number, or the first declared category."""
    for attribute in attributes:
        if attribute.codes == {}:
            attribute.codes = {"": 0}
    indptr, indices, values = [0], array("q"), array("d")
    for number, line in rows:
        try:
            entries = _entries(line, len(attributes)) if line[0] == "{" else enumerate(_dense_cells(line, attributes))
            row = dict(entries)
            indices.extend(row)
            values.extend([attributes[index].value(cell) for index, cell in row.items()])
        except ImbfwError as error:
            raise ImbfwError(f"{path}, line {number}: {error}") from None
        indptr.append(len(indices))
    return sparse.csr_array((np.asarray(values), np.asarray(indices), indptr), shape=(len(rows), len(attributes)))


def _entries(line: str, width: int) -> dict[int, str]:
    line = _COMMENT.sub("}", line)
    try:
        pairs = [entry.split(None, 1) for entry in _fields(line[1:-1])] if line[1:-1].strip() else []
        entries = {int(index): cell for index, cell in pairs}
    except ValueError:
        raise ImbfwError(f"expected {{index value, ...}}, got {quoted(line)}.") from None
    if line[-1] != "}" or len(entries) < len(pairs):
        raise ImbfwError(f"a sparse row gives each index once and ends with }}. Got {quoted(line)}.")
    if entries and not 0 <= min(entries) <= max(entries) < width:
        raise ImbfwError(f"the indices run from {min(entries)} to {max(entries)}; the attributes, 0 to {width - 1}.")
    return entries


def _fields(line: str) -> list[str]:
    """The pieces between commas, quotes kept, up to any comment."""
    if "'" not in line and '"' not in line:
        return line.partition("%")[0].split(",")
    fields = []
    for match in _FIELD.finditer(line):
        fields.append(match[1])
        if match[2] != ",":
            break
    return fields


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return _ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[1]), cell[1:-1])
    return cell
