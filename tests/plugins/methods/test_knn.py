import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import imbfw
from imbfw import Data, Fitted, HubnessClassifier, LabelledPart, Neighbourhood, Part, PipelineError, Task, View, ops
from imbfw.core.neighbours.points import Points
from imbfw.plugins import KNN, CrossValidation, Holdout
from imbfw.plugins.reductions import COMPONENTS as REDUCTIONS
from imbfw.plugins.voters import COMPONENTS

RNG = np.random.default_rng(0)
Y = RNG.integers(3, size=150)
X = RNG.normal(size=(150, 8)) + Y[:, None]
COUNTS = RNG.poisson(0.2 + 0.1 * Y[:, None], (150, 8))  # sparse, and full of ties and copies


def run(x, methods, protocol=None, edges=None, **settings):
    class Arrays(imbfw.Dataset):
        def load(self):
            return Data.from_arrays(x, Y, edges)

    protocol = protocol or CrossValidation(folds=5, repeats=2)
    results = imbfw.run(imbfw.Pipeline(datasets=[Arrays()], protocol=protocol, methods=methods, **settings))
    assert not results.failures
    return results


def task_on(view, rows, labels=Y):
    return Task(LabelledPart(view, rows, labels[rows], labels.max() + 1))


@pytest.mark.parametrize("x", [X, COUNTS], ids=["dense", "counts"])
@pytest.mark.parametrize("scale", ["none", "minmax"])
def test_shared_searches_give_the_results_of_separate_ones(x, scale):
    each = [{"voter": voter, "n_neighbors": k} for voter in COMPONENTS for k in (2, 25)]
    each += [{"reduction": reduction} for reduction in REDUCTIONS]
    methods = [KNN(name=str(at), scale=scale, **settings) for at, settings in enumerate(each)]

    for unit in run(x, methods, CrossValidation(folds=3)).units:
        train = np.setdiff1d(np.arange(150), unit.rows)
        alone = HubnessClassifier(scale=scale, **each[int(unit.key.method)]).fit(x[train], Y[train])
        np.testing.assert_array_equal(unit.probabilities, alone.predict_proba(x[unit.rows]).astype(np.float32))


@pytest.mark.parametrize("order", [1, -1], ids=["rising", "falling"])
def test_rows_whose_long_lists_hold_no_training_rows_are_searched_afresh(order):
    x = np.r_[COUNTS[:100], COUNTS[100:] + 50]
    rows = np.arange(102)[::order]  # two training rows lie among the test rows
    view, method = View.of(x), KNN(voter="h-fnn")

    found = method.predict(method.fit(task_on(view, rows)), Part.whole(view))

    np.testing.assert_array_equal(found, HubnessClassifier("h-fnn").fit(x[rows], Y[rows]).predict_proba(x))


@pytest.fixture
def searched(monkeypatch):
    """How many searches there were for each number of rows."""
    counts, search = Counter(), Points.search

    def counted(self, queries, k):
        counts[len(self if queries is None else queries)] += 1
        return search(self, queries, k)

    monkeypatch.setattr(Points, "search", counted)
    return counts


def test_a_plain_vote_on_one_split_searches_for_the_test_rows_alone(searched, monkeypatch):
    monkeypatch.setattr("imbfw.core.neighbours.points.FEW_ROWS", 0)

    run(X, [KNN(voter="majority")], Holdout(ratios=[0.9, 0, 0.1]))

    assert searched == {15: 1}


@pytest.mark.parametrize(("scale", "expected"), [("none", {150: 1}), ("standard", {120: 10, 30: 10})])
def test_a_sweep_searches_once_a_data_set_or_once_a_fold(scale, expected, searched):
    methods = [KNN(name=voter, voter=voter, scale=scale) for voter in ("hiknn", "nhbnn", "fnn")]

    run(X, methods, sweep={"n_neighbors": [1, 3, 5], "mislabel": [0.0, 0.3]})

    assert searched == expected


@pytest.mark.parametrize("x", [X, COUNTS], ids=["dense", "counts"])
@pytest.mark.parametrize(
    "settings",
    [*({"voter": voter} for voter in COMPONENTS), *({"reduction": one, "scale": "standard"} for one in REDUCTIONS)],
    ids=str,
)
def test_the_arrays_alone_predict_the_same(x, settings):
    view, method = View.of(x), KNN(**settings)
    fitted = method.fit(task_on(view, np.arange(100)))
    saved = Fitted({name: array.copy() for name, array in fitted.arrays.items()})

    assert all(array.dtype.kind in "iuf" for array in saved.arrays.values())
    np.testing.assert_array_equal(
        method.predict(saved, Part.whole(View.of(x[100:]))), method.predict(fitted, Part(view, np.arange(100, 150)))
    )


@pytest.mark.parametrize("setting", ["transductive", "inductive"])
def test_a_table_of_distances_gives_the_results_of_its_features(setting):
    protocol = Holdout(setting=setting)

    given = run(cdist(X, X, "minkowski", p=0.5), [KNN(metric="precomputed", reduction="nicdm")], protocol)
    computed = run(X, [KNN(metric="minkowski", p=0.5, reduction="nicdm")], protocol)

    np.testing.assert_allclose(given.units[0].probabilities, computed.units[0].probabilities, atol=1e-6)


@pytest.mark.parametrize(("class_weight", "expected"), [("none", 6 / 8), ("balanced", 1 / (1 + 2 / 4))])
def test_a_row_votes_with_the_weight_that_the_task_gives_it(class_weight, expected):
    view, method = View.of([[1.0], [2], [3], [9]]), KNN(voter="majority", n_neighbors=3, class_weight=class_weight)
    task = Task(LabelledPart(view, view.ids, np.array([0, 0, 1, 0]), 2), weights=np.array([1.0, 1, 6, 2]))

    assert method.predict(method.fit(task), Part.whole(view))[0, 1] == pytest.approx(expected)


class TestAlongEdges:
    # 0 and 1 train as class 0, and 2 as class 1. 3 touches all three, 4 touches 2, 5 touches 4, and 6 nothing.
    GRAPH = Neighbourhood.from_edges([[3, 3, 3, 4, 5], [0, 1, 2, 2, 4]], 7)
    FEATURES = np.array([[1.0], [2], [9], [9], [1], [1], [9]])
    METHOD = KNN(voter="majority", neighbours="edges", n_neighbors=1)

    def predict(self, view):
        task = task_on(View.of(self.FEATURES, self.GRAPH), np.arange(3), np.array([0, 0, 1]))
        return self.METHOD.predict(Fitted(dict(self.METHOD.fit(task).arrays)), Part(view, np.arange(3, 7)))

    def test_the_nearest_training_nodes_vote_and_else_the_features(self):
        found = self.predict(View.of(self.FEATURES.copy(), self.GRAPH))

        assert found[:, 1].tolist() == [1 / 3, 1, 1, 1]

    def test_the_nodes_of_another_graph_are_not_taken_for_the_training_nodes(self):
        found = self.predict(View.of(self.FEATURES + 0.1, self.GRAPH))

        assert found[:, 1].tolist() == [1, 0, 0, 1]

    @pytest.mark.parametrize("voter", sorted(set(COMPONENTS) - {"aknn", "pnn"}))
    def test_every_voter_learns_from_edges_where_features_are_noise(self, voter):
        pairs = RNG.integers(150, size=(2, 2000))
        method = KNN(voter=voter, neighbours="edges", sampler="w3")

        results = run(RNG.normal(size=(150, 3)), [method], edges=pairs[:, Y[pairs[0]] == Y[pairs[1]]])

        assert results.scores.accuracy.mean() > 0.95


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_neighbors": 120}, "must be below the number of training rows"),
        ({"neighbours": "edges"}, "needs a graph"),
        ({"metric": "precomputed"}, "square"),
        ({"voter": "aknn", "reduction": "csls"}, "neither a reduction nor edges"),
        ({"voter": "pnn", "neighbours": "edges"}, "in order of distance"),
        ({"voter": "hwknn"}, 'Did you mean "hw-knn"'),
    ],
)
def test_impossible_settings_are_reported_before_training(settings, message):
    with pytest.raises(PipelineError, match=message):
        run(X, [{"use": "knn", **settings}])


def test_a_run_of_voters_imports_neither_torch_nor_scikit_learn():
    script = (
        "import imbfw, sys;"
        "imbfw.run(imbfw.Pipeline(datasets=['gaussian-mixture'], methods=[dict(use='knn', sampler='w3')]));"
        "print(sorted({'torch', 'sklearn'} & set(sys.modules)))"
    )

    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_a_device_gets_the_rows_as_tensors(monkeypatch):
    torch, asked, seen = pytest.importorskip("torch"), set(), set()
    tensor, build, search = torch.tensor, ops.Index.__init__, ops.Index.search
    monkeypatch.setattr(ops, "check_device", asked.add)
    monkeypatch.setattr(torch, "tensor", lambda values, device: asked.add(device) or tensor(values))
    monkeypatch.setattr(ops.Index, "__init__", lambda self, x, *a, **k: seen.add(type(x)) or build(self, x, *a, **k))
    monkeypatch.setattr(ops.Index, "search", lambda self, x, k: seen.add(type(x)) or search(self, x, k))

    found = HubnessClassifier(reduction="csls", device="cuda:1").fit(X, Y).predict_proba(X)

    assert (asked, seen) == ({"cuda:1"}, {torch.Tensor, type(None)})
    np.testing.assert_array_equal(found, HubnessClassifier(reduction="csls").fit(X, Y).predict_proba(X))
