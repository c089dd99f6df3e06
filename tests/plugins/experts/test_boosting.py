from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import imbfw
from imbfw.core.ensemble.fitting import Stacking
from imbfw.plugins import Auto, BlockGraph, Boosting, Table, WithLabelStatistics
from imbfw.plugins.experts import boosting


def stacking_of(data):
    return Stacking(imbfw.Task(imbfw.LabelledPart(data.view(), np.arange(len(data)), data.labels, len(data.classes))))


def lead(scores, labels):
    """How far the second class's scores lie above the first's, in standard errors."""
    margins = scores[..., 1] - scores[..., 0]
    return np.corrcoef(margins.ravel(), labels)[0, 1] * np.sqrt(len(labels))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_stored_trees_predict_as_lightgbm_does(monkeypatch, n_classes):
    rng, boosters, trees = np.random.default_rng(0), [], boosting._trees
    monkeypatch.setattr(boosting, "_trees", lambda one, rounds: boosters.append((one, rounds)) or trees(one, rounds))
    labels = rng.integers(n_classes, size=300)
    x = (rng.normal(size=(300, 4)) + labels[:, None]).round(1).astype(np.float32)
    stacking = stacking_of(imbfw.Data.from_arrays(x, labels))

    ensemble, _ = stacking.fit([Boosting(representation=WithLabelStatistics(), rounds=30)])

    expected = np.mean([one.predict(x, num_iteration=rounds, raw_score=True) for one, rounds in boosters], axis=0)
    found = Boosting().scores(ensemble.members[0].learnt, x)
    assert (found[:, 1] if n_classes == 2 else found) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("telling", "low", "high"), [(False, -3.5, 3.5), (True, 10, np.inf)])
def test_a_category_of_many_values_counts_only_where_it_tells(telling, low, high):
    rng = np.random.default_rng(0)
    shops = rng.integers(150, size=1500)
    labels = rng.random(1500) < (np.where(shops % 3, 0.05, 0.8) if telling else 0.3)
    stacking = stacking_of(Table(x=pd.DataFrame({"shop": pd.Categorical(shops)}), y=labels, keep=["shop"]).load())

    _, held_out = stacking.fit([Boosting(representation=WithLabelStatistics(), rounds=60)])

    assert low < lead(held_out, stacking.stacked[0]) < high


def test_it_prints_nothing_from_its_threads(monkeypatch, capfd):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")

    stacking_of(imbfw.Data.from_arrays(np.eye(2)[[0, 1] * 20], [0, 1] * 20)).fit(
        [Boosting(representation="rank", rounds=5)]
    )

    assert capfd.readouterr() == ("", "")


def test_shuffled_labels_on_a_graph_score_at_chance_out_of_fold():
    data = BlockGraph(nodes=1500, classes=2, ratio=3, features=4).load()
    stacking = stacking_of(replace(data, labels=np.random.default_rng(1).permutation(data.labels)))

    _, held_out = stacking.fit(Auto(experts=[{"use": "boosting", "rounds": 60}]).candidates(stacking.rows))

    assert abs(lead(held_out, stacking.stacked[0])) < 3.5
