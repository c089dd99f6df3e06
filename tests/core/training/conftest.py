import pytest

import imbfw
from imbfw.core.evaluation.folds import folds
from imbfw.plugins import Holdout


@pytest.fixture
def fold(small_graph):
    return next(folds(small_graph, Holdout(ratios=[0.4, 0.3, 0.3]), 0, "graph"))


@pytest.fixture
def task(fold):
    return imbfw.Task(fold.train, fold.validation)


@pytest.fixture
def all_graphs_are_large(monkeypatch):
    monkeypatch.setattr("imbfw.core.training.plan.LARGE", 100)
    monkeypatch.setattr("imbfw.core.training.plan.BATCH_SIZE", 30)
    monkeypatch.setattr("imbfw.core.training.plan.STEPS", 30)
    monkeypatch.setattr("imbfw.core.training.validation.SAMPLE", 24)
