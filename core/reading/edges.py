"""Reads a list of edges, and finds the two columns that name each edge's ends."""

import re
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
from scipy import sparse

from imbfw.core.base.errors import ImbfwError
from imbfw.core.reading import archives
from imbfw.core.reading.edge_columns import EdgeTable, words_of
from imbfw.core.reading.edge_source import EdgeSource, table_of_arrays, table_of_records
from imbfw.core.reading.formats import is_text_file, read_sheet, sheet_of_text
from imbfw.core.reading.header import MOST_TITLE_ROWS
from imbfw.core.reading.kinds import FEW, has_index_name
from imbfw.core.reading.layout import position_of
from imbfw.core.reading.matching import EdgeList, Pairs
from imbfw.core.reading.matrices import EDGE_COLUMNS, EDGES, named
from imbfw.core.reading.numbers import is_number
from imbfw.core.reading.settings import Reading
from imbfw.core.reading.sheet import Sheet, Text, folded
from imbfw.core.reading.source import plain_name, quoted, read_text, reading, sibling

_ENDS = (
    {"source", "src", "from", "sender", "origin", "orig", "originator", "payer", "citing", "follower"},
    {"target", "tgt", "dst", "dest", "destination", "to", "receiver", "recipient", "beneficiary", "bene", "payee"}
    | {"cited", "followee"},
)
_OF_A_NODE = {"id", "node", "vertex", "name", "account", "acct", "user", "address", "key", "index"}
_NETWORKX_LINE = re.compile(r"\s*[^\s{]+[ ,;\t][^\s{]+[ ,;\t]\{(?:'.*)?\}$", re.MULTILINE)
_NETWORKX_ATTRIBUTES = re.compile(r"[ ,;\t]\{.*")
_NETWORKX_ENTRY = re.compile(r"""[{ ]'([^']*)': (?:np\.\w+\()?(?:'([^']*)'|"([^"]*)"|([^,(){}]*(?:\([^)]*\))?))""")
_SET_ENDS = "Set `source` and `target` to the columns that hold the ids of each edge's ends."


def edges_for(nodes: Path, given: str | PathLike[str] | None, sheet: Sheet, settings: Reading) -> EdgeSource | None:
    """Those given, or else those beside a LINQS .content file, or else any that the nodes' own file holds."""
    if given is None and plain_name(nodes).suffix.lower() == ".content":
        given = sibling(nodes, ".cites")
    if given is not None:
        return read_edges(Path(given), settings)
    return None if sheet.edges is None else _of_archive(nodes, sheet.edges, "positions")


def read_edges(path: Path, settings: Reading) -> EdgeSource:
    if path.suffix.lower() in archives.SUFFIXES:
        arrays = archives.read_archive(path)
        arrays = {EDGES[0]: next(iter(arrays.values()))} if len(arrays) == 1 else arrays
        if named(arrays, EDGES) is None:
            raise ImbfwError(f'{path} needs the edges as an array "edge_index" of the shape (2, E).')
        return _of_archive(path, arrays, "either")
    with reading(path, "a list of edges"):
        if path.stat().st_size < 5 and not path.read_bytes().strip():
            return EdgeSource(np.empty((2, 0), np.int64))
    # Only the nodes can tell a header from an edge, so any header is read as a row for now.
    as_rows, records = Reading(header=False, encoding=settings.encoding), []
    if is_text_file(path):
        text = read_text(path, settings.encoding)
        if _NETWORKX_LINE.match(text):
            records = list(map(_record, _NETWORKX_ATTRIBUTES.findall(text)))
            text = _NETWORKX_ATTRIBUTES.sub("", text)
        sheet = sheet_of_text(path, text, as_rows)
    else:
        sheet = read_sheet(path, as_rows)
    edges = edge_list(sheet, settings)
    edges.ends.may_dangle = plain_name(path).suffix.lower() == ".cites"  # LINQS files cite papers that they do not hold
    return replace(edges, table=table_of_records(str(path), records, settings)) if records else edges


def _record(attributes: str) -> dict[str, str]:
    """The values in a dictionary as networkx prints one, as text."""
    return {key: "".join(spellings) for key, *spellings in _NETWORKX_ENTRY.findall(attributes)}


def edge_list(sheet: Sheet, settings: Reading) -> EdgeSource:
    if sheet.width < 2 or sheet.matrix:
        raise ImbfwError(f"{sheet.source} must have two columns, with the ids of each edge's ends.")
    if (settings.source is None) != (settings.target is None):
        raise ImbfwError(f"{sheet.source}: only one end is named. {_SET_ENDS}")
    start, below = 0 if sheet.names else None, 0
    if sheet.names is None and (header := _header(sheet, settings)):
        below, sheet.names = header
        start = None if sheet.names[0] else below  # over a frame's index, even numbers are names
    if settings.source is not None and settings.target is not None:
        ends = position_of(sheet, settings.source, "source"), position_of(sheet, settings.target, "target")
        if ends[0] == ends[1]:
            raise ImbfwError(f"{sheet.source}: `source` and `target` must be different columns.")
    else:
        ends = _named_ends(sheet) or _first_two(sheet, below)
    listed = EdgeList(sheet.source, sheet.text(ends[0]), sheet.text(ends[1]), start, line_of=sheet.line_of)
    return EdgeSource(listed, EdgeTable(sheet, ends))


def edges_of_array(source: str, edges: Any, numbers: Literal["positions", "either", "open"]) -> Any:
    """An `EdgeList` from pairs that lie either way; anything else stays as it is."""
    if sparse.issparse(edges) or edges.ndim != 2 or 2 not in edges.shape or not edges.size:
        return edges
    pairs = edges if len(edges) == 2 else edges.T
    if numbers == "open" or edges.dtype.kind in "USOT":
        return EdgeList(source, Text.of_array(pairs[0]), Text.of_array(pairs[1]), 0)
    return (
        edges
        if numbers == "positions" or edges.dtype.kind not in "iuf" or not np.isfinite(edges).all()
        else Pairs(source, pairs)
    )


def _of_archive(path: Path, arrays: dict[str, Any], numbers: Literal["positions", "either"]) -> EdgeSource:
    """MATLAB's users count from 1, or from 0."""
    edges, columns = named(arrays, EDGES), {name: one for name, one in arrays.items() if name.lower() in EDGE_COLUMNS}
    table = table_of_arrays(str(path), columns, edges.nnz if sparse.issparse(edges) else edges.size // 2)
    return EdgeSource(edges_of_array(str(path), edges, "open" if path.suffix.lower() == ".mat" else numbers), table)


def _header(sheet: Sheet, settings: Reading) -> tuple[int, list[str]] | None:
    """The row below the names, and the names, if the first rows seem to hold some."""
    below_index = sheet.width > 2 and not sheet.text(0).arrow[0].as_py()
    if len(sheet.texts) < 2 and not below_index:
        return None
    tops = [sheet.text(position).arrow[:MOST_TITLE_ROWS].to_pylist() for position in range(sheet.width)]
    wanted = {folded(key) for key in (settings.source, settings.target) if isinstance(key, str) and not is_number(key)}
    for index, row in enumerate(map(list, zip(*tops, strict=True))):
        is_named = wanted <= set(map(folded, row)) if wanted else all(_candidates(row, end) for end in _ENDS)
        if is_named or (index == 0 and len(row) > 2 and not row[0] and all(row[1:])):  # or a data frame's index
            return index + 1, row
        if sum(map(bool, row)) > 1:
            words = all(cell and not is_number(cell) for cell in row) and len(row) > 2
            return (index + 1, row) if words and any(map(is_number, (top[-1] for top in tops))) else None
    return None


def _candidates(names: list[str], end: set[str]) -> list[int]:
    """The columns that are most plainly named for that end: "source" before "source_id" before "source_bank"."""
    ranks = {}
    for position, name in enumerate(names):
        words = set(words_of(name))
        if words & end and not re.search(r"\d\d", name):
            ranks[position] = not words - end <= _OF_A_NODE, "id" not in words and not words <= end, not words <= end
    return [position for position, rank in ranks.items() if rank == min(ranks.values())]


def _named_ends(sheet: Sheet) -> tuple[int, int] | None:
    sources, targets = (_candidates(sheet.names or [], end) for end in _ENDS)
    if not sources or not targets:
        return None
    if len(sources) > 1 or len(targets) > 1 or sources == targets:
        titles = ", ".join(quoted((sheet.names or [])[position]) for position in sorted({*sources, *targets}))
        raise ImbfwError(f"{sheet.source}: any two of {titles} may be the ends. {_SET_ENDS}")
    return sources[0], targets[0]


def _first_two(sheet: Sheet, start: int) -> tuple[int, int]:
    """After any column that only numbers the edges."""
    if sheet.width == 2:
        return 0, 1
    if has_index_name(sheet, 0) or 0 in sheet.unused:
        return 1, 2
    head = sheet.text(0).arrow[start : start + 1000].to_pylist()
    counts = len(head) > FEW and head in ([str(first + row) for row in range(len(head))] for first in (0, 1))
    third = set(sheet.text(2).arrow[start : start + 1000].to_pylist()) if counts else set()
    if len(third) > FEW and all(map(str.isdecimal, third)):
        raise ImbfwError(f"{sheet.source}: {sheet.title(0)} may only number the edges. {_SET_ENDS}")
    return 0, 1
