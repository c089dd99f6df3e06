"""How a graph's errors relate to class size, LDI and depth."""

from collections import defaultdict
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.data.dataset import Data
from imbfw.core.evaluation.results import Results
from imbfw.core.evaluation.summary import ranked
from imbfw.core.neighbours.ldi import ldi
from imbfw.core.report.chart import Chart, Series
from imbfw.core.report.depth import lost_ldi_ratio
from imbfw.core.report.page import Cell, Section, Table
from imbfw.core.report.tallies import group_means, outcomes
from imbfw.core.training.backbone import Backbone

INTERVALS = ("0", "to 0.2", "to 0.4", "to 0.6", "to 0.8", "to 1")
MOST_LINES = 10
MOST_CLASSES = 40


def graph_section(results: Results, dataset: str) -> Section:
    data, methods = results.data[dataset], results.methods_of(dataset)
    title = "Class size, neighbours and errors"
    if data.graph is None or any(trial.protocol.misalign for trial in results.pipeline.trials):
        return Section(title, ["Under misalign the edges change with each repeat, so no LDI is shown."])
    index = ldi(data.graph, data.labels)
    scored = [summary for summary in results.summaries(dataset) if summary.method in methods]
    best = (ranked(scored, "balanced_accuracy") or scored)[0].method
    rows, right = outcomes(results, dataset, best)
    lines = []
    for method in methods[:MOST_LINES]:
        its_rows, its_right = outcomes(results, dataset, method)
        accuracy = group_means(interval(index[its_rows]), its_right, len(INTERVALS))
        lines.append(Series(method, range(len(INTERVALS)), accuracy))
    more = f"The first {MOST_LINES} methods." if len(methods) > MOST_LINES else ""
    return Section(
        title,
        [
            "A node's label difference index (LDI) is 0 when all its neighbours share its class, and 1 when all belong "
            "to one other class. Here it is computed after training, from all labels; no method saw it.",
            _class_chart(data, index, rows, right, best),
            Chart("Accuracy by LDI", "LDI", "accuracy", lines, INTERVALS, (0, 1), more),
            ldi_histogram(index),
            _within_classes(data, index, rows, right, best),
            *_depth_charts(results, dataset, index),
        ],
    )


def interval(index: Floats) -> Integers:
    return np.ceil(np.round(index * (len(INTERVALS) - 1), 9)).astype(np.int64)


def ldi_histogram(index: Floats) -> Chart:
    counts = np.bincount(interval(index[~np.isnan(index)]), minlength=len(INTERVALS))
    return Chart("Labelled nodes by LDI", "LDI", "nodes", [Series("", range(len(counts)), counts, "bars")], INTERVALS)


def _class_chart(data: Data, index: Floats, rows: Integers, right: NDArray[np.bool_], method: str) -> Chart:
    n_classes = len(data.classes)
    mean_ldi = group_means(data.labels[data.labelled], index[data.labelled], n_classes)
    sizes = data.class_sizes / data.class_sizes.max()
    points = Series("", mean_ldi, group_means(data.labels[rows], right, n_classes), "points", data.classes, sizes)
    caption = f"A circle for each class, larger for a larger class. Accuracy is that of {method}."
    return Chart("Class size, LDI and accuracy", "mean LDI of the class", "accuracy", [points], caption=caption)


def _within_classes(data: Data, index: Floats, rows: Integers, right: NDArray[np.bool_], method: str) -> Table:
    shape = (len(data.classes), len(INTERVALS))
    cells = data.labels[rows] * len(INTERVALS) + interval(index[rows])
    counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    accuracy = group_means(cells, right, counts.size).reshape(shape)
    body: list[list[str | Cell]] = [
        [
            data.classes[label],
            *(
                Cell(f"{a:.2f} ({n:,})", a) if n else Cell("–")
                for a, n in zip(accuracy[label], counts[label], strict=True)
            ),
        ]
        for label in np.argsort(data.class_sizes, kind="stable")[:MOST_CLASSES]
    ]
    caption = f"Accuracy of {method}, with the number of test predictions. Rarest class first."
    return Table("Accuracy by LDI within each class", ["class", *INTERVALS], body, caption)


def _depth_charts(results: Results, dataset: str, index: Floats) -> list[Chart]:
    accuracies, ratios = [], []
    for name, by_depth in _depth_families(results, dataset):
        found_at = {depth: outcomes(results, dataset, by_depth[depth]) for depth in sorted(by_depth)}
        accuracies.append(Series(name, list(found_at), [right.mean() for _, right in found_at.values()]))
        found = [
            lost_ldi_ratio(index[rows], before, after) if np.array_equal(rows, later_rows) else np.nan
            for (rows, before), (later_rows, after) in pairwise(found_at.values())
        ]
        ratios.append(Series(name, list(found_at)[1:], found))
    if not accuracies:
        return []
    caption = (
        "The mean LDI of the nodes that were right at the depth before and are wrong at this one, over that of all "
        "that were right before. Above 1, depth hurts the nodes of high LDI most."
    )
    return [
        Chart("Accuracy by depth", "layers", "accuracy", accuracies),
        Chart("Who loses with depth: rₙ", "layers (n)", "rₙ", ratios, caption=caption),
    ]


def _depth_families(results: Results, dataset: str) -> list[tuple[str, dict[int, str]]]:
    """Methods that differ in depth alone: a name for them, and their titles by depth."""
    families: dict[str, dict[int, str]] = defaultdict(dict)
    names: dict[str, str] = {}
    for trial in results.pipeline.trials:
        backbone = getattr(trial.method, "backbone", None)
        if isinstance(backbone, Backbone) and results.units_of(dataset, trial.title):
            settings = trial.method.resolved() | {"name": "", "backbone": backbone.resolved() | {"layers": 0}}
            family = repr([settings, trial.protocol.resolved()])
            families[family][backbone.layers] = trial.title
            swept = "backbone.layers" in trial.point
            names.setdefault(family, trial.title_without("backbone.layers") if swept else f"as {trial.title}")
    return [(names[family], by_depth) for family, by_depth in families.items() if len(by_depth) > 1]
