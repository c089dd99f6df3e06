import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import betabinom, poisson

from imbfw import HeldOut
from imbfw.plugins import Balanced, Costs, FalseAlarms, MacroF1, MostLikely, Precision, Recall
from imbfw.plugins.decisions.promise import worst_rate


def drawn(sizes, separation=2.5, seed=0):
    """Rows of these class sizes with their true probabilities."""
    labels, n_classes = np.repeat(np.arange(len(sizes)), sizes), len(sizes)
    scores = np.random.default_rng(seed).normal(separation * np.eye(n_classes)[labels])
    return held(softmax(separation * scores + np.log(sizes), axis=1), labels)


def held(probabilities, labels):
    if np.ndim(probabilities) == 1:
        probabilities = np.column_stack([1 - np.array(probabilities), probabilities])
    n_rows, n_classes = probabilities.shape
    rest = {"new_rows": n_rows, "positive": 1 if n_classes == 2 else None, "classes": tuple("abcdef"[:n_classes])}
    return HeldOut(probabilities.astype("f"), np.array(labels), np.ones(n_rows), np.zeros(n_classes), **rest)


def decided(decision, held_out, new=None):
    return decision.decide(decision.fit(held_out), (new or held_out).probabilities.astype(float))


def recalls(predicted, labels):
    return np.bincount(labels, predicted == labels) / np.bincount(labels)


def test_costs_flag_from_the_ratio_of_the_costs_whichever_class_is_positive():
    rows, costs = held([0.04, 0.06, 0.94, 0.96], [0, 0, 0, 1]), Costs(missed=19, false_alarm=1)

    assert decided(costs, rows).tolist() == [0, 1, 1, 1]
    assert decided(costs, replace(rows, positive=0)).tolist() == [0, 0, 0, 1]


def test_among_more_classes_a_miss_is_any_row_outside_the_largest():
    rows = held(np.array([[0.1, 0.85, 0.05], [0.02, 0.95, 0.03], [0.05, 0.8, 0.15]]), [1, 1, 2])

    assert decided(Costs(missed=10), rows).tolist() == [0, 1, 2]


def test_each_decision_is_best_at_its_own_score():
    sizes = np.array([9000, 700, 300])
    old, new = (drawn(sizes, 1.5, seed) for seed in (0, 1))
    found = [decided(one, old, new) for one in (MostLikely(), MacroF1(), Balanced())]
    f1 = [np.mean(np.bincount(one, one == new.labels) / (np.bincount(one) + sizes)) for one in found]

    assert np.argmax([np.mean(one == new.labels) for one in found]) == 0
    assert np.argmax(f1) == 1
    assert np.argmax([recalls(one, new.labels).mean() for one in found]) == 2


def test_estimated_wrong_labels_do_not_move_the_macro_f1_decision():
    clean, rates = drawn([900, 70, 30]), np.full(3, 0.1)
    noisy = replace(clean, probabilities=0.7 * clean.probabilities + rates, noise_rates=rates)

    assert np.array_equal(decided(MacroF1(), noisy), decided(MacroF1(), clean))


def test_the_bound_is_the_beta_binomial_one():
    rate, sizes = worst_rate(5, 100, 200, 0.875), np.arange(100, 300)

    assert poisson.pmf(sizes, 200) @ betabinom.cdf(rate * sizes, sizes, 6, 95) == pytest.approx(0.875, abs=0.015)


@pytest.mark.parametrize(
    ("decision", "margin"),
    [
        (Precision(at_least=0.8), lambda found, labels: labels[found == 1].mean() - 0.8),
        (Recall(at_least=0.8), lambda found, labels: found[labels == 1].mean() - 0.8),
        (FalseAlarms(at_most=0.05), lambda found, labels: 0.05 - found[labels == 0].mean()),
    ],
    ids=["precision", "recall", "false-alarms"],
)
def test_a_promise_mostly_holds_and_its_margin_shrinks_with_more_rows(decision, margin):
    def margins(scale, draws):
        pairs = [[drawn([900 * scale, 100 * scale], 1.8, 2 * seed + new) for new in (0, 1)] for seed in range(draws)]
        return np.array([margin(decided(decision, old, new), new.labels) for old, new in pairs])

    few, many = margins(1, 100), margins(25, 10)

    assert 0.8 <= np.mean(few >= 0) < 0.97
    assert 0 < many.mean() < few.mean() / 3


def test_sampled_rows_count_for_as_many_as_they_stand_for_and_back_less():
    whole, sample = drawn([20_000, 300], 2.2), drawn([1000, 300], 2.2)
    sample = held(whole.probabilities[-1300:], sample.labels)
    sample = replace(sample, weights=np.where(sample.labels, 1.0, 20.0), new_rows=len(whole))

    by_whole, by_sample = (decided(Precision(at_least=0.6), one, whole) for one in (whole, sample))

    assert 0.6 < whole.labels[by_whole == 1].mean() < whole.labels[by_sample == 1].mean()


def test_recall_is_kept_for_each_of_several_classes():
    old, new = (drawn([6000, 900, 500, 400], 2.6, seed) for seed in (0, 1))

    assert "shortfall" not in Recall(at_least=0.85).fit(old).info
    assert recalls(decided(MostLikely(), new), new.labels).min() < 0.85
    assert 0.85 < recalls(decided(Recall(at_least=0.85), old, new), new.labels).min() < 0.9


def test_a_tiny_class_that_cannot_be_found_costs_the_others_nothing():
    rows = drawn([3000, 500, 2], 2.6)
    rows.probabilities[-2:] = [1, 0, 0]

    assert recalls(decided(Recall(), rows), rows.labels)[:2].min() > 0.9
    assert Recall().fit(rows).info["shortfall"].endswith('is 0% for "c" (2 rows).')


@pytest.mark.parametrize(
    ("decision", "rows", "said"),
    [
        (Recall(at_least=0.95), drawn([500, 6]), r'cannot be backed by 6 held-out rows of "b".* promised is \d\d'),
        (Recall(), held([0.0] * 200 + [1.0] * 100, [0] * 150 + [1] * 150), r"only by flagging every row.* [56]\d"),
        (Recall(), drawn([900, 400, 400], 1), r"cannot be reached for all classes at once.* [56]\d.*for \"c\""),
        (Recall(), drawn([900, 400, 4], 5), r'so few held-out rows.*for "c" \(4 rows\)\.'),
        (Precision(), held([0.1] * 900 + [0.5] * 200, [0] * 1000 + [1] * 100), r"cannot be reached.*promised is 4\d"),
        (Precision(at_least=0.9), drawn([500, 4], 6), r"cannot be backed: it holds for only 4 of the 4"),
        (Precision(), held([0.1, 0.2], [0, 0]), "lack a class"),
        (FalseAlarms(at_most=0.001), drawn([100, 50]), r"backed by 100 held-out negative rows.*promised is \d"),
        (FalseAlarms(), held([0.0] * 800 + [1.0] * 300, [0] * 1000 + [1] * 100), r"flagging nothing.*allow 2\d"),
    ],
)
def test_a_promise_that_cannot_be_kept_says_what_can(decision, rows, said):
    assert re.search(said, decision.fit(rows).info["shortfall"])


def test_equal_scores_fall_on_one_side_in_either_precision():
    rows = held([0.1] * 500 + [0.7] * 300, [0] * 500 + [1] * 300)

    for decision in (Precision(), Recall(), FalseAlarms()):
        assert decision.decide(decision.fit(rows), np.array([[0.9, 0.1], [0.3, 0.7]])).tolist() == [0, 1]
