from contextlib import nullcontext

import pytest
import torch

from imbfw import _native
from imbfw.core import ops
from imbfw.core.base.errors import ImbfwError
from imbfw.core.ops import cuda


@pytest.fixture(params=ops.instruction_sets(), scope="module")
def instruction_set(request):
    """Runs a test on every instruction set that this CPU has."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IMBFW_ISA", request.param)
        yield request.param


@pytest.fixture
def on_thread_counts(monkeypatch):
    """Gives the results of a function on 1, 2 and 5 threads."""

    def results(function):
        for count in (1, 2, 5):
            monkeypatch.setenv("OMP_NUM_THREADS", str(count))
            yield function()

    return lambda function: list(results(function))


@pytest.fixture(scope="session")
def gpu():
    """Skips a test where CUDA cannot be used."""
    try:
        ops.check_device("cuda")
    except ImbfwError:
        pytest.skip("CUDA cannot be used here; `make test-gpu` runs these")
    return "cuda"


@pytest.fixture(params=["cuda-on-host", "gpu"])
def kernel_device(request, monkeypatch):
    """A device whose tensors go to the CUDA kernels. Without a GPU, the host runs their source thread by thread."""
    if request.param == "gpu":
        return request.getfixturevalue("gpu")

    def allocate(size):
        return torch.full((size,), 0xA5, dtype=torch.uint8)

    monkeypatch.setattr(cuda, "holds", torch.is_tensor)
    monkeypatch.setattr(
        cuda, "stream_on", lambda _: nullcontext(_native.cuda.Stream(-1, 0, cuda.SCRATCH_BYTES, allocate))
    )
    return "cpu"
