"""A sheet, and perhaps edges, to `Data`."""

import hashlib
import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imbfw.core.base import limits
from imbfw.core.base.arrays import Integers, Matrix, stored_values
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.columns import Column, ColumnKind
from imbfw.core.data.dataset import UNLABELLED, Data, typed
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.reading import values
from imbfw.core.reading.edges import EdgeList, find_id_column
from imbfw.core.reading.kinds import DATES, UNUSED
from imbfw.core.reading.layout import Layout, position_of
from imbfw.core.reading.matrices import edge_pairs
from imbfw.core.reading.settings import Reading
from imbfw.core.reading.sheet import Sheet, unnamed

KEPT_SETTINGS = {"missing", "sheet", "date_order"}  # those that also hold for other files with these columns


def data_of(sheet: Sheet, settings: Reading, edges: Any = None) -> Data:
    """`edges` is an `EdgeList`, an adjacency matrix or pairs of positions; without any, the data is a table."""
    limits.check_width(sheet.source, sheet.numbers.shape[1], stored_values(sheet.numbers).size)
    id_column = None
    if settings.id is None and "id" not in sheet.roles:
        chosen = [(settings.label, "label"), (settings.split, "split"), *((key, "keep") for key in settings.keep)]
        taken = {position_of(sheet, key, setting) for key, setting in chosen if key is not None and not sheet.matrix}
        id_column = find_id_column(sheet, edges, taken)
    layout = Layout.of(sheet, settings, id_column)
    label = layout.roles["label"]
    label_note = values.check_labels(sheet, label, settings)
    if not len(layout.features) and edges is None:
        advice = "Name those that are features under `keep`." if layout.kinds else "If it has, set `delimiter`."
        raise ImbfwError(f"{sheet.source} has no features beside the label. {layout.summary(sheet)} {advice}")
    return assembled(
        sheet, layout, np.arange(sheet.width), layout.roles, settings, edges, layout.summary(sheet), label_note
    )


def assembled(
    sheet: Sheet,
    layout: Layout,
    places: Integers,
    roles: dict[str, int],
    settings: Reading,
    edges: Any,
    *remarks: str,
) -> Data:
    """`places` gives the sheet's position of each of the layout's columns, or -1. `roles` are the sheet's too."""
    ids = values.ids_of(sheet, roles["id"]) if "id" in roles else None
    labels, classes, class_values = np.full(len(sheet), UNLABELLED), tuple[str, ...](), None
    if "label" in roles:
        labels, classes = values.labels_of(sheet, roles["label"], settings)
        class_values = typed(classes, sheet.text(roles["label"]).value_type)
    notes, graph = list(remarks), None
    if isinstance(edges, EdgeList):
        edges, unknown = edges.positions(sheet, roles.get("id"))
        notes += ["The edges name nodes by their position from 0." * (ids is None), unknown]
    if edges is not None:
        graph = Neighbourhood.from_edges(edge_pairs(sheet.source, edges, len(sheet)), len(sheet))

    wanted, columns = layout.features, None
    if graph is not None and not len(wanted):
        features = _structural_features(sheet.source, graph, ids)
        notes.append("The nodes have no features, so these are derived from the edges.")
    else:
        kinds = {int(np.searchsorted(wanted, key)): kind for key, kind in layout.kinds.items() if kind not in UNUSED}
        features, categories = values.features_of(sheet, places[wanted], kinds, settings)
        if layout.names or kinds:
            names = [(layout.names and layout.names[position]) or unnamed(position) for position in wanted.tolist()]
            special: dict[int, ColumnKind] = {index: "date" for index, kind in kinds.items() if kind in DATES}
            special |= dict.fromkeys(np.flatnonzero(np.isin(places[wanted], list(sheet.vectors))).tolist(), "vector")
            columns = tuple(
                Column(name, categories.get(index), "category" if index in categories else special.get(index, "number"))
                for index, name in enumerate(names)
            )
        if gaps := int(np.isnan(stored_values(features)).sum()):
            notes.append(f"{gaps:,} missing value{'s' * (gaps > 1)}.")
    kept_settings = settings.model_dump(mode="json", include=KEPT_SETTINGS)
    return Data(
        features=features,
        labels=labels,
        classes=classes,
        class_values=class_values,
        positive_class=values.positive_class(classes, labels, settings.positive),
        weights=sheet.weights,
        index=sheet.index,
        graph=graph,
        ids=ids,
        columns=columns,
        split=values.split_of(sheet, roles["split"]) if "split" in roles else sheet.split,
        structural_features=not len(wanted),
        notes=tuple(filter(None, notes)),
        layout={**layout.to_json(), "found": sheet.found, "settings": kept_settings},
    )


def graph_checksum(graph: Neighbourhood, ids: NDArray[Any] | None) -> str:
    """The same for the same nodes and edges, in whatever order the files list them."""
    order = _by_id(len(graph), ids)
    ordered = graph.induced(order)
    digest = hashlib.sha256(json.dumps(list(map(str, (order if ids is None else ids[order]).tolist()))).encode())
    for array in (ordered.indptr, ordered.indices):
        digest.update(array.astype("<i8").data)
    return digest.hexdigest()


def _by_id(n_nodes: int, ids: NDArray[Any] | None) -> Integers:
    """Shorter ids first, so that the ids 0, 1, 2, ... are in the order of rows without any."""
    names = [] if ids is None else list(map(str, ids.tolist()))
    return (
        np.array(sorted(range(n_nodes), key=lambda row: (len(names[row]), names[row]))) if names else np.arange(n_nodes)
    )


def _structural_features(source: str, graph: Neighbourhood, ids: NDArray[Any] | None) -> Matrix:
    from imbfw.core.reading.embedding import spectral_embedding

    if not len(graph.indices):
        raise ImbfwError(f"{source} has no features and no edges, so there is nothing to learn from.")
    if ids is None:
        return spectral_embedding(graph)
    order = _by_id(len(graph), ids)
    return spectral_embedding(graph.induced(order))[np.argsort(order)]
