from importlib.metadata import distribution

import numpy as np

from imbfw.core.data.dataset import Data
from imbfw.plugins.datasets.tabular import Tabular


class Digits(Tabular):
    """1,797 handwritten digits of 8 × 8 pixels (Alpaydin and Kaynak; UCI). It comes with scikit-learn."""

    def whole(self) -> Data:
        # The file behind `load_digits`, since importing scikit-learn takes a hundred times as long as reading it.
        path = distribution("scikit-learn").locate_file("sklearn/datasets/data/digits.csv.gz")
        table = np.loadtxt(str(path), delimiter=",")
        return Data.from_arrays(table[:, :-1], table[:, -1])
