"""`imbfw run` as a whole process: against short scripts that do the same work, and two jobs against one."""

import csv
import itertools
import os
import shutil
import subprocess
import sys
from statistics import fmean

import pytest
from sklearn.datasets import load_breast_cancer

SKLEARN = """
import pandas as pd
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

x = pd.read_csv("table.csv")
y = x.pop("target")
model = make_pipeline(StandardScaler(), KNeighborsClassifier(5))
folds = StratifiedKFold(10, shuffle=True, random_state=0)
scores = cross_validate(model, x.to_numpy(), y, cv=folds, scoring=["accuracy", "balanced_accuracy", "f1_macro"])
print(scores["test_accuracy"].mean())
"""

PYG = """
import torch
import torch.nn.functional as F
from torch_geometric.datasets import Planetoid
from torch_geometric.nn import GCNConv
from torch_geometric.transforms import NormalizeFeatures

data = Planetoid(".", "Cora", transform=NormalizeFeatures())[0]
first, second = GCNConv(1433, 16, cached=True), GCNConv(16, 7, cached=True)
optimiser = torch.optim.Adam([*first.parameters(), *second.parameters()], 0.01, weight_decay=5e-4)

def logits(training):
    hidden = first(F.dropout(data.x, 0.5, training), data.edge_index).relu()
    return second(F.dropout(hidden, 0.5, training), data.edge_index)

best = (0, 0)
for epoch in range({epochs}):
    optimiser.zero_grad()
    F.cross_entropy(logits(True)[data.train_mask], data.y[data.train_mask]).backward()
    optimiser.step()
    with torch.no_grad():
        right = (logits(False).argmax(1) == data.y).float()
    best = max(best, (right[data.val_mask].mean().item(), right[data.test_mask].mean().item()))
print(best[1])
"""


@pytest.fixture
def python(tmp_path):
    """Runs Python in `tmp_path`. Both sides keep their compiled bytecode, as an installed package does."""

    def run(*arguments, **variables):
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | variables
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True, text=True).stdout

    return run


@pytest.fixture
def imbfw_run(python, tmp_path):
    """The mean accuracy of a pipeline, run into a new folder."""
    numbers = itertools.count()

    def run(pipeline, *options, **variables):
        output = tmp_path / f"run{next(numbers)}"
        (tmp_path / "pipeline.toml").write_text(pipeline)
        python("-m", "imbfw", "run", "pipeline.toml", "--output", output, *options, **variables)
        with (output / "results.csv").open() as file:
            return fmean(float(row["accuracy"]) for row in csv.DictReader(file))

    return run


def about_as_accurate(ours, theirs):
    assert ours == pytest.approx(theirs, abs=0.03)


def test_whole_process_small_table(race, python, imbfw_run, tmp_path):
    load_breast_cancer(as_frame=True).frame.to_csv(tmp_path / "table.csv", index=False)
    pipeline = """
        dataset = [{use = "table", path = "table.csv"}]
        protocol = "cross-validation"
        method = [{use = "knn", voter = "majority", scale = "standard"}]
    """

    race(lambda: imbfw_run(pipeline), {"scikit-learn": lambda: float(python("-c", SKLEARN))}, 1, about_as_accurate)


@pytest.mark.peers
def test_whole_process_cora(race, python, imbfw_run, tmp_path, real_data):
    pytest.importorskip("torch_geometric")
    (tmp_path / "Cora" / "raw").mkdir(parents=True)
    for file in real_data.rglob("ind.cora.*"):
        shutil.copy(file, tmp_path / "Cora" / "raw")
    python("-c", PYG.format(epochs=0))  # PyG converts the files once
    pipeline = """
        dataset = ["cora"]
        protocol = "given"
        [[method]]
        use = "gnn"
        backbone = {use = "gcn", hidden = 16, dropout = 0.5}
        learning_rate = 0.01
        epochs = 200
    """
    script = PYG.format(epochs=200)

    race(lambda: imbfw_run(pipeline), {"PyG": lambda: float(python("-c", script))}, 1, about_as_accurate)


@pytest.mark.benchmark(group="jobs of one thread each; the target for two is 1.7x")
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_jobs(benchmark, imbfw_run, real_data, jobs):
    pipeline = """
        dataset = ["cora"]
        protocol = {use = "holdout", ratios = [0.2, 0.4, 0.4], repeats = 10}
        method = ["gnn", "grw"]
    """

    accuracy = benchmark.pedantic(imbfw_run, [pipeline, "--jobs", jobs], {"OMP_NUM_THREADS": jobs}, rounds=1)

    assert accuracy > 0.8
