from dataclasses import replace
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

import imbfw
from imbfw.core.evaluation.prediction_table import predictions_csv

FEATURES = np.random.default_rng(0).normal(size=(60, 2))
RARE = FEATURES[:, 0] + np.random.default_rng(1).normal(size=60) > 1


@pytest.fixture
def run(as_dataset):
    def run(*datas, method="knn"):
        datasets = [as_dataset(data, f"data {position}") for position, data in enumerate(datas)]
        protocol = {"use": "cross-validation", "folds": 3}
        return imbfw.run(imbfw.Pipeline(datasets=datasets, protocol=protocol, methods=[method]))

    return run


def as_saved(results):
    return pd.read_csv(StringIO("".join(predictions_csv(results.data, results.units))))


@pytest.mark.parametrize("labels", [RARE, RARE * 7, RARE + 0.5, np.where(RARE, "007", "7")])
@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(900, 300, -10),
        pd.Index([f"row,{row}" for row in range(60)]),
        pd.date_range("2020", periods=60, tz="UTC"),
        pd.MultiIndex.from_product([range(30), ["a", "b"]]),
    ],
)
def test_predictions_keep_the_index_and_the_labels_type(run, labels, index):
    given = pd.Series(labels, index)

    results = run(imbfw.Data.from_arrays(pd.DataFrame(FEATURES, index), given))

    found = results.predictions
    assert dict(zip(found.id, found.label, strict=True)) == given.to_dict()
    assert found.label.dtype == found.predicted.dtype == given.dtype
    assert as_saved(results).id.astype(str).tolist() == list(map(str, found.id))


def test_the_file_has_the_probabilities_behind_the_scores(run):
    results = run(imbfw.Data.from_arrays(FEATURES, RARE), imbfw.Data.from_arrays(FEATURES, np.arange(60) % 3))

    two, three = (rows for _, rows in as_saved(results).groupby("dataset"))
    by_fold = [average_precision_score(rows.label == "True", rows.p_positive) for _, rows in two.groupby("fold")]
    assert results.scores.average_precision[:3].tolist() == pytest.approx(by_fold)
    assert two.p_positive.astype(np.float32).equals(results.predictions.p_positive[:60].astype(np.float32))
    assert three.p_positive.isna().all()
    assert {type(label) for label in results.predictions.label} == {bool, int}


def test_confidence_is_that_of_the_decision_and_not_of_the_likeliest_class(run):
    results = run(imbfw.Data.from_arrays(FEATURES, RARE))
    flagging_all = replace(results, units=[replace(unit, predicted=unit.predicted * 0 + 1) for unit in results.units])

    assert flagging_all.predictions.confidence.equals(results.predictions.p_positive)
    assert flagging_all.classes.recall.tolist() == [0, 1]


def test_a_method_gets_the_weights_of_its_training_rows(run):
    class Weighed(imbfw.Method):
        def fit(self, task):
            return imbfw.Fitted({}, {"own": np.array_equal(task.weights, task.train.features[:, 0] ** 2)})

        def predict(self, fitted, part, device="cpu"):
            return np.full((len(part), 2), 0.5)

    results = run(replace(imbfw.Data.from_arrays(FEATURES, RARE), weights=FEATURES[:, 0] ** 2), method=Weighed())

    assert [unit.info["own"] for unit in results.units] == [True] * 3
