from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from scipy import sparse

import imbfw
from imbfw.core.evaluation.folds import folds
from imbfw.plugins import GRW, Auto, BlockGraph, Cora, Given, Holdout, Step
from imbfw.plugins.methods.auto.graph import nodes
from imbfw.plugins.methods.auto.graph.candidates import first_round, second_round
from imbfw.plugins.methods.auto.graph.recipe import SHIFTS
from imbfw.plugins.methods.auto.method import GraphPart


def macro_f1(dataset, methods, protocol="holdout"):
    results = imbfw.run(imbfw.Pipeline(datasets=[dataset], methods=methods, protocol=protocol))
    assert results.failures == []
    return results.scores.macro_f1.tolist()


def test_validation_chooses_among_at_most_100_candidates():
    assert len(first_round(True, ())) + len(second_round(True, ())) + len(SHIFTS) <= 100


@pytest.mark.parametrize("part", sorted(set(get_args(GraphPart)) - {"averaging", "prior"}))
def test_each_part_can_be_left_out(part):
    assert first_round(True, [part]) + second_round(True, [part]) != first_round(True, ()) + second_round(True, ())


def test_validation_labels_select_and_are_never_fitted_on(small_graph):
    (fold,) = folds(small_graph, Holdout(), 0, "graph")
    labels = fold.validation.labels.copy()
    labels[:4] = (labels[:4] + 1) % 3

    def first_round_heads(validation):
        fitted = Auto(graph_without=["self-training", "context"]).fit(imbfw.Task(fold.train, validation))
        entries = enumerate(fitted.info["members"])
        return {str(entry["candidate"]): fitted.arrays[f"members.{index}.0.weight"] for index, entry in entries}

    before, after = first_round_heads(fold.validation), first_round_heads(replace(fold.validation, labels=labels))

    assert before.keys() & after.keys()
    assert all(np.array_equal(before[name], after[name]) for name in before.keys() & after.keys())


@pytest.mark.parametrize("homophily", [0.05, 0.6])
def test_it_beats_a_weighted_network_whether_edges_help_or_mislead(homophily):
    graph = BlockGraph(nodes=1500, classes=3, ratio=8, homophily=homophily)

    auto, weighted = macro_f1(graph, [Auto(), GRW(epochs=200)])

    assert auto > weighted


@pytest.mark.parametrize("setting", ["transductive", "inductive", "inductive-full"])
def test_a_large_graph_is_learnt_from_a_sample(monkeypatch, as_dataset, small_graph, setting):
    monkeypatch.setattr(nodes, "MOST_NODES", 20)
    monkeypatch.setattr(nodes, "SAMPLE", 25)

    assert macro_f1(as_dataset(small_graph), [Auto()], Holdout(ratios=[0.4, 0.3, 0.3], setting=setting))[0] > 0.75


def test_labels_set_aside_for_the_choice_are_learnt_from_afterwards(small_graph):
    (fold,) = folds(small_graph, Holdout(), 0, "graph")
    held = imbfw.Task(fold.train).with_validation()
    method = Auto(graph_without=["self-training", "context", "averaging"])

    every_label, kept_labels = method.fit(imbfw.Task(fold.train)), method.fit(held)

    assert every_label.info["members"] == kept_labels.info["members"]
    assert not np.allclose(every_label.arrays["members.0.0.weight"], kept_labels.arrays["members.0.0.weight"])


def test_a_fresh_view_is_predicted_like_the_one_that_was_fitted_on():
    (fold,) = folds(BlockGraph(nodes=400, classes=2, ratio=2, homophily=0.9).load(), Holdout(), 0, "graph")
    fitted = Auto(graph_without=["infomax", "self-training"]).fit(imbfw.Task(fold.train, fold.validation))
    fresh = imbfw.Part(replace(fold.test.view), fold.test.rows)

    assert "teachers" in fitted.info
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
