import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import threadpoolctl
from scipy import sparse
from sklearn.metrics import f1_score

from imbfw import Fitted, ImbfwError, LabelledPart, Part, Task, View
from imbfw.core.ensemble import fitting
from imbfw.plugins import Auto


def table(kind, n_rows, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, n_rows, p=[0.7, 0.22, 0.08])
    if kind == "counts":
        rates = np.random.default_rng(9).gamma(0.3, 0.3, (3, 300))
        return sparse.csr_array(rng.poisson(rates[labels] * rng.uniform(0.5, 2, (n_rows, 1))).astype(float)), labels
    signal = rng.normal(size=(n_rows, 3)) + 3.5 * np.eye(3)[labels]
    if kind == "mixed":  # columns of very different units, some of them irrelevant
        others = [rng.lognormal(8, 2, n_rows), rng.random(n_rows) < 0.02, np.ones(n_rows)]
        return np.column_stack([signal * [1e-4, 1, 1e4] + [0, 1e9, 0], *others]), labels
    categories = sparse.eye_array(1500, format="csr")[rng.integers(1500, size=n_rows)]
    return sparse.hstack([signal, categories], format="csr"), labels


def fit(x, labels, seed=0, **settings):
    view = View.of(x)
    return Auto(**settings).fit(Task(LabelledPart(view, view.ids, labels, labels.max() + 1), seed=seed))


def predict(fitted, x):
    return Auto().predict(fitted, Part.whole(View.of(x)))


def macro_f1(fitted, x, labels):
    return f1_score(labels, predict(fitted, x).argmax(axis=1), average="macro")


@pytest.mark.parametrize("kind", ["counts", "mixed", "many categories"])
def test_learns_each_kind_of_table_and_is_plain_arrays(kind):
    fitted, (x, labels) = fit(*table(kind, 200)), table(kind, 400, seed=1)
    saved = Fitted({name: array.copy() for name, array in fitted.arrays.items()}, json.loads(json.dumps(fitted.info)))

    assert macro_f1(fitted, x, labels) > 0.9
    assert {array.dtype.kind for array in saved.arrays.values()} <= set("bif")
    assert np.array_equal(predict(saved, x), predict(fitted, x))
    assert ("tf-idf" in fitted.info["choice"] or "row shares" in fitted.info["choice"]) == (kind == "counts")


def test_sees_through_flipped_labels():
    (x, labels), rng = table("mixed", 600), np.random.default_rng(1)
    fitted = fit(x, (labels + (rng.random(600) < 0.3) * rng.integers(1, 3, 600)) % 3)

    assert fitted.info["label_noise"] == pytest.approx(0.3, abs=0.06)
    assert "of the labels to be wrong" in fitted.info["choice"]
    assert macro_f1(fitted, *table("mixed", 1000, seed=2)) > 0.88


def test_probabilities_are_calibrated_whatever_the_prior_exponent():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2600, 4))
    chance = 1 / (1 + np.exp(2 - 1.5 * x[:, 0]))
    labels = (rng.random(2600) < chance).astype(int)
    plain, leaning = (predict(fit(x[:600], labels[:600], prior_exponent=e), x[600:])[:, 1] for e in (0, 1))

    assert abs(plain - chance[600:]).mean() < 0.05
    assert np.array_equal(leaning, plain)


def test_probabilities_are_those_of_the_labels_as_they_come_wrong_ones_included():
    (x, labels), rng = table("mixed", 3000), np.random.default_rng(1)
    labels = (labels + (rng.random(3000) < 0.3) * rng.integers(1, 3, 3000)) % 3

    found = predict(fit(x[:1000], labels[:1000]), x[1000:])

    assert found.mean(axis=0) == pytest.approx(np.bincount(labels[:1000]) / 1000, rel=0.1)
    assert found.max(axis=1).mean() == pytest.approx(0.7, abs=0.05)


def test_a_table_beyond_the_limits_is_piloted_and_sampled(monkeypatch):
    monkeypatch.setattr(fitting, "PILOT_ROWS", 100)
    monkeypatch.setattr(fitting, "MOST_STACKED_ROWS", 400)
    fitted = fit(*table("mixed", 700), experts=[{"use": "kernel", "most_rows": 200}, "forest", "neighbours", "linear"])
    members = {one["settings"]["use"]: one["arrays"] for one in fitted.info["ensemble"]["members"]}

    assert len(fitted.arrays[members["kernel"]["rows"]]) == 200
    assert macro_f1(fitted, *table("mixed", 1000, seed=1)) > 0.92


def test_depends_on_the_seed_and_not_on_the_threads(monkeypatch):
    (x, labels), found = table("mixed", 300), []
    for threads, seed in [(1, 0), (3, 0), (3, 1)]:
        monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
        with threadpoolctl.threadpool_limits(threads):
            found.append(predict(fit(x, labels, seed), x))

    assert np.array_equal(found[0], found[1])
    assert not np.array_equal(found[1], found[2])


@pytest.mark.parametrize(
    ("x", "labels"),
    [
        ([[0.0], [1.0]], [0, 1]),
        (np.ones((12, 3)), [0] * 11 + [1]),
        (np.zeros((12, 3)), [0, 1, 2] * 4),
        (np.eye(30), range(30)),
    ],
    ids=["two rows", "constant", "all zero", "a class a row"],
)
def test_degenerate_tables_give_probabilities(x, labels):
    x = np.array(x)
    found = predict(fit(x, np.array(labels)), np.vstack([x, x + 1e30]))
    assert found.min() >= 0 and found.sum(axis=1) == pytest.approx(1)


def test_refuses_what_it_cannot_do():
    with pytest.raises(ImbfwError, match="not an id or a measurement"):
        fit(np.ones((2001, 1)), np.arange(2001))
    with pytest.raises(ImbfwError, match="none of the experts bayes suits"):
        fit(*table("counts", 50), experts=["bayes"])


def test_imports_no_torch():
    code = (
        "import sys, imbfw; from imbfw.plugins import Auto; v = imbfw.View.of([[1.0], [2], [8], [9]]); "
        "Auto().fit(imbfw.Task(imbfw.LabelledPart(v, v.ids, v.ids // 2, 2))); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_row_counts_as_its_weight():
    (_, labels), view = table("mixed", 300), View.of(np.zeros((300, 1)))
    train = LabelledPart(view, view.ids, labels, 3)

    fitted = Auto(prior_exponent=0).fit(Task(train, weights=1 / np.bincount(labels)[labels]))

    assert predict(fitted, np.zeros((1, 1)))[0] == pytest.approx(1 / 3, abs=0.05)


def test_with_times_the_experts_are_weighed_on_later_rows():
    rng = np.random.default_rng(0)
    labels = np.repeat(rng.random(150) < 0.3, 4).astype(int)  # spells of one class, each at a place of its own
    x = np.repeat(rng.normal(size=(150, 5)), 4, axis=0) + rng.normal(0, 0.01, (600, 5))

    def sharpness(time):
        view = replace(View.of(x), time=time)
        fitted = Auto(experts=["kernel", "forest", "boosting"]).fit(Task(LabelledPart(view, view.ids, labels, 2)))
        return predict(fitted, rng.normal(size=(300, 5)))[:, 1].std()

    assert sharpness(np.arange(600.0)) < sharpness(None) / 2
