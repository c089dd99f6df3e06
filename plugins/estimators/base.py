from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from imbfw.core.data.task import Part
from imbfw.core.neighbours.arguments import view_of
from imbfw.core.neighbours.settings import NeighbourSearch

ACCEPTED: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


class NeighboursEstimator(BaseEstimator):
    """An estimator whose parameters include the settings of a `NeighbourSearch`."""

    metric: str

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def _search_settings(self) -> dict[str, Any]:
        parameters = self.get_params(deep=False).items()
        settings = {key: value for key, value in parameters if key in NeighbourSearch.model_fields}
        return {key: value for key, value in settings.items() if value is not None}

    def _queries(self, X: Any) -> Part:
        check_is_fitted(self)
        return Part.whole(view_of(validate_data(self, X, reset=False, **ACCEPTED), self.metric))
