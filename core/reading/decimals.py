"""Settles the decimal mark of numbers such as 1,234, which are one number under a point and another under a comma."""

import re
from collections.abc import Collection, Iterable

from imbfw.core.base.arrays import Integers
from imbfw.core.base.errors import ImbfwError
from imbfw.core.reading.header import Expected
from imbfw.core.reading.settings import Reading
from imbfw.core.reading.sheet import Sheet
from imbfw.core.reading.source import quoted

_OPEN = re.compile(r"[^\d]*([1-9]\d{0,2})[.,](\d{3})(?:[eE][+-]?\d+)?[^\d]*")


def decimal_marks(
    sheet: Sheet, places: Integers, fitting: dict[int, Collection[str]], settings: Reading, expected: Expected | None
) -> dict[int, str]:
    """The mark of each feature in `fitting`, which has those that fit its cells. They are noted in `sheet.found`.

    At first the other features tell. For a model, a cell is read as it would be were its row alone in the file; where
    other rows speak against that, the file is refused.
    """
    shown = {index: next(iter(marks)) for index, marks in fitting.items() if len(marks) == 1}
    common = settings.decimal or (_only(shown.values()) if shown else sheet.found.get("decimal"))
    delimiter = sheet.found.get("delimiter")
    same_dialect = expected is not None and delimiter in (None, expected.delimiter)

    def kept(index: int) -> str | None:
        if expected is None or (not same_dialect and delimiter in (",", " ")):
            return None if expected is None else "."
        return expected.marks.get(str(index), expected.decimal)

    changed = {mark for index, mark in shown.items() if mark != kept(index)}
    marks = dict(shown)
    for index in fitting:
        if settings.decimal or (index in shown and kept(index) in (None, shown[index])):
            marks.setdefault(index, settings.decimal or "")
            continue
        text = sheet.text(int(places[index]))
        if not (cell := next(filter(None, map(_OPEN.fullmatch, text.values)), None)):
            marks.setdefault(index, common or ".")
            continue
        # In a file that another program wrote, grouped digits are not presumed.
        alone = mark if (mark := kept(index)) and (same_dialect or mark in cell[0]) else None
        chosen = shown.get(index) or (_only(changed) if changed else alone or common)
        if chosen is None or alone not in (None, chosen):
            raise ImbfwError(
                f"{sheet.where(text.first_row(cell[0]), int(places[index]))}: {quoted(cell[0])} may be "
                f'{cell[1]}.{cell[2]} or {cell[1]}{cell[2]}. Set decimal = "," or decimal = ".".'
            )
        marks[index] = chosen
    sheet.found |= {"decimal": common, "marks": {str(index): mark for index, mark in marks.items() if mark != common}}
    return marks


def _only(marks: Iterable[str]) -> str | None:
    distinct = set(marks)
    return distinct.pop() if len(distinct) == 1 else None
