"""Each reduction against its formula, worked on whole distance matrices."""

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.spatial.distance import cdist

from imbfw import ImbfwError, LabelledPart, Part, View
from imbfw.core.neighbours import ranking
from imbfw.core.neighbours.arguments import occurrences
from imbfw.core.neighbours.measures import skewness
from imbfw.core.neighbours.settings import NeighbourSearch
from imbfw.core.neighbours.space import Space
from imbfw.plugins.reductions import COMPONENTS as REDUCTIONS

K = 6


def by_formula(reduction, train, labels, queries):
    """[queries, training rows] of d′; without queries, among the training rows."""
    n_rows = len(train)
    among = cdist(train, train) + np.diag(np.full(n_rows, np.nan))
    d, asking = (among, train) if queries is None else (cdist(queries, train), queries)

    def both(statistic):
        return statistic(d, asking)[:, None], statistic(among, train)[None, :]

    def lists(block, size):
        return np.argsort(block, axis=1, kind="stable")[:, :size]

    if reduction == "local-scaling":
        mine, theirs = both(lambda block, _: np.sort(block)[:, 9])
        return 1 - np.exp(-(d**2) / (mine * theirs))
    if reduction in ("nicdm", "csls"):
        mine, theirs = both(lambda block, _: np.sort(block)[:, :10].mean(axis=1))
        return d / np.sqrt(mine * theirs) if reduction == "nicdm" else 2 * d - mine - theirs
    if reduction == "dissim-local":
        mine, theirs = both(lambda block, x: ((x - train[lists(block, 10)].mean(axis=1)) ** 2).sum(axis=1))
        return d**2 - mine - theirs
    if reduction == "mutual-proximity":
        means, deviations = both(lambda block, _: np.nanmean(block, 1)), both(lambda block, _: np.nanstd(block, 1))
        return 1 - stats.norm.sf(d, means[0], deviations[0]) * stats.norm.sf(d, means[1], deviations[1])
    if reduction == "mutual-proximity-empirical":
        return 1 - np.array([((row > row[:, None]) & (among > row[:, None])).sum(axis=1) for row in d]) / n_rows + 0 * d
    mine, theirs = (np.eye(n_rows)[lists(block, 50)].sum(axis=1) for block in (d, among))
    weights = np.ones(n_rows)
    if reduction == "simhub":
        counts = theirs.T @ np.eye(3)[labels]
        entropy = np.array([stats.entropy(row, base=2) if row.any() else 0 for row in counts])
        weights = np.log2(n_rows / (counts.sum(axis=1) + 1)) * (np.log2(3) - entropy)
        weights /= max(1, weights.max())
    return 1 - (mine * weights) @ theirs.T / 50 + 0 * d


def fitted(train, labels, **settings):
    view = View.of(train)
    return Space.fit(NeighbourSearch(**settings), LabelledPart(view, view.ids, labels, 3))


@pytest.fixture
def cloud():
    """Classes of unlike spread, so that the reductions reorder much."""
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=240)
    x = rng.normal(size=(240, 12)) * (1 + labels[:, None]) + labels[:, None]
    return x[:200], labels[:200], x[200:]


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("grouped", [False, True])
def test_lists_follow_the_formula(cloud, reduction, grouped, monkeypatch):
    monkeypatch.setattr(ranking, "FEWEST_TO_GROUP", 0 if grouped else 10**9)
    train, labels, queries = cloud
    space = fitted(train, labels, reduction=reduction)

    for lookup, asking in [(space.own, None), (space.lookup(Part.whole(View.of(queries))), queries)]:
        expected = by_formula(reduction, train, labels, asking)
        best = np.argsort(expected.round(11), axis=1, kind="stable")[:, :K]
        distances, indices = lookup.nearest(K)
        np.testing.assert_array_equal(indices, best)
        np.testing.assert_allclose(distances, np.take_along_axis(expected, best, 1), atol=1e-10)


@pytest.mark.parametrize("reduction", ["local-scaling", "nicdm", "csls", "dissim-local", "mutual-proximity"])
@pytest.mark.parametrize("kind", ["binary", "heavy-tailed", "copies"])
def test_bounds_on_groups_lose_no_neighbour(reduction, kind, monkeypatch):
    rng = np.random.default_rng(1)
    x = {
        "binary": rng.random((700, 12)) < 0.3,
        "heavy-tailed": rng.normal(size=(700, 30)) * rng.lognormal(size=(700, 1)),
        "copies": rng.normal(size=(40, 5))[rng.zipf(1.3, 700) % 40] * (rng.random((700, 1)) < 0.9),
    }[kind]
    grouped = fitted(x, None, reduction=reduction).own.nearest(K)
    monkeypatch.setattr(ranking, "FEWEST_TO_GROUP", 10**9)

    np.testing.assert_array_equal(grouped, fitted(x, None, reduction=reduction).own.nearest(K))


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_sparse_rows_and_precomputed_distances_give_the_dense_lists(reduction):
    rng = np.random.default_rng(2)
    x, labels = rng.random((90, 30)) * (rng.random((90, 30)) < 0.3), rng.integers(3, size=90)
    dense = LabelledPart(View(x, None, np.arange(90)), np.arange(90), labels, 3)
    expected = Space.fit(NeighbourSearch(reduction=reduction), dense).own.nearest(K).indices

    found = occurrences(sparse.csr_array(x), labels, reduction=reduction, n_neighbors=K)
    np.testing.assert_array_equal(found.neighbours.indices, expected.ravel())
    if reduction != "dissim-local":
        found = occurrences(cdist(x, x), labels, reduction=reduction, n_neighbors=K, metric="precomputed")
        np.testing.assert_array_equal(found.neighbours.indices, expected.ravel())


@pytest.mark.parametrize("reduction", ["nicdm", "mutual-proximity"])
def test_candidates_restrict_the_lists_and_all_of_them_are_exact(cloud, reduction):
    train, labels, _ = cloud
    exact = fitted(train, labels, reduction=reduction).own.nearest(K).indices
    rough = fitted(train, labels, reduction=reduction, candidates=12).own.nearest(K).indices
    nearest = fitted(train, labels).own.nearest(12).indices

    assert (rough[:, :, None] == nearest[:, None, :]).any(axis=2).all()
    assert (rough != exact).any()
    assert (fitted(train, labels, reduction=reduction, candidates=199).own.nearest(K).indices == exact).all()


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_hubness_falls(reduction):
    x = np.random.default_rng(3).normal(size=(400, 100))

    assert skewness(occurrences(x, reduction=reduction).total) < 0.75 * skewness(occurrences(x).total)


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_identical_rows_give_finite_distances_and_no_row_is_its_own_neighbour(reduction):
    distances, indices = fitted(np.ones((30, 2)), np.arange(30) % 3, reduction=reduction).own.nearest(K)

    assert np.isfinite(distances).all()
    assert (indices != np.arange(30)[:, None]).all()


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (5001, {"reduction": "mutual-proximity-empirical"}, "limited to 5,000 training rows"),
        (20, {"reduction": "dissim-local", "metric": "cosine"}, 'needs metric = "euclidean"'),
        (20, {"reduction": "simhub", "candidates": 10}, "does not apply"),
        (20, {"reduction": "csls", "candidates": 3}, "at least n_neighbors"),
        (20, {"p": 3}, 'Set metric = "minkowski"'),
        (20, {"metric": "precomputed"}, "square"),
        (5, {}, "below the number of training rows"),
    ],
)
def test_impossible_settings_are_refused(rows, settings, message):
    with pytest.raises(ImbfwError, match=message):
        occurrences(np.ones((rows, 2)), **settings)


def test_shared_neighbours_of_many_copies_follow_the_formula(cloud):
    train, labels, _ = cloud
    train[::2] = train[0]

    found = fitted(train, labels, reduction="shared-neighbours").own.nearest(K).indices

    expected = by_formula("shared-neighbours", train, labels, None)
    np.testing.assert_array_equal(found, np.argsort(expected, axis=1, kind="stable")[:, :K])
