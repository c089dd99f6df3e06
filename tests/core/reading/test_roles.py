import numpy as np
import pandas as pd
import pytest

from imbfw.core.reading.alike import describe, read_alike
from imbfw.plugins import Table

ROWS = """shop,till,size,kind,day
Ann,1,5.5,x,2024-01-03
Bob,1,6.5,y,2024-01-01
ann,1,7.5,x,2024-01-02
Ann,2,1.5,y,2024-01-03
"""


def notes(**columns):
    frame = pd.DataFrame({**columns, "size": np.linspace(0, 1, 120) ** 2, "kind": np.arange(120) % 2})
    return " ".join(Table(x=frame).load().notes)


def test_time_and_groups_are_no_features_and_never_the_label(read):
    data = read(ROWS, time="day", group=["shop", "till"])

    assert [column.name for column in data.columns] == ["size"]
    assert data.classes == ("x", "y")
    assert (data.time - data.time.min()).tolist() == [2, 0, 1, 2]
    assert data.groups.tolist() == [0, 2, 0, 1]
    assert 'time from column "day"; group from column "shop" and column "till"' in data.description


def test_new_rows_need_neither(read):
    fitted = describe(read(ROWS, time="day", group=["shop", "till"]))

    for new in (pd.DataFrame({"size": [2.5]}), pd.DataFrame({"size": [2.5], "day": ["soon"], "shop": [None]})):
        assert read_alike(fitted, new).features.tolist() == [[2.5]]


@pytest.mark.parametrize(
    "cells", [("1999", "2001"), ("2023-12", "2024-01"), ("13/01/2024", "01/02/2024"), ("9:30", "10:15")]
)
def test_times_are_ordered_as_times_and_may_be_part_of_the_group(read, cells):
    data = read("when,size,kind\n{1},1.5,x\n{0},2.5,y\n{1},3.5,y\n".format(*cells), time="when", group="when")

    assert data.time[1] < data.time[0] == data.time[2]
    assert data.groups[1] != data.groups[0] == data.groups[2]


@pytest.mark.parametrize(("cell", "fault"), [("", "has no time"), ("soon", '"soon" is not a date')])
def test_a_row_without_a_time_is_refused_by_its_line(read, cell, fault):
    with pytest.raises(ValueError, match=f'line 3, column "day": .*{fault}'):
        read(ROWS.replace("2024-01-01", cell), time="day", label="kind")


def test_rows_without_a_group_are_each_their_own(read):
    data = read("who,size,kind\n7,1.5,x\n,2.5,y\n7,3.5,y\nNA,4.5,x\n", group="who")

    assert data.groups.tolist() == [0, 1, 0, 2]
    assert "2 rows have no group" in data.description


def test_the_label_cannot_be_the_group(read):
    with pytest.raises(ValueError, match='"kind" is the label'):
        read(ROWS, label="kind", group="kind")


def test_undersampling_keeps_each_rows_time_and_group():
    frame = pd.DataFrame({"at": np.arange(8.0), "who": np.arange(8), "size": np.arange(8) / 2, "kind": [0, 1] * 4})

    data = Table(x=frame, time="at", group="who", class_sizes=[4, 1]).load()

    assert data.time.tolist() == data.groups.tolist() == (2 * data.features[:, 0]).tolist()


def test_a_customer_and_a_clock_without_roles_are_pointed_out():
    found = notes(
        CustomerID=np.arange(120) % 30, paid=pd.Timestamp(2024, 1, 1) + pd.to_timedelta(np.arange(120) % 7, "D")
    )

    assert 'set time = "paid"' in found
    assert 'set group = "CustomerID"' in found


def test_columns_that_only_resemble_them_are_not():
    mixed = np.arange(120) * 7 % 30
    born = pd.Timestamp(1980, 1, 1) + pd.to_timedelta(mixed, "D")

    found = notes(customer_id=np.arange(120), customer_age=mixed, wait_time=mixed, product_id=mixed, birth_date=born)

    assert "set " not in found
