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
from imbfw.core.reading.edge_source import EdgeSource
from imbfw.core.reading.embedder import embedded
from imbfw.core.reading.header import Expected
from imbfw.core.reading.kinds import DATES, ROW_IDS, UNUSED
from imbfw.core.reading.labels import check_labels, labels_of, positive_class
from imbfw.core.reading.layout import Layout, position_of
from imbfw.core.reading.matching import BY_POSITION, EdgeList, find_id_column
from imbfw.core.reading.roles import advice, groups_of, time_of
from imbfw.core.reading.settings import Reading
from imbfw.core.reading.sheet import Sheet, unnamed
from imbfw.core.reading.source import quoted

# Those that also hold for other files with these columns
KEPT_SETTINGS = {
    "missing",
    "sheet",
    "date_order",
    "spellings",
    "encoding",
    "source",
    "target",
    "count_from",
    "unknown_ids",
}
_OF_EDGES = "source target directed edge_time edge_ignore edge_keep edge_categorical count_from unknown_ids"


def id_column_of(sheet: Sheet, settings: Reading, edges: EdgeSource | None) -> int | None:
    if "id" in sheet.roles or settings.id is not None:
        return sheet.roles["id"] if "id" in sheet.roles else position_of(sheet, settings.id or 0, "id")
    chosen = [(settings.label, "label"), (settings.split, "split")]
    chosen += [(key, setting) for setting in ("keep", "categorical", "text") for key in getattr(settings, setting)]
    taken = {position_of(sheet, key, setting) for key, setting in chosen if key is not None and not sheet.matrix}
    return find_id_column(sheet, edges and edges.ends, taken | set(sheet.roles.values()), settings)


def data_of(sheet: Sheet, settings: Reading, edges: EdgeSource | None = None) -> Data:
    """Without `edges`, the data is a table."""
    limits.check_width(sheet.source, sheet.numbers.shape[1], stored_values(sheet.numbers).size)
    for key in (key for key in _OF_EDGES.split() if edges is None and getattr(settings, key) not in (None, ())):
        raise ImbfwError(f"`{key}` is about edges, and there are none. Leave it out; `label` names the classes.")
    layout = Layout.of(sheet, settings, id_column_of(sheet, settings, edges))
    label = layout.roles["label"]
    label_note = check_labels(sheet, label, settings)
    summary = layout.summary(sheet, settings)
    if not len(layout.features) and edges is None:
        remedy = (
            "Name those that are features under `keep` or `text`." if layout.kinds else "If it has, set `delimiter`."
        )
        raise ImbfwError(f"{sheet.source} has no features beside the label. {summary} {remedy}")
    return assembled(sheet, layout, np.arange(sheet.width), layout.roles, settings, edges, summary, label_note)


def assembled(
    sheet: Sheet,
    layout: Layout,
    places: Integers,
    roles: dict[str, int],
    settings: Reading,
    edges: EdgeSource | None,
    *remarks: str,
    expected: Expected | None = None,
    fitted_edges: dict[str, Any] | None = None,
) -> Data:
    """`places` gives the sheet's position of each of the layout's columns, or -1. `roles` are the sheet's too."""
    ids = values.ids_of(sheet, roles["id"]) if "id" in roles else None
    labels, classes, class_values = np.full(len(sheet), UNLABELLED), tuple[str, ...](), None
    if "label" in roles:
        labels, classes = labels_of(sheet, roles["label"], settings, expected.classes if expected else ())
        class_values = None if expected else typed(classes, sheet.text(roles["label"]).value_type)
    notes, graph, edge_list, edge_layout = list(remarks), None, None, None
    if edges is not None:
        if isinstance(edges.ends, EdgeList) and ids is None and settings.count_from is None:
            naming_rows = [int(places[one]) for one, kind in layout.kinds.items() if kind in ROW_IDS]
            _check_has_no_ids(sheet, naming_rows, edges.ends)
        edge_list, edge_layout, remark = edges.read(sheet, roles, ids, settings, fitted_edges)
        graph = Neighbourhood.from_edges(edge_list.ends, len(sheet))
        notes.append(remark)

    wanted, columns = layout.features, None
    if graph is not None and not len(wanted):
        features = _structural_features(sheet.source, graph, ids)
        notes.append("The nodes have no features, so these are derived from the edges.")
    else:
        kinds = {int(np.searchsorted(wanted, key)): kind for key, kind in layout.kinds.items() if kind not in UNUSED}
        units = {int(np.searchsorted(wanted, key)): unit for key, unit in layout.units.items()}
        features, categories = values.features_of(sheet, places[wanted], kinds, units, settings, expected)
        if layout.names or kinds:
            names = [(layout.names and layout.names[position]) or unnamed(position) for position in wanted.tolist()]
            special: dict[int, ColumnKind] = {index: "date" for index, kind in kinds.items() if kind in DATES}
            special |= dict.fromkeys(np.flatnonzero(np.isin(places[wanted], list(sheet.vectors))).tolist(), "vector")
            special |= {index: "text" if kinds[index] == "text" else "category" for index in categories}
            declared = {index for index in categories if sheet.text(int(places[wanted[index]])).declared}
            columns = tuple(
                Column(name, categories.get(index), special.get(index, "number"), index in declared)
                for index, name in enumerate(names)
            )
        if gaps := int(np.isnan(stored_values(features)).sum()):
            notes.append(f"{gaps:,} missing value{'s' * (gaps > 1)}.")
    embedder = expected.embedder and (settings.embedder or expected.embedder) if expected else settings.embedder
    time = groups = None
    if not expected:  # they matter for splits alone, so new rows need neither
        time, (groups, group_note) = time_of(sheet, settings), groups_of(sheet, settings)
        notes += [group_note, advice(sheet, layout, settings)]
    if embedder:
        columns = embedded(columns or (), embedder, fitting=not expected, download=settings.embedder is not None)
        notes.append(f"Text is also embedded by {embedder}.")
    kept_settings = settings.model_dump(mode="json", include=KEPT_SETTINGS)
    return Data(
        features=features,
        labels=labels,
        classes=classes,
        class_values=class_values,
        positive_class=positive_class(classes, labels, settings.positive),
        weights=sheet.weights,
        index=sheet.index,
        graph=graph,
        edge_list=edge_list,
        ids=ids,
        columns=columns,
        time=time,
        groups=groups,
        split=values.split_of(sheet, roles["split"]) if "split" in roles else sheet.split,
        structural_features=not len(wanted),
        notes=tuple(filter(None, notes)),
        layout={
            **layout.to_json(),
            "found": sheet.found | {"embedder": embedder},
            "settings": kept_settings,
            "edges": edge_layout,
        },
    )


def _check_has_no_ids(sheet: Sheet, naming_rows: list[int], edges: EdgeList) -> None:
    for position in (position for position in naming_rows if position >= 0 and len(edges.sample())):
        raise ImbfwError(
            f"{edges.source}: no edge joins two known nodes. It names ids such as {quoted(edges.sample()[0])}, and "
            f"{sheet.title(position)} of the nodes has ids such as {quoted(sheet.text(position).arrow[0])}. "
            + BY_POSITION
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
