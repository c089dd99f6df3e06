"""Data sets and protocols."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from imbfw.core.base.arrays import Integers
from imbfw.core.components.dataset import Dataset
from imbfw.core.components.protocol import Protocol
from imbfw.core.contracts.common import Check, equal, require
from imbfw.core.data.dataset import Data
from imbfw.core.evaluation.folds import folds


def gives_labelled_data(dataset: Dataset, _: Data) -> None:
    data = dataset.load()
    require(isinstance(data, Data), f"`load` must give an imbfw.Data, got {type(data).__name__}.")
    require(np.count_nonzero(data.class_sizes) > 1, "at least two classes need labelled rows.")
    require(len(set(data.row_ids.tolist())) == len(data), "each row needs an id of its own.")
    if (graph := data.graph) is not None:
        clean = graph.undirected()
        same = equal([graph.indptr, graph.indices], [clean.indptr, clean.indices])
        require(same, "edges must go both ways, with no repeat or self-loop, as `Neighbourhood.from_edges` makes them.")


def loads_the_same_each_time(dataset: Dataset, _: Data) -> None:
    first, second = (replace(dataset.load()).checksum for _ in range(2))
    require(first == second, "two loads differ. Draw from a generator that a setting seeds.")


def _parts(protocol: Protocol, data: Data) -> Iterator[Integers]:
    for fold in folds(data, protocol, 0, "sample"):  # refuses parts that overlap, are empty or hold unlabelled rows
        yield from (part.view.ids[part.rows] for part in (fold.train, fold.validation, fold.test) if part is not None)


def gives_disjoint_parts(protocol: Protocol, data: Data) -> None:
    require(list(_parts(protocol, data)), "it gave no split.")


def splits_the_same_each_time(protocol: Protocol, data: Data) -> None:
    first, second = (list(_parts(protocol, data)) for _ in range(2))
    require(equal(first, second), "two splits by equal generators differ. Draw only from `rng`.")


def leaves_the_data_alone(protocol: Protocol, data: Data) -> None:
    before = [replace(data).checksum, data.labelled.copy()]
    list(_parts(protocol, data))
    require(equal(before, [replace(data).checksum, data.labelled]), "it changed the data's arrays. Work on a copy.")


CHECKS: dict[str, list[Check]] = {
    "dataset": [gives_labelled_data, loads_the_same_each_time],
    "protocol": [gives_disjoint_parts, splits_the_same_each_time, leaves_the_data_alone],
}
