from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from imbfw.core.base.arrays import Floats, Integers, Matrix
from imbfw.core.components.decision import Decision
from imbfw.core.data.task import LabelledPart, Task
from imbfw.plugins.estimators.base import MethodClassifier
from imbfw.plugins.estimators.weights import WeightedRows, copies_as_weights
from imbfw.plugins.methods.auto.method import Auto


class AutoClassifier(MethodClassifier):
    """The method `auto` as a scikit-learn classifier. It scales the features and tunes itself.

    Exact copies of a row of measurements count as one row of greater weight.

    Parameters
    ----------
    experts : sequence of str, dict or Expert, or None
        The models that may take part, as `imbfw list expert` names them; "default" stands for the usual ones.
    hubness : bool
        Let neighbours be found under hubness reduction, and vote by their occurrences.
    label_noise : bool
        Estimate the share of wrong labels, and discount them in weighing the experts.
    decision : str, dict or Decision
        How `predict` chooses a class, such as "most-likely" or `{"use": "precision", "at_least": 0.8}`. The default
        leans towards rare classes, so `predict` is not always the highest of the calibrated `predict_proba`.
    positive : label or None
        Of two classes, the one that a decision flags; by default the rarer.
    prior_exponent : float from 0 to 1, or None
        The class is the likeliest once divided by its prior to this power: 0 aims at accuracy, and 1 at balanced
        accuracy. By default "macro-f1" chooses it.
    random_state : int, RandomState or None
        Seeds the forest, and the samples taken from a large table.

    Attributes
    ----------
    classes_ : the labels, in the order of the columns of `predict_proba`.
    choice_ : a sentence that says what it chose.
    method_, fitted_ : the `Auto` that these parameters stand for, and what it has learnt.
    """

    def __init__(
        self,
        *,
        experts: Sequence[Any] | None = None,
        hubness: bool = True,
        label_noise: bool = True,
        decision: str | Mapping[str, Any] | Decision = "macro-f1",
        positive: Any = None,
        prior_exponent: float | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.experts = experts
        self.hubness = hubness
        self.label_noise = label_noise
        self.decision = decision
        self.positive = positive
        self.prior_exponent = prior_exponent
        self.random_state = random_state

    @property
    def choice_(self) -> str:
        return str(self.fitted_.info["choice"])

    def _method(self) -> Auto:
        return self._built(Auto, **{key: value for key, value in self.get_params().items() if key in Auto.model_fields})

    def _weighted_rows(self, features: Matrix, labels: Integers, weights: Floats | None) -> WeightedRows:
        return copies_as_weights(features, labels, weights)

    def _task(self, train: LabelledPart, weights: Floats | None) -> Task:
        return Task(train, seed=int(check_random_state(self.random_state).randint(2**31 - 1)), weights=weights)
