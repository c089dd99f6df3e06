import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from imbfw.core import ops
from imbfw.core.base.errors import ImbfwError
from imbfw.core.ops import cuda

containers = pytest.mark.parametrize("container", [np.array, np.int32, np.int8, torch.tensor])
class_counts = st.sampled_from([1, 3, 16, 17, 127, 128])
seeds = st.integers(0, 2**32)


def tally(rows, labels, shape):
    counts = np.zeros(shape, np.int64)
    np.add.at(counts, (rows[labels >= 0], labels[labels >= 0]), 1)
    return counts


def skewed(rng, rows, size):
    return rng.permutation(rows)[(rows * rng.random(size) ** 20).astype(int)]


@containers
def test_occurrences_go_to_the_class_of_the_list_owner(container):
    lists, labels = container([[1, 1], [0, 1], [0, 3], [0, 2]]), container([0, 0, 1, -1])

    counts = ops.occurrence_counts(lists, labels, 2)

    assert counts.tolist() == [[1, 1], [3, 0], [0, 0], [0, 1]]
    assert type(counts) is type(lists)
    assert ops.occurrence_counts(lists[:1], labels[:1], 1, n_rows=3).tolist() == [[0], [2], [0]]


@containers
def test_histogram_counts_repeats_and_loops_but_not_the_unlabelled(container):
    indices = container([0, 1, 1, 2, 1])

    counts = ops.label_histogram(container([0, 4, 4, 5]), indices, container([1, 0, -1]), 2)

    assert counts.tolist() == [[2, 1], [0, 0], [1, 0]]
    assert type(counts) is type(indices)


@settings(max_examples=30)
@given(st.sampled_from([0, 1, 50, 9000]), st.sampled_from([0, 1, 40]), st.sampled_from([1, 700]), class_counts, seeds)
def test_occurrences_match_numpy_with_hubs(owners, k, rows, classes, seed):
    rng = np.random.default_rng(seed)
    lists, labels = skewed(rng, rows, (owners, k)), rng.integers(-1, classes, owners)

    found = ops.occurrence_counts(lists, labels, classes, rows)

    np.testing.assert_array_equal(found, tally(lists.ravel(), labels.repeat(k), (rows, classes)), strict=True)


@settings(max_examples=30)
@given(st.sampled_from([1, 3, 5000]), st.sampled_from([0, 9, 2**16 + 1, 300_000]), class_counts, seeds)
def test_histogram_matches_numpy_with_giant_and_empty_rows(rows, entries, classes, seed):
    rng = np.random.default_rng(seed)
    owners, indices, labels = (
        np.sort(skewed(rng, rows, entries)),
        skewed(rng, 99, entries),
        rng.integers(-1, classes, 99),
    )

    found = ops.label_histogram(np.searchsorted(owners, np.arange(rows + 1)), indices, labels, classes)

    np.testing.assert_array_equal(found, tally(owners, labels[indices], (rows, classes)), strict=True)


refusals = pytest.mark.parametrize(
    ("op", "arguments", "message"),
    [
        (ops.occurrence_counts, ([[2], [0]], [0, 0], 1), "indices must be at least 0 and below 2, but one is 2"),
        (ops.occurrence_counts, ([[-1], [0]], [-1, 0], 1), "indices must be"),
        (ops.occurrence_counts, ([[1], [0]], [0, 1], 1), "labels must be at least -1 and below 1, but one is 1"),
        (ops.occurrence_counts, ([[0]], np.uint64([2**64 - 1]), 1), "labels must be"),
        (ops.occurrence_counts, ([[1], [0]], [0], 1), "one entry for each of the 2 rows"),
        (ops.occurrence_counts, ([[0.5]], [0], 1), "must hold integers"),
        (ops.occurrence_counts, ([[0]], [0], 0), "n_classes must be at least 1"),
        (ops.label_histogram, ([0, 1], [1], [0], 1), "indices must be"),
        (ops.label_histogram, ([0, 1], [0], [-2], 1), "labels must be"),
        (ops.label_histogram, ([0, 2, 1], [0], [0], 1), "indptr must rise"),
        (ops.label_histogram, ([0, 2], [0], [0], 1), "indptr must rise"),
        (ops.label_histogram, ([0], [0], [0], 1), "indptr must rise"),
        (ops.label_histogram, ([1, 1], [0], [0], 1), "indptr must rise"),
        (ops.label_histogram, ([], [], [], 1), "indptr must rise"),
    ],
)


@refusals
def test_bad_input_is_refused(op, arguments, message):
    with pytest.raises(ImbfwError, match=message):
        op(*arguments)


@refusals
def test_cuda_refuses_the_same(kernel_device, op, arguments, message):
    with pytest.raises(ImbfwError, match=message):
        op(*[torch.tensor(array, device=kernel_device) for array in arguments[:-1]], arguments[-1])


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
@pytest.mark.parametrize(
    ("owners", "k", "rows", "classes"),
    [(0, 3, 1, 1), (5, 0, 9, 2), (1, 9001, 700, 3), (9000, 7, 700, 128), (50, 256, 9, 2)],
)
def test_cuda_occurrences_equal_the_cpu(kernel_device, dtype, owners, k, rows, classes):
    rng = np.random.default_rng(0)
    lists, labels = skewed(rng, rows, (owners, k)), rng.integers(-1, classes, owners)
    placed = torch.tensor(lists, dtype=dtype, device=kernel_device)

    found = cuda.occurrence_counts(placed, labels, classes, rows)

    np.testing.assert_array_equal(found.cpu(), ops.occurrence_counts(lists, labels, classes, rows))
    assert torch.equal(ops.occurrence_counts(placed, labels, classes, rows), found)


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
@pytest.mark.parametrize(
    ("rows", "entries", "classes"), [(0, 0, 1), (3, 0, 2), (1, 8192, 3), (5000, 9, 17), (5000, 60_001, 128)]
)
def test_cuda_histogram_equals_the_cpu_with_giant_and_empty_rows(kernel_device, dtype, rows, entries, classes):
    rng = np.random.default_rng(0)
    indptr = np.searchsorted(np.sort(skewed(rng, rows, entries)), np.arange(rows + 1))
    arrays = indptr, skewed(rng, 99, entries), rng.integers(-1, classes, 99)
    placed = [torch.tensor(array, dtype=dtype, device=kernel_device) for array in arrays]

    found = cuda.label_histogram(*placed, classes)

    np.testing.assert_array_equal(found.cpu(), ops.label_histogram(*arrays, classes))
    assert torch.equal(ops.label_histogram(*placed, classes), found)
