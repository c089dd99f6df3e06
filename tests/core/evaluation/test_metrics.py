import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference

from imbfw.core.evaluation import metrics
from imbfw.core.evaluation.significance import corrected_t_test


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=30))
def test_scores_equal_those_of_scikit_learn(pairs):
    true, predicted = np.array(pairs).T

    found = metrics.scores(metrics.confusion(true, predicted, 6))
    del found["g_mean"]  # imbalanced-learn's, in tests/peers

    assert found == pytest.approx(
        {
            "accuracy": reference.accuracy_score(true, predicted),
            "balanced_accuracy": reference.balanced_accuracy_score(true, predicted),
            "macro_f1": reference.f1_score(true, predicted, average="macro"),
            "weighted_f1": reference.f1_score(true, predicted, average="weighted"),
        }
    )


def test_the_correction_widens_the_plain_paired_test():
    differences = np.random.default_rng(0).normal(0.01, 0.02, 100)
    plain = stats.ttest_1samp(differences, 0)

    assert corrected_t_test(differences, 0) == pytest.approx((plain.statistic, plain.pvalue))
    assert corrected_t_test(differences, 1 / 9)[0] == pytest.approx(plain.statistic / np.sqrt(1 + 100 / 9))


def test_constant_differences_are_certain():
    assert corrected_t_test([0, 0], 1)[1] == 1
    assert corrected_t_test([0.5, 0.5], 1)[1] == 0
