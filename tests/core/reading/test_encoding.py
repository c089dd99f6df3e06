import numpy as np
import pytest
from scipy import sparse

from imbfw import Data
from imbfw.core.base.arrays import dense
from imbfw.core.data.columns import Column
from imbfw.core.reading.encoding import Encoding

COLUMNS = Column("colour", ("RED", "blue", "green", "red")), Column("size")


def data(features, columns=None):
    return Data(features=features, labels=np.zeros(np.shape(features)[0]), classes=("a",), columns=columns)


def test_only_the_training_rows_decide():
    table = data([[3, 1], [1, 3], [0, np.nan], [2, 100], [np.nan, np.nan]], COLUMNS)

    encoded = Encoding.fit(table, np.arange(3)).apply(table)

    # size, blue, red: the gap takes the training mean, and green, which training lacks, has no column
    assert dense(encoded).tolist() == [[1, 0, 1], [3, 1, 0], [2, 0, 1], [100, 0, 0], [2, 0, 0]]


def test_sparse_features_stay_sparse_and_their_zeros_count():
    table = data(sparse.csr_array([[0, 0, 0], [4, 0, 0], [np.nan, 0, 1]]))

    encoded = Encoding.fit(table, np.arange(3)).apply(table)

    assert encoded.toarray()[2].tolist() == [2, 0, 1]
    assert np.isnan(table.features[2, 0])


def test_another_width_is_refused():
    with pytest.raises(ValueError, match="has 3 features, and the model was fitted on 2"):
        Encoding.fit(data(np.ones((2, 2))), np.arange(2)).apply(data(np.ones((2, 3))))
