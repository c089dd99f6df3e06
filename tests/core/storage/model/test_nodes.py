"""A graph's model knows its nodes by id, and counts the labels that new data brings."""

import warnings
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import imbfw
from imbfw.plugins import KNN

N = 300


def graph(seed, n=N, labels=None, edges=None, width=3):
    """Two classes that only the edges tell apart. Every third node is unlabelled."""
    rng = np.random.default_rng(seed)
    truth = (rng.random(n) < 0.3).astype(int) if labels is None else labels
    pairs = rng.integers(n, size=(2, 6 * n))
    edges = pairs[:, truth[pairs[0]] == truth[pairs[1]]] if edges is None else edges
    data = imbfw.Data.from_arrays(rng.normal(size=(n, width)), np.where(np.arange(n) % 3, truth, -1), edges)
    return replace(data, ids=np.arange(n).astype(str)), truth


def blank(data, **changes):
    return replace(data, labels=np.full(len(data), -1), **changes)


def part(data, rows):
    graph = data.graph.induced(rows)
    return replace(data, features=data.features[rows], labels=data.labels[rows], ids=data.ids[rows], graph=graph)


@pytest.fixture
def fit(as_dataset, tmp_path):
    def fitted(data, voter="hiknn"):
        method = KNN(neighbours="edges", voter=voter)
        imbfw.fit(imbfw.Pipeline(datasets=[as_dataset(data)], methods=[method]), tmp_path / "model")
        return imbfw.load(tmp_path / "model")

    return fitted


OLD, TRUTH = graph(0)
OTHER = graph(1, labels=TRUTH)[0]
NOISE = OTHER.features
LATER = {
    "rounded": blank(OLD, features=OLD.features.round(2)),
    "all features new": blank(OLD, features=NOISE),
    "all edges new, features drifted": blank(OLD, features=OLD.features + 0.01 + NOISE / 2, graph=OTHER.graph),
    "all edges new, features grown": blank(OLD, features=OLD.features * 1.2 + 0.2, graph=OTHER.graph),
    "most edges gone": blank(OLD, features=NOISE, graph=OLD.graph.thinned(0.5, np.random.default_rng(0))),
    "ids padded": blank(OLD, ids=np.char.zfill(OLD.ids, 5)),
    "ids as floats": blank(OLD, ids=np.char.add(OLD.ids, ".0")),
}


@pytest.mark.parametrize("change", LATER)
def test_the_same_graph_keeps_its_labels(fit, change):
    model, later = fit(OLD), LATER[change]

    found, with_labels = model.predict(later), model.predict(replace(later, labels=OLD.labels))

    np.testing.assert_array_equal(found.probabilities, with_labels.probabilities)
    assert np.mean((found.predicted == TRUTH)[::3]) > (0.75 if change == "most edges gone" else 0.95)


def test_a_few_known_nodes_around_a_new_one_lend_it_their_labels(fit):
    rows = np.flatnonzero(OLD.labels == 1)[:4]
    star = imbfw.Neighbourhood.from_edges([[0, 0, 0], [1, 2, 3]], 4)
    new = blank(part(OLD, rows), graph=star, ids=np.array(["new", *OLD.ids[rows[1:]]]))

    found = fit(OLD, "majority").predict(replace(new, features=new.features + 0.01))

    assert found.probabilities[0].tolist() == [0, 1]


def test_a_graph_that_has_grown_and_is_reordered_keeps_its_labels(fit):
    order = np.random.default_rng(0).permutation(N)

    found = fit(part(OLD, np.arange(200))).predict(part(blank(OLD, features=NOISE), order))

    assert np.mean((found.predicted == TRUTH[order])[order >= 200]) > 0.95


def edges_of(made):
    return np.array(made.edges).T


UNRELATED = {
    "random": lambda seed: graph(seed),
    "small": lambda seed: graph(seed, n=24),
    "sorted by class": lambda seed: graph(seed, labels=np.arange(N) // 15),
    "early ids are hubs": lambda seed: graph(seed, edges=edges_of(nx.barabasi_albert_graph(N, 5, seed=seed))),
    "a ring": lambda seed: graph(seed, edges=edges_of(nx.watts_strogatz_graph(N, 6, 0.2, seed=seed))),
    "dense": lambda seed: graph(seed, edges=edges_of(nx.gnp_random_graph(N, 0.4, seed=seed))),
}


@pytest.mark.parametrize("features", ["by class", "constant"])
@pytest.mark.parametrize("kind", UNRELATED)
def test_an_unrelated_graph_with_the_same_ids_gets_none_of_the_labels(fit, kind, features):
    def drawn(seed):
        data, truth = UNRELATED[kind](seed)
        values = data.features + 2 * truth[:, None]
        return replace(data, features=values if features == "by class" else np.ones_like(values))

    model = fit(drawn(0))
    for seed in range(1, 4):
        other = blank(drawn(seed))
        with warnings.catch_warnings(record=True, action="always") as caught:
            found, renamed = model.predict(other), model.predict(replace(other, ids=np.char.add("x", other.ids)))

        assert "another graph" in str(caught[0].message)
        np.testing.assert_array_equal(found.probabilities, renamed.probabilities)


@pytest.mark.parametrize("voter", ["majority", "hiknn", "nhbnn", "hw-knn", "h-fnn"])
def test_labels_in_the_new_data_count(fit, voter):
    other, truth = graph(2)

    found = fit(OLD, voter).predict(replace(other, ids=np.char.add("x", other.ids)), unlabelled=True)

    assert np.mean(found.predicted == truth[::3]) > 0.95


def test_a_corrected_label_counts_in_place_of_the_kept_one_however_it_is_spelled(fit):
    corrected = replace(OLD, classes=("1.0", "0.0"), class_values=None)

    assert np.mean(fit(OLD).predict(corrected, unlabelled=True).predicted == 1 - TRUTH[::3]) > 0.95


@pytest.mark.parametrize("node", [0, 1, 2, 3])
def test_a_nodes_own_label_never_counts_for_it(fit, node):
    model = fit(OLD)

    given = [replace(OLD, labels=np.where(np.arange(N) == node, label, OLD.labels)) for label in (-1, 0, 1)]

    assert len({tuple(model.predict(data).probabilities[node]) for data in given}) == 1
