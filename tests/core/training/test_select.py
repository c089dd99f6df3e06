import numpy as np
import pytest
import torch
from sklearn import metrics as reference

import imbfw
from imbfw.core.data.task import Part, View
from imbfw.core.training.validation import Validation
from imbfw.plugins import GNN


def validation_of(labels, stands_for):
    return Validation(Part.whole(View.of(np.ones((len(labels), 1)))).with_labels(labels, 2), np.array(stands_for))


def test_a_sample_is_scored_as_the_rows_that_it_stands_for_with_the_rarer_class_ranked():
    labels, logits = (np.arange(50) < 20) * 1, torch.tensor(np.random.default_rng(0).normal(size=(50, 2)))
    validation, weights = validation_of(labels, [1.0, 9.0]), np.where(labels, 9, 1)
    probabilities = logits.softmax(dim=1).numpy()

    precision = reference.average_precision_score(labels == 0, probabilities[:, 0], sample_weight=weights)
    loss = reference.log_loss(labels, probabilities, sample_weight=weights)
    assert validation.score(logits, ("average_precision",)) == pytest.approx(precision)
    assert validation.score(logits, ("average_precision", "log_loss")) == pytest.approx((precision - loss) / 2)


def test_rows_of_a_single_class_still_tell_epochs_apart():
    validation, right = validation_of(np.zeros(3, int), [1.0, 1.0]), torch.tensor([[2.0, 0]] * 3)

    assert validation.score(right, ("roc_auc",)) > validation.score(-right, ("roc_auc",))


@pytest.mark.parametrize("select", ["average_precision", "roc_auc", "log_loss"])
def test_a_network_selected_by_its_probabilities_is_a_trained_one(small_graph, as_dataset, select):
    results = imbfw.run(imbfw.Pipeline(datasets=[as_dataset(small_graph)], methods=[GNN(epochs=40, select=select)]))

    assert results.units[0].info["epoch"] > 3
    assert results.scores.roc_auc[0] > 0.9
