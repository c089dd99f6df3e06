import numpy as np
import pytest
from scipy import sparse, stats

from imbfw import ImbfwError, Neighbourhood, hubness

COUNTS = [0, 0, 1, 3]


@pytest.mark.parametrize(
    ("measure", "expected"),
    [
        (hubness.skewness, stats.skew(COUNTS)),
        (hubness.robin_hood, 4 / 8),
        (hubness.atkinson, 1 - ((1 + 3**0.5) / 4) ** 2),
        (hubness.gini, (1 + 9) / 16),
        (hubness.anti_hub_occurrence, 2 / 4),
        (hubness.hub_occurrence, 3 / 4),
    ],
)
def test_measures_by_hand_and_without_hubness(measure, expected):
    assert measure(COUNTS) == pytest.approx(expected)
    assert measure([5, 5, 5]) == 0
    with pytest.raises(ImbfwError, match="non-negative"):
        measure([1, -1])


def test_atkinson_at_aversion_one_uses_the_geometric_mean():
    assert hubness.atkinson([1, 4], aversion=1) == pytest.approx(1 - 2 / 2.5)
    assert hubness.atkinson(COUNTS, aversion=1) == 1


def test_a_star_has_one_bad_hub():
    lists = np.array([[1], *[[0]] * 9])
    found = hubness.Occurrences(Neighbourhood.from_lists(lists, None, 10), np.array([0, 0, 0, *[1] * 7]), 2)

    assert found.good[:2].tolist() == [2, 1]
    assert hubness.hubs(found.total).tolist() == hubness.bad_hubs(found).tolist() == [0]
    assert hubness.anti_hubs(found.total).tolist() == [2]
    assert hubness.orphans(found.total).tolist() == list(range(2, 10))
    assert hubness.bad_occurrence_rate(found) == 0.7
    assert hubness.class_bad_hubness(found).tolist() == [7 / 3, 0]
    assert hubness.class_to_class(found).tolist() == [[0.3, 0.7], [0, 0]]


def test_relative_imbalance_of_two_classes_is_the_gap_between_their_shares():
    assert hubness.relative_imbalance(list("aaab")) == pytest.approx(0.5)
    assert hubness.relative_imbalance(list("abcabc")) == 0


def test_point_types_go_by_five_neighbours_whatever_k_is():
    x = np.r_[0:6, 100:106, 200:206][:, None]
    labels = list("aaaaab" + "aaaabb" + "aaabbb")

    types = hubness.point_types(hubness.occurrences(x, labels, n_neighbors=1))

    assert types.tolist() == ["safe"] * 5 + ["outlier"] + ["borderline"] * 4 + ["rare"] * 2 + ["borderline"] * 6


@pytest.mark.parametrize("padding", [0, 20])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_zero_and_repeated_rows(container, padding):
    rows = [[1, 2], [0, 0], [3, 0.0], [1, 2], [0, 0], [3, -0.0], [3, 0], [2, 1]]
    x = container(np.pad(rows, [(0, 0), (0, padding)]))

    assert hubness.zero_rows(x).tolist() == [1, 4]
    assert [group.tolist() for group in hubness.repeated_rows(x)] == [[2, 5, 6], [0, 3]]
