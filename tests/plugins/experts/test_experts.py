from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge as Reference
from sklearn.linear_model import Ridge as RidgeReference

from imbfw import Examples, ImbfwError, Part, Representation, View
from imbfw.core.ensemble.representation import Context
from imbfw.plugins import Bayes, Forest, KernelRidge, NeighbourVotes, Ridge
from imbfw.plugins.experts import forest
from imbfw.plugins.experts.kernel import INTERCEPT
from imbfw.plugins.experts.linear import solve

EXPERTS = [KernelRidge, NeighbourVotes, Forest, Bayes, Ridge]


class Plain(Representation):
    def transform(self, learnt, rows):
        return rows.features


def examples(x, labels, weights=None):
    part = Part.whole(View(x, None, np.arange(len(labels))))
    return Examples(Context(part.rows, labels, 3, train=part).rows(part), Plain(), labels, 3, 0, weights)


def drawn(n_rows=90, signal=1.5, width=6, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, n_rows, p=[0.6, 0.3, 0.1])
    return examples((rng.normal(size=(n_rows, width)) + signal * np.eye(3, width)[labels]).astype("f"), labels)


def lead(scores, labels):
    """How far each output puts the labels above chance, in standard errors."""
    scores = scores - scores.mean(axis=1, keepdims=True)
    scores = (scores - scores.mean(axis=2, keepdims=True))[:, np.arange(len(labels)), labels]
    return scores.mean(axis=1) / scores.std(axis=1) * np.sqrt(len(labels))


@pytest.mark.parametrize("kind", EXPERTS)
def test_scores_know_nothing_of_random_labels(kind):
    train = drawn(400, signal=0, width=40)
    expert, learnt, scores = kind(representation=Plain()).cross_fit(train)

    assert lead(scores, train.labels).max() < 3.5
    assert lead(expert.scores(learnt, train.x), train.labels).max() > 5  # what a leak would look like


@pytest.mark.parametrize("kind", EXPERTS)
def test_left_out_rows_and_new_rows_are_scored_alike(kind):
    train, new = drawn(300), drawn(300, seed=1)
    expert, learnt, scores = kind(representation=Plain()).cross_fit(train)
    found = expert.scores(learnt, new.x)

    assert lead(found, new.labels).min() > 8
    assert found.std(axis=(1, 2)) == pytest.approx(scores.std(axis=(1, 2)), rel=0.15)


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array])
def test_kernel_scores_are_those_of_a_fit_without_the_row(stored):
    train = drawn(40)
    expert = KernelRidge(representation=Plain(), sharpness=1.0, penalty=0.2)
    _, learnt, scores = expert.cross_fit(examples(stored(train.x), train.labels))
    kernel = np.exp(-learnt["rate"] * ((train.x[:, None] - train.x) ** 2).sum(axis=2)) + INTERCEPT

    for row in range(0, 40, 7):
        rest = np.delete(np.arange(40), row)
        model = Reference(alpha=0.2, kernel="precomputed")
        model.fit(kernel[rest][:, rest], train.targets[rest], train.weights[rest])
        assert scores[0, row] == pytest.approx(model.predict(kernel[[row]][:, rest])[0], abs=1e-4)


@pytest.mark.parametrize("voter", ["fnn", "pnn", "hiknn"])
def test_any_voter_is_scored_without_the_rows_label(voter):
    random, telling = drawn(300, signal=0, width=40), drawn(300)
    expert = NeighbourVotes(representation=Plain(), voters=[voter], hubness=False)

    assert lead(expert.cross_fit(random).held_out, random.labels).max() < 3.5
    assert lead(expert.cross_fit(telling).held_out, telling.labels).min() > 8


def test_the_only_row_of_a_class_is_not_found_out_of_fold():
    train = drawn(60)
    labels = np.append(train.labels[:-1] % 2, 2)

    held_out = Ridge(representation=Plain()).cross_fit(examples(train.x, labels)).held_out

    assert held_out[0, -1, 2] == held_out[0, -1].min()


def test_gaussian_scores_do_not_depend_on_the_rows_own_label():
    train = drawn()
    changed = examples(train.x, np.append((train.labels[0] + 1) % 3, train.labels[1:]))
    before, after = (Bayes(representation=Plain()).cross_fit(one).held_out for one in (train, changed))

    assert before[:, 0] == pytest.approx(after[:, 0], abs=1e-9)
    assert abs(before[:, 1:] - after[:, 1:]).max() > 0.01


def test_linear_ridge_agrees_with_scikit_learn():
    train = drawn()
    expected = RidgeReference(3.0, fit_intercept=False).fit(train.x, train.targets, train.weights).coef_.T
    assert solve(train.x, train.weights[:, None], train.targets, np.array([1, 3.0]))[1] == pytest.approx(
        expected, abs=1e-5
    )


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array])
def test_stored_forest_predicts_as_its_trees_do(monkeypatch, stored):
    trees, nodes = [], forest._nodes
    monkeypatch.setattr(forest, "_nodes", lambda tree, coarse: trees.append(tree) or nodes(tree, coarse))
    train, new = drawn(), drawn(seed=1).x
    expert, learnt, _ = Forest(representation=Plain()).cross_fit(examples(stored(train.x), train.labels))

    expected = np.mean([tree.predict(new) for tree in trees], axis=0)
    assert expert.scores(learnt, stored(new))[1] ** 2 == pytest.approx(expected, abs=1e-6)


def test_forest_that_loops_is_refused():
    train = drawn()
    expert, learnt, _ = Forest(representation=Plain()).cross_fit(train)
    learnt["children"][learnt["roots"][1]] = learnt["roots"][1]

    with pytest.raises(ImbfwError, match="damaged"):
        expert.scores(learnt, train.x)


@pytest.mark.parametrize("kind", EXPERTS)
def test_a_row_is_not_scored_by_others_of_its_group(kind):
    few = drawn(150, signal=0, width=40)
    train = examples(np.repeat(few.x, 3, axis=0), np.repeat(few.labels, 3))
    grouped = replace(train, rows=replace(train.rows, view=replace(train.rows.view, groups=np.arange(450) // 3)))
    alone, together = (kind(representation=Plain()).cross_fit(one).held_out[:, ::3] for one in (train, grouped))

    assert lead(together, few.labels).max() < 3.5 < lead(alone, few.labels).max()
