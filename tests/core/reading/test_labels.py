import numpy as np
import pandas as pd
import pytest

from imbfw import Data, ImbfwError
from imbfw.plugins import Table

X = np.array([[0.5], [1.5], [2.5], [0.5]])
TYPED = [[True, False, False, None], [3, 1, 1, None], [2.5, 1.0, 1.0, np.nan], ["3", "1", "1", None]]


@pytest.mark.parametrize("labels", TYPED, ids=["bool", "int", "float", "str"])
def test_classes_keep_their_type_and_rows_their_index(labels):
    y = pd.Series(labels, list("dcba"), object)
    frame = pd.DataFrame(X, y.index).assign(kind=y)

    for data in (Table(x=frame).load(), Table(x=X, y=y).load(), Data.from_arrays(X, y)):
        assert repr(data.class_values.tolist()) == repr([labels[1], labels[0]])
        assert (data.labels.tolist(), list(data.index)) == ([1, 0, 0, -1], list("dcba"))


@pytest.mark.parametrize(
    "y",
    [
        ["a", np.nan, "b", None],
        pd.array(["a", None, "b", None], "string"),
        pd.array([True, None, False, None]),
        np.ma.array([0, 7, 1, 7], mask=[0, 1, 0, 1]),
    ],
)
def test_a_missing_label_is_no_class(y):
    data = Data.from_arrays(X, y)

    assert (len(data.classes), data.labelled.tolist()) == (2, [0, 2])


def test_the_positive_class_is_the_rarer_unless_named(read):
    content = "x,y\n1.5,0\n2.5,1\n0.5,1\n"

    assert [read(content, **given).positive for given in ({}, {"positive": 1})] == [0, 1]
    assert read(content + "0.5,2\n").positive is None
    with pytest.raises(ImbfwError, match='`positive` names "yes", which is no class'):
        read(content, positive="yes")
    with pytest.raises(ImbfwError, match="one of two classes"):
        read(content + "0.5,2\n", positive="1")
