"""Calibration and decisions as users meet them: in runs, in saved models, and in the estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import log_loss, precision_score, recall_score

import imbfw
from imbfw.core.data import held_out
from imbfw.core.ensemble import fitting
from imbfw.plugins import GRW, KNN, Auto, BlockGraph, Holdout, Sklearn, Table

PRECISION, RECALL = {"use": "precision", "at_least": 0.7}, {"use": "recall", "at_least": 0.9}


def rows(count, seed=0, share=0.08):
    rng = np.random.default_rng(seed)
    y = (rng.random(count) < share).astype(int)
    return rng.normal(size=(count, 3)) + 1.4 * y[:, None], y


X, Y = rows(2500)
NEW_X, NEW_Y = rows(10_000, 1)


def fit(method, x=X, y=Y, **settings):
    return imbfw.fit(imbfw.Pipeline(datasets=[Table(x=x, y=y, **settings)], methods=[method]))


def run(method, **rest):
    return imbfw.run(imbfw.Pipeline(datasets=[Table(x=X, y=Y)], methods=[method], **rest))


class Counted(Sklearn):
    def fit(self, task):
        FITS.append(len(task.train))
        return super().fit(task)


FITS = []


@pytest.mark.parametrize(
    "method", [KNN(class_weight="balanced"), Sklearn(parameters={"class_weight": "balanced"})], ids=["knn", "sklearn"]
)
def test_a_saved_model_is_calibrated_and_keeps_the_classes_of_a_method_that_leans(method):
    model = fit(method)
    found, own = model.predict(NEW_X), method.predict(model.fitted, imbfw.Part.whole(imbfw.View.of(NEW_X)))

    assert own[:, 1].mean() > 1.4 * Y.mean()
    assert found.probabilities[:, 1].mean() == pytest.approx(Y.mean(), rel=0.15)
    assert log_loss(NEW_Y, found.probabilities) < log_loss(NEW_Y, own)
    assert (np.diff(found.probabilities[np.argsort(own[:, 1]), 1]) > -1e-12).all()
    assert np.array_equal(found.labels, own.argmax(axis=1))
    assert np.array_equal(model.predict(NEW_X, decision="most-likely").labels, found.probabilities.argmax(axis=1))


def test_probabilities_that_are_true_already_are_left_alone():
    assert fit(Sklearn()).decider.calibration is None


def test_a_network_is_calibrated_on_the_rows_that_it_set_aside():
    graph = BlockGraph(nodes=1500, classes=2, ratio=9, homophily=0.5)
    model = imbfw.fit(imbfw.Pipeline(datasets=[graph], methods=[GRW(epochs=10)]))

    assert len(model.decider.held_out) == 300
    assert model.predict(graph).probabilities.mean(axis=0).min() == pytest.approx(0.1, rel=0.2)


@pytest.mark.parametrize("method", [Sklearn, Auto])
def test_another_decision_needs_no_new_fit_and_changes_no_probability(method, tmp_path):
    settings = {"experts": ["bayes"]} if method is Auto else {}
    fit(method(**settings, decision=PRECISION)).save(tmp_path / "model")
    model = imbfw.load(tmp_path / "model")

    precise, thorough = model.predict(NEW_X), model.predict(NEW_X, decision=RECALL)

    assert 0.7 < precision_score(NEW_Y, precise.labels) < 0.85
    assert 0.9 < recall_score(NEW_Y, thorough.labels) < 0.98
    assert np.array_equal(precise.probabilities, thorough.probabilities)
    assert np.array_equal(thorough.labels, fit(method(**settings, decision=RECALL)).predict(NEW_X).labels)


def test_a_promise_is_about_the_class_that_the_user_names():
    found = fit(Sklearn(decision=RECALL), positive="0").predict(NEW_X)

    assert 0.9 < recall_score(NEW_Y, found.labels, pos_label=0) < 0.93


def test_a_model_holds_a_bounded_sample_with_every_rare_row(monkeypatch):
    monkeypatch.setattr(held_out, "MOST_ROWS", 1000)
    kept = fit(Sklearn()).decider.held_out

    assert (len(kept), kept.labels.sum()) == (1000, Y.sum())
    assert kept.shares[1] == pytest.approx(Y.mean())


def test_auto_backs_a_promise_with_the_rows_beyond_those_that_weighed_its_experts(monkeypatch):
    monkeypatch.setattr(fitting, "MOST_STACKED_ROWS", 600)
    usual, promising = (
        imbfw.AutoClassifier(experts=["bayes"], **one).fit(X, Y) for one in ({}, {"decision": PRECISION})
    )
    kept = pickle.loads(pickle.dumps(promising)).decider_.held_out

    assert (len(usual.decider_.held_out), len(kept), np.ptp(kept.weights)) == (600, 2500, 0)
    assert log_loss(kept.labels, kept.probabilities) == pytest.approx(log_loss(Y, usual.predict_proba(X)), rel=0.05)


def test_a_run_fits_again_only_for_a_decision_and_without_a_validation_part():
    def fits(ratios, **settings):
        FITS.clear()
        run(Counted(**settings), protocol=Holdout(ratios=ratios))
        return FITS.copy()

    assert fits([0.8, 0.2]) == fits([0.8, 0.2], decision="most-likely") == [2000]
    assert fits([0.4, 0.4, 0.2], decision="macro-f1") == [1000]
    assert fits([0.8, 0.2], decision="macro-f1") == [2000] + 5 * [1600]


def test_decisions_and_their_settings_are_swept_over_the_same_probabilities():
    units = run(Sklearn(), sweep={"decision": ["most-likely", "macro-f1", "balanced"]}).units
    units += run(Sklearn(decision="costs"), sweep={"decision.missed": [50, 500]}).units

    assert all(np.array_equal(unit.probabilities, units[0].probabilities) for unit in units)
    assert (np.diff([unit.predicted.sum() for unit in units]) > 0).all()


def test_a_shortfall_is_told_by_a_run_a_fit_and_every_prediction(tmp_path):
    method, pipeline = Sklearn(decision={"use": "recall", "at_least": 0.999}), {"datasets": [Table(x=X, y=Y)]}

    with pytest.warns(imbfw.DecisionWarning, match="sklearn on .*99.9% cannot be backed"):
        imbfw.run(imbfw.Pipeline(**pipeline, methods=[method]), tmp_path / "run")
    with pytest.warns(imbfw.DecisionWarning, match="cannot be backed"):
        fit(method).save(tmp_path / "model")
    with pytest.warns(imbfw.DecisionWarning, match="cannot be backed"):
        imbfw.load(tmp_path / "model").predict(NEW_X)
    assert "cannot be backed" in (tmp_path / "run" / "report.html").read_text()


def test_a_decision_for_two_classes_is_refused_for_more_before_any_training():
    FITS.clear()
    pipeline = imbfw.Pipeline(datasets=["digits"], methods=[Counted(decision="precision")])

    for act in (imbfw.run, imbfw.fit):
        with pytest.raises(imbfw.ImbfwError, match="needs two classes, and there are 10"):
            act(pipeline)
    assert FITS == []


def test_with_no_row_to_spare_a_model_is_saved_and_takes_no_promise():
    model = fit(KNN(n_neighbors=1), np.eye(2), [0, 1])

    with pytest.raises(imbfw.ImbfwError, match="holds none"):
        model.predict(np.eye(2), decision="recall")
    with pytest.raises(imbfw.ImbfwError, match="no row can be spared"):
        fit(KNN(n_neighbors=1, decision="recall"), np.eye(2), [0, 1])


def test_auto_decides_one_way():
    with pytest.raises(imbfw.PipelineError, match="both `prior_exponent` and the decision"):
        Auto(prior_exponent=0.5, decision="recall")


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_an_estimator_takes_a_decision_and_a_positive_class(metric):
    x, new = (one if metric == "euclidean" else cdist(one, X) for one in (X, NEW_X[:3000]))
    names, decision = np.array(["ok", "fraud"]), {"use": "recall", "at_least": 0.8}
    plain, rare, usual = (
        imbfw.HubnessClassifier(n_neighbors=25, metric=metric, **one).fit(x, names[Y])
        for one in ({}, {"decision": decision}, {"decision": decision, "positive": "ok"})
    )

    assert np.array_equal(plain.predict_proba(new), rare.predict_proba(new))
    assert 0.8 < recall_score(names[NEW_Y[:3000]], rare.predict(new), pos_label="fraud") < 0.93
    assert 0.8 < recall_score(names[NEW_Y[:3000]], usual.predict(new), pos_label="ok") < 0.86


def test_the_commands_state_the_threshold_and_take_another_decision(cli, tmp_path):
    pd.DataFrame(X, columns=list("abc")).assign(label=np.array(["ok", "fraud"])[Y]).to_csv("rows.csv", index=False)
    pipeline = '[[dataset]]\nuse = "table"\npath = "rows.csv"\n[[method]]\nuse = "sklearn"\ndecision = "precision"'
    (tmp_path / "one.toml").write_text(pipeline)

    def predict(decision):
        return cli("predict", "model", "rows.csv", "--output", "-", "--decision", decision)

    assert 'flagged as "fraud" from a probability of 0.' in cli("fit", "one.toml", "--model", "model").out
    assert predict("balanced").out.count(",fraud,") > predict("most-likely").out.count(",fraud,")
    assert "Warning: A recall of 99.9% cannot" in predict('{use = "recall", at_least = 0.999}').err
    for wrong, said in [("recal", 'mean "recall"'), ("{use = recall}", "a table such as"), ("{at_least = 2}", "use")]:
        assert (predict(wrong).status, said in predict(wrong).err) == (2, True)
