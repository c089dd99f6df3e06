"""Numbers as people write them: with a decimal point or comma, grouped digits, a currency or a per cent sign."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np

from imbfw.core.base.arrays import Floats
from imbfw.core.reading.sheet import TRUTHS

_SPREADSHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
MISSING = {"", "?", "-", "--", ".", "–", "—", "na", "n/a", "n.a.", "<na>", "nan", "null", "none"} | _SPREADSHEET_ERRORS
PROBE = 20  # cells that are tried before a whole column is, since a conversion that fails is slow

_BLANKS = " '’\u00a0\u202f"
CURRENCY_SIGNS = "$£¥֏৳฿\u20a0-\u20bf"
_ORNAMENTS = f"[ \u00a0]?[{CURRENCY_SIGNS}%][ \u00a0]?"
_LAKHS = "|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}"  # as in 12,34,567
_PLAIN = {
    mark: rf"^[+-]?(([0-9]+{_LAKHS * (mark == '.')}|[1-9][0-9]{{0,2}}([{group}{_BLANKS}][0-9]{{3}})+)"
    rf"([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][+-]?[0-9]+)?$"
    for mark, group in (".,", ",.")
}
_REWRITES = ((_ORNAMENTS, ""), ("^−", "-"), (r"^\((.*)\)$", r"-\1"), (r"^(.*[0-9])-$", r"-\1"))
_ANY = re.compile("|".join(_PLAIN.values()) + "|^[+-]?inf(inity)?$", re.IGNORECASE)
_ORNATE = re.compile(f"[{CURRENCY_SIGNS}%−(]|[0-9]-$")


def is_missing(cell: str, further: Collection[str] = ()) -> bool:
    return (word := cell.lower()) in MISSING or (bool(further) and word in map(str.lower, further))


def is_number(cell: str) -> bool:
    if _ORNATE.search(cell):
        for pattern, replacement in _REWRITES:
            cell = re.sub(pattern, replacement, cell)
    return bool(_ANY.match(cell))


def is_number_or_truth(cell: str) -> bool:
    return is_number(cell) or cell.lower() in TRUTHS


def readings(cells: Any, missing: Collection[str] = ()) -> dict[str, Floats]:
    """An Arrow column of text as numbers, under each decimal mark that fits all of it.

    The key is "" where the mark makes no difference, and there is none where the column is not one of numbers.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    values = _cast(cells)
    if values is None:
        probe = [cell.strip() for cell in cells[:PROBE].to_pylist()]
        if not all(is_number(cell) or is_missing(cell, missing) for cell in probe):
            return {}
        cells = pc.utf8_trim_whitespace(cells)
        absent = pc.is_in(pc.ascii_lower(cells), pa.array([*MISSING, *(word.lower() for word in missing)]))
        cells = pc.if_else(absent, None, cells)
        values = _cast(cells)
    if values is not None:
        if np.array_equal(values, np.trunc(values), equal_nan=True) and not _any(pc.match_substring(cells, ".")):
            return {"": values}
        return {".": values, **_under(",", cells)}
    if (
        not _any(pc.match_substring(cells, "."))
        and (values := _cast(pc.replace_substring(cells, ",", "."))) is not None
    ):
        return {**_under(".", cells), ",": values}  # plain decimal commas, for which no pattern need be compiled
    scale: Any = 1.0
    if _any(pc.match_substring_regex(cells, _ORNATE.pattern)):
        signs = pc.unique(pc.struct_field(pc.extract_regex(cells, f"(?P<sign>[{CURRENCY_SIGNS}])"), 0))
        if len(signs.drop_null()) > 1:  # amounts in several currencies cannot be compared
            return {}
        scale = np.where(np.asarray(pc.fill_null(pc.ends_with(cells, "%"), False)), 100.0, 1.0)
        for pattern, replacement in _REWRITES:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    found = {mark: values / scale for mark, values in {**_under(".", cells), **_under(",", cells)}.items()}
    if len(found) == 2 and np.array_equal(found["."], found[","], equal_nan=True):
        return {"": found["."]}
    return found


def _under(mark: str, cells: Any) -> dict[str, Floats]:
    import pyarrow.compute as pc

    if not all(cell is None or re.match(_PLAIN[mark], cell) for cell in cells[:3].to_pylist()):
        return {}
    if _any(pc.invert(pc.match_substring_regex(cells, _PLAIN[mark]))):
        return {}
    values = _cast(pc.replace_substring(cells, ",", ".") if mark == "," else cells)
    if values is None or (mark == "," and _any(pc.match_substring(cells, "."))):
        ungrouped = pc.replace_substring_regex(cells, f"[^0-9eE+{mark}-]", "")
        values = _cast(pc.replace_substring(ungrouped, ",", "."))
    return {} if values is None else {mark: values}


def _cast(cells: Any) -> Floats | None:
    with suppress(ValueError):
        if len(cells) > 10 * PROBE:
            cells[:PROBE].cast("float64")
        return np.asarray(cells.cast("float64"))
    return None


def _any(flags: Any) -> bool:
    import pyarrow.compute as pc

    return bool(pc.any(flags).as_py())
