import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import average_precision_score

import imbfw
from imbfw.core.audit import surroundings
from imbfw.core.ensemble import ensemble, fitting
from imbfw.plugins.methods.auto import candidates


def blobs(sizes, gap=5.0, seed=0):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(seed).normal(size=(len(labels), 5)) + gap * np.eye(len(sizes), 5)[labels], labels


def flipped(labels):
    wrong = np.arange(len(labels)) % 10 == 3
    return np.where(wrong, (labels + 1 + np.arange(len(labels)) // 10 % 2) % 3, labels), wrong


def graph_of(labels, shift):
    """Nine edges in ten join class c to class c + shift."""
    rng = np.random.default_rng(0)
    pairs = rng.integers(len(labels), size=(2, 15 * len(labels)))
    return pairs[:, ((labels[pairs[0]] + shift) % 3 == labels[pairs[1]]) | (rng.random(pairs.shape[1]) < 0.05)]


def test_ranks_flipped_labels_first_and_suggests_the_true_ones():
    x, labels = blobs([150, 60, 20])
    given, wrong = flipped(labels)
    rows = imbfw.audit(x, given).rows

    assert rows.suspicion.is_monotonic_decreasing
    assert set(rows.index[: wrong.sum()]) == set(np.flatnonzero(wrong))
    assert (rows.sort_index().flagged == wrong).mean() > 0.98
    assert (rows.sort_index().suggested.astype(int) == labels).mean() > 0.98
    assert rows.reason.iloc[0].startswith(f'looks like "{rows.suggested.iloc[0]}"')


def test_flags_a_single_blatant_error():
    x, labels = blobs([100, 100], gap=8)
    labels[7] = 1
    assert imbfw.audit(x, labels).rows.query("flagged").index.tolist() == [7]


@pytest.mark.parametrize("gap", [0.0, 1.0])
def test_overlap_is_not_taken_for_wrong_labels(gap):
    found = imbfw.audit(*blobs([250, 50], gap))
    rare = found.class_facts[0]

    assert found.rows.flagged.sum() <= 3
    assert rare.name == "1" and 'overlaps with "0"' in " ".join(rare.risks)


def test_names_zero_and_repeated_rows_and_no_hubs_among_them():
    rng, labels = np.random.default_rng(0), np.arange(200) % 2
    x = rng.poisson(rng.gamma(0.3, 0.3, (2, 300))[labels]).astype(float)
    x[:20], x[20:60] = 0, x[20]
    found = imbfw.audit(sparse.csr_array(x), labels)
    rows = found.rows.sort_index()

    assert rows.reason[:20].str.startswith("all-zero row").all() and not rows.flagged[:20].any()
    assert rows.reason[20:60].str.contains("repeated row: one of 40 .* labels differ").all()
    assert not rows.reason[:60].str.contains("hub|outlier").any()
    assert found.surroundings.rows.tolist() == [20, *range(60, 200)]
    assert "20 rows are all-zero" in repr(found) and "39 rows repeat" in repr(found)


def test_copes_with_categories_gaps_unlabelled_rows_and_a_class_of_one():
    x, labels = blobs([60, 30])
    frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "colour": np.array(["red", "blue", None])[np.arange(90) % 3]})
    frame["kind"] = np.array(["cat", "dog"])[labels]
    frame.loc[5, "b"], frame.loc[[6, 80], "kind"], frame.loc[9, "kind"] = np.nan, None, "yak"
    found = imbfw.audit(frame, label="kind")

    assert found.rows.tail(2).sort_index()[["label", "suggested"]].values.tolist() == [["", "cat"], ["", "dog"]]
    assert "too few to judge by" in found.rows.reason[9] and not found.rows.flagged[9]
    assert found.classes.risks[0][0] == "it has only 1 row"


@pytest.mark.parametrize("shift", [0, 1], ids=["edges within classes", "edges between classes"])
def test_edges_expose_wrong_labels_that_features_cannot(shift):
    x, labels = blobs([100, 100, 100], gap=0)
    given, wrong = flipped(labels)
    found = imbfw.audit(x, given, edges=graph_of(labels, shift))

    assert average_precision_score(wrong, found.verdicts.suspicion) > 0.85
    assert ("seldom join like nodes" in repr(found)) == bool(shift)


def test_a_graph_needs_no_features_and_no_edges():
    x, labels = blobs([60, 60, 30])
    given, wrong = flipped(labels)
    featureless = imbfw.audit(np.empty((150, 0)), given, edges=graph_of(labels, 0))
    edgeless = imbfw.audit(x, given, edges=np.empty((2, 0), int))

    assert average_precision_score(wrong, featureless.verdicts.suspicion) > 0.85
    assert average_precision_score(wrong, edgeless.verdicts.suspicion) > 0.85
    assert "No edge joins two labelled nodes" in repr(edgeless)


def test_rows_beyond_every_limit_are_still_ranked(monkeypatch):
    monkeypatch.setattr(fitting, "PILOT_ROWS", 100)
    monkeypatch.setattr(fitting, "MOST_SCORES", 900)
    monkeypatch.setattr(ensemble, "BLOCK", 100_000)
    monkeypatch.setattr(fitting, "MOST_STACKED_ROWS", 400)
    monkeypatch.setattr(candidates, "MOST_ROWS_FOR_NEIGHBOURS", 1000)
    monkeypatch.setattr(candidates, "MOST_COMPARISONS", 0)
    monkeypatch.setattr(candidates, "FEWEST_COMPARED", 80)
    monkeypatch.setattr(surroundings, "MOST_ROWS", 1500)
    x, labels = blobs([1500, 400, 100])
    given, wrong = flipped(labels)
    found = imbfw.audit(x, given)

    assert average_precision_score(wrong, found.verdicts.suspicion) > 0.97
    assert found.rows.ldi.notna().sum() == 1500 and "random sample of 1,500 rows" in repr(found)


@pytest.mark.parametrize(("labels", "message"), [([0, 0, -1], 'a single class, "0"'), ([-1, -1, -1], "no label")])
def test_needs_two_classes(labels, message):
    with pytest.raises(imbfw.ImbfwError, match=message):
        imbfw.audit(imbfw.Data(features=np.eye(3), labels=labels, classes=("0", "1")))
