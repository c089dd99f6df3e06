import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine, make_classification
from sklearn.utils.estimator_checks import check_estimator

import imbfw
from imbfw.plugins.experts import forest


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_passes_scikit_learns_checks(monkeypatch):
    monkeypatch.setattr(forest, "FEWEST_TREES", 8)  # the checks fit it some seventy times
    monkeypatch.setattr(forest, "MOST_TREES", 8)
    check_estimator(imbfw.AutoClassifier())


def test_takes_a_frame_with_named_classes_and_says_what_it_chose():
    wine = load_wine(as_frame=True)
    labels = wine.target_names[wine.target]
    model = imbfw.AutoClassifier().fit(wine.data[::2], labels[::2])

    assert model.score(wine.data[1::2], labels[1::2]) > 0.93
    assert model.choice_.startswith("Chose mainly")


def test_a_wrong_parameter_is_named():
    with pytest.raises(imbfw.PipelineError, match=r'(?s)AutoClassifier.*Did you mean "forest"'):
        imbfw.AutoClassifier(experts=["forests"]).fit([[0], [1]], [0, 1])


def test_predict_leans_towards_a_rare_class_unless_told_otherwise():
    x, y = make_classification(600, 5, weights=[0.93], class_sep=0.6, random_state=0)
    usual, plain = (imbfw.AutoClassifier(**one).fit(x[:300], y[:300]) for one in ({}, {"decision": "most-likely"}))
    probabilities = plain.predict_proba(x[300:])

    assert (usual.predict_proba(x[300:]) == probabilities).all()
    assert (plain.predict(x[300:]) == probabilities.argmax(axis=1)).all()
    assert usual.predict(x[300:]).sum() > plain.predict(x[300:]).sum()


def test_new_rows_are_not_taken_for_the_training_rows_at_their_positions():
    rng = np.random.default_rng(0)
    shops = rng.integers(20, size=600)
    frame = pd.DataFrame({"shop": pd.Categorical(shops), "noise": rng.normal(size=600)})
    model = imbfw.AutoClassifier(experts=[{"use": "boosting", "rounds": 30}]).fit(frame, shops % 2)

    np.testing.assert_allclose(model.predict_proba(frame[::-1])[::-1], model.predict_proba(frame))
