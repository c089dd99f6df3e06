"""Reads new data as some earlier data was read, for a model that was fitted on that."""

import re
from collections import Counter
from os import PathLike
from pathlib import Path
from typing import Any

from scipy import sparse

from imbfw.core.base.arrays import Integers
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.dataset import Data
from imbfw.core.reading import objects
from imbfw.core.reading.assemble import KEPT_SETTINGS, assembled, graph_checksum
from imbfw.core.reading.edges import edges_for, read_edges
from imbfw.core.reading.formats import is_text_file, read_sheet
from imbfw.core.reading.header import Expected
from imbfw.core.reading.layout import Layout, position_of
from imbfw.core.reading.matching import find_id_column
from imbfw.core.reading.settings import Reading
from imbfw.core.reading.sheet import Sheet, folded, unnamed
from imbfw.core.reading.source import read_text

_PLACE = re.compile(r"(.+)\[\d+\]")


def describe(data: Data) -> dict[str, Any]:
    """How `data` was read, as JSON values. It holds the names of the columns and classes, and no other cell."""
    layout = data.layout
    if layout is None:  # a built-in data set: its features, and then a label
        width, columns = data.features.shape[1], data.columns or ()
        names = [column.name for column in columns]
        named = any(name != unnamed(position) for position, name in enumerate(names))
        kinds: Any = {at: one.kind for at, one in enumerate(columns) if one.kind in ("category", "date", "text")}
        layout = Layout(width + 1, [*names, "label"] if named else None, {"label": width}, kinds).to_json()
    known = {"classes": list(data.classes), "graph": data.graph is not None, "structure": _structure(data)}
    return {"found": {}, "settings": {}, **layout, **known}


def read_alike(description: dict[str, Any], source: Any, edges: Any = None, **given: Any) -> Data:
    """Rows with exactly the feature columns of the described data, in its order and of its kinds.

    `source` and `edges` are files or objects, and `given` holds reading settings. The label may be absent or empty.
    """
    layout, settings = Layout.from_json(description), _settings(description["settings"], given)
    vectors = Counter(folded(place[1]) for name in layout.names or () if (place := _PLACE.fullmatch(name)))
    expected = Expected(
        names=frozenset(map(folded, filter(None, layout.names or ()))).union(vectors),
        text_columns=len(layout.roles) + len(layout.kinds),
        classes=description["classes"],
        sheet=description["settings"].get("sheet"),
        vectors=vectors,
        **description["found"],
    )
    path = Path(source) if isinstance(source, str | PathLike) else None
    if path is None:
        sheet, pairs = objects.sheet_and_edges(source, settings, expected)
    else:
        if "encoding" not in given:
            _check_encoding(path, settings.encoding)
        sheet = read_sheet(path, settings, expected, every_row=True)
        if "first_index" in sheet.found:  # libsvm text is only as wide as its last value that is not zero
            sheet = _resized(sheet, len(layout.features))
        pairs = edges_for(path, None, sheet, settings) if description["graph"] and edges is None else None
    if edges is not None:
        is_file = isinstance(edges, str | PathLike)
        pairs = read_edges(Path(edges), settings) if is_file else objects.edges_of(edges, settings)
    if pairs is None:
        _check_is_table(description)
    pairs = pairs if description["graph"] else None

    if path and 0 < len(sheet.empty_rows) < len(sheet):  # they hold a position, which matters only without ids
        filled = read_sheet(path, settings, expected)
        sheet = filled if "id" in _roles(layout, filled, settings, pairs)[1] else sheet
    places, roles = _roles(layout, sheet, settings, pairs)
    of_edges = description.get("edges") or {"columns": [], "directed": None}
    data = assembled(sheet, layout, places, roles, settings, pairs, expected=expected, fitted_edges=of_edges)
    check_structure(description, data)
    return data


def _settings(fitted: dict[str, Any], given: dict[str, Any]) -> Reading:
    """Those given take the place of the model's, but gaps are added to its own."""
    kept = {key: value for key, value in fitted.items() if key in KEPT_SETTINGS and key != "sheet"}
    if "utf" in kept.get("encoding", "").lower():  # such a file says itself what it is
        del kept["encoding"]
    missing = (*kept.get("missing", ()), *Reading(**given).missing)
    return Reading(**{**kept, **given, "missing": missing})


def _check_encoding(path: Path, kept: str) -> None:
    """Text in UTF-8 can be read in most other encodings too, as other letters."""
    if kept != "utf-8" and is_text_file(path):
        try:
            text = read_text(path)
        except ImbfwError:
            return
        if text != read_text(path, kept):
            raise ImbfwError(
                f"{path} may be UTF-8, and the model's own file was {kept}. Set `encoding` to one of them."
            )


def _roles(layout: Layout, sheet: Sheet, settings: Reading, edges: Any) -> tuple[Integers, dict[str, int]]:
    """Where the layout's columns are in the sheet, and where its label and its id."""
    keys = {} if sheet.matrix else {"label": settings.label, "id": settings.id}
    chosen = {role: position_of(sheet, key, role) for role, key in keys.items() if key is not None}
    places = layout.places_in(sheet, chosen.get("id"))
    roles = {role: int(places[position]) for role, position in layout.roles.items() if places[position] >= 0}
    roles |= sheet.roles | chosen
    roles.pop("split", None)
    if "id" not in roles:
        id_column = find_id_column(
            sheet, edges and edges.ends, {*places[layout.features].tolist(), *roles.values()}, settings
        )
        roles |= {} if id_column is None else {"id": id_column}
    return places, roles


def check_structure(description: dict[str, Any], data: Data) -> None:
    """A graph's model needs edges, and features that are derived from edges need the same graph again."""
    if data.graph is None:
        _check_is_table(description)
    if _structure(data) != description["structure"]:
        raise ImbfwError(
            "features that are derived from the edges of one graph do not carry over to other nodes or edges. "
            "Fit on the new graph, with an empty label for each node that is to be predicted."
        )


def _check_is_table(description: dict[str, Any]) -> None:
    if description["graph"]:
        raise ImbfwError("the model was fitted on a graph, and this data has no edges. Give them too (--edges FILE).")


def _structure(data: Data) -> str | None:
    return graph_checksum(data.graph, data.ids) if data.structural_features and data.graph is not None else None


def _resized(sheet: Sheet, width: int) -> Sheet:
    numbers = sparse.csr_array(sheet.numbers, copy=True)
    numbers.resize((len(sheet), width))
    resized = Sheet.of_matrix(sheet.source, numbers, next(iter(sheet.texts.values()), None))
    resized.line_of, resized.found = sheet.line_of, sheet.found
    return resized
