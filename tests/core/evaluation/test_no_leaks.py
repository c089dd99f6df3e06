"""Walks the registry, so a new method is covered without a word here."""

import gc
from dataclasses import replace

import numpy as np
import pytest

import imbfw
from imbfw.core.components.component import component_class
from imbfw.core.components.registry import installed
from imbfw.core.data.columns import Cells, Column
from imbfw.core.data.edges import Edges
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.evaluation.folds import folds
from imbfw.plugins import Given, Holdout

SPLIT = imbfw.Split(np.arange(60), np.arange(60, 90), np.arange(90, 150))
QUICK = {"epochs": 4, "sampler": {"use": "w3", "hops": 2}, "scale": "standard"}


def quick(name):
    kind = component_class("method", name)
    return kind(**{key: value for key, value in QUICK.items() if key in kind.model_fields})


every_method = pytest.mark.parametrize("name", installed().names("method"))
both_shapes = pytest.mark.parametrize("shape", ["graph", "table"])


def shaped(graph, shape):
    return replace(graph, split=SPLIT, graph=graph.graph if shape == "graph" else None)


@every_method
@both_shapes
@pytest.mark.parametrize("setting", ["transductive", "inductive", "inductive-full"])
def test_scrambling_the_test_labels_changes_no_prediction(as_dataset, small_graph, name, shape, setting):
    data = shaped(small_graph, shape)
    labels = data.labels.copy()
    labels[SPLIT.test] = np.random.default_rng(1).integers(4, size=len(SPLIT.test))  # with a class of their own
    scrambled = replace(data, labels=labels, classes=(*data.classes, "new"))
    protocol = Given(setting=setting, mislabel=0.1)

    (before,), (after,) = (
        imbfw.run(imbfw.Pipeline(datasets=[as_dataset(one)], protocol=protocol, methods=[quick(name)])).units
        for one in (data, scrambled)
    )

    np.testing.assert_array_equal(before.probabilities, after.probabilities[:, :3])


@every_method
@both_shapes
def test_inductive_fitting_ignores_the_features_of_test_nodes(small_graph, name, shape):
    data = shaped(small_graph, shape)
    features = data.features * (abs(data.features) > 0.6)
    changed = features.copy()
    changed[SPLIT.test] = 0  # which also makes the whole matrix sparse

    def fitted(features):
        (fold,) = folds(replace(data, features=features), Given(setting="inductive"), 0, "data")
        model = quick(name).fit(imbfw.Task(fold.train, fold.validation))
        return dict(model.arrays), quick(name).predict(model, fold.validation)

    np.testing.assert_equal(fitted(features), fitted(changed))


def test_nothing_that_a_method_gets_refers_to_the_labels_of_the_data(small_graph):
    (fold,) = folds(shaped(small_graph, "graph"), Given(), 0, "data")
    reached, queue = {}, [fold.train, fold.validation, fold.test]
    while queue:
        found = queue.pop()
        if id(found) not in reached and not isinstance(found, type):
            reached[id(found)] = found
            queue += [found.base] if isinstance(found, np.ndarray) else gc.get_referents(found)

    arrays = [found for found in reached.values() if isinstance(found, np.ndarray)]
    assert any(array is small_graph.features for array in arrays)
    assert not any(np.shares_memory(array, small_graph.labels) for array in arrays)
    assert not any(isinstance(found, imbfw.Data) for found in reached.values())


def dated(graph, shape, future):
    """With gaps, categories, text, copies and groups. `future` seeds all from row 120 on, which is tested."""
    rng, later, time = np.random.default_rng(future), np.arange(120, 150), np.arange(150.0)
    features, labels = np.c_[graph.features, np.arange(150) % 3, np.arange(150) % 20], graph.labels.copy()
    features[::7, 0], features[50:55] = np.nan, features[:5]
    features[later] = np.c_[rng.normal(future, size=(30, 9)), rng.integers(4, size=30), rng.integers(40, size=30)]
    labels[later] = rng.integers(3, size=30)
    notes = tuple(f"a parcel of kind{number // 2} came {number % 3} days late" for number in range(40))
    numbers = (Column(f"x{number}") for number in range(9))
    columns = (*numbers, Column("kind", tuple("abcd")), Column("note", notes, "text"))
    data = replace(graph, features=features, labels=labels, columns=columns, time=time, groups=np.arange(150) // 2)
    if shape == "table":
        return replace(data, graph=None)
    past = np.stack([graph.graph.owners, graph.graph.indices])
    past = past[:, past.max(axis=0) < 120]
    ends = np.hstack([past, rng.integers(150, size=(2, 200 + future))])  # later edges join earlier nodes too
    edge_time = np.r_[past.max(axis=0), rng.uniform(120, 150, 200 + future)]
    amounts = Cells(np.r_[past[0], rng.normal(size=200 + future)][:, None], (Column("amount"),))
    return replace(data, graph=Neighbourhood.from_edges(ends, 150), edge_list=Edges(ends, True, amounts, edge_time))


@every_method
@both_shapes
@pytest.mark.parametrize("ratios", [(0.6, 0.2, 0.2), (0.8, 0.2)], ids=["validated", "unvalidated"])
def test_changing_anything_after_the_cut_changes_no_fitted_value(small_graph, name, shape, ratios):
    def fitted(future):
        (fold,) = folds(dated(small_graph, shape, future), Holdout(ratios=ratios), 0, "data")
        model = quick(name).fit(fold.task())
        assert quick(name).predict(model, fold.test).shape == (30, 3)
        return dict(model.arrays), model.info

    np.testing.assert_equal(fitted(1), fitted(2))
