"""On a real Ray of a head and two worker nodes, which listen on loopback alone."""

import ipaddress
import os
import socket
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import imbfw

ray = pytest.importorskip("ray")

QUICK_TO_MISS_A_NODE = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 100}


@pytest.fixture(scope="module")
def cluster(probe_source, tmp_path_factory):
    """Both workers have the plugin `probe`. The second has others that are missing, newer or edited."""
    from ray.cluster_utils import Cluster

    from imbfw.core.running.local_ray import NO_TPU, confined

    def site(**plugins):
        folder = tmp_path_factory.mktemp("node")
        for name, (version, more) in plugins.items():
            (folder / f"{name}.py").write_text(probe_source + more)
            (metadata := folder / f"{name}-{version}.dist-info").mkdir()
            (metadata / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
            (metadata / "entry_points.txt").write_text(f"[imbfw]\n{name} = {name}\n")
        return str(folder)

    same = ("1.0", "")
    sites = [
        site(probe=same, missing=same, newer=same, edited=same),
        site(probe=same, newer=("2.0", ""), edited=("1.0", "LIMIT = 2")),
    ]
    with confined(), tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_TMPDIR", folder)
        cluster = Cluster()
        try:
            cluster.add_node(num_cpus=0, resources=NO_TPU, no_monitor=True, _system_config=QUICK_TO_MISS_A_NODE)
            for path in sites:
                patch.setenv("PYTHONPATH", os.pathsep.join([path, *sys.path]))
                cluster.add_node(num_cpus=1, resources=NO_TPU)
            ray.init(cluster.address)  # runs use the caller's connection, and with it the same workers
            yield cluster
        finally:
            ray.shutdown()
            cluster.shutdown()


def assert_same_units(ours, theirs):
    assert [unit.key for unit in ours.units] == [unit.key for unit in theirs.units]
    for one, other in zip(ours.units, theirs.units, strict=True):
        np.testing.assert_array_equal(one.probabilities, other.probabilities)


def test_a_wrong_address_is_refused_at_once(study):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(imbfw.ImbfwError, match="no Ray answers at"):
            imbfw.run(study.pipeline, cluster=f"127.0.0.1:{silent.getsockname()[1]}")
    with pytest.raises(imbfw.ImbfwError, match="must be HOST:PORT"):
        imbfw.run(study.pipeline, cluster="locl")


def test_a_private_ray_stays_on_loopback_and_is_gone_afterwards(study, contents, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    process = study.start_and_hold("--cluster", "local")
    started = psutil.Process(process.pid).children(recursive=True)
    sockets = [one for child in [psutil.Process(process.pid), *started] for one in child.net_connections()]
    hosts = {ipaddress.ip_address(end.ip) for one in sockets for end in (one.laddr, one.raddr) if end}

    assert not any("dashboard.py" in " ".join(child.cmdline()) for child in started)
    assert hosts
    assert [host for host in hosts if not (getattr(host, "ipv4_mapped", None) or host).is_loopback] == []
    study.release()
    assert process.wait() == 0
    study.until(lambda: all(one.status() == psutil.STATUS_ZOMBIE for one in psutil.wait_procs(started, 0.1)[1]))
    assert {threads for _, _, threads in study.take_fits()} == {1}
    assert contents(study.output) == contents(imbfw.run(study.pipeline, study.folder / "serial").folder)


def test_a_killed_driver_resumes_and_predicts_as_the_serial_run(study, cluster):
    process = study.start_and_hold("--cluster", cluster.address)
    process.kill()
    process.wait()
    study.until(lambda: not any(map(psutil.pid_exists, study.waiting())))
    study.release()
    saved = {unit.key: unit.seconds for unit in imbfw.open_run(study.output).units}

    resumed = imbfw.run(study.pipeline, study.output, cluster=cluster.address)

    assert saved.items() < {unit.key: unit.seconds for unit in resumed.units}.items()
    assert os.getpid() not in {pid for _, pid, _ in study.take_fits()}
    assert_same_units(resumed, imbfw.run(study.pipeline))


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        ("missing", "lacks the plugin missing"),
        ("newer", "has newer 2.0, and the run uses 1.0"),
        ("edited", "has another version of edited"),
    ],
)
def test_an_unfit_worker_is_named_before_any_work(study, cluster, install_plugin, probe_source, plugin, message):
    install_plugin(plugin, probe_source)
    study.write(plugin)

    with pytest.raises(imbfw.ImbfwError, match=rf"^The worker \S+ \(127.0.0.1\) {message}.*\nInstall the same"):
        imbfw.run(study.pipeline, cluster="auto")
    assert study.take_fits() == []


def test_a_worker_with_another_imbfw_is_named(study, cluster, monkeypatch):
    monkeypatch.setattr("imbfw.core.running.worker.versions", lambda packages: {"imbfw": "9.9"})

    with pytest.raises(imbfw.ImbfwError, match=r"has imbfw \S+, and the run uses 9.9"):
        imbfw.run(study.pipeline, cluster="auto")


def test_the_run_completes_when_a_node_is_killed(study, cluster):
    study.write(more='"knn", {use = "gnn", epochs = 2}')
    (study.folder / "hold").touch()
    with ThreadPoolExecutor(1) as background:
        coming = background.submit(imbfw.run, study.pipeline, study.output, cluster=cluster.address)
        try:
            study.until(lambda: len(study.waiting()) == 2 or coming.done())
            cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)
            study.until(lambda: sum(map(psutil.pid_exists, study.waiting())) < 2)
        finally:
            study.release()

    assert len(imbfw.open_run(study.output).scores) == 24
    assert_same_units(coming.result(), imbfw.run(study.pipeline))
