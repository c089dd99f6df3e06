"""The native graph ops against hand-worked cases and their plain-torch twins in float64."""

import pickle

import numpy as np
import pytest
import scipy.sparse
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from imbfw.core import ops
from imbfw.core.base.errors import ImbfwError

quick = settings(max_examples=25)
seeds = st.integers(0, 2**32)
rates = st.sampled_from([0.0, 0.1, 0.6])
widths = st.sampled_from([1, 3, 7, 15, 16, 17, 40, 64, 70, 150, 300])
heights = st.sampled_from([0, 1, 5, 97, 700])


def sparse(rows, columns, seed=0, density=0.05):
    """Signed values, with an empty row and a full one."""
    rng = np.random.default_rng(seed)
    present = rng.random((rows, columns)) < density
    present[:1], present[1:2] = True, False
    return ops.SparseMatrix(scipy.sparse.csr_array(rng.normal(size=(rows, columns)) * present))


def result_and_gradients(op, shapes, seed=0, dtype=torch.float32):
    rng = torch.Generator().manual_seed(seed)
    inputs = [torch.randn(shape, generator=rng).to(dtype).requires_grad_() for shape in shapes]
    out = op(*inputs)
    return [out.detach(), *torch.autograd.grad(out, inputs, torch.randn(out.shape, generator=rng).to(dtype))]


def assert_matches_float64(op, shapes, seed):
    expected = result_and_gradients(op, shapes, seed, torch.float64)
    for found, wanted in zip(result_and_gradients(op, shapes, seed), expected, strict=True):
        size = float(wanted.abs().max()) if wanted.numel() else 0.0
        torch.testing.assert_close(found.double(), wanted, rtol=0, atol=2e-5 * max(size, 1.0))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_hand_worked_cases(instruction_set, dtype):
    def tensor(values):
        return torch.tensor(values, dtype=dtype)

    matrix = ops.SparseMatrix(scipy.sparse.csr_array([[1, -2], [0, 0], [0, 3]]))
    dense, bias = tensor([[1, 2], [3, 4]]), tensor([10, 20])

    assert ops.propagate(matrix, dense, bias).tolist() == [[5, 14], [10, 20], [19, 32]]
    assert ops.linear(matrix, dense, relu=True).tolist() == [[1, 2], [0, 0], [9, 12]]
    assert ops.linear(tensor([[-1, 2]]), dense, bias, relu=True).tolist() == [[16, 28]]
    evenly = ops.attend(matrix, dense[:, None], tensor([[900], [900]]), tensor([[1], [2], [3]]), bias)
    assert evenly.tolist() == [[12, 23], [10, 20], [13, 24]]


@quick
@given(heights, st.sampled_from([1, 30, 400]), widths, seeds)
def test_propagate_matches_float64(instruction_set, rows, columns, width, seed):
    matrix = sparse(rows, columns, seed)
    assert_matches_float64(lambda *tensors: ops.propagate(matrix, *tensors), [(columns, width), (width,)], seed)


@quick
@given(st.sampled_from([(1, 1), (600, 40), (3, 7000), (7000, 3)]), widths, st.booleans(), rates, seeds)
def test_sparse_linear_matches_float64(instruction_set, shape, width, relu, rate, seed):
    x = sparse(*shape, seed, density=0.6)

    def op(*tensors):
        return ops.linear(x, *tensors, relu=relu, dropout=rate, seed=seed)

    assert_matches_float64(op, [(shape[1], width), (width,)], seed)


@quick
@given(heights, widths, widths, st.booleans(), rates, seeds)
def test_dense_linear_matches_float64(instruction_set, rows, inputs, outputs, relu, rate, seed):
    def op(*tensors):
        return ops.linear(*tensors, relu=relu, dropout=rate, seed=seed)

    assert_matches_float64(op, [(rows, inputs), (inputs, outputs), (outputs,)], seed)


@quick
@given(heights, st.sampled_from([1, 90]), st.sampled_from([1, 3, 8, 19]), st.sampled_from([1, 7, 8, 33]), rates, seeds)
def test_attend_matches_float64(instruction_set, targets, sources, heads, width, rate, seed):
    matrix = sparse(targets, sources, seed)

    def op(*tensors):
        return ops.attend(matrix, *tensors, dropout=rate, seed=seed)

    assert_matches_float64(op, [(sources, heads, width), (sources, heads), (targets, heads), (heads * width,)], seed)


def test_thread_count_changes_no_bit(instruction_set, on_thread_counts):
    graph, features = sparse(1500, 1500, density=0.01), sparse(1500, 300)

    def network(first, second, bias, sources, targets):
        hidden = ops.propagate(graph, ops.linear(features, first, dropout=0.5, seed=1), bias)
        values = ops.linear(hidden, second, bias, relu=True, dropout=0.5, seed=2).view(1500, 8, 8)
        return ops.attend(graph, values, sources, targets, bias, dropout=0.5, seed=3)

    shapes = [(300, 64), (64, 64), (64,), (1500, 8), (1500, 8)]
    first, *others = on_thread_counts(lambda: result_and_gradients(network, shapes))
    for other in others:
        torch.testing.assert_close(other, first, rtol=0, atol=0)


def test_dropout_masks_have_the_rate_and_are_independent():
    masks = [ops.linear(torch.ones(4000, 64), torch.eye(64), dropout=0.75, seed=seed).numpy() for seed in (0, 1)]

    assert set(np.unique(masks)) == {0, 4}
    assert np.mean(masks) == pytest.approx(1, abs=0.01)
    between_columns = np.corrcoef(np.hstack([*masks, np.roll(masks[0], 1, axis=0)]).T) - np.eye(192)
    assert np.abs(between_columns).max() < 0.08


def test_strided_tensors_and_gradients_are_read_correctly():
    def op(x, weight):
        return ops.linear(x.T, weight[::2]).T

    assert_matches_float64(op, [(6, 9), (12, 5)], seed=0)


def test_sparse_matrix_is_a_canonical_copy_that_pickles():
    source = scipy.sparse.csr_array(([1.0, 2.0, 4.0], [1, 0, 1], [0, 3]), (1, 2))
    matrix = ops.SparseMatrix(source)
    source.data[:] = 0

    assert ops.propagate(matrix, torch.eye(2)).tolist() == [[2, 5]]
    assert pickle.loads(pickle.dumps(matrix)).to_scipy().data.tolist() == [2, 5]


def test_borrowed_rows_may_be_unsorted_and_repeat():
    matrix = ops.SparseMatrix.from_csr([0, 3, 3, 4], [1, 0, 1, 0], [1, 2, 4, 8], 2)

    assert ops.propagate(matrix, torch.eye(2)).tolist() == [[2, 5], [0, 0], [8, 0]]
    assert_matches_float64(lambda weight: ops.linear(matrix, weight, dropout=0.5, seed=1), [(2, 3)], seed=0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ops.SparseMatrix(np.eye(2)), "scipy sparse"),
        (lambda: ops.SparseMatrix(scipy.sparse.csr_array([[1e300]])), "too large for float32"),
        (lambda: ops.SparseMatrix(scipy.sparse.csr_array(([1.0], [7], [0, 1]), (1, 2))), "not a valid sparse"),
        (lambda: ops.SparseMatrix.from_csr([0, 1], [2**32], [1], 2), "indices must be at least 0 and below 2"),
        (lambda: ops.SparseMatrix.from_csr([0, 2], [0], [1], 2), "indptr must rise"),
        (lambda: ops.SparseMatrix.from_csr([0, 1], [0], [], 2), "values must have the shape"),
        (lambda: ops.propagate(torch.eye(2), torch.eye(2)), "SparseMatrix"),
        (lambda: ops.propagate(sparse(2, 3), torch.eye(2)), r"dense must have shape \[3, any\], got \[2, 2\]"),
        (lambda: ops.propagate(sparse(2, 2), np.eye(2)), "dense torch tensor"),
        (lambda: ops.linear(torch.eye(2), torch.eye(2), torch.ones(3)), "bias must have shape"),
        (lambda: ops.linear(torch.eye(2), torch.eye(2).double()), "one floating-point type"),
        (lambda: ops.linear(torch.eye(2), torch.eye(2), dropout=1), "dropout must be"),
        (lambda: ops.attend(sparse(3, 2), torch.ones(2, 2, 1), torch.eye(2), torch.eye(2)), "target_scores"),
        (lambda: ops.Adam([], lr=-1), "at least 0"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ImbfwError, match=message):
        call()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_adam_follows_torch(instruction_set, dtype):
    rng = torch.Generator().manual_seed(0)
    ours = [torch.randn(shape, generator=rng, dtype=dtype, requires_grad=True) for shape in [(300, 67), (3,), ()]]
    theirs = [each.detach().clone().requires_grad_() for each in ours]
    adam, reference = ops.Adam(ours, 0.01, 0.1), torch.optim.Adam(theirs, 0.01, weight_decay=0.1)

    for step in range(20):
        adam.lr = reference.param_groups[0]["lr"] = 0.01 / (1 + step)
        for mine, other in list(zip(ours, theirs, strict=True))[: 2 + step % 2]:  # the last often has no gradient
            other.grad = torch.randn(other.shape, generator=rng, dtype=dtype)
            mine.grad = other.grad.clone()
        adam.step()
        reference.step()
        reference.zero_grad()

    torch.testing.assert_close(ours, theirs)
    assert [each.grad for each in ours] == [None] * 3


def test_weight_decay_leaves_no_denormals_and_the_caller_keeps_them(instruction_set):
    unused = torch.full((20,), 0.01, requires_grad=True)
    adam = ops.Adam([unused], 0.01, 5e-4)
    for _ in range(2500):
        unused.grad = torch.zeros(20)
        adam.step()

    size = unused.detach().abs()
    assert ((size == 0) | (size >= torch.finfo().tiny)).all()
    assert np.float32(1e-30) * np.float32(1e-10) > 0
