"""A private Ray that reaches nothing beyond this machine. Ray has no settings for that, so this uses its internals."""

import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from ipaddress import ip_address
from pkgutil import resolve_name
from unittest.mock import patch

from imbfw.core import ops
from imbfw.core.base.errors import ImbfwError
from imbfw.core.running.connection import connected, ray

NO_TPU = {"TPU": 0}  # or Ray asks Google's metadata service about any device that might be one


@contextmanager
def local_ray(device: str) -> Iterator[None]:
    import psutil

    if ray.is_initialized():
        raise ImbfwError('this process is connected to a Ray already. Use cluster="auto" to run there.')
    settings = {"num_cpus": ops.thread_count(), "num_gpus": 0 if device == "cpu" else None, "resources": NO_TPU}
    earlier = set(psutil.Process().children(recursive=True))
    with confined(), tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        os.environ.pop("OMP_NUM_THREADS", None)  # or each worker would take them all; `confined` puts it back
        with connected("local", **settings, include_dashboard=False, _temp_dir=folder):
            for process in set(psutil.Process().children(recursive=True)) - earlier:
                with suppress(psutil.NoSuchProcess):
                    _require_loopback(one.laddr.ip for one in process.net_connections() if one.status == "LISTEN")
            yield


@contextmanager
def confined() -> Iterator[None]:
    """Any Ray that is started within listens on loopback alone, demands a token, and asks no other host anything."""
    private = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    with ExitStack() as stack:
        try:
            reread_token = resolve_name("ray._private.authentication_test_utils:reset_auth_token_state")
            stack.callback(reread_token)
            # Ray otherwise takes the address of the route to a public DNS server for its own. Despite its name, the
            # switch serves Linux too: the variable for Ray's processes, and the constant for this one.
            switch = resolve_name("ray._private.ray_constants:ENABLE_RAY_CLUSTERS_ENV_VAR")
            stack.enter_context(patch.dict(os.environ, {**private, switch: "0"}))
            stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
            # Even with the dashboard and usage reports off, Ray starts the dashboard's process, which then asks the
            # clouds' metadata services where it runs. No setting prevents that.
            stack.enter_context(patch("ray._private.node.Node.start_api_server"))
        except (ImportError, AttributeError) as error:
            raise _refusal(str(error)) from error
        reread_token()
        _require_loopback([ray.util.get_node_ip_address()])
        yield


def _require_loopback(hosts: Iterable[str]) -> None:
    for host in hosts:
        address = ip_address(host)
        if not (getattr(address, "ipv4_mapped", None) or address).is_loopback:
            raise _refusal(f"it listens on {host}")


def _refusal(cause: str) -> ImbfwError:
    return ImbfwError(
        f"Ray {ray.__version__} cannot be kept private to this machine ({cause}). "
        "Use --jobs, give the address of a Ray that you have started, or install Ray 2.61."
    )
