from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import imbfw
from imbfw.core.ensemble import representation
from imbfw.core.evaluation.folds import folds
from imbfw.plugins import GRW, Auto, BlockGraph, Cora, Given, Holdout, Step
from imbfw.plugins.experts import self_training
from imbfw.plugins.methods.auto import graphs


def macro_f1(dataset, methods, protocol="holdout"):
    results = imbfw.run(imbfw.Pipeline(datasets=[dataset], methods=methods, protocol=protocol))
    assert results.failures == []
    return results.scores.macro_f1.tolist()


READS_LABELS = ["linear", {"use": "linear", "representation": "neighbour-classes"}, "linked-labels"]


def learnt(fitted):
    members = fitted.info["ensemble"]["members"]
    return {str(one["settings"]): fitted.arrays[one["arrays"]["0.weight"]] for one in members}


def test_validation_labels_weigh_the_experts_and_train_none(small_graph):
    (fold,) = folds(small_graph, Holdout(), 0, "graph")
    labels = fold.validation.labels.copy()
    labels[:4] = (labels[:4] + 1) % 3

    before, after = (
        learnt(Auto(experts=["infomax"]).fit(imbfw.Task(fold.train, validation)))
        for validation in (fold.validation, replace(fold.validation, labels=labels))
    )

    assert before.keys() & after.keys()
    assert all(np.array_equal(before[name], after[name]) for name in before.keys() & after.keys())


@pytest.mark.parametrize("setting", [{"experts": ["forest"]}, {"hubness": False}, {"label_noise": False}], ids=str)
def test_every_setting_has_a_say_on_a_graph(small_graph, setting):
    (fold,) = folds(small_graph, Holdout(ratios=[0.3, 0.5, 0.2]), 0, "graph")
    fold = fold.mislabelled(0.15, 0, "graph")
    usual, other = Auto(experts=["infomax"]), Auto(**{"experts": ["infomax"]} | setting)

    found = [one.predict(one.fit(imbfw.Task(fold.train, fold.validation)), fold.test) for one in (usual, other)]

    assert abs(found[0] - found[1]).max() > 1e-5


def test_the_prior_exponent_moves_the_classes_of_a_graph_and_no_probability():
    graph, method = BlockGraph(nodes=400, classes=2, ratio=5, homophily=0.5), Auto(experts=["infomax"])
    plain, leaning = imbfw.run(
        imbfw.Pipeline(datasets=[graph], methods=[method], sweep={"prior_exponent": [0, 1]})
    ).units

    assert np.array_equal(plain.probabilities, leaning.probabilities)
    assert np.bincount(plain.predicted).max() > np.bincount(leaning.predicted).max()


def test_known_labels_count_for_the_neighbours_and_never_for_their_own_node():
    data = BlockGraph(nodes=400, classes=2, ratio=2, homophily=0.9).load()
    (fold,) = folds(data, Holdout(), 0, "graph")
    fitted = Auto(experts=READS_LABELS).fit(imbfw.Task(fold.train, fold.validation))
    node, labels = data.graph.degrees.argmax(), data.labels.copy()

    def predicted():
        return Auto().predict(fitted, imbfw.Part.whole(replace(fold.test.view, known_labels=labels.copy())))

    before = predicted()
    labels[node] = 1 - labels[node]
    changes = abs(predicted() - before).max(axis=1)

    assert changes[node] < 1e-5 < changes[data.graph.matrix()[[node]].indices].max()


@pytest.mark.parametrize("homophily", [0.05, 0.6])
def test_it_beats_a_weighted_network_whether_edges_help_or_mislead(homophily):
    graph = BlockGraph(nodes=1500, classes=3, ratio=8, homophily=homophily)

    auto, weighted = macro_f1(graph, [Auto(), GRW(epochs=200)])

    assert auto > weighted


@pytest.mark.parametrize("setting", ["transductive", "inductive", "inductive-full"])
def test_a_large_graph_is_learnt_from_a_sample(monkeypatch, as_dataset, small_graph, setting):
    monkeypatch.setattr(graphs, "MOST_NODES", 20)
    monkeypatch.setattr(representation, "MOST_KEPT_ROWS", 20)
    monkeypatch.setattr(self_training, "MOST_UNLABELLED", 25)

    assert macro_f1(as_dataset(small_graph), [Auto()], Holdout(ratios=[0.4, 0.3, 0.3], setting=setting))[0] > 0.75


def test_labels_set_aside_for_the_choice_are_learnt_from_afterwards(small_graph):
    (fold,) = folds(small_graph, Holdout(), 0, "graph")
    held = imbfw.Task(fold.train).with_validation()
    method = Auto(experts=["infomax"])

    every_label, kept_labels = learnt(method.fit(imbfw.Task(fold.train))), learnt(method.fit(held))

    assert every_label.keys() == kept_labels.keys()
    assert not any(np.allclose(every_label[name], kept_labels[name]) for name in every_label)


def test_a_fresh_view_is_predicted_like_the_one_that_was_fitted_on():
    (fold,) = folds(BlockGraph(nodes=400, classes=2, ratio=2, homophily=0.9).load(), Holdout(), 0, "graph")
    fitted = Auto(experts=READS_LABELS).fit(imbfw.Task(fold.train, fold.validation))
    fresh = imbfw.Part(replace(fold.test.view), fold.test.rows)

    assert {"first_round", "known"} <= fitted.info["ensemble"].keys()
    np.testing.assert_array_equal(Auto().predict(fitted, fresh), Auto().predict(fitted, fold.test))


@pytest.mark.parametrize(
    "features",
    [np.zeros((8, 2)), np.arange(8.0)[:, None] + 1e9, sparse.csr_array(np.eye(8, 500) * (np.arange(8) > 0)[:, None])],
    ids=["constant", "one column far from 0", "words, with an empty row"],
)
def test_one_label_a_class_and_no_edges_work(features):
    data = imbfw.Data.from_arrays(features, np.arange(8) // 4, [])
    split = imbfw.Split(np.array([0, 7]), np.empty(0, int), np.arange(1, 7))
    (fold,) = folds(replace(data, split=split), Given(), 0, "graph")

    probabilities = Auto().predict(Auto().fit(imbfw.Task(fold.train)), fold.test)

    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_two_labels_a_class_suffice_on_cora(real_data):
    assert macro_f1(Cora(), [Auto()], Step())[0] > 0.765
