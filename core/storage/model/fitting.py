"""Fits a pipeline's one method on every labelled row of its one data set."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from imbfw.core import ops
from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.progress import listener
from imbfw.core.base.seeds import derive_seed
from imbfw.core.data.copies import with_copies_grouped
from imbfw.core.data.dataset import Split
from imbfw.core.data.task import Part
from imbfw.core.ensemble.decider import Decider
from imbfw.core.evaluation.folds import cut
from imbfw.core.evaluation.pipeline import Pipeline
from imbfw.core.reading.alike import describe
from imbfw.core.reading.encoding import Encoding
from imbfw.core.storage.model.drift import Profile, sampled
from imbfw.core.storage.model.model import Model, check_model_path, failing_as, only
from imbfw.core.storage.model.nodes import Nodes
from imbfw.core.storage.model.settings import method_settings


def fit(
    pipeline: Pipeline | str | PathLike[str], path: str | PathLike[str] | None = None, *, device: str = "cpu"
) -> Model:
    """Fit the one method of a pipeline, or of the TOML file of one, on its one data set. The protocol plays no part.

    With `path`, the model is saved there, and whatever would prevent that is refused before any training.
    """
    ops.check_device(device)
    pipeline = pipeline if isinstance(pipeline, Pipeline) else Pipeline.from_toml(pipeline)
    dataset, method = only(pipeline.datasets), only(pipeline.methods)
    if pipeline.sweep:
        raise ImbfwError("a model has one value for each setting, and the pipeline has a sweep. Remove the sweep.")
    if path is not None:
        check_model_path(Path(path))
        method_settings(method)

    data = dataset.load()
    listener().note(f"{dataset.title}: {data.description}")
    nothing = np.empty(0, np.int64)
    encoding = Encoding.fit(data, data.labelled)
    view = with_copies_grouped(encoding.view(data), data)
    fold = cut(data, Split(data.labelled, nothing, nothing), view)
    task = fold.task(derive_seed(pipeline.seed, dataset.title, method.title, 0, 0), device)
    # A graph's unlabelled nodes play a part in the fit, and a table's unlabelled rows none.
    sample = Part(view, sampled(data.labelled if data.graph is None else view.ids, view.features.shape[1]))
    values = data.classes if data.class_values is None else data.class_values.tolist()
    classes = tuple(values[label] for label in fold.classes)
    positive = data.positive and fold.classes.tolist().index(data.positive)
    with failing_as(method), listener().track(f"fitting {method.title}", None):
        method.check_with_decision(task)
        fitted = method.fit(task)
        decider = Decider.fit(method, task, fitted, classes, positive, calibrate=True)
        predicted = decider.labels(method.checked_probabilities(fitted, sample, len(classes), device))
    nodes = None if data.graph is None else Nodes.of(data, view.features, fold.train.visible_labels)
    profile = Profile.of(encoding, sample, fold.train.labels, predicted)
    model = Model(
        method, replace(fitted, held_out=None), decider, classes, len(data), describe(data), encoding, nodes, profile
    )
    if path is not None:
        model.save(path)
    decider.warn_of_shortfall()
    return model
