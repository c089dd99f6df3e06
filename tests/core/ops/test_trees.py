import numpy as np
import pytest

from imbfw import ImbfwError
from imbfw.core.ops.trees import walk_trees

# The first tree asks of column 0 and then of column 1. The second is a leaf.
CHILDREN = np.array([[1, 2], [0, 0], [3, 4], [0, 0], [0, 0], [0, 0]])
COLUMNS, THRESHOLDS = np.array([0, 0, 1, 0, 0, 0]), np.array([0.5, 0, 2, 0, 0, 0])
X = np.tile([[0.5, 9], [1, 2], [1, 3]], (99, 1))


def test_a_value_above_the_threshold_takes_the_second_child():
    assert walk_trees(X, [0, 5], CHILDREN, COLUMNS, THRESHOLDS).tolist() == [[1, 5], [3, 5], [4, 5]] * 99


def test_each_row_may_have_roots_of_its_own():
    assert walk_trees(X[:3], [[2], [5], [0]], CHILDREN, COLUMNS, THRESHOLDS).tolist() == [[4], [5], [4]]


@pytest.mark.parametrize(
    "fault",
    [
        {"roots": [6]},
        {"children": np.where(CHILDREN == 3, 2, CHILDREN)},
        {"children": np.where(CHILDREN == 4, 6, CHILDREN)},
        {"columns": COLUMNS + 1},
        {"thresholds": THRESHOLDS[1:]},
    ],
)
def test_damaged_trees_are_refused(fault):
    with pytest.raises(ImbfwError, match=r"damaged|roots"):
        walk_trees(X, **{"roots": [0], "children": CHILDREN, "columns": COLUMNS, "thresholds": THRESHOLDS} | fault)
