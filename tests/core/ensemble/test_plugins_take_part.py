import numpy as np

import imbfw
from imbfw.plugins import Auto


class Centroids(imbfw.Expert):
    """Never registered."""

    def fit(self, train):
        return {"means": train.one_hot.T @ train.x / train.class_sizes[:, None]}

    def scores(self, learnt, x):
        return x @ learnt["means"].T


def test_an_expert_needs_no_package_in_python(small_graph, as_dataset):
    results = imbfw.run(imbfw.Pipeline(datasets=[as_dataset(small_graph)], methods=[Auto(experts=[Centroids()])]))
    audit = imbfw.audit(small_graph, experts=[Centroids()])

    assert results.scores.macro_f1.item() > 0.9
    assert np.mean(audit.verdicts.suggested == small_graph.labels) > 0.9
