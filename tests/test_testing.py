import subprocess
import sys
import threading
from dataclasses import replace
from typing import Any

import numpy as np
import pytest
import torch

import imbfw
from imbfw.core.components.component import component_class
from imbfw.core.components.registry import KINDS, installed
from imbfw.core.contracts.checking import checks_of
from imbfw.core.contracts.common import FOR_ALL
from imbfw.plugins import GCN, KNN, W1, Bayes, CrossEntropy, Digits, Exact, Holdout
from imbfw.testing import ContractError, check_component, plugin_components

BUILT_INS = plugin_components("imbfw")
GENERATED = ("digits", "gaussian-mixture", "block-graph")
UNSEEDED = np.random.default_rng(0)  # shared, so that no two uses draw the same
LEARNT = {}


def quick(component):
    return component(**{"epochs": 2} if "epochs" in component.model_fields else {})


@pytest.mark.parametrize("component", [one for one in BUILT_INS if one.kind != "dataset"])
def test_a_built_in_keeps_its_contract(component):
    check_component(quick(component))


@pytest.mark.parametrize("name", [name for name in installed().names("dataset") if name != "openml"])
def test_a_built_in_data_set_keeps_its_contract(name, request, monkeypatch, tmp_path):
    settings = {}
    if name in ("table", "graph"):
        edges = {"edge_index": [[0, 1], [1, 2]]} if name == "graph" else {}
        np.savez(tmp_path / "data.npz", x=np.eye(4), y=[0, 1, 0, 1], **edges)
        settings = {"path": tmp_path / "data.npz"}
    elif name not in GENERATED:
        request.getfixturevalue("real_data")
        monkeypatch.setattr("pooch.retrieve", lambda *given, **named: pytest.skip("it would be downloaded"))
    check_component(component_class("dataset", name)(**settings))


def faulty(base, **members):
    return type("Faulty", (base,), {"__doc__": "Faulty.", "__module__": __name__, **members})


def with_setting(value):
    return faulty(W1, __annotations__={"setting": Any})(setting=value)


def after(base, name, change):
    """`base`, with the answer of one method changed. `change` gets the answer, then the arguments."""
    return faulty(base, **{name: lambda self, *given: change(getattr(base, name)(self, *given), *given)})


def voter(votes, **members):
    return faulty(imbfw.Voter, votes=lambda self, train: votes(train), **members)


def representation(transform, **members):
    return faulty(imbfw.Representation, transform=lambda self, learnt, rows: transform(rows), **members)


def reduction(rescale):
    return faulty(imbfw.Reduction, rescale=lambda self, *given: rescale(*given))


def decision(decide):
    return faulty(imbfw.Decision, decide=lambda self, fitted, probabilities: decide(probabilities))


def search(change):
    class Changed:
        def __init__(self, index, *arguments):
            self.search = lambda queries, k: change(index, queries, k)

    return after(Exact, "index", Changed)


def remember(fitted, task):
    LEARNT[id(fitted)] = fitted
    return fitted


def relabelled(self, batch):
    train = replace(batch.train, labels=batch.train.labels[::-1].copy())
    return replace(batch, state=replace(batch.state, train=train))


def noisy(values):
    return values + UNSEEDED.random(values.shape)


MAJORITY = type(KNN(voter="majority").voter)
ONE_WAY = imbfw.Neighbourhood.from_lists(np.roll(np.arange(1797), 1)[:, None], None, 1797)
FAULTS = [
    ("gives_finite_columns", representation(lambda rows: rows.features * np.nan)),
    ("needs_only_what_is_saved", representation(lambda rows: rows.features - rows.features.mean(axis=0))),
    ("shows_no_row_its_own_label", representation(lambda rows: rows.known_labels[:, None] * 1.0, reads_labels=True)),
    ("learns_and_predicts_the_same_once_saved", after(Bayes, "scores", lambda scores, *_: scores * scores.shape[1])),
    (
        "held_out_scores_know_nothing_of_random_labels",
        after(Bayes, "cross_fit", lambda member, train: member._replace(held_out=member.held_out + train.one_hot)),
    ),
    ("is_documented", faulty(W1, __doc__=None)),
    ("is_documented", with_setting(1)),
    ("is_rebuilt_by_its_settings", with_setting(np.ones(2))),
    ("can_be_sent_to_a_worker", with_setting(threading.Lock())),
    ("gives_labelled_data", after(Digits, "load", lambda data: replace(data, labels=data.labels * 0))),
    ("gives_labelled_data", after(Digits, "load", lambda data: replace(data, graph=ONE_WAY))),
    ("loads_the_same_each_time", after(Digits, "load", lambda data: replace(data, features=noisy(data.features)))),
    (
        "gives_disjoint_parts",
        after(Holdout, "splits", lambda found, *_: [replace(one, test=one.train) for one in found]),
    ),
    ("gives_disjoint_parts", after(Holdout, "splits", lambda *_: [])),
    ("splits_the_same_each_time", after(Holdout, "splits", lambda _, data, rng: Holdout().splits(data, UNSEEDED))),
    ("leaves_the_data_alone", after(Holdout, "splits", lambda found, data, rng: rng.shuffle(data.labelled) or found)),
    ("predicts_probabilities", after(KNN, "predict", lambda found, *_: 2 * found)),
    ("predicts_the_same_once_saved", after(KNN, "fit", lambda fitted, _: imbfw.Fitted({**fitted.arrays, "more": [1]}))),
    (
        "predicts_the_same_once_saved",
        after(after(KNN, "fit", remember), "predict", lambda found, fitted, _: found ** (1 + (id(fitted) in LEARNT))),
    ),
    (
        "runs_on_a_table_without_validation_or_says_why_not",
        after(KNN, "fit", lambda fitted, task: task.train.view.edges and fitted),
    ),
    ("repeats_itself", after(KNN, "predict", lambda found, *_: noisy(found))),
    ("leaves_its_input_alone", after(KNN, "fit", lambda fitted, task: task.train.labels.sort() or fitted)),
    ("weighs_each_training_row", after(W1, "weights", lambda weights, train: weights[:3])),
    ("weighs_each_training_row", after(W1, "weights", lambda weights, train: weights - weights.mean())),
    ("repeats_itself", after(W1, "weights", lambda weights, train: noisy(weights))),
    ("leaves_its_input_alone", after(W1, "weights", lambda weights, train: train.view.features.sort() or weights)),
    ("scores_each_class", voter(lambda train: -train.own)),
    ("scores_each_query_by_itself", after(MAJORITY, "scores", lambda scores, *_: scores / scores.sum())),
    ("leaves_the_occurrences_alone", voter(lambda train: np.add(train.by_class, 1, out=train.by_class))),
    ("repeats_itself", voter(lambda train: noisy(train.own))),
    ("leaves_its_input_alone", voter(lambda train: train.labels.sort() or train.own)),
    ("gives_each_row_a_class", decision(lambda probabilities: probabilities.max(axis=1))),
    ("gives_each_row_a_class", decision(lambda probabilities: probabilities.argmax(axis=1) + 1)),
    ("decides_each_row_by_itself_once_saved", decision(lambda found: found[:, 1] > np.median(found[:, 1]))),
    ("repeats_itself", decision(lambda probabilities: noisy(probabilities).argmax(axis=1))),
    ("leaves_its_input_alone", decision(lambda found: np.square(found, out=found).argmax(axis=1))),
    ("ranks_neighbours", faulty(imbfw.Reduction)),
    ("ranks_neighbours", reduction(lambda distances, mine, theirs: distances - 9 * theirs)),
    ("rescales_in_order", reduction(lambda distances, mine, theirs: distances * theirs)),
    ("rescales_in_order", reduction(lambda distances, mine, theirs: 1 / (1 + distances))),
    ("ranks_each_query_by_itself_once_saved", reduction(lambda distances, mine, theirs: distances / mine.sum())),
    ("repeats_itself", reduction(lambda distances, mine, theirs: noisy(distances))),
    ("finds_neighbours", search(lambda index, queries, k: [part[:, 1:] for part in index.search(queries, k + 1)])),
    (
        "longer_lists_start_with_the_shorter",
        search(lambda index, queries, k: [part[:, k:] for part in index.search(queries, 2 * k)]),
    ),
    ("repeats_itself", search(lambda index, queries, k: map(noisy, index.search(queries, k)))),
    ("leaves_its_input_alone", after(Exact, "index", lambda index, x, *_: x.sort() or index)),
    (
        "gives_logits_that_every_weight_affects",
        after(GCN, "initial_weights", lambda weights, *_: weights | {"idle": np.ones(1)}),
    ),
    ("predicts_each_node_by_itself", after(GCN, "layer", lambda values, *_: values - values.mean(dim=0))),
    ("trains_on_sparse_features", after(GCN, "layer", lambda values, _, __, given, ___: values + 0 * given.sum())),
    (
        "repeats_itself",
        after(GCN, "layer", lambda values, *_: values + torch.tensor(UNSEEDED.random(values.shape[1])).float()),
    ),
    ("gives_a_term_for_each_target", after(CrossEntropy, "terms", lambda terms, *_: terms.mean())),
    ("gives_a_term_for_each_target", after(CrossEntropy, "terms", lambda terms, *_: terms.detach())),
    (
        "gives_a_term_for_each_target",
        after(CrossEntropy, "terms", lambda terms, _, batch: terms * batch.tensor(batch.train.labels)),
    ),
    ("adjusts_logits_in_their_shape", after(CrossEntropy, "adjust", lambda logits, *_: logits.log())),
    (
        "leaves_its_input_alone",
        after(CrossEntropy, "terms", lambda terms, _, batch: batch.train.labels.sort() or terms),
    ),
    ("keeps_the_real_training_nodes", faulty(imbfw.Augmenter, augment=relabelled)),
]


@pytest.mark.parametrize(("check", "component"), FAULTS, ids=[f"{one.kind}-{check}" for check, one in FAULTS])
def test_a_faulty_component_fails_the_check_for_its_fault(check, component):
    with pytest.raises(ContractError, match=f"breaks the contract of an? {component.kind}:(?s:.*)\n  {check}: "):
        check_component(component)


def test_every_kind_has_checks_and_every_check_has_a_fault_above():
    assert all(len(checks_of(kind)) > len(FOR_ALL) for kind in KINDS)
    assert {check.__name__ for kind in KINDS for check in checks_of(kind)} == {check for check, _ in FAULTS}


def test_a_plugin_that_is_missing_or_broken_is_no_empty_list(install_plugin):
    install_plugin("faulty", "import no_such_module")

    with pytest.raises(imbfw.ImbfwError, match='Did you mean "faulty"'):
        plugin_components("fault")
    with pytest.raises(imbfw.ImbfwError, match="no_such_module"):
        plugin_components("faulty")


def test_checking_a_voter_needs_neither_torch_nor_pytest():
    script = """if True:
        import sys
        sys.modules["pytest"] = None  # as if it were missing: numpy imports it wherever it can
        import imbfw
        imbfw.testing.check_component(imbfw.plugins.KNN().voter)
        assert "torch" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], check=True)
