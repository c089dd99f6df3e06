"""Limits on other libraries' threads, set from several Python threads that overlap."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from imbfw.core.ops import threads
from imbfw.core.training import trainer


def blas_threads():
    return max(library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas")


@pytest.fixture(params=["blas", "torch"])
def library(request):
    """A limit, and what reads the count, which starts at 3."""
    if request.param == "blas":
        with ThreadPoolExecutor(1) as setter:  # whose control of OpenBLAS ends with it
            limit = setter.submit(threadpool_limits, 3, "blas").result()
        yield threads.repeatable, blas_threads
        with limit:
            return
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield trainer.repeatable, torch.get_num_threads
    torch.set_num_threads(before)


@pytest.mark.parametrize("leaving", [(0, 1), (1, 0)])
def test_the_limit_holds_for_each_thread_and_ends_with_the_last(library, leaving):
    repeatable, count = library
    generator = torch.get_rng_state()
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second, ThreadPoolExecutor(1) as later:
        users, stacks = [first, second], [ExitStack(), ExitStack()]
        for user, stack in zip(users, stacks, strict=True):
            user.submit(stack.enter_context, repeatable()).result()

        for index in leaving:
            assert users[index].submit(count).result() == 1
            users[index].submit(stacks[index].close).result()

        assert [count(), *(user.submit(count).result() for user in (first, second, later))] == [3] * 4
    assert torch.equal(torch.get_rng_state(), generator)


def test_the_limit_outlasts_one_within_it_and_ends_at_an_error(library):
    repeatable, count = library

    with pytest.raises(KeyError), repeatable():
        with repeatable():
            pass
        assert count() == 1
        raise KeyError

    assert count() == 3


def test_the_limit_reaches_the_threads_that_share_the_work(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")

    with threadpool_limits(3, "blas"), threads.repeatable():
        assert threads.in_threads(lambda _: blas_threads(), range(4)) == [1] * 4
