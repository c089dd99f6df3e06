"""One file over HTTP, tried again after a failure that may pass."""

import re
import time
from collections.abc import Callable
from pathlib import Path

import requests

from imbfw.core.base.progress import listener

WAITS = (1, 2, 4)  # seconds before each further try
LONGEST_WAIT = 60  # that a server may ask for
PASSING_STATUSES = {408, 429, 500, 502, 503, 504}
_EXCERPT_BYTES = 1 << 14
_MARKUP = re.compile(r"<(script|style)\b.*?(?:</\1>|$)|<[^<>]*>", re.DOTALL | re.IGNORECASE)


def transfer(url: str, target: Path, title: str, check: Callable[[Path], object] | None) -> None:
    """Raises `OSError`, with what the server said. `check` raises anything if the file is not what was asked for."""
    for wait in (*WAITS, None):
        try:
            _get(url, target, title)
            break
        except requests.RequestException as error:
            if wait is None or not _may_pass(error):
                raise
            asked = "" if error.response is None else error.response.headers.get("Retry-After", "")
            wait = max(wait, min(int(asked), LONGEST_WAIT)) if asked.isdecimal() else wait
            listener().note(f"The download of {title} failed; trying again in {wait} s.")
            time.sleep(wait)
    try:
        if check:
            check(target)
    except Exception as error:
        with target.open("rb") as file:
            raise OSError(f"the answer is damaged, or is not the data{_excerpt(file.read(_EXCERPT_BYTES))}") from error


def _get(url: str, target: Path, title: str) -> None:
    with requests.get(url, stream=True, timeout=30) as response:
        if not response.ok:
            body = next(response.iter_content(_EXCERPT_BYTES), b"")
            raise requests.HTTPError(f"the server answers {response.status_code}{_excerpt(body)}", response=response)
        # The length of a compressed answer is not that of the file.
        length = "" if "Content-Encoding" in response.headers else response.headers.get("Content-Length", "")
        total = int(length) if length.isdecimal() else None
        with target.open("wb") as file, listener().track(f"bytes of {title}", total) as advance:
            for chunk in response.iter_content(1 << 16):
                advance(file.write(chunk))


def _may_pass(error: requests.RequestException) -> bool:
    if error.response is not None:
        return error.response.status_code in PASSING_STATUSES
    broken = requests.ConnectionError | requests.Timeout | requests.exceptions.ChunkedEncodingError
    return isinstance(error, broken) and not isinstance(error, requests.exceptions.SSLError)


def _excerpt(body: bytes) -> str:
    """The start of an answer's words, fit for a terminal, as the end of a sentence. Binary data gives nothing."""
    text = _MARKUP.sub(" ", body.decode(errors="replace"))
    shown = " ".join("".join(one if one.isprintable() else " " for one in text).split())[:300]
    return f" ({shown})" if shown and b"\0" not in body else ""
