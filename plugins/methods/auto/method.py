from typing import Literal

from imbfw.core.base.arrays import Floats
from imbfw.core.data.task import Fitted, Part, Task
from imbfw.plugins.methods.auto.table import TableAuto

GraphPart = Literal[
    "infomax",
    "network",
    "self-training",
    "context",
    "contrast",
    "feature-links",
    "edge-free",
    "smoothing",
    "averaging",
    "prior",
]


class Auto(TableAuto):
    """Tries many cheap models and averages the best. The one to start with, on graphs and on tables."""

    graph_without: tuple[GraphPart, ...] = ()
    """Parts of the recipe for graphs to leave out, to see what they are worth."""

    def check(self, task: Task) -> None:
        if task.train.view.graph is None:
            super().check(task)

    def fit(self, task: Task) -> Fitted:
        if task.train.view.graph is None:
            return super().fit(task)
        from imbfw.plugins.methods.auto.graph.recipe import fit_graph

        return fit_graph(task, self.graph_without)

    def predict(self, fitted: Fitted, part: Part, device: str = "cpu") -> Floats:
        if "panel" in fitted.info:
            return super().predict(fitted, part, device)
        from imbfw.plugins.methods.auto.graph.recipe import predict_graph

        return predict_graph(fitted, part, device)
