import numpy as np
import pytest

import imbfw
from imbfw.core import ops
from imbfw.plugins import GNN, KNN, CrossValidation


@pytest.fixture
def run(small_graph, as_dataset):
    def run(method, sweep=None, **protocol):
        protocol = CrossValidation(folds=2, **protocol)
        return imbfw.run(
            imbfw.Pipeline(datasets=[as_dataset(small_graph)], protocol=protocol, methods=[method], sweep=sweep or {})
        )

    return run


def test_a_point_of_a_sweep_is_the_run_with_those_settings(run):
    swept = run(
        GNN(epochs=3), {"backbone.hidden": [4, 8], "mislabel": [0, 0.3], "setting": ["transductive", "inductive"]}
    )
    plain = run(GNN(epochs=3, backbone={"use": "gcn", "hidden": 8}), mislabel=0.3, setting="inductive")

    assert len(swept.units) == 16
    assert swept.scores.iloc[-1, -3:].to_dict() == {"backbone.hidden": 8, "mislabel": 0.3, "setting": "inductive"}
    for ours, theirs in zip(swept.units[-2:], plain.units, strict=True):
        np.testing.assert_array_equal(ours.probabilities, theirs.probabilities)


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_a_sweep_shares_its_neighbour_searches(run, monkeypatch, scale):
    searches, search = [], ops.Index.search
    monkeypatch.setattr(ops.Index, "search", lambda *given, **named: searches.append(1) or search(*given, **named))
    run(KNN(scale=scale, n_neighbors=9))
    of_one_point = len(searches)
    searches.clear()

    run(KNN(scale=scale), {"n_neighbors": [1, 5, 9], "voter": ["hiknn", "nhbnn"], "mislabel": [0, 0.2]})

    assert len(searches) == of_one_point > 0
