"""The classifiers take what a table takes, and weights."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.spatial.distance import cdist

import imbfw
from imbfw.plugins import KNN, Table
from imbfw.plugins.estimators.weights import copies_as_weights

N = 90
RNG = np.random.default_rng(0)
Y = np.arange(N) % 3 == 0
X = RNG.normal(size=(N, 3)) + 3 * Y[:, None]
TELLING = {
    "category": pd.Categorical(np.where(Y, 7, 3)),
    "text": np.where(Y, "north", "south"),
    "date": pd.Timestamp("2024") + pd.to_timedelta(RNG.integers(9, size=N) + 90 * Y, unit="D"),
    "gaps": pd.array(np.where(np.arange(N) % 30 == 1, None, Y * 9), "Int64"),
}


@pytest.fixture(params=["auto", "knn"])
def classifier(request):
    return imbfw.AutoClassifier(experts=["kernel"]) if request.param == "auto" else imbfw.HubnessClassifier()


@pytest.mark.parametrize("kind", TELLING)
def test_a_column_of_any_kind_is_learnt_from(classifier, kind):
    frame = pd.DataFrame({"noise": RNG.normal(size=N) / 10, "telling": TELLING[kind]})

    classifier.fit(frame[:60], Y[:60])

    assert classifier.score(frame[60:], Y[60:]) > 0.93
    assert classifier.feature_names_in_.tolist() == ["noise", "telling"]
    np.testing.assert_allclose(classifier.predict_proba(frame[-1:]), classifier.predict_proba(frame)[-1:], atol=1e-5)


@pytest.mark.parametrize("container", [pd.DataFrame, pa.table])
def test_a_frame_is_read_as_a_model_reads_it(container):
    frame = pd.DataFrame({**TELLING, "size": X[:, 0], "text": RNG.choice(["a", "b", None], N)})
    new = frame.iloc[:4, ::-1].assign(text="unseen")
    model = imbfw.fit(imbfw.Pipeline(datasets=[Table(x=frame, y=Y)], methods=[KNN(scale="standard")]))

    found = imbfw.HubnessClassifier(scale="standard").fit(container(frame), Y).predict_proba(container(new))

    np.testing.assert_array_equal(found, model.predict(new).probabilities)


def test_no_column_of_numbers_is_left_out_and_minus_one_is_a_class():
    frame, labels = pd.DataFrame({"id": range(N), "shop": "a"}), np.where(np.arange(N) < 40, -1, 1)

    assert imbfw.HubnessClassifier().fit(frame, labels).score(frame, labels) == 1


def test_a_gap_in_an_array_takes_the_training_mean(classifier):
    classifier.fit(X, Y)

    found = classifier.predict_proba([[np.nan, 1, 2], [X[:, 0].mean(), 1, 2]])

    np.testing.assert_allclose(found[0], found[1], atol=1e-6)


@pytest.mark.parametrize("weight", [1, 0.3])
def test_rows_of_weight_zero_are_as_if_absent(classifier, weight):
    expected = classifier.fit(X, Y).predict_proba(X + 0.5)

    classifier.fit(np.r_[X + 0.5, X], np.r_[~Y, Y], sample_weight=np.repeat([0, weight], N))

    np.testing.assert_allclose(classifier.predict_proba(X + 0.5), expected, atol=1e-6)


def test_a_class_without_weight_keeps_its_column(classifier):
    labels = np.where(np.arange(N) < 9, -5, Y)

    found = classifier.fit(X, labels, sample_weight=labels >= 0).predict_proba(X)

    assert found.shape == (N, 3) and not found[:, 0].any()
    assert classifier.score(X, Y) > 0.95


@pytest.mark.parametrize("weight", [4, 30.5])
def test_heavier_rows_win_their_neighbours_vote(weight):
    x, labels = np.array([[0.0], [1], [2], [3], [50]]), [0, 0, 1, 0, 0]
    classifier = imbfw.HubnessClassifier("majority", 3)

    assert classifier.fit(x, labels).predict([[1.1]]) == 0
    assert classifier.fit(x, labels, sample_weight=[1, 1, weight, 1, 1]).predict([[1.1]]) == 1


def test_weights_apply_to_precomputed_distances():
    weights = RNG.random(N) * (np.arange(N) % 4 > 0)

    found = imbfw.HubnessClassifier(metric="precomputed").fit(cdist(X, X), Y, weights).predict_proba(cdist(X + 1, X))

    np.testing.assert_allclose(found, imbfw.HubnessClassifier().fit(X, Y, weights).predict_proba(X + 1), atol=1e-6)


def test_copies_of_measurements_become_weights_and_equal_counts_do_not():
    rows = np.r_[np.arange(N), 5, 5]

    kept, weights = copies_as_weights(X[rows], Y[rows], None)

    assert sorted(kept) == list(range(N)) and weights[kept == 5] == 3
    assert copies_as_weights(X[rows].round(), Y[rows], None) == (None, None)
