from dataclasses import replace

import numpy as np
import pytest
import torch

import imbfw
from imbfw.core.data.columns import Cells, Column
from imbfw.core.data.edges import Edges
from imbfw.core.evaluation.folds import folds
from imbfw.core.training.diffusion import diffuse
from imbfw.core.training.edge_weights import weighted
from imbfw.core.training.subgraph import Subgraph
from imbfw.plugins import GAT, GBBN, GNN, Holdout

ENDS, AMOUNTS = [[0, 1, 0, 1, 2, 2], [1, 0, 2, 2, 2, 3]], [1, 2, 5, np.nan, 12, 0]
LINKS = np.array([[0, 3, 5, 0], [3, 0, 4, 0], [5, 4, 0, 0], [0, 0, 0, 0]])  # the gap counts as the mean, 4
LOOPED = LINKS + np.diag([4, 3.5, 4.5, 1])
SYMMETRIC = LOOPED / np.sqrt(np.outer(LOOPED.sum(axis=1), LOOPED.sum(axis=1)))


def with_amounts(holder, ends, amounts):
    edges = Edges(np.asarray(ends), True, Cells(np.array(amounts, float)[:, None], (Column("amount"),)))
    return replace(holder, graph=imbfw.Neighbourhood.from_edges(ends, len(holder)), edge_list=edges)


@pytest.fixture
def view():
    return weighted(with_amounts(imbfw.View.of(np.ones((4, 1))), ENDS, AMOUNTS), "amount")


@pytest.fixture
def telling_amounts():
    """The edges join any two nodes, and the heavy ones two of a class."""
    rng = np.random.default_rng(0)
    labels, ends = np.arange(300) % 2, rng.integers(300, size=(2, 3000))
    data = imbfw.Data.from_arrays(labels[:, None] + 2 * rng.normal(size=(300, 2)), labels)
    return with_amounts(data, ends, np.where(labels[ends[0]] == labels[ends[1]], 5000, 10))


@pytest.mark.parametrize("outputs", [[0, 1, 2, 3], [2, 0]])
@pytest.mark.parametrize(
    ("mix", "settings", "expected"),
    [
        ("propagate", {}, SYMMETRIC),
        ("average", {}, LOOPED / LOOPED.sum(axis=1, keepdims=True)),
        ("average", {"own": False}, LINKS / LINKS.sum(axis=1, keepdims=True).clip(min=1)),
    ],
)
def test_links_sum_their_edges_and_a_self_loop_weighs_their_mean(view, outputs, mix, settings, expected):
    subgraph = Subgraph(view, np.array(outputs), 1)

    found = getattr(subgraph.adjacency[0], mix)(torch.eye(4)[subgraph.nodes], **settings)

    np.testing.assert_allclose(found, expected[outputs], atol=1e-6)


def test_diffusion_takes_the_same_weights(view):
    np.testing.assert_allclose(diffuse(view, np.eye(4), 0, 1), SYMMETRIC, atol=1e-6)


def test_sampled_sums_are_unbiased(view):
    cuts = [Subgraph(view, np.array([0]), 1, fan_out=1, seed=seed) for seed in range(400)]

    draws = [cut.adjacency[0].propagate(torch.eye(4)[cut.nodes]) for cut in cuts]

    np.testing.assert_allclose(torch.cat(draws).mean(dim=0), SYMMETRIC[0], atol=0.05)


@pytest.mark.parametrize(
    ("method", "backbone", "settings"),
    [
        (GNN, "gcn", {}),
        (GNN, "diffusion", {}),
        (GNN, "graphsage", {"batch_size": 50}),
        (GNN, "gcn", {"augmenters": "bat"}),
        (GBBN, "sgc", {}),
    ],
)
def test_weights_count_only_when_asked_for(telling_amounts, method, backbone, settings):
    fold = next(folds(telling_amounts, Holdout(ratios=[0.4, 0.2, 0.4]), 0, "graph"))

    def accuracy(**weight):
        one = method(backbone={"use": backbone, **weight}, epochs=30, **settings)
        found = one.predict(one.fit(imbfw.Task(fold.train, fold.validation)), fold.test)
        return np.mean(found.argmax(axis=1) == telling_amounts.labels[fold.test_rows])

    assert accuracy(edge_weight="amount") > 0.85 > accuracy()


@pytest.mark.parametrize(
    ("name", "sign", "message"), [("amont", 1, 'Did you mean "amount"'), ("amount", -1, "must not be below 0")]
)
def test_weights_that_cannot_serve_are_refused(name, sign, message):
    with pytest.raises(imbfw.ImbfwError, match=message):
        weighted(with_amounts(imbfw.View.of(np.ones((4, 1))), ENDS, sign * np.array(AMOUNTS)), name)


def test_a_backbone_that_cannot_weigh_edges_says_so():
    with pytest.raises(imbfw.ImbfwError, match="no use for `edge_weight`"):
        GAT(edge_weight="amount")
