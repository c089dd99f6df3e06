"""Python gets back the index and the type of label that it gave."""

import numpy as np
import pandas as pd
import pytest

import imbfw
from imbfw.plugins import KNN, Table

RARE = np.arange(60) % 3 == 0
X = pd.DataFrame({"size": np.random.default_rng(0).normal(size=60) + 20 * RARE})
LABELS = [RARE, RARE * 5, RARE + 0.5, RARE * 1.0, np.where(RARE, "1", "0")]
INDEXES = [
    pd.Index(np.arange(60)[::-1] * 2, name="key"),
    pd.Index(list("ab") * 30),
    pd.to_datetime(np.arange(60) ** 2, unit="h", utc=True),
    pd.MultiIndex.from_product([range(30), list("ab")]),
]


def fitted(frame):
    return imbfw.fit(imbfw.Pipeline(datasets=[Table(x=frame)], methods=[KNN()]))


@pytest.mark.parametrize("labels", LABELS, ids=lambda labels: repr(labels[0]))
def test_labels_come_back_in_their_type(labels, tmp_path):
    frame = X.assign(kind=labels)
    fitted(frame).save(tmp_path / "model")

    predictions, rows = imbfw.load(tmp_path / "model").predict(X), imbfw.audit(frame).rows.sort_index()
    predictions.to_csv(tmp_path / "out.parquet")

    assert predictions.classes == tuple(np.unique(labels))
    written = pd.read_parquet(tmp_path / "out.parquet")["predicted"]
    for found in (predictions.frame()["predicted"], written, rows["label"], rows["suggested"]):
        pd.testing.assert_series_equal(found, frame["kind"], check_names=False)


def test_an_audit_leaves_a_gap_among_typed_labels():
    labels = pd.Series(RARE, dtype="boolean").mask(X.index == 4)

    pd.testing.assert_series_equal(imbfw.audit(X, labels).rows.sort_index()["label"], labels, check_names=False)


@pytest.mark.parametrize("index", INDEXES, ids=lambda index: str(index.dtype))
def test_rows_keep_the_frames_index(index, tmp_path):
    frame = X.assign(kind=np.where(RARE, "a", "b")).set_axis(index)
    frame.iloc[[3, 8], 1] = None
    model, rows = fitted(frame), imbfw.audit(frame).rows

    pd.testing.assert_index_equal(model.predict(frame).frame().index, index)
    pd.testing.assert_index_equal(model.predict(frame, unlabelled=True).frame().index, index[[3, 8]])
    pd.testing.assert_index_equal(rows.index, index[rows["id"]])
    model.predict(frame).to_csv(tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv", dtype=str)["id"].tolist() == list(map(str, index))
