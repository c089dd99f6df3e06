"""Writing files so that none is ever seen half written, and no text in them can act as a formula."""

import csv
import hashlib
import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO

from imbfw.core.base.errors import ImbfwError

LINE_END = "\r\n"
ROWS_AT_ONCE = 50_000
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")  # with apostrophes before it too, so that escaping can be undone
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """A full disk or a missing permission is the user's to put right."""
    try:
        yield
    except OSError as error:
        raise ImbfwError(f"cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def atomic(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole and on disk, with the same owner and permissions.

    A symbolic link stays, and its target is replaced.
    """
    if is_standard_output(path):
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with writing(path):
        if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
            with path.open("wb") as stream:
                yield stream
            return
        check_writable(path)
        path = real(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name[:50]}.{secrets.token_hex(8)}.partial")
        mode = 0o600 if path.exists() else 0o666  # nobody may open it before it has the old file's permissions
        try:
            with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                _copy_access(path, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def _copy_access(old: Path, new: Path) -> None:
    with suppress(FileNotFoundError):
        status = old.stat()
        for owner in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):  # only root may give a file away
                os.chown(new, *owner)
        with suppress(PermissionError):  # some file systems have no permissions
            shutil.copystat(old, new)  # access control lists too


def check_writable(path: Path) -> None:
    """Renaming would get round a file's own write protection."""
    if path.exists() and not os.access(path, os.W_OK):
        raise ImbfwError(f"{path} is read-only, so it is left as it is. Choose another name.")


def is_standard_output(path: Path) -> bool:
    return str(path) in ("-", "/dev/stdout")


def real(path: Path) -> Path:
    """Where any symbolic links lead, even if nothing is there yet."""
    return Path(os.path.realpath(path))


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def remove_partials(folder: Path, pattern: str) -> None:
    """What `atomic` left of the files that match `pattern`, in a process that was killed."""
    for partial in folder.glob(f".{pattern}.{'[0-9a-f]' * 16}.partial"):
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str | Iterable[str]) -> None:
    with atomic(path) as file:
        for piece in [text] if isinstance(text, str) else text:
            file.write(piece.encode(errors="backslashreplace"))


def inert(cell: Any) -> Any:
    """Text that a spreadsheet would evaluate gets a leading apostrophe. Plain numbers such as -1 do not."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def as_it_was(cell: str) -> str:
    """Undoes `inert`."""
    return cell[1:] if cell[:1] == "'" and inert(cell[1:]) == cell else cell


def csv_lines(rows: Iterable[Iterable[object]], delimiter: str = ",") -> list[str]:
    """Each row's inert cells as CSV, without a line end."""
    lines: list[str] = []
    writer = csv.writer(SimpleNamespace(write=lines.append), delimiter=delimiter, lineterminator=LINE_END)
    writer.writerows([inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return [line.removesuffix(LINE_END) for line in lines]


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]], delimiter: str = ",") -> Iterator[str]:
    """In pieces of many lines."""
    all_rows = chain([header], rows)
    blocks = iter(lambda: csv_lines(islice(all_rows, ROWS_AT_ONCE), delimiter), [])
    return (LINE_END.join(lines) + LINE_END for lines in blocks)
