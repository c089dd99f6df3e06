import math

import numpy as np
import pytest
from scipy import stats

import imbfw
from imbfw.core.evaluation.significance import CORRECTED, JACKKNIFE, Variance, between_runs, t_test


class Oracle(imbfw.Method):
    """Reads the class from a column; with `noise`, each fit also gets that share of its own rows wrong."""

    column: int = 0
    noise: float = 0

    def fit(self, task):
        return imbfw.Fitted({}, {"seed": task.seed})

    def predict(self, fitted, part, device="cpu"):
        wrong = np.random.default_rng(fitted.info["seed"]).random(len(part)) < self.noise
        return np.eye(2)[(part.features[:, self.column] > 1) ^ wrong * 1]


class FewAgainstTheRest(imbfw.Protocol):
    """A third party's, which says nothing of itself."""

    def splits(self, data, rng):
        train = np.sort(np.append([0, 1], rng.choice(np.arange(2, 50), 8, replace=False)))
        yield imbfw.Split(train, train[:0], np.arange(50, len(data)))


@pytest.fixture
def comparisons(as_dataset):
    def run(labels, protocol, mistakes=(), noise=0, groups=None):
        """Of a method that errs on the rows `mistakes`, against one that does not."""
        features = 1.0 + np.column_stack([labels, labels ^ np.isin(np.arange(len(labels)), mistakes)])
        data = imbfw.Data(features=features, labels=labels, classes=("a", "b"), groups=groups)
        methods = [Oracle(name="base"), Oracle(name="other", column=1, noise=noise)]
        pipeline = imbfw.Pipeline(datasets=[as_dataset(data)], protocol=protocol, methods=methods, baseline="base")
        return imbfw.run(pipeline).comparisons.set_index("metric")

    return run


def corrected_t_test(differences, test_to_train):
    differences = np.round(np.array(differences, float), 12)
    return t_test(differences.mean(), [between_runs(differences, test_to_train)])


def test_a_case_worked_by_hand():
    # The mean is 0.02 and the variance 0.0001. With two degrees of freedom, p = 1 − t / √(2 + t²).
    t = 0.02 / math.sqrt((1 / 3 + 1 / 9) * 0.0001)

    assert t == pytest.approx(3)
    assert corrected_t_test([0.01, 0.02, 0.03], 1 / 9) == pytest.approx((3, 1 - 3 / math.sqrt(11)))


def test_without_overlap_it_is_the_paired_t_test():
    differences = np.random.default_rng(0).normal(-0.01, 0.05, 100)

    assert corrected_t_test(differences, 0) == pytest.approx(tuple(stats.ttest_1samp(differences, 0)))


@pytest.mark.parametrize(
    ("differences", "expected"),
    [([0, 0, 0], (0, 1)), ([0.1] * 3, (math.inf, 0)), ([-0.1] * 3, (-math.inf, 0)), ([0.1 + 0.2 - 0.3] * 3, (0, 1))],
)
def test_differences_that_do_not_vary(differences, expected):
    assert corrected_t_test(differences, 1 / 9) == expected


def test_two_sources_of_variance_make_welchs_test():
    a, b = np.random.default_rng(0).normal(size=8), np.random.default_rng(1).normal(1, 3, 5)
    parts = [Variance(one.var(ddof=1) / len(one), len(one) - 1) for one in (a, b)]

    assert t_test(a.mean() - b.mean(), parts) == pytest.approx(tuple(stats.ttest_ind(a, b, equal_var=False)))


@pytest.mark.parametrize(
    ("protocol", "test"),
    [
        ({"use": "cross-validation"}, CORRECTED),
        ({"use": "holdout", "ratios": (0.8, 0.2), "repeats": 10}, CORRECTED),
        ({"use": "holdout", "ratios": (0.2, 0.4, 0.4), "repeats": 10}, JACKKNIFE),
        ({"use": "step", "repeats": 10}, JACKKNIFE),
        (FewAgainstTheRest(repeats=10), JACKKNIFE),
    ],
)
def test_a_plain_loss_is_found_by_the_test_that_suits_the_splits(comparisons, protocol, test):
    found = comparisons(np.arange(1000) % 2, protocol, noise=0.1)

    assert set(found.test) == {test}
    assert (found.p < 0.01).all()


def test_repeats_on_the_same_test_rows_do_not_make_two_rows_significant(comparisons):
    found = comparisons(np.arange(400) % 2, FewAgainstTheRest(repeats=30), mistakes=[100, 200])

    assert found.difference["accuracy"] == pytest.approx(-2 / 350)
    assert (found.p > 0.05).all()


def test_mistakes_on_the_rows_of_one_group_are_one_piece_of_evidence(comparisons):
    labels, protocol, mistakes = np.arange(1000) % 2, FewAgainstTheRest(repeats=2), range(100, 150)

    assert comparisons(labels, protocol, mistakes).p["accuracy"] < 0.01
    assert comparisons(labels, protocol, mistakes, groups=np.arange(1000) // 50).p["accuracy"] > 0.2


@pytest.mark.parametrize(("rare", "significant"), [(2, False), (9, True)])
def test_pooled_folds_are_judged_by_their_number_of_rare_rows(comparisons, rare, significant):
    labels = (np.arange(200) < rare) * 1

    found = comparisons(labels, {"use": "cross-validation"}, mistakes=range(rare)).loc["balanced_accuracy"]

    assert (found.difference, found.test, found.p < 0.05) == (-0.5, JACKKNIFE, significant)
