"""Hubness: its measures, its reduction, and the neighbour search that voters run on.

`occurrences(x, y)` counts how often each row is a neighbour, and the measures take it from there. Methods build on
`Space`, which fits a `NeighbourSearch` to training rows and gives a `Lookup` for them or for any other rows.
"""

from imbfw.core.neighbours.arguments import occurrences
from imbfw.core.neighbours.degenerate import repeated_rows, zero_rows
from imbfw.core.neighbours.lookup import Lookup, Queries
from imbfw.core.neighbours.measures import (
    POINT_TYPES,
    anti_hub_occurrence,
    anti_hubs,
    atkinson,
    bad_hubs,
    bad_occurrence_rate,
    class_bad_hubness,
    class_to_class,
    gini,
    hub_occurrence,
    hubs,
    orphans,
    point_types,
    relative_imbalance,
    robin_hood,
    skewness,
    summary,
)
from imbfw.core.neighbours.occurrences import Occurrences
from imbfw.core.neighbours.ranking import Ranked
from imbfw.core.neighbours.reduction import ReferenceSet
from imbfw.core.neighbours.settings import NeighbourSearch
from imbfw.core.neighbours.space import Space

__all__ = [
    "POINT_TYPES",
    "Lookup",
    "NeighbourSearch",
    "Occurrences",
    "Queries",
    "Ranked",
    "ReferenceSet",
    "Space",
    "anti_hub_occurrence",
    "anti_hubs",
    "atkinson",
    "bad_hubs",
    "bad_occurrence_rate",
    "class_bad_hubness",
    "class_to_class",
    "gini",
    "hub_occurrence",
    "hubs",
    "occurrences",
    "orphans",
    "point_types",
    "relative_imbalance",
    "repeated_rows",
    "robin_hood",
    "skewness",
    "summary",
    "zero_rows",
]
