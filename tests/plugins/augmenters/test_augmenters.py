from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import sparse

import imbfw
from imbfw.core.components.registry import installed
from imbfw.core.evaluation.folds import folds
from imbfw.core.training.batch import Output, StepState
from imbfw.plugins import BAT, GCN, GNN, Given, GraphENS, GraphSHA, GraphSMOTE, Step
from imbfw.plugins.augmenters.draws import draw_edges, draw_members

every_augmenter = pytest.mark.parametrize("name", installed().names("augmenter"))


@pytest.fixture
def fold(small_graph):
    """With 20, 20 and 2 labels."""
    return next(folds(small_graph, Step(ratio=10), 0, "graph"))


def augmented(augmenter, fold, epochs=8):
    """The batch of an epoch past the warm-up, before and after."""
    seen = []

    class Watched(GNN):
        def step(self, weights, batch):
            seen.append(batch)
            return super().step(weights, batch)

    Watched(augmenters=[augmenter], epochs=epochs).fit(imbfw.Task(fold.train, fold.validation))
    return seen[-1].real, seen[-1]


def made(real, batch):
    """Each new node's neighbours."""
    return batch.train.view.graph.matrix()[len(real.train.view) :].tolil().rows


@pytest.mark.parametrize(
    ("augmenter", "sizes"),
    [
        (GraphENS(), [20, 20, 20]),
        (GraphSHA(), [20, 20, 14]),
        (GraphSHA(up_to="largest"), [20, 20, 20]),
        (GraphSMOTE(), [20, 20, 4]),
        (GraphSMOTE(balance=True), [20, 20, 16]),
        (BAT(), [21, 21, 3]),
    ],
)
def test_the_classes_grow_as_the_papers_say(fold, augmenter, sizes):
    real, batch = augmented(augmenter, fold)

    assert (real.train.class_sizes.tolist(), batch.train.class_sizes.tolist()) == ([20, 20, 2], sizes)
    graph, n_real = batch.train.view.graph.matrix(), len(real.train.view)
    assert (graph[:n_real, :n_real] != real.train.view.graph.matrix()).nnz == 0
    mutual = isinstance(augmenter, BAT | GraphSMOTE)
    assert graph[n_real:].nnz > 0
    assert (graph[:n_real, n_real:] != mutual * graph[n_real:, :n_real].T).nnz == 0


def test_graphens_warms_up_on_its_sources_neighbours_and_then_draws_from_all_labelled_nodes(fold):
    lists = fold.train.view.graph.matrix().tolil().rows
    of_minority = lists[fold.train.rows[fold.train.labels == 2]].tolist()

    assert all(row in of_minority for row in made(*augmented(GraphENS(warmup=8), fold)))
    later = set().union(*made(*augmented(GraphENS(), fold)))
    assert later <= set().union(*lists[fold.train.rows])
    assert not later <= set().union(*of_minority)


def test_graphens_keeps_the_sources_value_where_the_loss_is_sensitive():
    features = np.array([[1, 2, 3], [10, 20, 30]], np.float32)
    train = imbfw.Part.whole(imbfw.View.of(features)).with_labels(np.array([0, 1]), 2)
    gradients = [(torch.tensor([[0.0], [1]]), torch.tensor([[0.0], [-5], [0]]))]
    source, target, taken, gap = np.array([0]), np.array([1]), np.array([0.25]), np.array([0.0])

    undone = GraphENS()._masking(train, source, target, taken, gap, gradients, np.random.default_rng(0))

    np.testing.assert_allclose(0.75 * features[0] + 0.25 * features[1] + undone.toarray()[0], [3.25, 2, 9.75])


def test_the_trainer_tells_of_the_gradient_of_the_features(fold):
    method = GNN(backbone=GCN(dropout=0))
    _, trainer = method.trainer(imbfw.Task(fold.train, fold.validation))
    heard = []
    batch = replace(next(trainer.batches(1)), on_gradient=lambda given, weight: heard.append(given @ weight.T))
    batch.features.requires_grad_()

    method.step(trainer.weights, batch).backward()

    torch.testing.assert_close(heard, [batch.features.grad])


def test_graphsha_gives_minority_labels_to_the_features_of_other_classes(fold):
    real, batch = augmented(GraphSHA(candidates=12), fold)

    features = batch.train.view.features[batch.train.rows[42:]]
    assert (real.train.labels[imbfw.ops.knn(real.train.features, 1, queries=features)[1]] != 2).all()
    assert len(set().union(*made(real, batch))) <= 2 * 12


@pytest.mark.parametrize(("order", "shares"), [(0, [0, 2 / 3, 1 / 3]), (1, [0, 0, 1])])
def test_bat_links_a_doubtful_node_by_its_risk_and_affinity(training_batch, order, shares):
    # Node 3 is predicted as class 0 with a doubt of 0.6, where the class's mean is 0.3. Its neighbour is of class 2.
    real = training_batch([0, 1, 2, -1], [(2, 3)])
    logits = torch.tensor([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0.4, 0.39999, 0.2]]).log()
    batch = replace(real, step=StepState(lambda batch: Output(logits, lambda: logits), real))

    links = [BAT(order=order).augment(batch).train.view.graph.matrix()[4:].toarray()[:, :4] for _ in range(500)]

    np.testing.assert_allclose(np.mean(links, axis=0), np.outer(shares, [0, 0, 0, 0.3]), atol=0.05)


def test_bats_virtual_nodes_have_the_mean_features_of_their_predicted_class(fold):
    real, batch = augmented(BAT(), fold)

    predicted = batch.beliefs(np.arange(150)).argmax(dim=1).numpy()
    predicted[real.train.rows] = real.train.labels
    expected = [real.train.view.features[predicted == label].mean(axis=0) for label in range(3)]
    np.testing.assert_allclose(batch.train.view.features[np.arange(150, 153)], expected, atol=1e-5)


def test_draws_follow_their_odds(training_batch):
    rng, train = np.random.default_rng(0), training_batch([1, 0, 1, 1], [(0, 1), (2, 3)]).train
    odds = sparse.csr_array(np.tile([0, 1.0, 0, 3], (2000, 1)))

    members = draw_members(train, np.ones(2000, int), np.array([1.0, 9, 0, 3]), rng)
    owners, neighbours = draw_edges(odds, np.zeros(2000, int), train.view.graph, rng)

    np.testing.assert_allclose(np.bincount(members) / 2000, [0.25, 0, 0, 0.75], atol=0.03)
    np.testing.assert_allclose(np.bincount(neighbours) / 2000, [0, 0.25, 0, 0.75], atol=0.03)
    assert owners.tolist() == list(range(2000))


def run(dataset, methods, protocol):
    methods = [{"name": str(index), **method} for index, method in enumerate(methods)]
    results = imbfw.run(imbfw.Pipeline(datasets=[dataset], methods=methods, protocol=protocol))
    assert results.failures == []
    return results


def compositions(name, epochs):
    return [
        {"augmenters": [name], "epochs": epochs, "learning_rate": 0.05, **method}
        for method in (
            {"use": "gnn", "loss": {"use": "tam", "base": "renode"}, "augmenters": [name, "bat"]},
            {"use": "gbbn", "sampler": "w3", "loss": "double-balancing", "drop_edge": 0.8},
            {"use": "grs", "sampler": {"use": "w2", "hops": 2}, "backbone": {"use": "gat", "layers": 3}},
            {"use": "gml", "backbone": "graphsage"},
            {"use": "grw", "backbone": {"use": "sgc", "layers": 1}},
            {"use": "iceberg"},
        )
    ]


@every_augmenter
def test_an_augmenter_composes_with_methods_losses_and_backbones(as_dataset, small_graph, name):
    scores = run(as_dataset(small_graph), compositions(name, 15), "step").scores

    assert scores.method[scores.accuracy < 0.8].tolist() == []


@every_augmenter
@pytest.mark.parametrize(("edges", "setting"), [([], "transductive"), ([[0, 1], [1, 7]], "inductive"), (None,) * 2])
def test_odd_data_works(as_dataset, name, edges, setting):
    labels = np.array([0, 0, 0, 0, 1, 1, 2, 0, 3, 1, 2, -1])
    data = imbfw.Data.from_arrays(np.eye(5)[labels], labels, edges)
    data = replace(data, split=imbfw.Split(np.arange(7), np.array([7, 8]), np.arange(9, 12)))

    results = run(as_dataset(data), compositions(name, 6)[:3], Given(setting=setting or "transductive"))

    assert all(np.allclose(unit.probabilities.sum(axis=1), 1) for unit in results.units)


@every_augmenter
def test_no_label_outside_the_training_part_moves_a_weight(fold, name):
    method = GNN(augmenters=[name], loss={"use": "double-balancing", "base": {"use": "tam", "base": "renode"}})
    scrambled = replace(fold.validation, labels=(fold.validation.labels + 1) % 3)

    def trained(validation):
        _, trainer = method.trainer(imbfw.Task(fold.train, validation))
        for epoch in range(1, 8):
            trainer.train_epoch(epoch)
            trainer.score(trainer.task.validation)
        return trainer.weights

    torch.testing.assert_close(trained(fold.validation), trained(scrambled), rtol=0, atol=0)
