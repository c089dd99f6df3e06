import numpy as np
import pytest
from scipy import stats

import imbfw
from imbfw.core.evaluation.summary import legend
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
    assert [summary.text("macro_f1") for summary in results.summaries("fixed")] == [
        f"{near.mean():.3f} ± {near.std(ddof=1):.3f}",
        f"▼ {far.mean():.3f} ± {far.std(ddof=1):.3f}",
    ]


def test_a_sweep_is_compared_and_ranked_point_by_point(compare):
    results = compare("a", {"mislabel": [0, 0.5]}, a={"n_neighbors": 1}, b={"n_neighbors": 15})

    pairs = results.comparisons[["method", "baseline"]].drop_duplicates().to_numpy().tolist()
    assert pairs == [["b [mislabel=0]", "a [mislabel=0]"], ["b [mislabel=0.5]", "a [mislabel=0.5]"]]
    best = [summary.trial.point for summary in results.summaries("fixed") if "accuracy" in summary.best_in]
    assert sorted(point["mislabel"] for point in best) == [0, 0.5]


def test_a_method_that_could_not_be_tested_is_named(compare):
    results = compare("a", {"n_neighbors": [1, 3]}, a={}, b={}, c=Sklearn(name="c"))

    assert "Not tested: c." in legend(results.summaries("fixed"), "a")
