"""Finds a named data set's files: under $IMBFW_DATA, then in the user's cache, and only then at their address."""

import logging
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.progress import listener


def stored(name: str) -> Path | None:
    """The file, if it is on this machine. `name` is its path within the data folder."""
    folder = os.environ.get("IMBFW_DATA")
    if folder and (path := Path(folder).expanduser() / name).is_file():
        return path
    return path if (path := cache() / name).is_file() else None


def fetch(name: str, url: str, checksum: str | None = None) -> Path:
    """`checksum` is a SHA-256, or "md5:..."; it holds for the download, since copies may be packed otherwise."""
    if path := stored(name):
        return path
    import pooch

    path = cache() / name
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel(logging.WARNING)  # the listener does the telling
    try:
        pooch.retrieve(url, checksum, path.name, path.parent, downloader=_Download(path.name))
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


class _Download:
    """A pooch downloader that is its own progress bar, and passes the progress to the listener."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.total = 0
        self._tracking = ExitStack()
        self._advance: Any = None

    def __call__(self, url: str, partial: str, _: object) -> None:
        import pooch

        with self._tracking:
            pooch.HTTPDownloader(progressbar=self, chunk_size=1 << 16, timeout=30)(url, partial, None)
        with Path(partial).open("rb") as file:
            if file.read(100).lstrip().lower().startswith((b"<!doctype html", b"<html")):
                raise ValueError("the answer is a web page, not the data")

    def update(self, amount: int) -> None:
        if self._advance is None:
            tracker = listener().track(f"bytes of {self.name}", self.total or None)
            self._advance, self._left = self._tracking.enter_context(tracker), self.total or float("inf")
        amount = int(min(amount, self._left))  # pooch counts whole chunks, and the total once more at the end
        self._left -= amount
        self._advance(amount)

    def reset(self) -> None:
        pass

    def close(self) -> None:
        pass
