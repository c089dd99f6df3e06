import numpy as np
import openpyxl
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


def labelled(*labels, name="y"):
    return f"x,{name}\n" + "".join(f"0.5,{label}\n" for label in labels)


def test_one_number_is_one_class(read):
    assert read(labelled("1.0", "+1", "1", "0.0", "-1.00", "-1")).classes == ("-1", "0.0", "1")
    assert read("+1 1:1\n1 1:2\n1.0 1:3\n-1 1:4\n", "rows.svm").class_sizes.tolist() == [1, 3]
    assert len(read(labelled("1.0", "1"), spellings="keep").classes) == 2


@pytest.mark.parametrize("pair", [("No", "no"), ("Y", "y"), ("TRUE", "1"), ("1.1", "1.10")])
def test_labels_that_may_be_one_class_need_a_word(read, pair):
    content = labelled(*pair, "other")

    with pytest.raises(ImbfwError, match="spellings"):
        read(content)
    assert [len(read(content, spellings=choice).classes) for choice in ("merge", "keep")] == [2, 3]


def test_a_gap_among_numbers_is_no_class_and_infinity_is_refused(read):
    assert read(labelled(0, "NA", 1, "nan")).labels.tolist() == [0, -1, 1, -1]
    assert read(labelled(0, "inf", 1), missing="inf").classes == ("0", "1")
    for load in (lambda: read(labelled(0, "inf", 1)), Table(x=X, y=[0, 1, np.inf, 0]).load):
        with pytest.raises(ImbfwError, match="infinite"):
            load()


def test_a_label_column_is_never_the_split(read):
    teams = "Training", "Testing", "Dev"

    assert read(labelled(*teams, name="label")).classes == ("Dev", "Testing", "Training")
    assert read(labelled(*teams, name="team"), label="team").split is None
    with pytest.raises(ImbfwError, match="the classes or the split"):
        read(labelled(*teams, name="team"))
    assert read("x,y,split\n0.5,a,train\n1.5,b,test\n").split.test.tolist() == [1]


def test_a_merged_cell_labels_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [[], [None, "Survey"], [None, "x", "y"], [None, 0.5, "a"], [None, 1.5], [None, 2.5, "b"], [None, 3.5]]:
        book.active.append(row)
    book.active.merge_cells("B2:C2")
    book.active.merge_cells("C4:C5")
    book.save(tmp_path / "rows.xlsx")

    assert Table(path=tmp_path / "rows.xlsx").load().labels.tolist() == [0, 0, 1, -1]


def test_labels_in_another_order_than_the_frame_are_refused():
    with pytest.raises(ImbfwError, match="index in another order"):
        Table(x=pd.DataFrame(X), y=pd.Series(list("aabb"))[::-1]).load()


def test_masked_values_are_gaps():
    data = Table(x=np.ma.masked_equal(X, 2.5), y=np.ma.masked_equal([0, 9, 1, -1], 9)).load()

    assert (data.labels.tolist(), np.isnan(data.features[:, 0]).nonzero()[0].tolist()) == ([0, -1, 1, -1], [2])
    assert "-1 means unlabelled" in data.description


def test_the_first_of_several_splits_is_read(tmp_path):
    masks = np.array([[1, 1, 0, 0], [0, 1, 1, 0]], bool)
    np.savez(tmp_path / "rows.npz", x=X, y=[0, 1, 0, 1], train_masks=masks, test_masks=~masks)

    assert Table(path=tmp_path / "rows.npz").load().split.test.tolist() == [2, 3]
