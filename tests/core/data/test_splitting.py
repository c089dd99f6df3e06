import numpy as np
import pytest

from imbfw.core.base.seeds import generator
from imbfw.core.data.dataset import Data
from imbfw.core.data.edges import Edges
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.data.splitting import Splitter, inner_splits
from imbfw.core.data.stratify import stratified_folds, stratified_parts
from imbfw.core.data.task import Part, Task


def part_of(labels, **roles):
    labels = np.unique(labels, return_inverse=True)[1]
    classes = tuple(map(str, range(labels.max() + 1)))
    data = Data(features=np.arange(len(labels))[:, None], labels=labels, classes=classes, **roles)
    return Part.whole(data.view()).with_labels(labels, len(classes))


def awkward_part(seed):
    """Tiny classes, ties, gaps in time, and groups of any size."""
    rng = generator(seed)
    n = rng.integers(2, 200)
    time = np.where(rng.random(n) < 0.02, np.nan, rng.integers(0, rng.integers(1, 50), n))
    groups = rng.zipf(1.5, n) % rng.integers(1, 60)
    return part_of(rng.geometric(0.6, n), time=time if seed % 2 else None, groups=groups if seed % 4 > 1 else None)


def assert_apart(view, earlier, later):
    assert len(earlier)
    assert len(later)
    assert not set(earlier) & set(later)
    assert view.time is None or view.time[earlier].max() < view.time[later].min()
    assert view.groups is None or not set(view.groups[earlier]) & set(view.groups[later])


def test_inner_splits_respect_time_and_groups():
    for seed in range(200):
        part = awkward_part(seed)
        pairs = inner_splits(part, 4, generator(seed))
        for kept, left in pairs:
            assert_apart(part.view, kept, left)
        scored = [row for _, left in pairs for row in left]
        assert len(scored) == len(set(scored))
        assert part.view.time is not None or not pairs or len(scored) == len(part)


def test_inner_tasks_train_on_every_class_and_respect_time_and_groups():
    for seed in range(200):
        whole = Task(awkward_part(seed), weights=np.arange(200.0))
        for task in [*whole.folds(3), whole.with_validation()]:
            trained = task.train.view.ids[task.train.rows]
            assert task.train.class_sizes.all()
            assert task.train.labels.tolist() == whole.train.labels[trained].tolist()
            if task is not whole:
                assert task.weights.tolist() == trained.tolist()
                assert_apart(whole.train.view, trained, task.validation.rows)


def test_without_roles_the_draws_are_the_stratified_ones():
    part = part_of(np.arange(50) % 3)
    assigned = stratified_folds(part.labels, 4, generator(0))

    for fold, (_, left) in enumerate(inner_splits(part, 4, generator(0))):
        assert left.tolist() == np.flatnonzero(assigned == fold).tolist()
    _, held = stratified_parts(part.labels, (0.8, 0.2), generator(0, "validation"))
    assert Task(part).with_validation().validation.rows.tolist() == held.tolist()


def test_folds_roll_forward():
    part = part_of([0, 1] * 3, time=np.array([30.0, 30, 10, 10, 20, 20]))

    pairs = [(kept.tolist(), left.tolist()) for kept, left in inner_splits(part, 2, generator(0))]

    assert pairs == [([2, 3], [4, 5]), ([2, 3, 4, 5], [0, 1])]


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [([90, 5, 5], [90, 5, 5]), ([5, 5, 90], [5, 5, 90]), ([50, 50], [50, 0, 50]), ([9], [9, 0, 0])],
)
def test_few_distinct_times_still_fill_training_and_test(sizes, expected):
    time = np.repeat(np.arange(len(sizes), dtype=float), sizes)

    parts = Splitter(np.zeros(len(time), int), time).parts((0.6, 0.2, 0.2), generator(0))

    assert list(map(len, parts)) == expected


@pytest.mark.parametrize("shares", [(0.6, 0.2, 0.2), (0.8, 0, 0.2), (0.2,) * 5])
def test_groups_keep_the_shares_of_a_rare_class(shares):
    rng = generator(0)
    groups = rng.integers(0, 1000, 10_000)
    labels = ((groups < 80) & (rng.random(10_000) < 0.4)).astype(int)

    parts = Splitter(labels, groups=groups).parts(shares, rng)

    for rows, share in zip(parts, shares, strict=True):
        assert np.bincount(labels[rows], minlength=2) / np.bincount(labels) == pytest.approx(share, abs=0.02)


def test_lasting_groups_are_shared_out_and_passing_ones_cost_no_training_row():
    time, labels = np.arange(1000.0), np.zeros(1000, int)

    lasting = Splitter(labels, time, np.arange(1000) % 50).parts((0.8, 0.2), generator(0))
    passing = Splitter(labels, time, (np.arange(1000) + 5) // 10).parts((0.8, 0.2), generator(0))

    assert list(map(len, lasting)) == [640, 40]
    assert list(map(len, passing)) == [800, 195]


def test_an_inner_task_trains_without_later_nodes_and_edges():
    ends = np.array([[0, 1, 2, 0], [1, 2, 4, 1]])
    edges = Edges(ends, time=np.array([1.0, 9, 2, 8]))
    part = part_of([0, 1, 0, 1, 0], time=np.arange(5.0), graph=Neighbourhood.from_edges(ends, 5), edge_list=edges)

    view = Task(part).with_validation().train.view

    assert view.ids.tolist() == [0, 1, 2, 3]
    assert view.edge_list.ends.tolist() == [[0], [1]]
    assert view.graph.indices.tolist() == [1, 0]
