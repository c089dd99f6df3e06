"""A file's text, and one kind of message for files that cannot be read."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from imbfw.core.base import limits
from imbfw.core.base.errors import ImbfwError


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Around a library's reader, which may raise anything at a damaged file."""
    try:
        yield
    except ImbfwError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise ImbfwError(f"cannot read {path} as {kind}: {cause[:200].rstrip('.')}.") from error


def plain_name(path: Path) -> Path:
    """The path without .gz and its like; for a zip file, with the name of the file inside."""
    if path.suffix.lower() == ".zip":
        with reading(path, "zip"), zipfile.ZipFile(path) as archive:
            return path.parent / Path(_only_member(path, archive)).name
    return path.with_suffix("") if path.suffix.lower() in _OPENERS else path


def sibling(path: Path, suffix: str) -> Path | None:
    """The file beside this one that differs in its suffix alone, packed or not."""
    other = plain_name(path).with_suffix(suffix)
    return next((one for one in (other, other.with_name(f"{other.name}.gz")) if one != path and one.is_file()), None)


def read_text(path: Path, encoding: str = "utf-8") -> str:
    """The file's text, with every line ended by a line feed alone. A byte-order mark overrules `encoding`."""
    content = read_bytes(path)
    if (marked := json.detect_encoding(content)) != "utf-8":
        encoding = marked
    advice = 'Save it as UTF-8, or set `encoding`, such as "cp1252" or "utf-16".'
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding).read()
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise ImbfwError(f"{path}, line {line}: this is not {encoding} text. {advice}") from error
    if "\0" in text:
        raise ImbfwError(f"{path} is not {encoding} text. {advice}")
    if not text or text.isspace():
        raise ImbfwError(f"{path} is empty.")
    return text


def read_bytes(path: Path) -> bytes:
    opener = _OPENERS.get(suffix := path.suffix.lower())
    with reading(path, suffix[1:] if opener else "text"):
        limits.check_unpacked(path, path.stat().st_size)
        if opener is None:
            return path.read_bytes()
        with opener(path) as stream:  # measured first, since a packed file need not tell its true size
            while stream.read(1 << 22):
                limits.check_unpacked(path, stream.tell(), text=True)
        with opener(path) as stream:
            return stream.read()


def _only_member(path: Path, archive: zipfile.ZipFile) -> str:
    """Folders and the hidden files that macOS adds do not count."""
    names = [name for name in archive.namelist() if not name.endswith("/") and not Path(name).name.startswith(".")]
    if len(names) != 1:
        raise ImbfwError(f"{path} holds {len(names):,} files, and must hold one. Unpack it, and name the file to read.")
    return names[0]


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        return archive.open(_only_member(path, archive))


_OPENERS: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}


def quoted(value: object) -> str:
    """A piece of a user's file, short enough for a message."""
    text = str(value)
    return f'"{text if len(text) <= 60 else text[:57] + "..."}"'
