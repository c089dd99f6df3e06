"""Search against hand-worked cases and brute force.

`distances` is checked against an independent float64 formula. Every search must then equal a stable sort of it, bit
for bit, which leaves no tolerance for a wrong neighbour to hide in.
"""

import pickle

import numpy as np
import pytest
import scipy.sparse
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from imbfw import _native
from imbfw.core import ops
from imbfw.core.base.errors import ImbfwError
from imbfw.core.ops import cuda, neighbours

METRICS = ["manhattan", "euclidean", "cosine"]


@pytest.fixture(autouse=True, scope="module")
def sparse_stays_sparse():
    """Or most of the sparse cases here would never reach the inverted index."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(neighbours, "DENSE_FROM", 2)
        yield


def with_wild_rows(rng, shape):
    x = rng.normal(size=shape)
    x[::17] *= 10.0 ** rng.choice([-200, -9, 3, 9, 200], size=(len(x[::17]), 1))
    return x


def around_centres(rng, shape, spread):
    return rng.normal(size=(7, shape[1]))[rng.integers(7, size=shape[0])] + spread * rng.normal(size=shape)


DATA = {
    "normal": lambda rng, shape: rng.normal(size=shape).astype(np.float32),
    "shifted float32": lambda rng, shape: (rng.normal(size=shape) + 1e4).astype(np.float32),
    "shifted float64": lambda rng, shape: rng.normal(size=shape) + 1e8,
    "tiny float32": lambda rng, shape: (rng.normal(size=shape) * 1e-41).astype(np.float32),
    "huge float32": lambda rng, shape: (rng.uniform(-1, 1, shape) * 3e38).astype(np.float32),
    "tiny float64": lambda rng, shape: rng.normal(size=shape) * 10.0 ** rng.choice([-160, -300, -321]),
    "huge float64": lambda rng, shape: rng.uniform(-1, 1, shape) * 10.0 ** rng.choice([160, 300, 308]),
    "binary": lambda rng, shape: rng.random(shape) < 0.1,
    "counts": lambda rng, shape: rng.poisson(2 / shape[1], shape),
    "signs": lambda rng, shape: rng.choice([-1.0, 0.0, 1.0], shape, p=[0.05, 0.9, 0.05]),
    "repeated": lambda rng, shape: around_centres(rng, shape, 0),
    "tight clusters": lambda rng, shape: around_centres(rng, shape, 10.0 ** rng.integers(-9, 0)),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape).astype(np.float32),
    "uneven columns": lambda rng, shape: rng.normal(size=shape) * 10.0 ** rng.integers(-4, 5, shape[1]),
    "sorted": lambda rng, shape: np.sort(rng.normal(size=shape), axis=0),
    "wild rows": with_wild_rows,
}


def assert_exact(found, block, k, own_rows=None):
    """`own_rows` says which row each query is, where it may not be its own neighbour."""
    if own_rows is not None:
        block[np.arange(len(block)), own_rows] = np.nan  # sorts last
    order = np.argsort(block, axis=1, kind="stable")[:, :k]
    np.testing.assert_array_equal(found[1], order, strict=True)
    np.testing.assert_array_equal(found[0], np.take_along_axis(block, order, axis=1), strict=True)


@pytest.mark.parametrize("container", [np.array, np.float32, scipy.sparse.csr_matrix, torch.tensor])
@pytest.mark.parametrize(
    ("metric", "p", "from_first_and_last", "indices"),
    [
        ("manhattan", 2, [[3, 4, 7], [3, 4, 7]], [[1, 2, 3], [0, 3, 2], [3, 0, 1], [2, 1, 0]]),
        ("euclidean", 2, [[3, 4, 5], [3, 4, 5]], [[1, 2, 3], [0, 3, 2], [3, 0, 1], [2, 1, 0]]),
        ("cosine", 2, [[1, 1, 1], [0.2, 0.4, 1]], [[1, 2, 3], [3, 0, 2], [3, 0, 1], [2, 1, 0]]),
        ("minkowski", 3, [[3, 4, 91 ** (1 / 3)]] * 2, [[1, 2, 3], [0, 3, 2], [3, 0, 1], [2, 1, 0]]),
        ("minkowski", np.inf, [[3, 4, 4], [3, 4, 4]], [[1, 2, 3], [0, 2, 3], [3, 0, 1], [2, 0, 1]]),
    ],
)
def test_corners_of_a_rectangle(instruction_set, container, metric, p, from_first_and_last, indices):
    found = ops.knn(container([[0, 0], [3, 0], [0, 4], [3, 4]]), 3, metric, p=p)

    assert found.indices.tolist() == indices
    np.testing.assert_allclose(found.distances[[0, 3]].tolist(), from_first_and_last, rtol=1e-15)
    assert isinstance(found.distances, torch.Tensor if container is torch.tensor else np.ndarray)


@pytest.mark.parametrize("shift", [0, 1e8])
@pytest.mark.parametrize("scale", [2.0**-800, 1, 2.0**800])
@pytest.mark.parametrize(("metric", "p"), [("manhattan", 1), ("euclidean", 2), ("minkowski", 0.5), ("minkowski", 3)])
def test_distances_match_scipy_at_any_scale(instruction_set, metric, p, scale, shift):
    x = np.random.default_rng(0).normal(size=(40, 37)) + shift

    found = ops.distances(x * scale, x[:9] * scale, metric, p=p)

    np.testing.assert_allclose(found / scale, cdist(x[:9], x, "minkowski", p=p), rtol=1e-13)


@pytest.mark.parametrize("scale", [2.0**-800, 1, 2.0**800])
def test_cosine_matches_scipy_at_any_scale(instruction_set, scale):
    x = np.random.default_rng(0).normal(size=(40, 37))

    found = ops.distances(x * scale, x[:9], "cosine")

    np.testing.assert_allclose(found, cdist(x[:9], x, "cosine"), atol=1e-15)
    assert not found.diagonal().any()


@pytest.mark.parametrize("metric", [*METRICS, "minkowski"])
def test_distance_bits_depend_on_neither_container_nor_instruction_set(monkeypatch, metric):
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(50, 45)) * (rng.random((50, 45)) < 0.4)).astype(np.float32)
    expected = ops.distances(scipy.sparse.coo_array(x), x, metric, p=1.5)

    for name in ops.instruction_sets():
        monkeypatch.setenv("IMBFW_ISA", name)
        for rows in (x, x.astype(np.float64), np.asfortranarray(x)):
            np.testing.assert_array_equal(ops.distances(rows, scipy.sparse.csc_array(x), metric, p=1.5), expected)


@pytest.mark.parametrize("data", DATA)
@settings(max_examples=8)
@given(seed=st.integers(0, 2**32))
def test_search_equals_brute_force(instruction_set, data, seed):
    rng = np.random.default_rng([seed, *data.encode()])
    rows, columns = rng.choice([2, 63, 130, 333]), rng.choice([1, 2, 5, 13, 32, 67])
    k, metric = min(rng.choice([1, 5, 10, 30, 128]), rows - 1), str(rng.choice(METRICS))
    both = DATA[data](rng, (rows + 21, columns))
    x, queries = both[:rows], both[rows - 2 :]

    for container in (np.asarray, scipy.sparse.csr_array):
        assert_exact(ops.knn(container(x), k, metric), ops.distances(x, x, metric), k, np.arange(rows))
        assert_exact(ops.knn(container(x), k + 1, metric, queries), ops.distances(x, queries, metric), k + 1)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("data", DATA)
def test_queries_against_enough_rows_for_byte_codes(monkeypatch, data, metric):
    x = DATA[data](np.random.default_rng(0), (4200, 130))

    assert_exact(ops.knn(x, 2, metric, x[::100]), ops.distances(x, x[::100], metric), 2)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")  # for so few queries, the threads share the rows
    assert_exact(ops.knn(x, 2, metric, x[:5]), ops.distances(x, x[:5], metric), 2)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("data", ["normal", "binary", "heavy tails", "repeated", "tight clusters"])
def test_self_search_of_enough_rows_for_byte_codes(data, metric):
    x, checked = DATA[data](np.random.default_rng(0), (4000, 130)), np.arange(0, 4000, 40)

    found = [part[checked] for part in ops.knn(x, 1, metric)]

    assert_exact(found, ops.distances(x, x[checked], metric), 1, checked)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("columns", [3, 40])
def test_queries_far_from_the_rows_or_of_another_type(instruction_set, metric, columns):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, columns)).astype(np.float32)
    queries = rng.normal(size=(9, columns)) * np.array([0, 1e-300, 1e-9, 1, 30, 1e6, 1e15, 1e60, 1e300])[:, None]

    for rows in (x, scipy.sparse.csr_array(x)):
        assert_exact(ops.knn(rows, 5, metric, queries), ops.distances(x, queries, metric), 5)


@pytest.mark.parametrize("columns", [3, 40])
def test_threads_and_batches_change_nothing(on_thread_counts, columns):
    x = np.random.default_rng(0).integers(3, size=(1500, columns))
    index = ops.Index(x)

    first, *others = on_thread_counts(lambda: [ops.knn(x, 7), index.search(x[:300], 7)])

    np.testing.assert_equal(others, [first, first])
    np.testing.assert_array_equal(np.vstack([index.search(row[None], 7).indices for row in x[:300]]), first[1].indices)
    assert index.search(x[:0], 7).indices.shape == (0, 7)


@pytest.mark.parametrize("data", ["signs", "shifted float64", "huge float64"])
def test_sparse_rows_searched_as_dense_ones_lose_no_bit(monkeypatch, data):
    x = scipy.sparse.csr_array(DATA[data](np.random.default_rng(0), (90, 20)))
    expected = ops.knn(x, 5, queries=x[:9])
    monkeypatch.setattr(neighbours, "DENSE_FROM", 0)

    np.testing.assert_equal(ops.knn(x, 5, queries=x[:9]), expected)


def test_index_keeps_its_own_rows_and_pickles():
    x = np.array([[0.0], [1.0], [5.0]])
    index = ops.Index(x, "manhattan")
    x[:] = np.nan

    assert pickle.loads(pickle.dumps(index)).search([[4]], 3).distances.tolist() == [[1, 3, 4]]


refusals = pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": [[0, 1], [np.nan, 1], [2, 2]]}, "x has NaN or infinity in row 1"),
        ({"x": scipy.sparse.csr_array([[0, 1], [1, 1], [np.inf, 2]])}, "x has NaN or infinity in row 2"),
        ({"queries": np.float32([[0, -np.inf, 0]])}, "queries has NaN or infinity in row 0"),
        ({"x": scipy.sparse.csr_array(([1.0], [9], [0, 1, 1]), (2, 2))}, "not a valid sparse matrix"),
        ({"x": [1, 2, 3]}, "2-dimensional"),
        ({"x": [[1, 2], [3]]}, "rectangular"),
        ({"x": np.eye(3) * 1j}, "real numbers"),
        ({"x": np.empty((3, 0))}, "at least one row and column"),
        ({"queries": np.eye(2)}, "the 3 columns of x"),
        ({"k": 3}, "k must be below the number of rows"),
        ({"k": 4, "queries": np.eye(3)}, "k must be at most"),
        ({"k": 0}, "at least 1"),
        ({"k": 1.5}, "whole number"),
        ({"metric": "cosin"}, 'Did you mean "cosine"'),
        ({"metric": "minkowski", "p": np.nan}, "p must be"),
    ],
)


@refusals
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ImbfwError, match=message):
        ops.knn(**{"x": np.eye(3), "k": 1} | arguments)


@refusals
def test_cuda_refuses_the_same(kernel_device, arguments, message):
    def placed(value):
        try:
            return torch.tensor(value, device=kernel_device) if isinstance(value, list | np.ndarray) else value
        except ValueError:  # ragged
            return value

    with pytest.raises(ImbfwError, match=message):
        ops.knn(**{name: placed(value) for name, value in ({"x": np.eye(3), "k": 1} | arguments).items()})


def assert_cuda_equals_cpu(device, x, k, metric, queries=None):
    found = ops.knn(
        torch.tensor(x, device=device), k, metric, None if queries is None else torch.tensor(queries, device=device)
    )
    for part, expected in zip(found, ops.knn(x, k, metric, queries), strict=True):
        assert part.device.type == device
        np.testing.assert_array_equal(part.cpu().numpy(), expected, strict=True)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("data", DATA)
def test_cuda_search_equals_the_cpu(kernel_device, data, metric):
    rng = np.random.default_rng([*data.encode(), *metric.encode()])
    rows, columns, k = rng.choice([63, 129, 200]), rng.choice([1, 5, 32, 67]), rng.choice([1, 5, 10])
    both = DATA[data](rng, (rows + 21, columns))

    assert_cuda_equals_cpu(kernel_device, both[:rows], k, metric)
    assert_cuda_equals_cpu(kernel_device, both[:rows], k, metric, both[rows - 2 :])


@pytest.mark.parametrize("k", [1, 2, 21, 22, 64, 127, 128, 129, 512, 513, 1100, 2100])
def test_cuda_search_with_any_k_and_many_ties(kernel_device, k):
    x = np.random.default_rng(k).integers(4, size=(2100, 5))

    assert_cuda_equals_cpu(kernel_device, x, k, METRICS[k % 3], x[:3])


@pytest.mark.parametrize("metric", METRICS)
def test_cuda_search_when_lists_overflow_or_queries_are_far(kernel_device, metric):
    x = np.random.default_rng(0).normal(size=(1500, 6)).astype(np.float32)
    x[100:1400] = x[0]
    queries = np.vstack([x[:2], x[2:9] * np.array([0, 1e-300, 1e-9, 30, 1e15, 1e60, 1e300])[:, None]])

    assert_cuda_equals_cpu(kernel_device, x, 5, metric, queries)


def test_cuda_search_in_chunks_and_of_the_fewest_rows(kernel_device, monkeypatch):
    monkeypatch.setattr(cuda, "SCRATCH_BYTES", 1)
    x = np.random.default_rng(0).normal(size=(150, 4))

    assert_cuda_equals_cpu(kernel_device, x, 3, "euclidean")
    assert_cuda_equals_cpu(kernel_device, x[:2], 1, "cosine")
    assert_cuda_equals_cpu(kernel_device, x, 3, "manhattan", x[:0])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("data", ["normal", "shifted float64", "sorted", "heavy tails"])
def test_cuda_screen_leaves_few_pairs_to_measure(kernel_device, data, metric):
    x = torch.tensor(DATA[data](np.random.default_rng(0), (2048, 20)), device=kernel_device)
    found, indices = x.new_empty((16, 5), dtype=torch.float64), x.new_empty((16, 5), dtype=torch.int64)

    with cuda.stream_on(x.device) as stream:
        index = _native.cuda.Index(x, _native.MetricKind[metric], stream)
        measured = index.search(x[::128].contiguous(), found, indices, stream)

    too_fine = (data, metric) == ("shifted float64", "cosine")  # all distances are within float64's rounding
    assert 16 * 5 <= measured <= 16 * (2048 if too_fine else 60)


def test_cuda_index_takes_any_container_and_answers_in_kind(kernel_device):
    x = np.random.default_rng(0).integers(9, size=(40, 7))
    rows = torch.tensor(x.T, device=kernel_device).half().requires_grad_().T
    index = pickle.loads(pickle.dumps(ops.Index(rows, "cosine")))

    for queries in (x[:5], scipy.sparse.csr_array(x[:5])):
        np.testing.assert_equal(index.search(queries, 3), ops.knn(x, 3, "cosine", x[:5]))
    for metric in [*METRICS, "minkowski"]:
        block = ops.distances(rows, rows[:5], metric, p=3)
        assert block.device == rows.device
        np.testing.assert_array_equal(block.cpu().numpy(), ops.distances(x, x[:5], metric, p=3))
