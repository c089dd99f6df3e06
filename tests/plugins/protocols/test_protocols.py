from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import imbfw
from imbfw.core.evaluation.folds import folds
from imbfw.plugins import CrossValidation, DRGCNSplit, Given, Holdout, LongTail, Step

class_sizes = st.lists(st.integers(1, 40), min_size=2, max_size=6).filter(lambda sizes: sum(sizes) >= 10)


def table(sizes, unlabelled=0):
    labels = np.r_[np.repeat(np.arange(len(sizes)), sizes), [-1] * unlabelled]
    return imbfw.Data.from_arrays(np.ones((len(labels), 1)), labels)


def splits(protocol, data):
    return list(protocol.splits(data, np.random.default_rng(0)))


@given(class_sizes)
def test_holdout_is_a_stratified_partition_that_trains_on_every_class(sizes):
    data = table(sizes, unlabelled=3)

    (split,) = splits(Holdout(), data)

    assert sorted(np.r_[split.train, split.validation, split.test]) == data.labelled.tolist()
    trained = np.bincount(data.labels[split.train], minlength=len(sizes))
    assert trained.min() >= 1
    assert np.abs(trained - 0.65 * np.array(sizes)).max() <= 1.5


def test_the_given_order_is_consecutive_blocks():
    (split,) = splits(Holdout(ratios=(0.2, 0.4, 0.4), order="given"), table([5, 5]))

    assert [part.tolist() for part in vars(split).values()] == [[0, 1], [2, 3, 4, 5], [6, 7, 8, 9]]


@given(class_sizes)
def test_cross_validation_tests_each_row_once_and_spreads_each_class(sizes):
    data = table(sizes, unlabelled=2)

    found = splits(CrossValidation(folds=10), data)

    assert sorted(np.concatenate([split.test for split in found])) == data.labelled.tolist()
    counts = np.array([np.bincount(data.labels[split.test], minlength=len(sizes)) for split in found])
    assert np.ptp(counts, axis=0).max() <= 1


def test_dr_gcn_trains_on_three_in_a_hundred():
    (split,) = splits(DRGCNSplit(), table([700, 200, 100]))

    assert [len(part) for part in vars(split).values()] == [30, 100, 870]


def test_given_takes_the_split_of_the_data_less_its_unlabelled_rows():
    data = table([2, 2], unlabelled=1)
    own = imbfw.Split(np.array([0, 2]), np.array([1]), np.array([3, 4]))

    assert splits(Given(), replace(data, split=own))[0].test.tolist() == [3]
    with pytest.raises(imbfw.ImbfwError, match="no split"):
        splits(Given(), data)


@pytest.mark.parametrize(
    ("setting", "sizes"), [("transductive", [150] * 3), ("inductive", [30, 60, 60]), ("inductive-full", [30, 150, 150])]
)
def test_a_setting_decides_which_nodes_each_part_sees(small_graph, setting, sizes):
    (fold,) = folds(small_graph, Holdout(ratios=(0.2, 0.4, 0.4), setting=setting), 0, "graph")

    assert [len(part.view.graph) for part in (fold.train, fold.validation, fold.test)] == sizes
    np.testing.assert_array_equal(fold.test.features, small_graph.features[fold.test_rows])


def test_misalign_keeps_the_graph_and_takes_its_information(small_graph):
    def homophily(graph):
        return np.mean(small_graph.labels[graph.owners] == small_graph.labels[graph.indices])

    (fold,) = folds(small_graph, Holdout(misalign=True), 0, "graph")

    assert sorted(fold.train.view.graph.degrees) == sorted(small_graph.graph.degrees)
    assert homophily(fold.train.view.graph) < 0.55 < 0.9 < homophily(small_graph.graph)


def test_mislabel_flips_training_and_validation_labels_evenly():
    (clean,) = folds(table([5000] * 3), Holdout(), 0, "table")

    noisy = clean.mislabelled(0.3, 0, "table")

    for before, after in [(clean.train, noisy.train), (clean.validation, noisy.validation)]:
        shares = np.bincount((after.labels - before.labels) % 3) / len(before)
        np.testing.assert_allclose(shares, [0.7, 0.15, 0.15], atol=0.03)
        assert after.unlabelled is before.unlabelled


def counts(data, rows):
    return np.bincount(data.labels[rows], minlength=len(data.classes)).tolist()


def test_step_thins_the_last_half_of_the_classes_of_a_given_split():
    data = table([40] * 5)
    place = np.arange(200) % 40
    own = imbfw.Split(*(np.flatnonzero((low <= place) & (place < high)) for low, high in [(0, 20), (20, 25), (25, 40)]))

    (split,) = splits(Step(), replace(data, split=own))

    assert counts(data, split.train) == [20, 20, 20, 2, 2]
    assert np.isin(split.train, own.train).all()
    assert (split.validation.tolist(), split.test.tolist()) == (own.validation.tolist(), own.test.tolist())


def test_step_without_a_given_split_halves_the_rest_of_each_class():
    data = table([100, 60, 50])

    (split,) = splits(Step(ratio=50), data)

    assert [counts(data, part) for part in vars(split).values()] == [[20, 20, 1], [40, 20, 15], [40, 20, 15]]


@pytest.mark.parametrize(
    ("form", "train", "validation"),
    [("few-labels", [10, 100, 1], [495, 750, 199]), ("fixed-budget", [27, 270, 3], [100, 100, 100])],
)
def test_a_long_tail_falls_from_the_largest_class(form, train, validation):
    data = table([1000, 1600, 400])

    (split,) = splits(LongTail(form=form), data)

    assert [counts(data, split.train), counts(data, split.validation)] == [train, validation]


@given(class_sizes, st.sampled_from([Step(), LongTail(), LongTail(form="fixed-budget")]))
def test_an_imposed_imbalance_trains_on_every_class_and_tests_all_that_it_can(sizes, protocol):
    data = table(sizes, unlabelled=2)

    (split,) = splits(protocol, data)

    assert np.bincount(np.r_[split.train, split.validation, split.test]).max() == 1
    assert min(counts(data, split.train)) >= 1
    assert [count > 0 for count in counts(data, split.test)] == [size > 1 for size in sizes]


def test_node_removal_takes_the_lowest_degrees_and_their_edges():
    labels = [0, 0, 0, 0, 1, 1, 1, 0, 1]
    data = imbfw.Data.from_arrays(np.ones((9, 1)), labels, [[5, 5, 5, 4, 0], [0, 7, 8, 8, 1]])
    data = replace(data, split=imbfw.Split(np.array([0]), np.array([7]), np.array([8])))
    protocol = LongTail(form="node-removal", ratio=4)

    (split,) = splits(protocol, data)

    assert split.train.tolist() == [0, 1, 2, 3, 5]
    assert protocol.edges(data.graph, data, split).degrees.tolist() == [2, 1, 0, 0, 0, 3, 0, 1, 1]
