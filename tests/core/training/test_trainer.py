import numpy as np
import pytest
import torch
from scipy import sparse

import imbfw
from imbfw.core.training.addition import Addition, Mixup
from imbfw.core.training.batch import Batch, TrainingState
from imbfw.core.training.diffusion import diffuse
from imbfw.core.training.optimiser import Optimiser
from imbfw.core.training.subgraph import Subgraph
from imbfw.core.training.trainer import as_weights
from imbfw.plugins import GCN


def moved(optimiser, weights, gradient):
    before = {name: weight.item() for name, weight in weights.items()}
    for weight in weights.values():
        weight.grad = torch.full_like(weight, gradient)
    optimiser.step()
    return [before[name] - weight.item() for name, weight in weights.items()]


def test_weight_decay_spares_the_later_layers():
    weights = {name: torch.ones(1, requires_grad=True) for name in ("upper.0.weight", "upper.1.weight", "bias")}

    assert moved(Optimiser(weights, 0.1, 0.5, decayed_layers=1), weights, 0) == pytest.approx([0.1, 0, 0.1])


def test_the_learning_rate_halves_after_each_hundred_epochs_on_a_plateau():
    weights = {"weight": torch.ones(1, requires_grad=True)}
    optimiser, rates = Optimiser(weights, 0.1, 0, None), {}

    for epoch in range(1, 260):
        optimiser.halve_on_plateau(1 / min(epoch, 50), epoch)
        (rates[epoch],) = moved(optimiser, weights, 1)

    assert [rates[epoch] for epoch in (150, 151, 251, 252)] == pytest.approx([0.1, 0.05, 0.05, 0.025], rel=1e-3)


def test_diffusion_is_personalised_pagerank(fold):
    view = fold.train.view
    loops = view.graph.matrix().toarray() + np.eye(len(view))
    normalised = loops / np.sqrt(np.outer(loops.sum(axis=1), loops.sum(axis=1)))
    values = sparse.random_array((len(view), 70), density=0.1, rng=0, format="csr")

    expected = 0.15 * np.linalg.solve(np.eye(len(view)) - 0.85 * normalised, values.toarray())

    np.testing.assert_allclose(diffuse(view, values, 0.15), expected, atol=1e-3)


@pytest.fixture(params=[np.asarray, sparse.csr_array])
def path_batch(request):
    """Nodes 0 and 3 train on the path 0-1-2-3. Nodes 4 and 5 are isolated."""
    features = np.random.default_rng(0).random((6, 4), np.float32)
    view = imbfw.View(request.param(features), imbfw.Neighbourhood.from_edges([[0, 1, 2], [1, 2, 3]], 6), np.arange(6))
    train = imbfw.LabelledPart(view, np.array([0, 3]), np.array([0, 1]), 2)
    return Batch(Subgraph(view, train.rows, 2), state=TrainingState(train, np.random.default_rng(0), 1)), features


BACKBONE = GCN(dropout=0, hidden=5)
WEIGHTS = as_weights(BACKBONE.initial_weights(4, 2, np.random.default_rng(0)), "cpu")


def test_additions_give_the_outputs_of_a_graph_built_with_them(path_batch):
    batch, features = path_batch
    made = np.random.default_rng(1).random((3, 4), np.float32)
    listening = Addition(made[:1], np.array([1]), np.array([0, 0]), np.array([2, 5]))
    mutual = Addition(sparse.csr_array(made[1:]), np.array([0, 1]), np.array([0, 1, 1]), np.array([5, 4, 0]), True)

    extended = batch.extended(listening).extended(mutual)

    edges = np.zeros((9, 9))
    edges[[0, 1, 2, 7, 8, 8], [1, 2, 3, 5, 4, 0]] = 1
    edges += edges.T
    edges[6, [2, 5]] = 1
    view = imbfw.View.of(np.vstack([features, made]), imbfw.Neighbourhood.from_matrix(sparse.csr_array(edges)))
    expected = BACKBONE.forward(WEIGHTS, Batch(Subgraph(view, np.array([0, 3, 6, 7, 8]), 2))).logits
    torch.testing.assert_close(BACKBONE.forward(WEIGHTS, extended).logits, expected)
    assert extended.target_labels.tolist() == [0, 1, 1, 0, 1]
    assert (len(batch.train), len(batch.train.view.graph)) == (2, 6)


def test_a_mixup_is_made_of_hidden_rows_that_its_edges_have_not_touched(path_batch):
    batch, _ = path_batch
    mixup = Mixup(np.array([0]), np.array([1]), np.array([0.25]))

    extended = batch.extended(Addition(np.ones((1, 4)), np.array([0]), np.array([0]), np.array([1]), True, mixup))

    first, second = BACKBONE.forward(WEIGHTS, batch).hidden
    expected = torch.stack([first, second, 0.75 * first + 0.25 * second])
    torch.testing.assert_close(BACKBONE.forward(WEIGHTS, extended).hidden, expected)
