import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from imbfw.core import ops
from imbfw.core.base.arrays import prefixed, unprefixed
from imbfw.core.base.errors import ImbfwError, explained
from imbfw.core.base.outputs import check_target
from imbfw.core.base.progress import listener
from imbfw.core.components.component import NamedComponent
from imbfw.core.components.dataset import Dataset
from imbfw.core.components.decision import Decision
from imbfw.core.components.method import Method
from imbfw.core.data.dataset import UNLABELLED, Data
from imbfw.core.data.task import Fitted, Part, View
from imbfw.core.ensemble.decider import Decider
from imbfw.core.evaluation.pipeline import Pipeline
from imbfw.core.reading.alike import check_structure, read_alike
from imbfw.core.reading.encoding import Encoding
from imbfw.core.storage.model.drift import DriftWarning, Profile
from imbfw.core.storage.model.file import is_model, read_model, write_model
from imbfw.core.storage.model.nodes import Nodes, labels_among
from imbfw.core.storage.model.predictions import Predictions
from imbfw.core.storage.model.same_graph import is_same_graph
from imbfw.core.storage.model.settings import component_of, method_of, method_settings
from imbfw.core.storage.provenance import versions

LEARNT = "method."


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted method, and all that it takes to read new data as its own was read. `fit` and `load` make one."""

    method: Method
    fitted: Fitted
    decider: Decider
    """The calibration and the decision, with the held-out probabilities that they were fitted on."""
    classes: tuple[Any, ...]
    """Those that had a labelled row, in the type of the labels."""
    n_rows: int
    """Of the data that it was fitted on."""
    source: dict[str, Any]
    """How that data was read."""
    encoding: Encoding
    nodes: Nodes | None
    """None for a table."""
    profile: Profile | None
    """What new data is compared with, if the file has it."""

    def __repr__(self) -> str:
        rows = "rows" if self.nodes is None else "nodes"
        return f"<Model: {self.method.title}, {len(self.classes)} classes, fitted on {self.n_rows:,} {rows}>"

    def predict(
        self,
        data: Any,
        edges: Any = None,
        *,
        unlabelled: bool = False,
        decision: Decision | Mapping[str, Any] | str | None = None,
        device: str = "cpu",
        **settings: Any,
    ) -> Predictions:
        """Predict each row of `data`, or only the `unlabelled` ones.

        `data` is a file, a data frame, an array, a PyG or networkx graph, a data set, or the TOML file of a pipeline
        with one data set. `edges` is a file, an adjacency matrix or a (2, E) array. `settings` are those of `table`.
        `decision` takes the place of the model's own, and needs no new fit.
        """
        ops.check_device(device)
        decider = self.decider if decision is None else self.decider.under(component_of(Decision, decision))
        if decision is not None and (choice := decider.rule.info.get("choice")):
            listener().note(choice)
        found = self._read(data, edges, settings)
        listener().note(found.description)
        rows = np.flatnonzero(found.labels == UNLABELLED) if unlabelled else np.arange(len(found))
        if not len(rows):
            raise ImbfwError("every row has a label, so there are no unlabelled rows to predict.")
        view, doubts = self._view(found)
        part = Part(view, rows)
        with failing_as(self.method):
            scores = self.method.checked_probabilities(self.fitted, part, len(self.classes), device).astype(np.float64)
            labels = decider.labels(scores)
        predictions = Predictions.of(found, rows, self.classes, decider.probabilities(scores), labels)
        if self.profile:
            doubts += self.profile.far_columns(self.encoding, view, rows)
            doubts += self.profile.floods(self.classes, labels if decision is None else self.decider.labels(scores))
        decider.warn_of_shortfall()
        for doubt in doubts:
            warnings.warn(doubt, DriftWarning, stacklevel=2)
        return predictions

    def save(self, path: str | PathLike[str]) -> None:
        """Write one safetensors file. Only an earlier model is ever replaced."""
        check_model_path(Path(path))
        facts = {
            "method": method_settings(self.method),
            "info": self.fitted.info,
            "decided": self.decider.rule.info,
            "classes": self.classes,
            "rows": self.n_rows,
            "source": self.source,
            "encoding": self.encoding.info,
            "versions": versions(),
        }
        arrays = prefixed(LEARNT, self.fitted.arrays)
        for part in (self.decider, self.encoding, self.nodes, self.profile):
            arrays |= part.arrays if part else {}
        write_model(Path(path), facts, arrays)

    def _read(self, data: Any, edges: Any, settings: dict[str, Any]) -> Data:
        if isinstance(data, str | PathLike) and Path(data).suffix.lower() == ".toml":
            data = only(Pipeline.from_toml(data).datasets)
        if self.nodes is None and edges is not None:
            raise ImbfwError("the model was fitted on a table, and has no use for edges. Leave them out.")
        if not isinstance(data, Dataset | Data):
            return read_alike(self.source, data, edges, **settings)
        if edges is not None or settings:
            raise ImbfwError("a data set brings its own edges and settings. Give them there, or give its files.")
        if isinstance(data, Dataset) and (files := data.files()):
            return self._read(*files)
        found = data.load() if isinstance(data, Dataset) else data
        check_structure(self.source, found)
        return found

    def _view(self, data: Data) -> tuple[View, list[str]]:
        """Its ids are positions in the fitted data for the nodes that were there, and lie beyond them for others.

        With it comes a sentence if the data has known ids, and yet is another graph.
        """
        view, ids = self.encoding.view(data), self.n_rows + np.arange(len(data))
        if unseen := self.encoding.unseen(data):
            listener().note(unseen)
        if self.nodes is None:
            return replace(view, graph=None, edge_list=None, ids=ids), []
        labels, doubts = labels_among(data, self.classes), []
        nodes = Nodes.of(data, view.features, labels)
        ours, theirs = self.nodes.shared_with(nodes)
        if len(ours) and (data.structural_features or is_same_graph(self.nodes, nodes, view.edges, ours, theirs)):
            ids[theirs] = ours
            labels[theirs] = np.where(data.labels[theirs] == UNLABELLED, self.nodes.labels[ours], labels[theirs])
        elif len(ours) and data.ids is not None:
            doubts.append(
                f"{len(ours):,} of the ids were in the graph that the model was fitted on, but with other edges and "
                "features, so this is taken for another graph. Labels in the new data count, and the model's do not."
            )
        listener().note(f"{np.count_nonzero(ids < self.n_rows):,} of the nodes are those that the model was fitted on.")
        return replace(view, ids=ids, known_labels=labels), doubts


def load(path: str | PathLike[str]) -> Model:
    """The model that `Model.save` or `imbfw fit` wrote. Loading runs nothing from the file."""
    facts, arrays = read_model(Path(path))
    try:
        method, classes = method_of(facts["method"]), tuple(facts["classes"])
        return Model(
            method,
            Fitted(unprefixed(LEARNT, arrays), facts["info"]),
            Decider.restored(method.deciding, facts["decided"], arrays, classes),
            classes,
            facts["rows"],
            facts["source"],
            Encoding.from_arrays(arrays, facts["encoding"]),
            Nodes.from_arrays(arrays) if facts["source"]["graph"] else None,
            Profile.from_arrays(arrays),
        )
    except ImbfwError as error:
        raise ImbfwError(f"{path} holds a method that cannot be built here: {error}") from error
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ImbfwError(f"{path} is damaged: a part of the model is missing. Fit again.") from error


def check_model_path(path: Path) -> None:
    check_target(path, "an imbfw model", is_model)


def only[C: NamedComponent](components: Sequence[C]) -> C:
    if len(components) > 1:
        kind, names = components[0].kind, ", ".join(one.title for one in components)
        raise ImbfwError(f"the pipeline must have one {kind}, and has {len(components)}: {names}. Keep one [[{kind}]].")
    return components[0]


@contextmanager
def failing_as(method: Method) -> Iterator[None]:
    try:
        yield
    except ImbfwError:
        raise
    except Exception as error:
        raise ImbfwError(f"{method.title} failed: {explained(error)}") from error
