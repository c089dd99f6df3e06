import numpy as np
import pandas as pd
import pytest

import imbfw
from imbfw.core.evaluation.folds import folds
from imbfw.plugins import GNN, KNN, Graph, Holdout, Sklearn, Table


def accounts(seed, count=300):
    """The features are noise. A fraud sends large amounts, and mostly to other frauds."""
    rng = np.random.default_rng(seed)
    fraud, (senders, receivers) = np.arange(count) % 3 == 0, rng.integers(count, size=(2, 8 * count))
    receivers[fraud[senders]] -= receivers[fraud[senders]] % 3
    amounts = rng.lognormal(3 + 4 * fraud[senders], 0.3)
    nodes = pd.DataFrame({"id": seed * count + np.arange(count), "noise": rng.random(count), "fraud": fraud})
    return nodes, pd.DataFrame({"from": nodes.id.values[senders], "to": nodes.id.values[receivers], "amount": amounts})


def fitted_on(method):
    nodes, edges = accounts(0)
    return imbfw.fit(imbfw.Pipeline(datasets=[Graph(graph=edges, x=nodes)], methods=[method]))


@pytest.mark.parametrize(
    "method",
    [
        KNN(representation="edge-aggregates"),
        Sklearn(estimator="LogisticRegression", representation="edge-aggregates"),
        GNN(
            representation=["edge-aggregates", "rank"],
            backbone={"use": "graphsage", "edge_weight": "amount"},
            epochs=40,
        ),
    ],
)
def test_a_saved_method_scores_another_graph_by_its_edges(tmp_path, method):
    (model := fitted_on(method)).save(tmp_path / "model")
    nodes, edges = accounts(1)

    found = imbfw.load(tmp_path / "model").predict(nodes.drop(columns="fraud"), edges.iloc[:, ::-1])

    assert np.mean(found.predicted == nodes.fraud) > 0.9
    np.testing.assert_allclose(found.probabilities, model.predict(nodes.drop(columns="fraud"), edges).probabilities)
    with pytest.raises(imbfw.ImbfwError, match='the edges lack the numbers "amount"'):
        model.predict(nodes, edges.drop(columns="amount"))


def test_neighbours_labels_are_those_of_training_and_methods_without_the_setting_see_none():
    nodes, edges = accounts(0)
    fold = next(folds(Graph(graph=edges, x=nodes).load(), Holdout(ratios=[0.6, 0, 0.4]), 0, "accounts"))

    def accuracy(method):
        found = method.predict(method.fit(fold.task()), fold.test)
        return np.mean(found.argmax(axis=1) == nodes.fraud[fold.test_rows])

    assert accuracy(KNN(representation="neighbour-labels")) > 0.8 > accuracy(KNN())


def test_the_columns_count_beside_text():
    nodes, edges = accounts(0)
    words = np.random.default_rng(0).choice([f"word{number}" for number in range(50)], (len(nodes), 6))
    graph = Graph(graph=edges, x=nodes.assign(note=list(map(" ".join, words))), label="fraud")
    fold = next(folds(graph.load(), Holdout(ratios=[0.6, 0, 0.4]), 0, "accounts"))
    method = imbfw.plugins.Auto(
        experts={"use": "linear", "representation": {"use": "text", "weights": {"columns": 1}}},
        representation="edge-aggregates",
    )

    found = method.predict(method.fit(fold.task()), fold.test)

    assert np.mean(found.argmax(axis=1) == nodes.fraud[fold.test_rows]) > 0.9


def test_faults_in_the_setting_are_named():
    with pytest.raises(imbfw.ImbfwError, match='Did you mean "edge-aggregates"'):
        KNN(representation="edge-agregates")
    with pytest.raises(imbfw.ImbfwError, match="needs a graph"):
        imbfw.fit(imbfw.Pipeline(datasets=[Table(x=accounts(0)[0])], methods=[KNN(representation="edge-aggregates")]))
