from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import imbfw

RELEASED = Path(__file__).parent / "runs"


def test_a_folder_of_format_1_opens():
    """The folder was written by release 0.1.0 from built-in data. Never write it again."""
    run = imbfw.open_run(RELEASED / "format-1")

    assert (run.provenance["format"], run.provenance["versions"]["imbfw"]) == (1, "0.1.0")
    assert [method["name"] for method in run.settings["method"]] == ["kNN", "NHBNN"]
    assert (len(run.scores), len(run.predictions), len(run.classes), len(run.comparisons)) == (4, 80, 4, 5)
    right = (run.predictions.label == run.predictions.predicted).groupby([run.predictions.method, run.predictions.fold])
    assert run.scores.set_index(["method", "fold"]).accuracy.to_dict() == pytest.approx(right.mean().to_dict())
    in_order = run.predictions.sort_values(["method", "fold"], kind="stable")
    assert np.concatenate([unit.rows for unit in run.units]).tolist() == in_order.id.astype(int).tolist()
    assert all((unit.probabilities.argmax(axis=1) == unit.predicted).all() for unit in run.units)
    summary = run.summary.set_index(["metric", "method"])["mean"]
    assert summary["macro_f1"].to_dict() == pytest.approx(run.scores.groupby("method").macro_f1.mean().to_dict())
    assert set(run.comparisons.test) == {"corrected resampled t-test"}


def test_a_folder_of_format_2_opens():
    """Three of its 40 rows are rare, so one of the four folds lacks them. Never write it again."""
    run = imbfw.open_run(RELEASED / "format-2")

    assert run.provenance["format"] == 2
    tables = (run.scores, run.summary, run.predictions, run.classes, run.comparisons, run.units)
    assert list(map(len, tables)) == [8, 18, 80, 4, 8, 8]
    assert run.scores.average_precision.isna().sum() == 2
    means = run.summary.set_index(["method", "metric"])["mean"]
    for method, rows in run.predictions.groupby("method"):
        assert means[method, "roc_auc"] == pytest.approx(roc_auc_score(rows.label == "1", rows.p_positive))
    in_order = run.predictions.sort_values(["method", "fold"], kind="stable")
    assert np.concatenate([unit.probabilities[:, 1] for unit in run.units]) == pytest.approx(in_order.p_positive)


def test_the_files_give_back_the_results_with_the_users_text_as_it_was(tmp_path, as_dataset):
    ids = np.array(["007", "NA", "=1+1", "'=2", "-1", 'a,"b"', "two\nlines", "", " é ", "-x"], object)
    data = imbfw.Data(features=np.arange(1.0, 11)[:, None], labels=np.arange(10) % 2, classes=("-1", "@rare"), ids=ids)
    pipeline = imbfw.Pipeline(
        datasets=[as_dataset(data, "+data")],
        protocol={"use": "cross-validation", "folds": 2},
        methods=[{"use": "knn", "name": name, "n_neighbors": 2} for name in ("=a", "1")],
        baseline="=a",
    )

    results = imbfw.run(pipeline, tmp_path)

    for table in ("scores", "summary", "predictions", "classes", "comparisons"):
        ours, saved = getattr(results, table), getattr(imbfw.open_run(tmp_path), table)
        pd.testing.assert_frame_equal(ours, saved, check_dtype=False)
    cells = {cell for file in tmp_path.glob("*.csv") for cell in pd.read_csv(file, dtype=str).stack().dropna()}
    assert {"007", "-1", "'=1+1", "'@rare", "'+data", "'=a", "'-x"} <= cells
    assert not {"'-1", "=1+1", "@rare", "+data", "=a", "-x"} & cells


def test_a_folder_without_a_run_or_with_an_unfinished_one_says_so(study):
    with pytest.raises(imbfw.ImbfwError, match="is not a run's folder"):
        imbfw.open_run(study.folder)
    (imbfw.run(study.pipeline, study.output).folder / "results.csv").unlink()
    with pytest.raises(imbfw.ImbfwError, match="Run it again to resume"):
        imbfw.open_run(study.output).scores  # noqa: B018
