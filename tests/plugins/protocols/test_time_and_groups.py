from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import imbfw
from imbfw.core.base.progress import Listener, listening
from imbfw.core.components.component import component_class
from imbfw.core.components.registry import installed
from imbfw.core.data.columns import Column
from imbfw.core.data.edges import Edges
from imbfw.core.evaluation.folds import folds, split_note
from imbfw.plugins import KNN, CrossValidation, Given, Holdout, LongTail

N = 600
TIME, GROUPS = np.arange(N) // 4 * 1.0, np.arange(N) % 97
PROTOCOLS = [component_class("protocol", name)() for name in installed().names("protocol") if name != "given"]
PROTOCOLS += [Holdout(order="given"), LongTail(form="fixed-budget"), LongTail(form="node-removal")]
every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS, ids=lambda protocol: protocol.use)


class Alternating(imbfw.Protocol):
    """Knows nothing of time, groups or copies."""

    def splits(self, data, rng):
        yield imbfw.Split(data.labelled[::2], data.labelled[:0], data.labelled[1::2])


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    ends = rng.integers(N, size=(2, 3000))
    data = imbfw.Data.from_arrays(rng.normal(size=(N, 10)), rng.choice(3, N, p=[0.5, 0.3, 0.2]), ends)
    return replace(data, edge_list=Edges(ends, time=rng.uniform(0, 200, 3000)))


def rows_of(fold):
    return [part.view.ids[part.rows] for part in (fold.train, fold.validation, fold.test) if part]


def with_copies(data):
    """The first third of the rows repeats as the last, one row on."""
    originals = np.r_[np.arange(401), np.arange(199)]
    return replace(data, features=data.features[originals]), originals


@every_protocol
@pytest.mark.parametrize("roles", [{"time": TIME}, {"groups": GROUPS}, {"time": TIME, "groups": GROUPS}], ids=" ".join)
def test_every_protocol_respects_time_and_groups(data, protocol, roles):
    for fold in folds(replace(data, **roles), protocol, 0, "data"):
        for earlier, later in combinations(rows_of(fold), 2):
            assert "time" not in roles or TIME[earlier].max() < TIME[later].min()
            assert "groups" not in roles or not set(GROUPS[earlier]) & set(GROUPS[later])
        if "time" in roles:
            view = fold.train.view
            assert max(view.time.max(), view.edge_list.time.max(initial=0)) == TIME[rows_of(fold)[0]].max()
            assert len(view.graph.indices) <= 2 * len(view.edge_list.time)


@pytest.mark.parametrize("protocol", [*PROTOCOLS, Alternating()], ids=lambda protocol: protocol.use)
@pytest.mark.parametrize("time", [None, TIME], ids=["undated", "dated"])
def test_no_row_is_scored_against_its_copy_in_outer_or_inner_splits(data, protocol, time):
    data, originals = with_copies(replace(data, time=None if isinstance(protocol, Alternating) else time))

    for fold in folds(data, protocol, 0, "data"):
        inner = [[one.view.ids[one.rows] for one in (task.train, task.validation)] for task in fold.task().folds(3)]
        for earlier, later in [*combinations(rows_of(fold), 2), *inner]:
            assert not set(originals[earlier]) & set(originals[later])


def test_dated_copies_of_a_text_stay_together_in_inner_splits(data):
    texts = tuple(f"my card with the number {number} has still not arrived, and nobody answers" for number in range(N))
    codes = np.r_[np.arange(200), np.arange(50), np.arange(250, N)]
    data = replace(data, features=codes[:, None], columns=(Column("note", texts, "text"),), time=TIME)

    (fold,) = folds(data, Holdout(), 0, "data")

    assert fold.train.view.groups.tolist() == codes[fold.train.view.ids].tolist()


@every_protocol
def test_ignoring_copies_gives_the_split_of_data_without_any(data, protocol):
    plain = protocol.model_copy(update={"copies": "ignore"})

    pairs = zip(folds(data, protocol, 0, "data"), folds(with_copies(data)[0], plain, 0, "data"), strict=True)

    for usual, ignoring in pairs:
        np.testing.assert_equal(rows_of(usual), rows_of(ignoring))
        assert ignoring.train.view.groups is None


def test_the_data_s_own_split_stays_whole_and_its_copies_are_counted(data):
    data = replace(with_copies(data)[0], split=imbfw.Split(np.arange(100), np.arange(0), np.arange(100, N)))

    assert len(next(folds(data, Given(), 0, "data")).test) == 500
    assert split_note(data, Given(), 0, "data").endswith("flatter the scores: 100.")


@pytest.mark.parametrize(
    ("roles", "cause"),
    [
        ({"time": TIME}, "its row 1 is not later than row 596"),
        ({"groups": GROUPS}, "rows 98 and 1 are of one group, and lie in the training and the test part"),
    ],
)
@pytest.mark.parametrize("protocol", [Alternating(), Given()], ids=lambda protocol: protocol.use)
def test_a_split_that_breaks_time_or_groups_is_refused(data, protocol, roles, cause):
    (split,) = Alternating().splits(data, None)

    with pytest.raises(imbfw.ImbfwError, match=cause):
        list(folds(replace(data, split=split, **roles), protocol, 0, "data"))


@pytest.mark.parametrize("protocol", [Holdout(), CrossValidation(folds=2)], ids=lambda protocol: protocol.use)
@pytest.mark.parametrize("role", ["time", "groups"])
def test_a_single_time_or_group_is_named_as_the_cause(data, protocol, role):
    with pytest.raises(imbfw.ImbfwError, match=r"1 different (time|group),|1 groups? cannot"):
        list(folds(replace(data, **{role: np.zeros(N, int)}), protocol, 0, "data"))


def test_rolling_starts_once_two_classes_have_occurred_and_the_last_test_sees_every_edge(data):
    data = replace(data, labels=np.where(np.arange(N) < 150, 0, data.labels), time=TIME)

    found = list(folds(data, CrossValidation(folds=5), 0, "data"))

    assert [(len(fold.train), len(fold.test.view)) for fold in found] == [(n, n + 100) for n in (200, 300, 400, 500)]
    assert found[-1].test.view.edge_list is data.edge_list


def test_features_from_the_whole_graph_are_not_used_with_time(data):
    (fold,) = folds(replace(data, time=TIME, structural_features=True), Holdout(), 0, "data")

    assert np.ptp(fold.train.view.features) == np.ptp(fold.train.view.cells.values) == 0


def test_the_run_says_how_many_rows_time_and_groups_cost(as_dataset, data):
    data, notes = replace(data, time=TIME, groups=GROUPS), []

    class Notes(Listener):
        note = notes.append

    with listening(Notes()):
        imbfw.run(imbfw.Pipeline(datasets=[as_dataset(data)], methods=[KNN()]))

    used = sum(map(len, rows_of(next(folds(data, Holdout(), 0, "fixed")))))
    assert f"To keep both, {N - used} of 600 labelled rows are left out." in notes[-1]
