"""Every voter, reduction and measure, through the estimators and a pipeline, at a usual size and at ten times that."""

from functools import cache

import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer

import imbfw
from imbfw import HubnessClassifier, HubnessReduction, hubness
from imbfw.core.report.hubness import hubness_section
from imbfw.plugins.reductions import COMPONENTS as REDUCTIONS
from imbfw.plugins.voters import COMPONENTS

SETTINGS = {**{name: {"voter": name} for name in COMPONENTS}, **{name: {"reduction": name} for name in REDUCTIONS}}
both_sizes = pytest.mark.parametrize("n_rows", [2000, 20_000])


@cache
def table(kind, n_rows):
    """Ten overlapping classes: 100 columns of unlike spread, or counts of 60 words out of 20,000."""
    rng = np.random.default_rng(0)
    y = rng.integers(10, size=n_rows)
    if kind == "dense":
        x = rng.normal(size=(n_rows, 100)) * rng.uniform(0.8, 1.3, 10)[y, None] + 0.4 * rng.normal(size=(10, 100))[y]
        return x.astype(np.float32), y
    rows = np.repeat(np.arange(n_rows), 60)
    words = (20_000 ** rng.random(len(rows))).astype(int) + (rng.random(len(rows)) < 0.3) * y[rows] * 500
    return sparse.csr_array((np.ones(len(rows)), (rows, words % 20_000)), (n_rows, 20_000)), y


def pipeline_of(as_dataset, x, y, **settings):
    protocol = {"use": "holdout", "ratios": [0.9, 0, 0.1], "repeats": 1}
    data = as_dataset(imbfw.Data.from_arrays(x, y))
    return imbfw.Pipeline(datasets=[data], protocol=protocol, methods=[{"use": "knn", **settings}])


@both_sizes
@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize("case", ["dense-estimator", "dense-pipeline", "counts-estimator"])
def test_fit_and_predict(benchmark, as_dataset, case, name, n_rows):
    kind, interface = case.split("-")
    if name in REDUCTIONS and n_rows > (hubness.NeighbourSearch(reduction=name).reducer.most_rows or n_rows):
        pytest.skip("past this reduction's limit")
    (x, y), cut = table(kind, n_rows), n_rows * 9 // 10
    settings = SETTINGS[name] | {"metric": "euclidean" if kind == "dense" or name == "dissim-local" else "cosine"}
    pipeline = pipeline_of(as_dataset, x, y, **settings)

    def accuracy():
        if interface == "pipeline":
            return imbfw.run(pipeline).summaries("fixed")[0].mean("accuracy")
        return HubnessClassifier(**settings).fit(x[:cut], y[:cut]).score(x[cut:], y[cut:])

    assert benchmark.pedantic(accuracy, rounds=2 if n_rows == 2000 else 1) > 0.2


@both_sizes
def test_all_measures(benchmark, n_rows):
    def measure():
        found = hubness.occurrences(*table("dense", n_rows))
        return hubness.summary(found), hubness.point_types(found), hubness.class_to_class(found)

    assert benchmark.pedantic(measure, rounds=2)[0]["skewness"] > 1


@both_sizes
def test_report_section(benchmark, as_dataset, n_rows):
    results = imbfw.run(pipeline_of(as_dataset, *table("dense", n_rows)))

    assert len(benchmark.pedantic(hubness_section, (results, "fixed"), rounds=2).blocks) > 10


@both_sizes
def test_plain_vote(race, n_rows):
    (x, y), cut = table("dense", n_rows), n_rows // 2

    def predicting(model):
        return lambda: model.fit(x[:cut], y[:cut]).predict(x[cut:])

    def check(ours, theirs):
        assert np.mean(ours == theirs) > 0.999

    race(predicting(HubnessClassifier("majority")), {"scikit-learn": predicting(KNeighborsClassifier())}, 2, check)


@both_sizes
def test_neighbour_graph(race, n_rows):
    x, _ = table("dense", n_rows)

    def check(ours, theirs):
        np.testing.assert_allclose(ours.data, theirs.data, atol=0.02)  # its distance from a row to itself is not 0

    peers = {"scikit-learn": lambda: KNeighborsTransformer().fit_transform(x)}
    race(lambda: HubnessReduction("none").fit_transform(x), peers, 2, check)
