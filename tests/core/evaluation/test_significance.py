import math

import numpy as np
import pytest
from scipy import stats

from imbfw.core.evaluation.significance import corrected_t_test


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
