import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import LinearSVC

from imbfw import Examples, Part, View
from imbfw.core.ensemble.representation import Context
from imbfw.plugins import LinearSVM, TextBlocks
from imbfw.plugins.experts import svm


def examples(n_classes):
    """Rows of length 1, in which only the first few columns tell the class."""
    rng = np.random.default_rng(0)
    labels = np.arange(300) % (n_classes + 2) % n_classes
    x = (rng.random((300, 80)) < 0.1 + 0.5 * np.eye(n_classes, 80)[labels]) + np.eye(1, 80, 79)
    x = sparse.csr_array((x / np.linalg.norm(x, axis=1, keepdims=True)).astype(np.float32))
    part = Part.whole(View(x, None, np.arange(300)))
    return Examples(Context(part.rows, labels, n_classes, train=part).rows(part), TextBlocks(), labels, n_classes, 0)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_it_finds_what_liblinear_does(n_classes, monkeypatch):
    monkeypatch.setattr(svm, "CLASSES_AT_ONCE", 2)
    train, expert = examples(n_classes), LinearSVM()
    peer = LinearSVC(C=0.5, intercept_scaling=100, tol=1e-8).fit(train.x, train.labels, train.weights)

    scores = expert.scores(expert.fit(train), train.x)[0]

    assert scores[:, int(n_classes == 2) :].squeeze() == pytest.approx(peer.decision_function(train.x), abs=0.02)


def test_log_count_ratios_put_the_weight_on_telling_columns():
    weights = abs(LinearSVM(machines=((0.5, 0), (0.5, 1))).fit(examples(2))["0.weight"][:, :, 1])

    plain, scaled = weights[:, :2].sum(axis=1) / weights.sum(axis=1)

    assert scaled > 1.2 * plain
