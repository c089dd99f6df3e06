"""Connects to a Ray cluster, through Ray's public interface alone."""

import logging
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from imbfw.core.base.errors import ImbfwError

try:
    import ray
except ImportError as error:
    if sys.version_info >= (3, 15):
        raise ImbfwError(
            'a cluster needs Ray, which has no build for this Python. Install "imbfw[ray]" under Python 3.14, '
            "or use --jobs on this machine."
        ) from error
    raise ImbfwError(f'a cluster needs Ray: pip install "imbfw[ray]" ({error})') from error

SECONDS_TO_ANSWER = 5


@contextmanager
def connected(address: str, **settings: Any) -> Iterator[None]:
    """A connection that the caller had made is used, and left open. `settings` are those of `ray.init`."""
    if ray.is_initialized():
        if address not in ("auto", current := ray.get_runtime_context().gcs_address):
            raise ImbfwError(f'this process is connected to the Ray at {current}. Use cluster="auto" to run there.')
        yield
        return
    if address not in ("local", "auto"):
        _check_answers(address)
    try:
        try:
            ray.init(address, logging_level=logging.ERROR, **settings)
        except Exception as error:  # Ray reports a start that timed out as a plain Exception
            raise ImbfwError(f'cannot use the Ray cluster "{address}": {error}') from error
        yield
    finally:
        ray.shutdown()


def _check_answers(address: str) -> None:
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
