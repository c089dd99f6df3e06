"""Finds a named data set's files: under $IMBFW_DATA, then in the user's cache, and only then at their address."""

import logging
import os
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from imbfw.core.base.errors import ImbfwError


def stored(name: str) -> Path | None:
    """The file, if it is on this machine. `name` is its path within the data folder."""
    folder = os.environ.get("IMBFW_DATA")
    if folder and (path := Path(folder).expanduser() / name).is_file():
        return path
    return path if (path := cache() / name).is_file() else None


def fetch(name: str, url: str, checksum: str | None = None, read: Callable[[Path], object] | None = None) -> Path:
    """`checksum` is a SHA-256, or "md5:..."; it holds for the download, since copies may be packed otherwise.

    A download without one is kept only if `read` takes it, or else the check for its suffix.
    """
    if path := stored(name):
        return path
    import pooch

    from imbfw.plugins.datasets.transfer import transfer

    path = cache() / name
    check = None if checksum else read or _CHECKS[path.suffix]

    def download(url: str, partial: str, _: object) -> None:
        transfer(url, Path(partial), path.name, check)

    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel(logging.WARNING)  # the listener does the telling
    try:
        pooch.retrieve(url, checksum, path.name, path.parent, downloader=download)
    except (OSError, ValueError) as error:
        raise ImbfwError(
            f"cannot download {url}: {str(error).rstrip('.')}. "
            f"Fetch it by hand and save it as {path}, or as {name} in the folder that IMBFW_DATA names."
        ) from error
    finally:
        logger.setLevel(level)
    return path


def cache() -> Path:
    import pooch

    return Path(pooch.os_cache("imbfw"))


def _check_zip(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if member := archive.testzip():
            raise ValueError(f"{member} is damaged")


_CHECKS: dict[str, Callable[[Path], object]] = {
    ".npy": lambda path: np.lib.format.open_memmap(path, "r"),
    ".npz": _check_zip,
    ".zip": _check_zip,
}
