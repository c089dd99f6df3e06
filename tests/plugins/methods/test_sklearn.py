import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.random_projection import GaussianRandomProjection
from sklearn.svm import SVC

import imbfw
from imbfw import Fitted, ImbfwError, LabelledPart, Part, PipelineError, Task, View
from imbfw.plugins import Sklearn

RNG = np.random.default_rng(0)
Y = (RNG.random(120) < 0.25).astype(int)
X = RNG.normal(size=(120, 5)) * [1, 10, 100, 1, 1] + Y[:, None]
COUNTS = RNG.poisson(0.1 + 0.3 * Y[:, None], (120, 20))


def probabilities(method, x=X, seed=0, saved=False, weights=None):
    view = View.of(x)
    fitted = method.fit(Task(LabelledPart(view, np.arange(80), Y[:80], 2), seed=seed, weights=weights))
    return method.predict(Fitted(dict(fitted.arrays)) if saved else fitted, Part(view, np.arange(80, 120)))


def test_a_named_classifier_gets_its_parameters_and_scaled_features():
    expected = make_pipeline(StandardScaler(), LogisticRegression(alpha=10)).fit(X[:80], Y[:80]).predict_proba(X[80:])

    found = probabilities(Sklearn(estimator="LogisticRegression", parameters={"C": 0.1}, scale="standard"))

    np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("estimator", [SVC(), FixedThresholdClassifier(LogisticRegression(), threshold=0.1)], ids=str)
def test_the_likeliest_class_is_the_estimators_own_prediction(estimator):
    found = probabilities(Sklearn(estimator=estimator), COUNTS)

    assert not hasattr(estimator, "classes_")
    np.testing.assert_allclose(found.sum(axis=1), 1)
    np.testing.assert_array_equal(found.argmax(axis=1), estimator.fit(COUNTS[:80], Y[:80]).predict(COUNTS[80:]))


@pytest.mark.parametrize("name", ["GaussianNB", "DecisionTreeClassifier", "LinearSVC"])
def test_sparse_features_suit_estimators_that_take_them_and_those_that_do_not(name):
    assert np.mean(probabilities(Sklearn(estimator=name), COUNTS).argmax(axis=1) == Y[80:]) > 0.7


def test_the_seed_reaches_every_step_and_the_arrays_alone_predict_the_same():
    method = Sklearn(estimator=make_pipeline(GaussianRandomProjection(3), SVC()))

    np.testing.assert_array_equal(probabilities(method, seed=2**62), probabilities(method, seed=2**62, saved=True))
    assert (probabilities(method, seed=1) != probabilities(method, seed=2)).any()


def test_every_parameter_of_an_object_is_on_record():
    resolved = Sklearn(estimator=make_pipeline(StandardScaler(), SVC(C=3))).resolved()

    assert resolved["parameters"]["svc__C"] == "3"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('estimator = "sklearn.svm.SVC"', 'no classifier called "sklearn.svm.SVC". Did you mean "SVC"'),
        ('estimator = "Pipeline"', "no classifier called"),
        ('estimator = "VotingClassifier"', "wraps other estimators"),
        ('estimator = { use = "SVC" }', "must be a classifier's name"),
        ('parameters = { memory = "cache" }', "parameters.memory +is not a parameter"),
        ('grid = { memory = ["cache"] }', "grid.memory +is not a parameter"),
        ("grid = { C = [1, -1] }", "grid +The 'C' parameter"),
        ("parameters = { C = 1, alpha = 2 }", "Give one of them"),
        ("parameters = { C = -1 }", "'C' parameter"),
        ("parameters = { class_weight = { a = 2 } }", "cannot name classes"),
    ],
)
def test_a_pipeline_file_names_classifiers_and_their_parameters_alone(tmp_path, settings, message):
    path = tmp_path / "pipeline.toml"
    path.write_text(f'[[dataset]]\nuse = "gaussian-mixture"\n[[method]]\nuse = "sklearn"\n{settings}\n')

    with pytest.raises(PipelineError, match=message):
        imbfw.run(path)


@pytest.mark.parametrize("settings", [{}, {"grid": {"C": [1.0]}}], ids=["plain", "grid"])
def test_row_weights_reach_the_estimator_and_its_refit(settings):
    weights = 1 + 9.0 * Y[:80]
    expected = LogisticRegression().fit(COUNTS[:80], Y[:80], weights / weights.mean()).predict_proba(COUNTS[80:])

    found = probabilities(Sklearn(**settings), COUNTS, saved=True, weights=weights)

    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_an_estimator_that_takes_no_weights_refuses_them():
    with pytest.raises(ImbfwError, match="takes no `sample_weight`"):
        probabilities(Sklearn(estimator="KNeighborsClassifier"), weights=np.ones(80))


@pytest.mark.parametrize("x", [X, COUNTS], ids=["dense", "counts"])
def test_a_saved_model_whose_refit_differs_is_refused(x):
    method, view = Sklearn(estimator="ExtraTreeClassifier"), View.of(x)
    arrays = dict(method.fit(Task(LabelledPart(view, view.ids, Y, 2))).arrays)

    assert method.predict(Fitted(arrays), Part.whole(view)).argmax(axis=1).mean() > 0.1
    with pytest.raises(ImbfwError, match="differs from the one that was saved"):
        method.predict(Fitted(arrays | {"seed": np.array([1])}), Part.whole(view))


def test_an_estimator_that_refuses_new_points_can_be_saved():
    method, view = Sklearn(estimator="RadiusNeighborsClassifier"), View.of(X)
    arrays = dict(method.fit(Task(LabelledPart(view, view.ids, Y, 2))).arrays)

    np.testing.assert_array_equal(method.predict(Fitted(arrays), Part.whole(view)).argmax(axis=1), Y)


@pytest.mark.parametrize("role", ["groups", "time"])
def test_a_grid_is_not_won_by_remembering_groups_or_times(role):
    rng, owners = np.random.default_rng(0), np.arange(600) // 10
    labels = (owners % 2) ^ (rng.random(60) < 0.15)[owners]
    x = np.c_[owners % 2, rng.normal(size=(60, 5))[owners]]  # a weak rule, and a fingerprint of each owner
    method = Sklearn(estimator="DecisionTreeClassifier", grid={"max_depth": [1, 20]})

    def fitted(**roles):
        return method.fit(Task(Part.whole(View(x, None, np.arange(600), **roles)).with_labels(labels, 2)))

    model, part = fitted(**{role: owners}), Part.whole(View.of(x))
    assert (fitted().info["choice"], model.info["choice"]) == ("max_depth=20", "max_depth=1")
    np.testing.assert_array_equal(method.predict(Fitted(dict(model.arrays)), part), method.predict(model, part))


def test_a_grid_is_settled_on_the_training_rows():
    method = Sklearn(grid={"C": [1e-6, 10]}, scale="standard")

    np.testing.assert_allclose(probabilities(method), probabilities(Sklearn(parameters={"C": 10}, scale="standard")))
    np.testing.assert_array_equal(probabilities(method), probabilities(method, saved=True))
    assert method.fit(Task(LabelledPart(View.of(X), np.arange(120), Y, 2))).info == {"choice": "C=10"}


@pytest.mark.parametrize(("x", "scale"), [(X, "standard"), (RNG.poisson(0.2, (120, 60)), "tfidf")])
def test_the_automatic_scale_suits_the_table(x, scale):
    np.testing.assert_array_equal(probabilities(Sklearn(scale="auto"), x), probabilities(Sklearn(scale=scale), x))
