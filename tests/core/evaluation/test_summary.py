import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference

import imbfw
from imbfw.core.evaluation.metrics import CLASS_AVERAGED
from imbfw.core.report.scores import caveats, legend, score_tables
from imbfw.plugins import KNN, CrossValidation, Sklearn


@pytest.fixture
def compare(small_graph, as_dataset):
    def run(baseline, sweep, **methods):
        methods = [
            KNN(name=name, **settings) if isinstance(settings, dict) else settings for name, settings in methods.items()
        ]
        protocol = CrossValidation(folds=5, repeats=2)
        datasets = [as_dataset(small_graph)]
        return imbfw.run(
            imbfw.Pipeline(datasets=datasets, protocol=protocol, methods=methods, baseline=baseline, sweep=sweep)
        )

    return run


def test_methods_are_tested_against_the_baseline_on_paired_folds(compare):
    results = compare("near", {}, near={"voter": "majority"}, far={"voter": "majority", "n_neighbors": 110})

    far, near = (scores.macro_f1.to_numpy() for _, scores in results.scores.groupby("method"))
    t = (far - near).mean() / np.sqrt((1 / 10 + 1 / 4) * (far - near).var(ddof=1))
    found = results.comparisons.set_index("metric").loc["macro_f1"]
    assert (found.method, found.baseline) == ("far", "near")
    assert (found.t, found.p) == pytest.approx((t, 2 * stats.t.sf(abs(t), 9)))
    assert [row[3].text for row in score_tables(results, "fixed")[0].rows] == [
        f"{near.mean():.3f} ± {near.std(ddof=1):.3f}",
        f"▼ {far.mean():.3f} ± {far.std(ddof=1):.3f}",
    ]


def test_a_sweep_is_compared_and_ranked_point_by_point(compare):
    results = compare("a", {"mislabel": [0, 0.5]}, a={"n_neighbors": 1}, b={"n_neighbors": 15})

    pairs = results.comparisons[["method", "baseline"]].drop_duplicates().to_numpy().tolist()
    assert pairs == [["b [mislabel=0]", "a [mislabel=0]"], ["b [mislabel=0.5]", "a [mislabel=0.5]"]]
    best = [row[0] for row in score_tables(results, "fixed")[0].rows if row[3].bold]
    assert sorted(name.partition("=")[2].partition("]")[0] for name in best) == ["0", "0.5"]


def test_a_method_that_could_not_be_tested_is_named(compare):
    results = compare("a", {"n_neighbors": [1, 3]}, a={}, b={}, c=Sklearn(name="c"))

    assert "Not tested: c." in legend(results, ["fixed"])


@pytest.fixture
def run_on(as_dataset):
    def run(sizes, apart, protocol, output=None):
        """Classes of these sizes, this far apart along one noisy column."""
        labels = np.repeat(np.arange(len(sizes)), sizes)
        features = np.random.default_rng(0).normal(50 + apart * labels)[:, None]
        data = imbfw.Data(features=features, labels=labels, classes=tuple("abc"[: len(sizes)]))
        method = KNN(voter="majority", n_neighbors=1 if apart > 9 else 5)
        return imbfw.run(imbfw.Pipeline(datasets=[as_dataset(data)], protocol=protocol, methods=[method]), output)

    return run


@pytest.mark.parametrize(("apart", "expected"), [(0, 0.5), (30, 1)])
def test_folds_that_lack_a_class_have_no_class_average_and_are_pooled(run_on, tmp_path, apart, expected):
    results = run_on([298, 2], apart, CrossValidation(folds=10, repeats=3), tmp_path)

    assert results.scores[list(CLASS_AVERAGED)].count().tolist() == [2 * 3] * 5
    assert results.scores[["accuracy", "weighted_f1", "log_loss"]].notna().all(axis=None)
    assert "nan" not in (tmp_path / "results.csv").read_text()
    summary = results.summary.set_index("metric")
    assert summary["mean"][["balanced_accuracy", "g_mean"]].tolist() == pytest.approx([expected] * 2)
    assert summary.loc[["accuracy", "g_mean"], ["count", "over"]].to_numpy().tolist() == [[30, "units"], [3, "repeats"]]
    assert 'Some scores rest on few test rows: 2 rows of "b".' in caveats(results, "fixed")


def test_a_pooled_score_is_that_of_each_repeats_predictions(run_on):
    results = run_on([200, 6], 3, CrossValidation(folds=10, repeats=2))

    repeats = [rows for _, rows in results.predictions.groupby("repeat")]
    expected = {
        "macro_f1": np.mean([reference.f1_score(one.label, one.predicted, average="macro") for one in repeats]),
        "roc_auc": np.mean([reference.roc_auc_score(one.label == "b", one.p_positive) for one in repeats]),
    }
    assert results.summary.set_index("metric")["mean"][list(expected)].to_dict() == pytest.approx(expected)


def test_with_one_of_two_classes_untested_there_is_no_class_average(run_on, tmp_path):
    results = run_on([99, 1], 30, "holdout", tmp_path)

    assert results.summary.set_index("metric")["mean"][list(CLASS_AVERAGED)].isna().all()
    assert results.classes.recall.isna().tolist() == [False, True]
    assert "On fixed, this run cannot tell. No row of" in (tmp_path / "report.html").read_text()


def test_among_more_classes_an_untested_one_is_named_and_left_out(run_on):
    results = run_on([60, 40, 1], 1, "holdout")

    assert results.scores.balanced_accuracy.isna().all()
    assert results.summaries("fixed")[0].mean("balanced_accuracy") == pytest.approx(results.classes.recall[:2].mean())
    assert 'No row of "c" was tested, so the class averages cover only the other 2 classes.' in caveats(
        results, "fixed"
    )
