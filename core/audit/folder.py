"""An audit's folder. It replaces nothing but the unedited files of an audit of the same data."""

import json
from collections.abc import Callable
from pathlib import Path

from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.files import file_checksum, write_text, writing
from imbfw.core.storage.run_folder import RESOLVED

ROWS, REPORT = "rows.csv", "report.html"
RECORD = ".audit.json"  # which data was audited, and the checksum of each file as it was written


def rows_of(data_checksum: str) -> str:
    """What an audit's rows are called where they are written without a folder."""
    return f"the audit of the data {data_checksum[:8]}"


class AuditFolder:
    def __init__(self, path: Path, data_checksum: str) -> None:
        """Refuses a folder in which writing would destroy something."""
        self.path, self._record = path, {"data": data_checksum}
        with writing(path):
            if path.exists() and not path.is_dir():
                raise ImbfwError(f"{path} is a file. Choose a folder for the output.")
            if (path / RESOLVED).exists():
                raise ImbfwError(f"{path} holds the results of a run. Choose another output folder.")
            self._check_files(self._earlier())

    def write(self, name: str, writer: Callable[[Path], None]) -> None:
        writer(self.path / name)
        with writing(self.path):
            self._record[name] = file_checksum(self.path / name)
        write_text(self.path / RECORD, json.dumps(self._record))

    def _check_files(self, earlier: dict[str, str]) -> None:
        for name in (ROWS, REPORT):
            file = self.path / name
            if not (file.exists() or file.is_symlink()):
                continue
            if name not in earlier:
                problem = "exists and is not from an audit"
            elif earlier.get("data") != self._record["data"]:
                problem = "is from an audit of other data"
            elif not file.is_file() or file_checksum(file) != earlier[name]:
                problem = "has been edited since the last audit"
            else:
                self._record[name] = earlier[name]
                continue
            raise ImbfwError(f"{file} {problem}, and is left as it is. Choose another output folder, or delete it.")

    def _earlier(self) -> dict[str, str]:
        try:
            return dict(json.loads((self.path / RECORD).read_bytes()))
        except (OSError, TypeError, ValueError):
            return {}
