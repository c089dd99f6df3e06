"""Connects to a Ray cluster, or starts a private one that reaches nothing beyond this machine."""

import logging
import os
import secrets
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from imbfw.core import ops
from imbfw.core.base.errors import ImbfwError

try:
    import ray
    from ray._private import ray_constants
    from ray._private.authentication_test_utils import reset_auth_token_state
    from ray._private.node import Node
except ImportError as error:
    raise ImbfwError(f'a cluster needs Ray: pip install "imbfw[ray]" ({error})') from error

LOOPBACK = ("127.0.0.1", "localhost", "::1")
SECONDS_TO_ANSWER = 5
NO_TPU = {"TPU": 0}  # or Ray asks Google's metadata service about any device that might be one


@contextmanager
def connected(address: str, device: str) -> Iterator[None]:
    """A connection that the caller had made is used, and left open."""
    if ray.is_initialized():
        if address not in ("auto", current := ray.get_runtime_context().gcs_address):
            raise ImbfwError(f'this process is connected to the Ray at {current}. Use cluster="auto" to run there.')
        yield
        return
    with ExitStack() as stack:
        settings = stack.enter_context(_private_settings(device)) if address == "local" else {}
        if address not in ("local", "auto") and _answering_host(address) in LOOPBACK:
            stack.enter_context(_on_loopback())
        stack.callback(ray.shutdown)
        try:
            ray.init(address, logging_level=logging.ERROR, **settings)
        except Exception as error:  # Ray reports a start that timed out as a plain Exception
            raise ImbfwError(f'cannot use the Ray cluster "{address}": {error}') from error
        yield


@contextmanager
def _private_settings(device: str) -> Iterator[dict[str, Any]]:
    cpus = ops.thread_count()
    with confined(), tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        os.environ.pop("OMP_NUM_THREADS", None)  # or each worker would take them all; `confined` puts it back
        gpus = 0 if device == "cpu" else None
        yield {"num_cpus": cpus, "num_gpus": gpus, "resources": NO_TPU, "include_dashboard": False, "_temp_dir": folder}


@contextmanager
def confined() -> Iterator[None]:
    """Any Ray that is started within listens on loopback alone, demands a token, and asks no other host anything."""
    private = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    with ExitStack() as stack:
        stack.callback(reset_auth_token_state)
        stack.enter_context(patch.dict(os.environ, private))
        reset_auth_token_state()
        stack.enter_context(_on_loopback())
        # Even with the dashboard and usage reports off, Ray starts the dashboard's process, which then asks the
        # clouds' metadata services where it runs. No setting prevents that.
        stack.enter_context(patch.object(Node, "start_api_server"))
        yield


@contextmanager
def _on_loopback() -> Iterator[None]:
    """Ray otherwise takes the address of the route to a public DNS server for its own. The switch serves Linux too."""
    with (
        patch.dict(os.environ, {ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
    ):
        yield


def _answering_host(address: str) -> str:
    """Ray takes minutes to give up on an address where nothing listens."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError(address)
    except ValueError:
        raise ImbfwError(f'the cluster must be HOST:PORT, "auto" or "local", got "{address}".') from None
    try:
        socket.create_connection((parts.hostname, parts.port), SECONDS_TO_ANSWER).close()
    except OSError as error:
        advice = "Give the address that `ray start --head` printed."
        raise ImbfwError(f"no Ray answers at {address}: {error.strerror or error}. {advice}") from error
    return parts.hostname
