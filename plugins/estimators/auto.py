from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from imbfw.core.base.arrays import Floats
from imbfw.core.base.errors import PipelineError
from imbfw.core.data.task import LabelledPart, Part, Task, View
from imbfw.plugins.estimators.base import ACCEPTED
from imbfw.plugins.methods.auto.table import TableAuto


class AutoClassifier(ClassifierMixin, BaseEstimator):
    """The method `auto` as a scikit-learn classifier. It scales the features and tunes itself.

    Parameters
    ----------
    experts : sequence of {"kernel", "neighbours", "forest", "bayes", "linear"} or None
        The kinds of model that may take part; all by default.
    hubness : bool
        Let neighbours be found under hubness reduction, and vote by their occurrences.
    label_noise : bool
        Estimate the share of wrong labels, and discount them in the blend.
    prior_exponent : float from 0 to 1, or None
        Probabilities are divided by the class prior to this power: 0 leaves them calibrated, and 1 aims at balanced
        accuracy. By default it is chosen, chiefly for macro-F1.
    random_state : int, RandomState or None
        Seeds the forest, and the samples taken from a large table.

    Attributes
    ----------
    classes_ : the labels, in the order of the columns of `predict_proba`.
    choice_ : a sentence that says what it chose.
    method_, fitted_ : the `TableAuto` that these parameters stand for, and what it has learnt.
    """

    def __init__(
        self,
        *,
        experts: Sequence[str] | None = None,
        hubness: bool = True,
        label_noise: bool = True,
        prior_exponent: float | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.experts = experts
        self.hubness = hubness
        self.label_noise = label_noise
        self.prior_exponent = prior_exponent
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: ArrayLike) -> Self:
        settings = {key: value for key, value in self.get_params().items() if value is not None}
        seed = int(check_random_state(settings.pop("random_state", None)).randint(2**31 - 1))
        try:
            method = TableAuto(**settings)
        except PipelineError as error:
            raise PipelineError(type(self).__name__, error.faults) from None
        X, y = validate_data(self, X, y, **ACCEPTED)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        view = View.of(X)
        self.fitted_ = method.fit(Task(LabelledPart(view, view.ids, labels, len(classes)), seed=seed))
        self.method_, self.classes_, self.choice_ = method, classes, self.fitted_.info["choice"]
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        queries = Part.whole(View.of(validate_data(self, X, reset=False, **ACCEPTED)))
        return self.method_.predict(self.fitted_, queries)

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
