import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn.metrics import geometric_mean_score
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.svm import SVC

from imbfw import Fitted, LabelledPart, Part, Task, View
from imbfw.core.evaluation import metrics
from imbfw.plugins import Sklearn


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=30))
def test_the_g_mean_equals_that_of_imbalanced_learn(pairs):
    true, predicted = np.array(pairs).T

    found = metrics.scores(metrics.confusion(true, predicted, 6))["g_mean"]

    assert found == pytest.approx(geometric_mean_score(true, predicted, average="macro"))


def test_the_seed_reaches_a_sampler_and_the_arrays_alone_predict_the_same():
    rng = np.random.default_rng(0)
    labels = (rng.random(120) < 0.25).astype(int)
    view = View.of(rng.normal(size=(120, 5)) + labels[:, None])
    method, test = Sklearn(estimator=make_pipeline(SMOTE(), SVC())), Part(view, np.arange(80, 120))

    first, again, other = (
        method.fit(Task(LabelledPart(view, np.arange(80), labels[:80], 2), seed=seed)) for seed in (2**62, 2**62, 1)
    )

    np.testing.assert_array_equal(method.predict(first, test), method.predict(Fitted(again.arrays), test))
    assert (method.predict(first, test) != method.predict(other, test)).any()
