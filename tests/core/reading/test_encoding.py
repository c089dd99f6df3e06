import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from imbfw import Data
from imbfw.core.base.arrays import dense
from imbfw.core.data.columns import Column
from imbfw.core.reading.encoding import MOST_INDICATORS, Encoding

COLUMNS = Column("colour", ("RED", "blue", "green", "red")), Column("size")


def data(features, columns=None):
    return Data(features=features, labels=np.zeros(np.shape(features)[0]), classes=("a",), columns=columns)


def encoded(table, train=None):
    encoding = Encoding.fit(table, np.arange(train or len(table)))
    stored = Encoding.from_arrays(encoding.arrays, json.loads(json.dumps(encoding.info)))
    assert np.array_equal(dense(stored.view(table).features), dense(encoding.view(table).features))
    return stored.view(table)


def test_only_the_training_rows_decide():
    table = data([[3, 1], [1, 3], [0, np.nan], [2, 100], [np.nan, np.nan]], COLUMNS)

    features = dense(encoded(table, 3).features)

    # size, blue, red, no size: the gap takes the training mean, and green, which training lacks, has no column
    assert features.tolist() == [[1, 0, 1, 0], [3, 1, 0, 0], [2, 0, 1, 1], [100, 0, 0, 0], [2, 0, 0, 1]]


def test_a_missing_category_is_a_signal_and_an_unseen_one_is_none():
    table = data([[3, 1], [np.nan, 1], [2, 1]], COLUMNS)

    assert dense(encoded(table, 2).features).tolist() == [[1, 1, 0], [1, 0, 1], [1, 0, 0]]


def test_sparse_features_stay_sparse_and_their_zeros_count():
    table = data(sparse.csr_array([[0, 0, 0], [4, 0, 0], [np.nan, 0, 1]]))

    features = encoded(table).features

    assert features.toarray()[2].tolist() == [2, 0, 1, 1]
    assert np.isnan(table.features[2, 0])


def test_many_categories_give_a_few_indicators_and_their_frequency():
    codes = np.concatenate([np.repeat(np.arange(100), np.arange(100) + 1), [100]])
    table = data(codes[:, None], (Column("shop", tuple(f"shop {at}" for at in range(101))),))

    features = dense(encoded(table, len(codes) - 1).features)

    assert features.shape[1] == MOST_INDICATORS + 1
    assert np.array_equal(features[:, :-1].any(axis=1), (codes >= 100 - MOST_INDICATORS) & (codes < 100))
    assert features[:-1, -1] == pytest.approx(np.log(codes[:-1] + 1) / np.log(5050))
    assert features[-1, -1] == features[0, -1]  # unseen, and seen once


@pytest.mark.parametrize(
    ("dates", "turns"),
    [
        (["2024-01-01", "2024-01-03"], [0, 2 / 7]),  # a Monday and a Wednesday
        (["2024-01-01", "2024-04-01"], [0, 3 / 12]),  # two Mondays
        (["1969-12-01 06:00", "1969-12-01 23:59"], [6 / 24, 23 / 24]),
    ],
)
def test_dates_give_the_cycles_in_which_they_vary(dates, turns):
    days = np.array((pd.to_datetime(dates) - pd.Timestamp(0)) / pd.Timedelta(days=1))

    features = dense(encoded(data(days[:, None], (Column("paid", kind="date"),))).features)

    angles = 2 * np.pi * np.array(turns)
    assert features == pytest.approx(np.column_stack([days, np.sin(angles), np.cos(angles)]))


def test_cells_are_in_the_fitted_order_and_numbering_and_hold_no_text():
    note = Column("note", ("all is well", "it is broken"), "text")
    encoding = Encoding.fit(data([[3, 0, 1], [1, 1, np.nan]], (COLUMNS[0], note, COLUMNS[1])), np.arange(2))
    new = data([[0, 5, 1], [1, np.nan, 0], [0, 7, np.nan]], (note, COLUMNS[1], Column("colour", ("pink", "Red"))))

    cells = encoding.view(new).cells

    assert cells.columns == (Column("colour", ("blue", "red")), Column("size"))
    assert np.array_equal(cells.values, [[1, 5], [np.nan, np.nan], [np.nan, 7]], equal_nan=True)


def test_another_width_is_refused():
    with pytest.raises(ValueError, match="has 3 features, and the model was fitted on 2"):
        Encoding.fit(data(np.ones((2, 2))), np.arange(2)).view(data(np.ones((2, 3))))
