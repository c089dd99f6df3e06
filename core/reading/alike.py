"""Reads new data as some earlier data was read, for a model that was fitted on that."""

from os import PathLike
from pathlib import Path
from typing import Any

from scipy import sparse

from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.dataset import Data
from imbfw.core.reading import objects
from imbfw.core.reading.assemble import KEPT_SETTINGS, assembled, graph_checksum
from imbfw.core.reading.edges import edges_for, find_id_column, read_edges
from imbfw.core.reading.formats import read_sheet
from imbfw.core.reading.header import Expected
from imbfw.core.reading.layout import Layout, position_of
from imbfw.core.reading.settings import Reading
from imbfw.core.reading.sheet import Sheet, folded, unnamed


def describe(data: Data) -> dict[str, Any]:
    """How `data` was read, as JSON values. It holds the columns' names, and no cell."""
    layout = data.layout
    if layout is None:  # a built-in data set: its features, and then a label
        width, columns = data.features.shape[1], data.columns or ()
        names = [column.name for column in columns]
        named = any(name != unnamed(position) for position, name in enumerate(names))
        kinds: Any = {position: "category" for position, column in enumerate(columns) if column.categories is not None}
        layout = Layout(width + 1, [*names, "label"] if named else None, {"label": width}, kinds).to_json()
    return {"found": {}, "settings": {}, **layout, "graph": data.graph is not None, "structure": _structure(data)}


def read_alike(description: dict[str, Any], source: Any, edges: Any = None, **given: Any) -> Data:
    """Rows with exactly the feature columns of the described data, in its order and of its kinds.

    `source` and `edges` are files or objects, and `given` holds reading settings. The label may be absent or empty.
    """
    layout = Layout.from_json(description)
    kept = {key: value for key, value in description["settings"].items() if key in KEPT_SETTINGS}
    settings = Reading(**{**kept, "sheet": None, **given})
    if isinstance(source, str | PathLike):
        expected = Expected(
            names=frozenset(map(folded, filter(None, layout.names or ()))),
            text_columns=len(layout.roles) + len(layout.kinds),
            sheet=kept.get("sheet"),
            **description["found"],
        )
        sheet = read_sheet(Path(source), settings, expected)
        if "first_index" in sheet.found:  # libsvm text is only as wide as its last value that is not zero
            sheet = _resized(sheet, len(layout.features))
        pairs = edges_for(Path(source), None, sheet, settings) if description["graph"] and edges is None else None
    else:
        sheet, pairs = objects.sheet_and_edges(source, settings)
    if edges is not None:
        pairs = read_edges(Path(edges), settings) if isinstance(edges, str | PathLike) else objects.as_array(edges)
    if pairs is None:
        _check_is_table(description)

    keys = {} if sheet.matrix else {"label": settings.label, "id": settings.id}
    chosen = {role: position_of(sheet, key, role) for role, key in keys.items() if key is not None}
    places = layout.places_in(sheet, chosen.get("id"))
    roles = {role: int(places[position]) for role, position in layout.roles.items() if places[position] >= 0}
    roles |= sheet.roles | chosen
    roles.pop("split", None)
    if "id" not in roles:
        taken = {*places[layout.features].tolist(), *roles.values()}
        id_column = find_id_column(sheet, pairs, taken)
        roles |= {} if id_column is None else {"id": id_column}
    data = assembled(sheet, layout, places, roles, settings, pairs if description["graph"] else None)
    check_structure(description, data)
    return data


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
