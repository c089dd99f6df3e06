"""The columns beside the two ends of the edges: their time and their attributes."""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from imbfw.core.base.arrays import Floats, dense
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.columns import Cells, Column
from imbfw.core.data.edges import Edges
from imbfw.core.reading import values
from imbfw.core.reading.header import Expected
from imbfw.core.reading.kinds import DATES, FEW, Kind, has_id_name, kind_of_time, kinds_of, unit_of
from imbfw.core.reading.layout import match_names, position_of
from imbfw.core.reading.settings import Reading
from imbfw.core.reading.sheet import Sheet, Text, folded, gist, unnamed
from imbfw.core.reading.source import quoted

HEAD_ROWS = 10_000
MOST_CODES = 1000  # an id with more values is no type of edge
SHOWN = 5
UNIX_TIMES = 6e8, 4e9  # 1989 to 2096
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CLOCKS = {"time", "timestamp", "datetime", "date", "ts", "t", "step", "day", "year", "when"}
_BESIDE_CLOCKS = {"edge", "tx", "txn", "trans", "transaction", "event", "created", "unix", "epoch", "utc", "stamp"}
_TYPES = {"type", "kind", "relation", "category", "code", "currency", "channel"}
_AMOUNTS = {"amount", "amt", "value", "weight", "count", "sum", "price", "quantity", "volume", "bytes"}
_USED: tuple[Kind, ...] = ("number", "amount", "category", "duration", *DATES)
_REASONS = {"row number": "ids", "row name": "ids"}
_OF_NODES = re.compile(r"`(ignore|categorical|keep)`")


@dataclass(frozen=True, eq=False)
class EdgeTable:
    """A sheet with a row for each edge, from `start` on."""

    sheet: Sheet
    ends: tuple[int, ...] = ()
    """The columns that hold the ends."""
    start: int = 0

    @property
    def others(self) -> list[int]:
        return [position for position in range(self.sheet.width) if position not in self.ends]

    def body(self, settings: Reading) -> tuple[Sheet, dict[int, int]]:
        """A sheet without titles and header, and for each of `others` its position there."""
        sheet, others, start = self.sheet, self.others, self.start
        if not start:
            return sheet, dict(zip(others, others, strict=True))
        from imbfw.core.reading.cells import sheet_of

        names = sheet.names and [sheet.names[position] for position in others]
        cells = [sheet.text(position).arrow[start:] for position in others]
        # With no vectors expected, each column stays one, and with no types, a last row could be taken for totals.
        body = sheet_of(sheet.source, cells, names, Reading(missing=settings.missing), Expected(), types="inferred")
        body.found |= sheet.found
        body.line_of = lambda row: sheet.line_of(start + row) if sheet.line_of else start + row + 1
        return body, {position: place for place, position in enumerate(others)}


@dataclass(frozen=True)
class EdgeColumn:
    """How a column was read. A saved model keeps it."""

    name: str
    kind: Kind
    unit: str | None = None
    is_time: bool = False


def with_columns(
    edges: Edges, table: EdgeTable | None, settings: Reading, label: str | None, fitted: dict[str, Any] | None
) -> tuple[Edges, dict[str, Any], list[str]]:
    """`edges` with the table's columns, how those were read, and what a user should know of that.

    `label` is the name of the nodes' labels. With `fitted`, an earlier account of how, only its columns are read.
    """
    others = table.others if table and len(table.sheet) > table.start else []
    named = {key: _named(table, settings, key) for key in ("edge_time", "edge_ignore", "edge_keep", "edge_categorical")}
    wanted = [EdgeColumn(**one) for one in fitted["columns"]] if fitted else []
    if table is None or not others or (fitted is not None and not wanted):
        return edges, {"columns": []}, _lacking(wanted, {}) if edges.ends.size else []
    sheet, places = table.body(settings)
    names = {place: (table.sheet.names and table.sheet.names[one]) or unnamed(one) for one, place in places.items()}
    chosen = {key: {places[position] for position in positions} for key, positions in named.items()}
    try:
        if fitted is None:
            columns, facts = _columns_of(sheet, names, chosen, settings, label)
        else:
            columns = _columns_alike(sheet, names, chosen, wanted, fitted)
            facts = _lacking(wanted, columns)
        expected = Expected(**fitted["found"]) if fitted and not facts else None
        edges = _filled(edges, sheet, columns, settings, expected) if columns else edges
    except ImbfwError as error:
        raise ImbfwError(_OF_NODES.sub(r"`edge_\1`", str(error))) from error
    how = {
        "columns": [vars(column) for column in columns.values()],
        "places": [list(names).index(place) for place in columns],
        "width": len(names),
        "named": sheet.names is not None,
        "found": {key: sheet.found[key] for key in ("delimiter", "decimal", "marks") if key in sheet.found},
    }
    kept = [_listing("time from", [one.name for one in columns.values() if one.is_time])]
    kept += [_listing("attributes:", [one.name for one in columns.values() if not one.is_time])]
    return edges, how, list(filter(None, kept + facts))


def _named(table: EdgeTable | None, settings: Reading, key: str) -> set[int]:
    given = getattr(settings, key)
    keys = given if isinstance(given, tuple) else [given] * (given is not None)
    if keys and table is None:
        raise ImbfwError(f"`{key}` names a column of the edges, and they have none beside their ends.")
    positions = {position_of(table.sheet, one, key) for one in keys} if table else set()
    if table and positions & set(table.ends):
        raise ImbfwError(f"{table.sheet.source}: `{key}` names one of the edges' two ends. Name another column.")
    return positions


def _columns_of(
    sheet: Sheet, names: dict[int, str], chosen: dict[str, set[int]], settings: Reading, label: str | None
) -> tuple[dict[int, EdgeColumn], list[str]]:
    """The columns that are read, and phrases on the others."""
    asked = chosen["edge_keep"] | chosen["edge_time"] | chosen["edge_categorical"]
    reasons = dict.fromkeys(chosen["edge_ignore"], "ignored")
    for place in names.keys() - asked - reasons.keys():
        if reason := _reason_to_leave_out(sheet, place, names[place], label, settings):
            reasons[place] = reason
    free = {place: words_of(name) for place, name in names.items() if place not in reasons}
    clocks = [place for place, words in free.items() if _is_clock(sheet, place, words)]
    kinds = _kinds(sheet, free, asked.union(clocks), chosen["edge_categorical"], settings)

    timed = [place for place in clocks if kinds[place] in DATES] + [one for one in clocks if kinds[one] == "number"]
    time = next(iter([*chosen["edge_time"] & set(free), *timed, *(one for one in free if kinds[one] in DATES)]), None)
    if time is not None and kinds[time] not in (*DATES, "number"):
        kinds[time] = kind_of_time(sheet, time, settings)
    reasons |= {place: _REASONS.get(kind, kind) for place, kind in kinds.items() if kind not in _USED}

    titles, columns = _distinct(names), {}
    for place in (place for place in free if place not in reasons):
        unit = unit_of(sheet.texts[place]) if kinds[place] == "amount" else None
        columns[place] = EdgeColumn(titles[place], kinds[place], unit, place == time)
    left_out = defaultdict(list)
    for place, reason in sorted(reasons.items()):
        left_out["ignored:" if reason == "ignored" else f"left out as {reason}:"].append(names[place])
    return columns, [_listing(*one) for one in left_out.items()]


def _reason_to_leave_out(sheet: Sheet, place: int, name: str, label: str | None, settings: Reading) -> str | None:
    if label and _bare(name) == _bare(label):
        return "the nodes' label"  # a flag on each fraudulent transfer would give its accounts away
    if place in sheet.doubts:
        return "unreadable"
    return "ids" if place in sheet.unused or _begins_with_ids(sheet, place, settings) else None


def _bare(name: str) -> str:
    """The same for "isFraud", "IS_FRAUD" and "fraud"."""
    return re.sub(r"[\W_]", "", folded(name)).removeprefix("is")


def _kinds(
    sheet: Sheet, words: dict[int, list[str]], kept: set[int], categorical: set[int], settings: Reading
) -> dict[int, Kind]:
    """Of the columns that `words` has the names of."""
    kept = kept | {place for place in words if _AMOUNTS.intersection(words[place][-1:])}
    kinds = kinds_of(sheet, settings, (set(range(sheet.width)) - set(words)) | categorical, kept)
    kinds.update(dict.fromkeys(categorical, "category"))
    for place in words:
        if place not in kinds:
            kinds[place] = "number" if place in kept else _kind_of_numbers(sheet, place, words[place])
    return {place: kinds[place] for place in words}


def _distinct(names: dict[int, str]) -> dict[int, str]:
    """A name that recurs gets a number from its second time on."""
    seen, distinct = Counter[str](), {}
    for place, name in names.items():
        seen[name] += 1
        distinct[place] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return distinct


def _columns_alike(
    sheet: Sheet, names: dict[int, str], chosen: dict[str, set[int]], wanted: list[EdgeColumn], fitted: dict[str, Any]
) -> dict[int, EdgeColumn]:
    """By name, or where one side has no header and both are equally wide, by position."""
    places = list(names)
    if (fitted["named"] and sheet.names) or len(names) != fitted["width"]:
        found = match_names([one.name for one in wanted], list(_distinct(names).values()))
    else:
        found = fitted["places"]
    columns = {}
    for column, index in zip(wanted, found, strict=True):
        place = next(iter(chosen["edge_time"] if column.is_time else ()), places[index] if index >= 0 else None)
        if place is not None and place not in chosen["edge_ignore"]:
            columns[place] = column
    return columns


def _filled(
    edges: Edges, sheet: Sheet, columns: dict[int, EdgeColumn], settings: Reading, expected: Expected | None
) -> Edges:
    places, read = np.array(list(columns)), list(columns.values())
    kinds: dict[int, Kind] = {index: one.kind for index, one in enumerate(read) if one.kind != "number"}
    units = {index: one.unit for index, one in enumerate(read) if one.unit}
    matrix, categories = values.features_of(sheet, places, kinds, units, settings, expected)
    matrix, described = dense(matrix), []
    for index, one in enumerate(read):
        if index in categories and not sheet.text(int(places[index])).declared:
            categories[index] = _merged(matrix[:, index], categories[index])
        described.append(Column(one.name, categories.get(index), "date" if one.kind in DATES else "number"))
    if (time := next((index for index, one in enumerate(read) if one.is_time), None)) is not None:
        edges = replace(edges, time=matrix[:, time].astype(np.float64), time_column=described.pop(time))
        matrix = np.delete(matrix, time, axis=1)
    return replace(edges, attributes=Cells(np.ascontiguousarray(matrix), tuple(described)) if described else None)


def _merged(codes: Floats, categories: tuple[str, ...]) -> tuple[str, ...]:
    """One category for "Wire" and "wire", by its commonest spelling. The codes change in place."""
    alike, known = Text.of(map(gist, categories)), ~np.isnan(codes)
    if len(alike.values) == len(categories):
        return categories
    counts = np.bincount(given := codes[known].astype(np.int64), minlength=len(categories))
    codes[known] = alike.codes[given]
    spellings = {alike.codes[code]: categories[code] for code in counts.argsort(kind="stable")}
    return tuple(spellings[code] for code in range(len(spellings)))


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name[:100])]


def _is_clock(sheet: Sheet, place: int, words: list[str]) -> bool:
    """Plainly named as one; or with Unix times, under a like name or none, as in the lists of KONECT and SNAP."""
    if _CLOCKS.intersection(words) and set(words) <= _CLOCKS | _BESIDE_CLOCKS:
        return True
    if place in sheet.texts or (sheet.names and not (_CLOCKS | {"at", "created"}).intersection(words)):
        return False
    low, high = np.fmin.reduce(numbers := sheet.numbers_at(place)), np.fmax.reduce(numbers)
    return any(UNIX_TIMES[0] * ticks <= low <= high <= UNIX_TIMES[1] * ticks for ticks in (1, 1000))


def _kind_of_numbers(sheet: Sheet, place: int, words: list[str]) -> Kind:
    """Whole numbers that are named as types or ids, or that keep rising through the file, are no amounts."""
    numbers, is_type = sheet.numbers_at(place), bool(_TYPES.intersection(words[-1:]))
    rises = len(numbers) > FEW and (numbers[1:] >= numbers[:-1]).all() and np.mean(numbers[1:] > numbers[:-1]) > 1 / 3
    if not (is_type or rises or has_id_name(sheet, place)):
        return "number"
    distinct = np.unique(numbers)
    if (distinct % 1 > 0).any():
        return "number"
    return "category" if is_type or len(distinct) <= min(MOST_CODES, len(sheet) / 10) else "row number"


def _begins_with_ids(sheet: Sheet, place: int, settings: Reading) -> bool:
    """Spares a long list's hashes from being counted to the end."""
    if place in sheet.texts and len(sheet) > HEAD_ROWS:
        cells = Text.of(sheet.texts[place].arrow[:HEAD_ROWS].to_pylist())
        with suppress(ImbfwError):  # the whole column will tell
            return kinds_of(Sheet("", np.zeros((HEAD_ROWS, 1)), {1: cells}), settings, {0}, set())[1] == "row name"
    return False


def _lacking(wanted: list[EdgeColumn], found: dict[int, EdgeColumn]) -> list[str]:
    absent = [column.name for column in wanted if column not in found.values()]
    return [_listing("without the model's", absent)] if absent else []


def _listing(title: str, names: list[str]) -> str:
    more = f" and {len(names) - SHOWN:,} more" * (len(names) > SHOWN)
    return f"{title} {', '.join(map(quoted, names[:SHOWN]))}{more}" if names else ""
