"""Decides which nodes of a view are represented, and shares that work among splits and with prediction."""

import numpy as np

from imbfw.core.base.arrays import Arrays
from imbfw.core.base.seeds import generator
from imbfw.core.data.scaling import Scaling
from imbfw.core.data.task import Fitted, LabelledPart, Part, Task, View
from imbfw.core.training.trainer import as_weights
from imbfw.plugins.methods.auto.graph.embedding import fit_scaling
from imbfw.plugins.methods.auto.graph.representations import Representations

MOST_NODES, MOST_ENTRIES = 100_000, 5_000_000  # beyond either, only the labelled nodes and a sample are represented
SAMPLE = 100_000
LEARNT = "representations."


def thinned(part: LabelledPart, seed: int) -> LabelledPart:
    return part if len(part) <= SAMPLE else part.take(generator(seed, "thinned").permutation(len(part))[:SAMPLE])


def for_training(task: Task) -> Representations:
    view, validation = task.train.view, task.validation
    if len(view) > MOST_NODES or len(view.edges.indices) > MOST_ENTRIES:
        rows = [task.train.rows, generator(task.seed, "unlabelled").permutation(len(view))[:SAMPLE]]
        rows += [validation.rows] if validation is not None and validation.view is view else []
        return Representations(view, np.unique(np.concatenate(rows)), fit_scaling(view.features), {}, task.device)
    kept = _kept(view)
    if task.device not in kept:
        kept[task.device] = Representations(view, None, fit_scaling(view.features), {}, task.device)
    return kept[task.device]


def for_validation(part: Part, training: Representations) -> Representations:
    if part.view is training.view:
        return training
    rows = None if training.rows is None else np.unique(part.rows)
    return Representations(part.view, rows, training.scaling, training.learnt, training.device)


def for_prediction(part: Part, fitted: Fitted, device: str) -> Representations:
    saved = {name: array for name, array in fitted.arrays.items() if name.startswith((LEARNT, "scaling."))}
    if (nodes := _kept(part.view).get(device)) and nodes.scaling.scale == fitted.info["scale"]:
        own = learnt_arrays(nodes)
        if all(name in own and np.array_equal(own[name], array) for name, array in saved.items()):
            return nodes
    learnt = as_weights({name.removeprefix(LEARNT): array for name, array in saved.items()}, device)
    rows = None if fitted.info["whole"] else np.unique(part.rows)
    return Representations(part.view, rows, Scaling.from_arrays(fitted.info["scale"], saved), learnt, device)


def learnt_arrays(nodes: Representations, names: set[str] | None = None) -> Arrays:
    """What the named representations, or all, need in order to be made again."""
    arrays = dict(nodes.scaling.arrays)
    for key, value in nodes.learnt.items():
        if names is None or key.partition(".")[0] in {"basis", "offset", "plain", *names}:
            arrays[LEARNT + key] = value.cpu().numpy()
    return arrays


def _kept(view: View) -> dict[str, Representations]:
    """By device. They read no label and no seed."""
    return view.cached("auto representations", dict)
