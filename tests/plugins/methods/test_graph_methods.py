from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch

import imbfw
from imbfw.core.base.arrays import dense
from imbfw.core.evaluation.folds import folds
from imbfw.plugins import GBBN, GCN, GNN, GRW, W1, Cora, Given, Holdout

BACKBONES, LOSSES = ["gcn", "sgc", "gat"], ["cross-entropy", "focal", "ifl", "triplet"]
METHODS = ["gnn", "grs", "grw", "gml", "gbbn"]


def run(dataset, methods, protocol="holdout", **settings):
    results = imbfw.run(imbfw.Pipeline(datasets=[dataset], methods=methods, protocol=protocol, **settings))
    assert results.failures == []
    return results


@pytest.mark.parametrize("method", METHODS)
def test_every_combination_learns(as_dataset, small_graph, method):
    sweep = {"backbone": BACKBONES, "loss": LOSSES}
    if method not in ("gnn", "gml"):
        sweep["sampler"] = ["uniform", "w1", "w2", "w3"]

    settings = {"use": method, "epochs": 40, "learning_rate": 0.05}

    scores = run(as_dataset(small_graph), [settings], Holdout(ratios=[0.4, 0.3, 0.3]), sweep=sweep).scores

    assert scores.method[scores.accuracy < 0.8].tolist() == []  # the largest class has 0.6


@pytest.mark.parametrize("method", METHODS)
def test_a_table_is_learnt_through_its_neighbour_graph(as_dataset, small_graph, method):
    table = as_dataset(replace(small_graph, graph=None))
    settings = {"use": method, "epochs": 60, "n_neighbors": 3} | ({"sampler": "w3"} if method == "grw" else {})

    assert run(table, [settings], {"use": "cross-validation", "folds": 2}).scores.accuracy.mean() > 0.75


def test_a_tables_graph_comes_from_the_search_that_is_named(small_graph):
    class Reversed(imbfw.Search):
        """Takes the first columns for the last."""

        def index(self, x, metric, p, k):
            return imbfw.ops.Index(np.ascontiguousarray(x[:, ::-1]), metric)

    (fold,) = folds(replace(small_graph, graph=None, features=dense(small_graph.features) + 1), Holdout(), 0, "table")
    task, exact, rough = imbfw.Task(fold.train, fold.validation), GNN(epochs=2), GNN(epochs=2, search=Reversed())
    fitted = rough.fit(task)

    assert fitted.info["recall"] < 0.9
    assert "recall" not in exact.fit(task).info
    assert not np.allclose(rough.predict(fitted, fold.test), exact.predict(fitted, fold.test))


@pytest.mark.parametrize(
    "settings", [*({"use": name} for name in METHODS), {"use": "gnn", "augmenters": "bat"}], ids=str
)
def test_a_class_whose_rows_weigh_little_is_predicted_less(small_graph, settings):
    (fold,) = folds(small_graph, Holdout(), 0, "graph")
    (method,) = imbfw.Pipeline(datasets=["digits"], methods=[settings | {"epochs": 40}]).methods

    def share(weight):
        task = imbfw.Task(fold.train, fold.validation, weights=np.where(fold.train.labels == 0, weight, 1.0))
        _, trainer = method.trainer(task)
        for epoch in range(1, 41):  # `fit` would choose among the epochs
            trainer.train_epoch(epoch)
        logits = method.part_logits(trainer.weights, trainer.task.validation, trainer.class_sizes, "cpu")
        return logits.softmax(dim=1)[:, 0].mean()

    assert share(0.01) < share(1) < share(100)


def test_a_row_of_a_table_is_predicted_the_same_alone(small_graph):
    (fold,) = folds(replace(small_graph, graph=None), Holdout(), 0, "table")
    fitted = GNN(epochs=5).fit(imbfw.Task(fold.train))

    alone = GNN().predict(fitted, imbfw.Part.whole(imbfw.View.of(fold.test.features[:1])))

    np.testing.assert_allclose(alone, GNN().predict(fitted, fold.test)[:1], rtol=1e-5)


ODD_EDGES = {
    "none": [],
    "loops and repeats": [[0, 0, 1, 1, 2, 5], [0, 1, 0, 0, 2, 5]],
    "one way, most nodes isolated": [[0, 1, 7], [1, 4, 10]],
}


@pytest.mark.parametrize(("edges", "setting"), list(product(ODD_EDGES, ["transductive", "inductive"])))
def test_odd_graphs_work(as_dataset, edges, setting):
    # Class 2 has one training node, class 3 is absent from training, and nodes 10 and 11 have no label.
    labels = np.array([0, 0, 1, 1, 2, 0, 3, 1, 2, 3, -1, -1])
    data = imbfw.Data.from_arrays(np.eye(5)[labels] + 0.1, labels, ODD_EDGES[edges])
    data = replace(data, split=imbfw.Split(np.arange(5), np.array([5, 6]), np.arange(7, 12)))
    methods = [{"use": name, "epochs": 3} for name in METHODS]

    results = run(as_dataset(data), methods, Given(setting=setting), sweep={"backbone": BACKBONES, "sampler": ["w3"]})

    assert len(results.predictions) == 3 * 15
    assert all(np.allclose(unit.probabilities[:, :3].sum(axis=1), 1) for unit in results.units)


class Identity(imbfw.Backbone):
    """Logits that are weights, so that a step can be worked by hand."""

    def initial_weights(self, n_features, n_classes, rng):
        return {}

    def layer(self, index, weights, values, batch):
        return weights["logits"]


def test_grw_is_the_weighted_mean(training_batch):
    logits = torch.tensor([[0.9, 0.1], [0.7, 0.3], [0.6, 0.4]]).log()

    loss = GRW(backbone=Identity(layers=1)).step({"logits": logits}, training_batch([0, 0, 1]))

    assert loss.item() == pytest.approx(-np.log([0.9, 0.7, 0.4]) @ [0.25, 0.25, 0.5])


def test_a_draw_follows_the_sampler(training_batch):
    drawn = training_batch([0] * 1900 + [1] * 100).drawn(W1())

    assert len(drawn.target_labels) == 2000
    assert drawn.target_labels.float().mean() == pytest.approx(0.5, abs=0.04)


def test_gbbn_mixes_its_branches_and_their_labels(training_batch):
    class Last(imbfw.Sampler):
        def weights(self, train):
            return [0, 1]

    upper, lower = torch.tensor([[2.0, 0], [1, 0]]), torch.tensor([[0.0, 5], [0, 1]])
    method = GBBN(backbone=Identity(layers=1), sampler=Last(), loss="cross-entropy")
    batch, weights = training_batch([0, 1], epoch=2, epochs=10), {"upper.logits": upper, "lower.logits": lower}

    log_p = (0.8 * upper + 0.2 * lower[1]).log_softmax(dim=1)
    torch.testing.assert_close(method.step(weights, batch), -0.8 * log_p.diagonal().mean() - 0.2 * log_p[:, 1].mean())
    torch.testing.assert_close(method.logits(weights, batch), (upper + lower) / 2)


@pytest.mark.parametrize("drop_edge", [1.0, 0.9])
def test_gbbn_survives_edges_that_mislead(as_dataset, small_graph, drop_edge):
    methods = [GNN(epochs=150), GBBN(epochs=150, drop_edge=drop_edge)]

    scores = run(as_dataset(small_graph), methods, Holdout(misalign=True, repeats=3)).scores

    bilateral, plain = scores.groupby("method").balanced_accuracy.mean()[["gbbn", "gnn"]]
    assert bilateral > plain + 0.15


def test_patience_stops_early_with_the_same_best_epoch(as_dataset, small_graph):
    (unit,) = run(as_dataset(small_graph), [GNN(epochs=10**6, patience=20)]).units
    (again,) = run(as_dataset(small_graph), [GNN(epochs=unit.info["epoch"])]).units

    np.testing.assert_array_equal(unit.probabilities, again.probabilities)


def test_a_loss_that_turns_nan_stops_its_unit_alone(as_dataset, small_graph):
    methods = [GNN(name="wild", learning_rate=1e30, backbone=GCN(layers=3), epochs=9), GNN(epochs=2)]

    with pytest.warns(RuntimeWarning, match="wild failed.*the loss became"):
        results = imbfw.run(imbfw.Pipeline(datasets=[as_dataset(small_graph)], methods=methods))

    assert results.scores.method.tolist() == ["gnn"]


def test_gcn_on_cora(real_data):
    assert run(Cora(), [GNN()], Holdout(order="given")).scores.accuracy[0] >= 0.835
