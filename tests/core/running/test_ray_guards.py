"""What is asked of Ray, and what is refused. No Ray starts here, and no socket opens."""

import os
import socket
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import psutil
import pytest

import imbfw

PIPELINE = imbfw.Pipeline(datasets=["gaussian-mixture"], methods=["knn"])


class Reached(BaseException):
    pass


@pytest.fixture
def ray(monkeypatch):
    """With a mock as `init`, and `nodes` as the point that shows that a run has its cluster."""
    ray = pytest.importorskip("ray")
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    for name in ("init", "shutdown"):
        monkeypatch.setattr(ray, name, MagicMock())
    monkeypatch.setattr(ray, "nodes", MagicMock(side_effect=Reached))
    monkeypatch.setattr(socket, "create_connection", MagicMock())
    return ray


@pytest.mark.parametrize(
    "renamed",
    [
        "ray._private.ray_constants.ENABLE_RAY_CLUSTER",
        "ray._private.ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR",
        "ray._private.node.Node.start_api_server",
        "ray._private.authentication_test_utils.reset_auth_token_state",
    ],
)
def test_a_renamed_internal_stops_the_private_ray_alone(ray, monkeypatch, renamed):
    monkeypatch.delattr(renamed)
    environment = dict(os.environ)

    with pytest.raises(imbfw.ImbfwError, match=rf"cannot be kept private.*{renamed.rpartition('.')[2]}"):
        imbfw.run(PIPELINE, cluster="local")

    assert not ray.init.called
    assert os.environ == environment
    with pytest.raises(Reached):
        imbfw.run(PIPELINE, cluster="127.0.0.1:6379")


def test_a_ray_that_would_take_another_address_is_not_started(ray, monkeypatch):
    monkeypatch.setattr(ray.util, "get_node_ip_address", lambda: "192.0.2.1")

    with pytest.raises(imbfw.ImbfwError, match=r"cannot be kept private.*192\.0\.2\.1"):
        imbfw.run(PIPELINE, cluster="local")

    assert not ray.init.called


@pytest.mark.parametrize(("host", "outcome"), [("::", imbfw.ImbfwError), ("::ffff:127.0.0.1", Reached)])
def test_a_ray_that_listens_beyond_loopback_is_stopped_before_any_work(ray, monkeypatch, host, outcome):
    process = MagicMock()
    process.net_connections.return_value = [SimpleNamespace(status=psutil.CONN_LISTEN, laddr=SimpleNamespace(ip=host))]
    monkeypatch.setattr(psutil.Process, "children", lambda *_, **__: [process] * ray.init.called)

    with pytest.raises(outcome):
        imbfw.run(PIPELINE, cluster="local")

    assert ray.shutdown.called


def test_the_private_ray_starts_nothing_that_asks_a_metadata_service(ray, monkeypatch):
    monkeypatch.setattr("ray._private.services.start_api_server", dashboard := MagicMock())

    def init(address, resources, **_):
        ray._private.node.Node.start_api_server(MagicMock(), include_dashboard=False, raise_on_failure=False)
        assert (resources["TPU"], os.environ["RAY_USAGE_STATS_ENABLED"]) == (0, "0")

    ray.init.side_effect = init
    with pytest.raises(Reached):
        imbfw.run(PIPELINE, cluster="local")

    assert not dashboard.called


@pytest.mark.parametrize(("device", "calls", "gpus"), [("cpu", 0, None), ("cuda", 1, 1)])
def test_a_worker_serves_one_gpu_task_and_any_number_of_others(ray, monkeypatch, device, calls, gpus):
    ray.nodes.side_effect = list
    monkeypatch.setattr(ray, "put", MagicMock())
    monkeypatch.setattr(ray.remote_function.RemoteFunction, "_remote", submit := MagicMock(side_effect=Reached))
    monkeypatch.setattr(ray, "remote", remote := MagicMock(wraps=ray.remote))

    with pytest.raises(Reached):
        imbfw.run(PIPELINE, cluster="auto", device=device)

    assert (remote.call_args.kwargs["max_calls"], submit.call_args.kwargs.get("num_gpus")) == (calls, gpus)


@pytest.mark.parametrize("cluster", ["local", "auto"])
def test_a_numbered_gpu_is_refused_on_a_cluster(ray, cluster):
    with pytest.raises(imbfw.ImbfwError, match=r"each task one GPU.*CUDA_VISIBLE_DEVICES"):
        imbfw.run(PIPELINE, cluster=cluster, device="cuda:1")

    assert not ray.init.called


def test_without_ray_a_run_says_what_to_do_and_writes_nothing(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "ray", None)
    for name in ("cluster", "connection"):
        monkeypatch.delitem(sys.modules, f"imbfw.core.running.{name}", raising=False)
    advice = "under Python 3.14, or use --jobs" if sys.version_info >= (3, 15) else "pip install"

    with pytest.raises(imbfw.ImbfwError, match=advice):
        imbfw.run(PIPELINE, tmp_path / "out", cluster="local")

    assert not (tmp_path / "out").exists()
