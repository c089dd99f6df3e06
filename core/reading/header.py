"""Where a table begins among a file's first rows, and whether it begins with column names."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from imbfw.core.reading.dates import is_date
from imbfw.core.reading.numbers import is_missing, is_number
from imbfw.core.reading.settings import Reading
from imbfw.core.reading.sheet import TRUTHS, folded

Row = Sequence[str]

HEAD_ROWS = 100
MOST_TITLE_ROWS = 30
LABEL_NAMES = frozenset({"label", "labels", "class", "target", "category", "y"})
_USUAL_NAMES = LABEL_NAMES - {"y"} | {"id", "name", "type"}


@dataclass(frozen=True)
class Expected:
    """What is known of a file from the one that a model was fitted on."""

    names: frozenset[str] = frozenset()
    """Folded; none if that file had no header."""
    text_columns: int = 0
    """How many columns may hold something other than a number."""
    classes: Sequence[str] = ()
    sheet: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    marks: dict[str, str] = field(default_factory=dict)
    """By their position among the features, those with another decimal mark."""
    first_index: int | None = None
    vectors: dict[str, int] = field(default_factory=dict)
    """The length of each column of vectors, by its folded name."""
    sparse_keys: Sequence[str] = ()
    """The keys that some JSON records lacked."""
    durations_as_ticks: bool = False
    """Whether durations were read as the plain numbers that stand for them, in whatever unit they came."""
    embedder: str | None = None

    def matches(self, row: Row) -> int:
        """How many of the names a row holds, if that makes it a header."""
        found = self.names.intersection(map(folded, row))
        return len(found) if 2 * len(found) >= max(len(row), 1) or len(found) == len(self.names) else 0


class Start(NamedTuple):
    row: int
    names: list[str] | None
    width: int

    @property
    def first_data_row(self) -> int:
        return self.row + (self.names is not None)


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest width; of two as common, the one that comes first below any one-cell titles."""
    return Counter(len(row) for row in sorted(rows, key=lambda row: len(row) == 1)).most_common(1)[0][0]


def is_comment(row: Row) -> bool:
    return row[0].startswith(("#", "%"))


def find_start(rows: Sequence[Row], settings: Reading, expected: Expected | None) -> Start:
    """`rows` are the first that are not empty, with their cells stripped."""
    top = rows[:MOST_TITLE_ROWS]
    if expected and settings.header is not False:
        matches = [expected.matches(row) for row in top]
        if max(matches):
            return _with_header(rows, matches.index(max(matches)))
    width = usual_width([row for row in rows if not is_comment(row)] or rows)
    filled = [sum(map(bool, row[1:width])) if len(row) >= width else -1 for row in top]
    # Titles and notes fill fewer cells than the header below them.
    full = max(range(len(top)), key=lambda index: (filled[index], not _is_remark(top[index:])))
    first = next((index for index in range(len(top)) if not _is_title(top[index:], width)), 0)
    if settings.header is not False:
        if _is_header(rows[full], rows[full + 1 :], settings, expected):
            return _with_header(rows, full)
        named = next((index for index in range(first, full) if sum(map(bool, rows[index])) > 1), first)
        if settings.header or _is_header(rows[named], rows[named + 1 :], settings, expected):
            return _with_header(rows, full if settings.header and named == first and filled[first] == 0 else named)
    return Start(first, None, width)


def _is_remark(rows: Sequence[Row]) -> bool:
    """A comment such as "# two words"; "#a,b" and "# a,b" may be headers."""
    return rows[0][0] in ("#", "%") and len(rows) > 1 and len(rows[0]) != len(rows[-1])


def _is_title(rows: Sequence[Row], width: int) -> bool:
    row = rows[0]
    if is_comment(row):
        return len(row) != width or row[0] in ("#", "%") or row[0][1:2] == " "
    return len(row) < width and not any(row[1:]) and not is_number(row[0])


def _with_header(rows: Sequence[Row], index: int) -> Start:
    names, body = list(rows[index]), rows[index + 1 :]
    width = usual_width(body) if body else len(names)
    while len(names) > width and not names[-1]:
        names.pop()
    if names[0] == "#" and len(names) == width + 1:
        del names[0]
    names[0] = names[0].removeprefix("# ")
    if len(names) == width - 1 and len(body) > 2 and all(len(row) == width and row[-1] for row in body):
        firsts = [row[0] for row in body]
        counted = firsts == [str(number + 1) for number in range(len(body))]
        if counted or (len(set(firsts)) == len(firsts) and not any(map(is_number, firsts))):
            names.insert(0, "")  # R gives its row names no heading
    return Start(index, names, len(names))


def _is_header(row: Row, below: Sequence[Row], settings: Reading, expected: Expected | None) -> bool:
    cells = {index: cell for index, cell in enumerate(row) if not is_missing(cell, settings.missing)}
    words = {index: cell for index, cell in cells.items() if not _is_value(cell)}
    values = [cell for index, cell in cells.items() if index not in words]
    if expected and sum(word.lower() not in TRUTHS for word in words.values()) > expected.text_columns:
        return True
    if expected and not expected.names:  # where text had no header before, numbers make none now
        return bool(not expected.delimiter and values and below and _numbers_the_columns(values, below, {}))
    chosen = {folded(key) for key in (settings.label, settings.id, settings.split) if isinstance(key, str)}
    if chosen & set(map(folded, words.values())):
        return True
    below = [other for other in below if len(other) >= len(row) and other != row]
    if not below:
        return bool(words) and len(words) == len(cells) and not expected
    recurs = any(other[index] == word for index, word in words.items() for other in below)
    over_values = sum(_mostly_values([other[index] for other in below[:10]]) for index in list(words)[:50])
    if over_values and (over_values >= min(len(values), 50) or (over_values > 1 and not recurs)):
        return True
    if recurs:
        return False
    if not values:
        return bool(words) and not expected
    return bool(_USUAL_NAMES.intersection(map(folded, words.values()))) or _numbers_the_columns(values, below, words)


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _mostly_values(cells: list[str]) -> bool:
    filled = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(map(_is_value, filled)) > len(filled)


def _numbers_the_columns(values: list[str], below: Sequence[Row], words: dict[int, str]) -> bool:
    """Names such as 0, 1, 2 from a data frame, or years or wavelengths beside a named column."""
    counted = values[:-1] if values[-1] == "0" and len(values) > 2 else values  # a label joined on as a frame
    if counted == list(map(str, range(len(counted)))):
        fractions = any(is_number(cell) and not cell.isdecimal() for cell in below[0])
        return len(counted) > 4 or (len(counted) > 1 and fractions)
    return bool(words) and _is_scale(values) and not any(_is_scale(list(filter(is_number, row))) for row in below[:5])


def _is_scale(cells: list[str]) -> bool:
    """Whether the numbers run one way: in even steps, or for too long to be chance."""
    try:
        steps = np.diff([float(cell.replace(",", ".")) for cell in cells])
    except ValueError:
        return False
    one_way = len(steps) > 2 and ((steps > 0).all() or (steps < 0).all())
    return bool(one_way and (len(steps) > 8 or np.allclose(steps, steps[0])))
