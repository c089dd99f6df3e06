"""Remembers what imbfw wrote into a folder, so that it never replaces a file that someone has edited since."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.files import atomic, file_checksum, write_text, writing

CHECKSUMS = ".checksums.json"


class WrittenFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def check(self, names: Iterable[str]) -> None:
        """Refuses if one of these files exists and is not as imbfw wrote it."""
        record = self._record()
        for name in names:
            self._unedited(name, record)

    def write(self, name: str, text: str | Iterable[str]) -> None:
        """Replaces only a file that passes `check`."""
        digest = hashlib.sha256()
        with atomic(self.folder / name) as file:
            for piece in [text] if isinstance(text, str) else text:
                file.write(encoded := piece.encode(errors="backslashreplace"))
                digest.update(encoded)
            # Both versions count as ours, because a kill can leave either of them in place.
            record = self._record()
            record[name] = [*self._unedited(name, record), digest.hexdigest()]
            write_text(self.folder / CHECKSUMS, json.dumps(record))

    def _unedited(self, name: str, record: dict[str, list[str]]) -> list[str]:
        """The file's checksum, if it exists."""
        path = self.folder / name
        if not os.path.lexists(path):
            return []
        if name in record and path.is_file():
            with writing(path):
                if (checksum := file_checksum(path)) in record[name]:
                    return [checksum]
        problem = "has been edited since imbfw wrote it" if name in record else "is not on record as imbfw's"
        raise ImbfwError(f"{path} {problem}, and is left as it is. Move it away, or choose another output folder.")

    def _record(self) -> dict[str, list[str]]:
        try:
            stored = json.loads((self.folder / CHECKSUMS).read_bytes())
            return {name: list(checksums) for name, checksums in dict(stored).items()}
        except (OSError, TypeError, ValueError):
            return {}
