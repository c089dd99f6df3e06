"""An audit's folder. It replaces nothing but the unedited files of an audit of the same data."""

from collections.abc import Iterable
from pathlib import Path

from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.files import write_text, writing
from imbfw.core.storage.run_folder import RESOLVED
from imbfw.core.storage.written_files import WrittenFiles

ROWS, REPORT = "rows.csv", "report.html"
AUDITED = ".audited"  # the checksum of the data


def rows_of(data_checksum: str) -> str:
    """What an audit's rows are called where they are written without a folder."""
    return f"the audit of the data {data_checksum[:8]}"


class AuditFolder:
    def __init__(self, path: Path, data_checksum: str) -> None:
        """Refuses a folder in which writing would destroy something."""
        self.path, self._data_checksum, self._files = path, data_checksum, WrittenFiles(path)
        with writing(path):
            if path.exists() and not path.is_dir():
                raise ImbfwError(f"{path} is a file. Choose a folder for the output.")
            if (path / RESOLVED).exists():
                raise ImbfwError(f"{path} holds the results of a run. Choose another output folder.")
            self._files.check([ROWS, REPORT])
            in_use = (path / ROWS).exists() or (path / REPORT).exists()
            if in_use and (path / AUDITED).read_bytes() != data_checksum.encode():
                raise ImbfwError(f"{path} holds an audit of other data, and is left as it is. Choose another folder.")

    def write(self, name: str, text: str | Iterable[str]) -> None:
        write_text(self.path / AUDITED, self._data_checksum)
        self._files.write(name, text)
