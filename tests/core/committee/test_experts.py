import numpy as np
import pytest
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge as Reference
from sklearn.linear_model import Ridge

from imbfw import ImbfwError
from imbfw.core.committee.experts import Bayes, Forest, KernelRidge, Lesson, LinearRidge, NeighbourVotes, forest
from imbfw.core.committee.experts.kernel import INTERCEPT
from imbfw.core.committee.experts.neighbours import leave_one_out
from imbfw.core.data.task import Part, View
from imbfw.core.neighbours.occurrences import Occurrences
from imbfw.core.neighbours.settings import NeighbourSearch
from imbfw.core.neighbours.space import Space
from imbfw.plugins import HFNN

EXPERTS = [KernelRidge, NeighbourVotes, Forest, Bayes, LinearRidge]


def lesson_of(n_rows=90, signal=1.5, width=6, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, n_rows, p=[0.6, 0.3, 0.1])
    return Lesson((rng.normal(size=(n_rows, width)) + signal * np.eye(3, width)[labels]).astype("f"), labels, 3, seed)


def lead(scores, labels):
    """How far each opinion puts the labels above chance, in standard errors."""
    scores = scores - scores.mean(axis=1, keepdims=True)
    scores = (scores - scores.mean(axis=2, keepdims=True))[:, np.arange(len(labels)), labels]
    return scores.mean(axis=1) / scores.std(axis=1) * np.sqrt(len(labels))


@pytest.mark.parametrize("kind", EXPERTS)
def test_scores_know_nothing_of_random_labels(kind):
    lesson = lesson_of(400, signal=0, width=40)
    expert, learnt, scores = kind(representation="standard").fit(lesson)

    assert lead(scores, lesson.labels).max() < 3.5
    assert lead(expert.scores(learnt, lesson.rows), lesson.labels).max() > 5  # what a leak would look like


@pytest.mark.parametrize("kind", EXPERTS)
def test_left_out_rows_and_new_rows_are_scored_alike(kind):
    lesson, new = lesson_of(300), lesson_of(300, seed=1)
    expert, learnt, scores = kind(representation="standard").fit(lesson)
    found = expert.scores(learnt, new.rows)

    assert lead(found, new.labels).min() > 8
    assert found.std(axis=(1, 2)) == pytest.approx(scores.std(axis=(1, 2)), rel=0.15)


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array])
def test_kernel_scores_are_those_of_a_fit_without_the_row(stored):
    lesson = lesson_of(40)
    expert = KernelRidge(representation="standard", sharpness=1.0, penalty=0.2)
    _, learnt, scores = expert.fit(Lesson(stored(lesson.rows), lesson.labels, 3, 0))
    kernel = np.exp(-learnt["rate"] * ((lesson.rows[:, None] - lesson.rows) ** 2).sum(axis=2)) + INTERCEPT

    for row in range(0, 40, 7):
        rest = np.delete(np.arange(40), row)
        model = Reference(alpha=0.2, kernel="precomputed")
        model.fit(kernel[rest][:, rest], lesson.targets[rest], lesson.weights[rest])
        assert scores[0, row] == pytest.approx(model.predict(kernel[[row]][:, rest])[0], abs=1e-4)


def test_fuzzy_votes_are_h_fnn_without_the_rows_label():
    lesson, k = lesson_of(), 7
    own = Space.fit(NeighbourSearch(), Part.whole(View.of(lesson.rows))).own
    _, scores = leave_one_out("fuzzy", Occurrences(own.at(k), lesson.labels, 3), own, k)

    voter = HFNN(smoothing=1e-9)
    for row in range(0, 90, 11):
        without = Occurrences(own.at(k), lesson.labels, 3, (np.arange(90) != row).astype(float))
        expected = voter.scores(voter.learn(without), own.at(k))[row] / k
        assert scores[row] ** 2 == pytest.approx(expected, abs=1e-6)


def test_gaussian_scores_do_not_depend_on_the_rows_own_label():
    lesson = lesson_of()
    changed = Lesson(lesson.rows, np.append((lesson.labels[0] + 1) % 3, lesson.labels[1:]), 3, 0)
    before, after = (Bayes(representation="standard").fit(one).scores for one in (lesson, changed))

    assert before[:, 0] == pytest.approx(after[:, 0], abs=1e-9)
    assert abs(before[:, 1:] - after[:, 1:]).max() > 0.01


def test_linear_ridge_agrees_with_scikit_learn():
    from imbfw.core.committee.experts.linear import _solve

    lesson = lesson_of()
    expected = Ridge(3.0, fit_intercept=False).fit(lesson.rows, lesson.targets, lesson.weights).coef_.T
    assert _solve(lesson.rows, lesson.weights[:, None], lesson.targets, 3.0) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array])
def test_stored_forest_predicts_as_its_trees_do(monkeypatch, stored):
    trees, nodes = [], forest._nodes
    monkeypatch.setattr(forest, "_nodes", lambda tree, coarse: trees.append(tree) or nodes(tree, coarse))
    lesson, new = lesson_of(), lesson_of(seed=1).rows
    expert, learnt, _ = Forest(representation="rank").fit(Lesson(stored(lesson.rows), lesson.labels, 3, 0))

    expected = np.mean([tree.predict(new) for tree in trees], axis=0)
    assert expert.scores(learnt, stored(new))[1] ** 2 == pytest.approx(expected, abs=1e-6)


def test_forest_that_loops_is_refused():
    lesson = lesson_of()
    expert, learnt, _ = Forest(representation="rank").fit(lesson)
    learnt["children"][learnt["roots"][1]] = learnt["roots"][1]

    with pytest.raises(ImbfwError, match="damaged"):
        expert.scores(learnt, lesson.rows)
