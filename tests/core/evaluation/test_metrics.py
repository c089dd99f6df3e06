import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from imbfw.core.evaluation import metrics
from imbfw.core.evaluation.probability_metrics import probability_scores


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=30))
def test_scores_equal_those_of_scikit_learn(pairs):
    true, predicted = np.array(pairs).T

    found = metrics.scores(metrics.confusion(true, predicted, 6))
    del found["g_mean"]  # imbalanced-learn's, in tests/peers

    assert found == pytest.approx(
        {
            "accuracy": reference.accuracy_score(true, predicted),
            "balanced_accuracy": reference.balanced_accuracy_score(true, predicted),
            "macro_f1": reference.f1_score(true, predicted, average="macro"),
            "weighted_f1": reference.f1_score(true, predicted, average="weighted"),
        }
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("seed", range(8))
def test_scores_of_probabilities_equal_those_of_scikit_learn(seed, n_classes, weighted):
    rng = np.random.default_rng(seed)
    labels = np.append(np.arange(n_classes), rng.integers(n_classes, size=5 + 20 * seed))
    votes = (
        rng.integers(3, size=(len(labels), n_classes)) if seed % 2 else rng.lognormal(0, 3, (len(labels), n_classes))
    )
    votes[:, 0] += ~votes.any(axis=1)
    probabilities = (votes / votes.sum(axis=1, keepdims=True)).astype(np.float32).astype(float)
    class_weights = rng.uniform(0.5, 9, n_classes) if weighted else None
    positive = seed // 4 if n_classes == 2 else None
    weights = {"sample_weight": class_weights[labels] if weighted else None}

    def averaged(score):
        classes = range(n_classes) if positive is None else [positive]
        return np.mean([score(labels == label, probabilities[:, label], **weights) for label in classes])

    assert probability_scores(labels, probabilities, positive, class_weights) == pytest.approx(
        {
            "average_precision": averaged(reference.average_precision_score),
            "roc_auc": averaged(reference.roc_auc_score),
            "log_loss": reference.log_loss(labels, probabilities, **weights),
        }
    )


def test_a_class_without_rows_is_not_ranked_and_negative_scores_keep_their_order():
    scores = np.array([[-1.0, 9, -3], [-0.0, 9, -2], [0.0, 9, -1]])

    found = probability_scores(np.array([0, 0, 2]), scores, None)

    assert found["roc_auc"] == pytest.approx((0.25 + 1) / 2)
    assert np.isnan(probability_scores(np.array([0, 0, 0]), scores, 2)["average_precision"])
