"""A file's text, and one kind of message for files that cannot be read."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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
    """The path without .gz."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def sibling(path: Path, suffix: str) -> Path | None:
    """The file beside this one that differs in its suffix alone, packed or not."""
    other = plain_name(path).with_suffix(suffix)
    return next((one for one in (other, other.with_name(f"{other.name}.gz")) if one != path and one.is_file()), None)


def read_text(path: Path, encoding: str = "utf-8") -> str:
    """The file's text, with every line ended by a line feed alone."""
    packed = plain_name(path) != path
    with reading(path, "gzip" if packed else "text"):
        limits.check_unpacked(path, path.stat().st_size)
        if packed:
            with gzip.open(path) as stream:  # measured first, since a gzip file need not tell its true size
                while stream.read(1 << 22):
                    limits.check_unpacked(path, stream.tell(), text=True)
        advice = 'Save it as UTF-8, or set `encoding`, such as "cp1252" or "utf-16".'
        try:
            with (gzip.open if packed else open)(path, "rt", encoding=encoding) as file:
                text = file.read().removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise ImbfwError(f"{path}, line {line}: this is not {encoding} text. {advice}") from error
    if "\0" in text:
        raise ImbfwError(f"{path} is not {encoding} text. {advice}")
    if not text or text.isspace():
        raise ImbfwError(f"{path} is empty.")
    return text


def quoted(value: object) -> str:
    """A piece of a user's file, short enough for a message."""
    text = str(value)
    return f'"{text if len(text) <= 60 else text[:57] + "..."}"'
