"""What was built, and what of this machine the kernels use."""

import ctypes
import re
from functools import cache

from imbfw import _native
from imbfw.core.base.errors import ImbfwError

_NO_GPU = "No NVIDIA GPU was found: check `nvidia-smi`, the driver and CUDA_VISIBLE_DEVICES."


def thread_count() -> int:
    """The threads that a kernel would use now: `OMP_NUM_THREADS`, or else the CPUs and CPU quota of the process."""
    return _native.thread_count()


def instruction_sets() -> list[str]:
    """The values that `IMBFW_ISA` may take on this CPU, best first."""
    return _native.instruction_sets()


def cuda_status() -> str:
    """Whether the device "cuda" can be used, and if not, why. With no GPU this does not import torch."""
    if not _gpu_count():
        return _NO_GPU
    import torch

    return " ".join(_missing_for_cuda(0)) or f"Ready on {torch.cuda.get_device_name(0)}."


def check_device(device: object) -> None:
    """Refuse a device that cannot be used, saying what is missing and what to do. "cpu" does not import torch."""
    if (name := str(device)) == "cpu":
        return
    if not (match := re.fullmatch(r"cuda(?::(0|[1-9][0-9]{0,2}))?", name)):
        raise ImbfwError(f'The device must be "cpu", "cuda" or a numbered GPU such as "cuda:1", got {name!r}.')
    if missing := _missing_for_cuda(int(match[1] or 0)):
        raise ImbfwError(f'The device "{name}" cannot be used. {" ".join(missing)} Or use the device "cpu".')


@cache
def _missing_for_cuda(number: int) -> list[str]:
    import torch

    missing = []
    gpus = _gpu_count()
    if not gpus:
        missing.append(_NO_GPU)
    elif number >= gpus:
        missing.append(f"There is no GPU {number}: this machine has {gpus}, numbered from 0.")
    if not _native.cuda.build:
        missing.append("imbfw was built without CUDA: put the CUDA toolkit's nvcc on PATH and install imbfw again.")
    if torch.version.cuda is None:
        missing.append("This torch was built without CUDA: install a CUDA build, as pytorch.org describes.")
    if missing:
        return missing
    if not torch.cuda.is_available():
        return [f"The NVIDIA driver cannot run torch's CUDA {torch.version.cuda}: update the driver."]
    if torch.cuda.get_device_capability(number) < (8, 0):
        return [f"The {torch.cuda.get_device_name(number)} is too old: use a GPU of compute capability 8.0 or later."]
    with torch.cuda.device(number):
        problem = _native.cuda.problem(number)
    return [f"imbfw's kernels do not load ({problem}): update the driver, or build with its CUDA."] if problem else []


def _gpu_count() -> int:
    """Asks the driver, because a torch without CUDA sees no GPU whether or not there is one."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int(0)
    return 0 if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) else count.value


def build_info() -> dict[str, str]:
    """Facts about the native build, ready to print."""
    return {
        "compiler": _native.compiler,
        "instruction set": _native.instruction_set(),
        "usable instruction sets": ", ".join(instruction_sets()),
        "threads": str(thread_count()),
        "CUDA kernels": _native.cuda.build or "not built",
    }
