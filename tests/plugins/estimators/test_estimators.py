import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_validate
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from imbfw import HubnessClassifier, HubnessReduction, ImbfwError, ops
from imbfw.plugins.reductions import COMPONENTS as REDUCTIONS
from imbfw.plugins.voters import COMPONENTS

RNG = np.random.default_rng(0)
Y = RNG.integers(3, size=160)
X = RNG.normal(size=(160, 10)) * (1 + Y[:, None] / 2) + Y[:, None]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        *map(HubnessClassifier, COMPONENTS),
        HubnessClassifier(reduction="nicdm", metric="manhattan", scale="standard", sampler="w3"),
        HubnessClassifier(metric="precomputed"),
        *map(HubnessReduction, ["none", *REDUCTIONS]),
        HubnessReduction("none", metric="precomputed"),
    ],
    ids=repr,
)
def test_scikit_learns_checks_pass(estimator):
    assert [one for one in check_estimator(estimator, on_fail=None) if one["status"] == "failed"] == []


def test_a_grid_search_over_a_pipeline_takes_frames_text_labels_and_a_class_below_k():
    frame, labels = pd.DataFrame(X).add_prefix("x"), np.array(["a", "b", "c"], object)[Y]
    labels[:3] = "rare"
    grid = {"hubnessclassifier__voter": ["majority", {"use": "h-fnn", "threshold": 1}]}
    grid["hubnessclassifier__n_neighbors"] = np.array([5, 9])

    search = GridSearchCV(make_pipeline(StandardScaler(), HubnessClassifier()), grid, cv=3, error_score="raise")

    assert search.fit(frame, labels).best_score_ > 0.6
    assert search.classes_.tolist() == ["a", "b", "c", "rare"]


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_parallel_jobs_give_the_serial_answer_and_share_the_cores(backend, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    scoring = {"loss": "neg_brier_score", "threads": lambda *_: ops.thread_count()}
    expected = cross_validate(HubnessClassifier(), X, Y, scoring=scoring)

    with parallel_config(backend):
        found = cross_validate(HubnessClassifier(), X, Y, scoring=scoring, n_jobs=2)

    np.testing.assert_array_equal(found["test_loss"], expected["test_loss"])
    if backend == "loky":  # threads share one pool instead
        assert found["test_threads"].max() <= max(ops.thread_count() // 2, 1)


def test_precomputed_distances_and_lists_give_the_results_of_features():
    x = np.r_[X[:1], X[:-1]]  # a copy, whose distance of 0 a list must keep
    expected = cross_val_predict(HubnessClassifier(), x, Y, method="predict_proba")
    given = HubnessClassifier(metric="precomputed")

    for found in (
        cross_val_predict(given, cdist(x, x), Y, method="predict_proba"),
        cross_val_predict(make_pipeline(KNeighborsTransformer(), given), x, Y, method="predict_proba"),
        cross_val_predict(
            given,
            KNeighborsTransformer(n_neighbors=90, algorithm="kd_tree").fit_transform(x),
            Y,
            method="predict_proba",
        ),
    ):
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_lists_must_be_long_enough_and_reduce_only_as_a_stated_approximation():
    lists = KNeighborsTransformer(n_neighbors=20).fit_transform(X)

    with pytest.raises(ImbfwError, match="need 21 neighbours for each row"):
        HubnessClassifier(n_neighbors=21, metric="precomputed").fit(lists, Y)
    with pytest.raises(ImbfwError, match="Set `candidates`"):
        HubnessClassifier(metric="precomputed", reduction="csls").fit(lists, Y)
    found = HubnessClassifier(metric="precomputed", reduction="csls", candidates=20).fit(lists, Y).predict(lists)
    np.testing.assert_array_equal(found, HubnessClassifier(reduction="csls", candidates=20).fit(X, Y).predict(X))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_the_transformer_hands_other_estimators_the_classifiers_neighbours(reduction):
    queries = np.r_[X[120:], X[120:125] * 10]
    chain = make_pipeline(HubnessReduction(reduction), KNeighborsClassifier(metric="precomputed"))
    direct = HubnessClassifier("majority", reduction=reduction)

    found = chain.fit(X[:120], Y[:120]).predict_proba(queries)

    np.testing.assert_allclose(found, direct.fit(X[:120], Y[:120]).predict_proba(queries))
    np.testing.assert_array_equal(chain[1].kneighbors()[1], direct.fitted_.space.own.nearest(5).indices)


def test_without_reduction_the_graph_is_scikit_learns():
    x = sparse.csr_array(X * (X > 1))

    ours, theirs = HubnessReduction("none").fit_transform(x[:50]), KNeighborsTransformer().fit_transform(x[:50])

    assert ours.nnz == theirs.nnz
    np.testing.assert_allclose(ours.data, theirs.data, atol=1e-6)


def test_a_faulty_parameter_is_named_with_advice():
    with pytest.raises(ImbfwError, match=r'HubnessClassifier has 1 problem:\s+metric .* Did you mean "cosine"'):
        HubnessClassifier(metric="cosin").fit(X, Y)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("zeros", [0, 2])
def test_fit_transform_is_fit_then_transform_with_copies_and_zero_rows(metric, zeros):
    x, model = np.r_[X[:40], X[:3], X[:1], 0 * X[:zeros]], HubnessReduction(metric=metric)

    at_once, in_turn = model.fit_transform(x), model.transform(x)

    np.testing.assert_equal((at_once.indices, at_once.data), (in_turn.indices, in_turn.data))
