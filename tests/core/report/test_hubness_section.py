from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import kneighbors_graph

import imbfw
from imbfw import Data, hubness
from imbfw.core.report import hubness_study
from imbfw.core.report.hubness import hubness_section
from imbfw.core.report.hubness_outcomes import roc
from imbfw.core.report.page import render_page

RNG = np.random.default_rng(0)
Y = np.repeat([0, 1, 2], [120, 60, 20])
X = RNG.normal(size=(200, 40)) + 0.6 * RNG.normal(size=(3, 40))[Y]
VOTERS = [{"use": "knn", "name": voter, "voter": voter} for voter in ("majority", "nhbnn")]


@pytest.fixture
def report(as_dataset):
    def run(data, methods=VOTERS, mislabel=0.0, **settings):
        protocol = {"use": "cross-validation", "folds": 4, "repeats": 1, "mislabel": mislabel}
        results = imbfw.run(imbfw.Pipeline(datasets=[as_dataset(data)], protocol=protocol, methods=methods, **settings))
        section = hubness_section(results, "fixed")
        figures = {block.title: block for block in section.blocks if not isinstance(block, str)}
        return results, figures, render_page("", [section])

    return run


def test_the_gain_beside_hubs_is_over_plain_knn_on_the_same_noisy_splits(report):
    results, figures, _ = report(Data.from_arrays(X, Y), mislabel=0.2)
    found = hubness.occurrences(X, Y)
    predictions = results.predictions.assign(id=lambda rows: rows.id.astype(int)).sort_values("id")
    right = {name: (rows.label == rows.predicted).to_numpy(float) for name, rows in predictions.groupby("method")}
    hubs_listed = np.isin(found.lookup.nearest(5).indices, hubness.hubs(found.total)).sum(axis=1)

    plain, aware = figures["Gain over kNN beside hubs"].series

    assert plain.y[0] == 0
    assert aware.y[0] == pytest.approx(100 * np.average(right["nhbnn"] - right["majority"], weights=hubs_listed))
    assert figures["Measures"].rows[0][1] == f"{hubness.skewness(found.total):.3f}"
    assert len(figures["ROC curves"].blocks) == 1 + 3


def test_all_zero_rows_are_named_as_the_largest_hubs(report):
    x = np.where(np.arange(200)[:, None] < 197, X, 0)
    data = replace(Data.from_arrays(x, Y), ids=np.array([f"<r{row}>" for row in range(200)]))

    _, figures, page = report(data)

    assert [row[:3] for row in figures["The largest hubs"].rows[:3]] == [
        [f"<r{row}>", "2", "all zero"] for row in (197, 198, 199)
    ]
    assert "All-zero rows: 3 (id &lt;r197&gt;" in page


def test_a_large_table_with_gaps_and_unlabelled_rows_is_sampled(report, monkeypatch):
    monkeypatch.setattr(hubness_study, "MOST_ROWS", 90)
    data = Data.from_arrays(np.where(X > 2, np.nan, X), np.where(np.arange(200) % 10, Y, -1))

    _, figures, page = report(data, [{"use": "sklearn", "estimator": "GaussianNB"}])

    assert "a random 90 of the 180 labelled rows" in page
    assert sum(figures["The k-occurrence distribution"].series[0].y) == 90


def test_a_sweep_shows_one_k_and_every_reduction(report):
    sweep = {"n_neighbors": [1, 6], "reduction": ["none", "csls"]}

    _, figures, page = report(Data.from_arrays(cdist(X, X), Y), [{"use": "knn", "metric": "precomputed"}], sweep=sweep)

    assert "their 6 nearest" in page
    assert [row[0] for row in figures["Measures"].rows] == ["none", "csls"]
    assert len(figures["Precision by point type"].series) == 2


def test_lists_too_short_for_point_types_leave_the_curves(report):
    data = Data.from_arrays(kneighbors_graph(X, 60, mode="distance"), Y)
    results, _, _ = report(data, [{"use": "knn", "metric": "precomputed", "n_neighbors": 2}])
    results.data["fixed"] = replace(data, features=kneighbors_graph(X, 3, mode="distance"))

    reason, curves = hubness_section(results, "fixed").blocks

    assert "Give longer lists" in reason
    assert curves.title == "ROC curves"


@pytest.mark.parametrize("digits", [1, 9])
def test_the_area_is_exact_and_the_curve_encloses_it(digits):
    scores = (RNG.random(200) + 0.4 * (Y == 1)).round(digits)

    false, true, area = roc(scores[Y == 1], scores[Y != 1])

    assert area == pytest.approx(roc_auc_score(Y == 1, scores))
    assert np.trapezoid(true, false) == pytest.approx(area, abs=0.005)
