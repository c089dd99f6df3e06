"""The environment, the thread pool and what importing costs."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from imbfw import _native
from imbfw.core import ops
from imbfw.core.base.errors import ImbfwError
from imbfw.core.ops import machine


def printed_by(script):
    start = "import os, signal, sys, numpy as np\nfrom imbfw.core import ops\nx = np.random.rand(900, 20)\n"
    environment = os.environ | {"OMP_NUM_THREADS": "3"}
    done = subprocess.run([sys.executable, "-c", start + script], env=environment, capture_output=True, timeout=60)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().strip()


def test_thread_count_follows_the_environment(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    default = ops.thread_count()

    for setting, count in [("3", 3), ("4,2", 4), ("0", default), ("many", default)]:
        monkeypatch.setenv("OMP_NUM_THREADS", setting)
        assert ops.thread_count() == count


@pytest.mark.parametrize(
    ("groups", "files", "cpus"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "5000 100000"}, 1),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "max 100000", "c/cpu.max": "1 1"}, 3),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "100000 50000"}, 2),
        ("3:cpuset:/\n2:cpu,cpuacct:/docker/a\n0::/", {"cpu/cpu.cfs_quota_us": 400, "cpu/cpu.cfs_period_us": 100}, 4),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100}, None),
        ("0::/", {"cpu.max": "max 100000"}, None),
    ],
)
def test_the_cpu_quota_is_the_tightest_of_the_control_groups(tmp_path, groups, files, cpus):
    unlimited = _native.cpu_quota(str(tmp_path))
    for name, text in ({"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{key}": files[key] for key in files}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")

    assert _native.cpu_quota(str(tmp_path)) == (cpus or unlimited)
    assert unlimited > 4


def test_instruction_set_can_be_forced(instruction_set):
    assert ops.build_info()["instruction set"] == instruction_set


def test_unknown_instruction_set_is_refused(monkeypatch):
    monkeypatch.setenv("IMBFW_ISA", "mmx")

    with pytest.raises(ImbfwError, match=r"can run only: .*baseline"):
        ops.knn(np.eye(3), 1)


@pytest.mark.parametrize(
    ("device", "gpus", "build", "torch_cuda", "missing"),
    [
        ("cuda", 0, "nvcc", "13.0", {"No NVIDIA GPU"}),
        ("cuda:1", 1, "nvcc", "13.0", {"no GPU 1"}),
        ("cuda", 1, "", "13.0", {"imbfw was built without"}),
        (torch.device("cuda:0"), 1, "nvcc", None, {"torch was built without"}),
        ("cuda", 0, "", None, {"No NVIDIA GPU", "imbfw was built without", "torch was built without"}),
        ("gpu", 1, "nvcc", "13.0", {"must be"}),
    ],
)
def test_an_unusable_device_is_refused_with_just_what_is_missing(monkeypatch, device, gpus, build, torch_cuda, missing):
    monkeypatch.setattr(machine, "_gpu_count", lambda: gpus)
    monkeypatch.setattr(machine, "_missing_for_cuda", machine._missing_for_cuda.__wrapped__)
    monkeypatch.setattr(_native.cuda, "build", build)
    monkeypatch.setattr(torch.version, "cuda", torch_cuda)

    with pytest.raises(ImbfwError) as refusal:
        ops.check_device(device)

    causes = ["No NVIDIA GPU", "no GPU 1", "imbfw was built without", "torch was built without", "must be"]
    assert {cause for cause in causes if cause in str(refusal.value)} == missing


def test_python_threads_share_the_pool_and_an_index(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    x = np.random.default_rng(0).normal(size=(700, 20))
    index = ops.Index(x)

    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(lambda _: index.search(None, 5), range(40)))

    np.testing.assert_equal(found, [ops.knn(x, 5)] * 40)


def test_a_forked_child_can_search():
    script = """
before = ops.knn(x, 5).indices
if os.fork() == 0:
    signal.alarm(30)
    os._exit(7 if (ops.knn(x, 5).indices == before).all() else 1)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert printed_by(script) == "7"


def test_ctrl_c_stops_a_search_of_hours_and_leaves_the_pool_usable():
    script = """
large = np.random.rand(100_000, 20)
signal.signal(signal.SIGALRM, signal.default_int_handler)
try:
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    ops.knn(large, 1, "minkowski", p=3)
except KeyboardInterrupt:
    print(ops.knn(x, 5).indices.shape)
"""
    assert printed_by(script) == "(900, 5)"


def test_searching_and_counting_import_neither_torch_nor_scipy():
    script = """
ops.check_device("cpu")
ops.occurrence_counts(ops.knn(x, 5).indices, [0] * 900, 1)
print([name for name in ("torch", "scipy") if name in sys.modules])
"""
    assert printed_by(script) == "[]"
