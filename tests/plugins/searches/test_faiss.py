import logging
import pickle

import numpy as np
import pytest
from scipy import sparse

import imbfw
from imbfw import Data, HubnessClassifier, HubnessReduction, ImbfwError, ops
from imbfw.core.neighbours import points
from imbfw.core.neighbours.lookup import without_own
from imbfw.plugins import KNN, Faiss
from imbfw.plugins.searches import cells

faiss = pytest.importorskip("faiss")

RNG = np.random.default_rng(0)
X = RNG.random((6000, 3)) @ RNG.normal(size=(3, 12))  # no gaps, so cells cut through neighbourhoods
Y = (X[:, 0] > np.quantile(X[:, 0], 0.9)).astype(int)
SEARCH = Faiss(cells=20, recall=0.9)


def share_found(found, truth):
    return (found[:, :, None] == truth[:, None, :]).any(axis=2).mean()


@pytest.mark.parametrize(
    ("x", "metric"),
    [(X, "euclidean"), (X + 1e8, "manhattan"), (X.astype("f"), "cosine"), (sparse.csr_array(X * (X > 0)), "euclidean")],
    ids=["plain", "far", "cosine", "sparse"],
)
def test_the_recall_is_reached_with_exact_distances(x, metric):
    index = SEARCH.index(x, metric, 2.0, 10)

    distances, indices = index.search(None, 10)

    assert 0.9 <= share_found(indices, ops.knn(x, 10, metric).indices) < 1
    assert (indices != np.arange(6000)[:, None]).all()
    np.testing.assert_array_equal(distances[:50], np.take_along_axis(ops.distances(x, x[:50], metric), indices[:50], 1))


def test_lists_depend_on_neither_threads_nor_batches_nor_length(monkeypatch):
    def lists(threads, k):
        monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
        faiss.omp_set_num_threads(threads)
        return SEARCH.index(X, "euclidean", 2.0, 10).search(None, k).indices[:, :10]

    expected = lists(2, 10)
    monkeypatch.setattr(cells, "BATCH_ENTRIES", 64_000)

    np.testing.assert_array_equal(lists(1, 30), expected)


def test_lists_longer_than_a_cell_are_filled():
    distances, indices = SEARCH.index(X, "euclidean", 2.0, 10).search(X[:5], 2000)

    assert np.isfinite(distances).all()
    assert all(len(set(row)) == 2000 for row in indices)


@pytest.mark.parametrize("x", [RNG.normal(size=(3000, 40)), np.ones((3000, 2)), X[:7]], ids=["noise", "copies", "tiny"])
def test_rows_that_cells_cannot_divide_are_searched_exactly(x, monkeypatch):
    monkeypatch.setattr(cells, "FEWEST_ROWS", 0)

    found = imbfw.hubness.occurrences(x, search="faiss")

    assert found.recall == 1
    np.testing.assert_array_equal(found.total, imbfw.hubness.occurrences(x).total)


def test_every_interface_reports_the_recall(as_dataset, caplog):
    model = HubnessClassifier(n_neighbors=10, search=SEARCH).fit(X, Y)
    truth = share_found(model.fitted_.space.own.nearest(10).indices, ops.knn(X, 10).indices)
    methods = [KNN(search={"use": "faiss", "cells": 20}, reduction="csls", candidates=20)]
    pipeline = imbfw.Pipeline(
        datasets=[as_dataset(Data.from_arrays(X, Y))], protocol={"use": "cross-validation", "folds": 2}, methods=methods
    )

    assert model.recall_ == pytest.approx(truth, abs=0.015)
    assert f"finds {model.recall_:.1%} of the 10 nearest" in caplog.text
    assert model.recall_ == HubnessReduction("none", search=SEARCH).fit(X).recall_ < 1
    assert all(unit.info["recall"] > 0.95 for unit in imbfw.run(pipeline).units)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X[:99]), model.predict(X[:99]))


def test_a_poor_plugin_is_found_out_whatever_distances_it_claims():
    class EveryOther(imbfw.Search):
        def index(self, x, metric, p, k):
            class Searcher:
                def search(self, queries, k):
                    own = queries is None
                    found = ops.knn(x[::2], k + own, metric, x if own else queries)
                    found = ops.Neighbours(0 * found.distances, 2 * found.indices)
                    return without_own(found, np.arange(len(x))) if own else found

            return Searcher()

    assert imbfw.hubness.occurrences(X, search=EveryOther()).recall == pytest.approx(0.5, abs=0.03)


def test_a_long_exact_search_names_the_setting_first(monkeypatch, caplog):
    monkeypatch.setattr(points, "PAIRS_WORTH_TIMING", 1)
    HubnessClassifier().fit(X, Y)
    assert not caplog.records

    monkeypatch.setattr(points, "LONG_SECONDS", 0)
    with caplog.at_level(logging.WARNING):
        HubnessClassifier().fit(X, Y)
    assert 'set search = "faiss"' in caplog.text


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"reduction": "nicdm"}, "Set `candidates`"), ({"voter": "aknn"}, "exact"), ({"metric": "precomputed"}, "given")],
)
def test_what_needs_all_distances_is_refused(settings, message):
    with pytest.raises(ImbfwError, match=message):
        KNN(search="faiss", **settings)


def test_without_the_library_the_extra_is_named(monkeypatch):
    monkeypatch.setattr(cells, "find_spec", lambda name: None)

    with pytest.raises(ImbfwError, match=r"imbfw\[approximate\]"):
        KNN(search="faiss")
