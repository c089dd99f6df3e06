"""Outputs that the user names. Each replaces only an earlier one of its kind, and is in the format of its name."""

import gzip
import hashlib
import io
import json
import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from numpy.typing import NDArray

from imbfw.core.base import limits
from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.files import (
    ROWS_AT_ONCE,
    atomic,
    check_writable,
    csv_text,
    file_checksum,
    is_standard_output,
    real,
    write_text,
    writing,
)

type Columns = Mapping[str, NDArray[Any]]

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS, CELL_DIGITS = 1_048_576, 16_384, 32_767, 15  # Excel's limits
NOT_WRITTEN = ".arff .arrow .bz2 .feather .h5 .json .mat .npy .npz .ods .orc .pkl .xls .xlsb .xlsm .xz .zip .zst"


def check_target(path: Path, what: str, is_ours: Callable[[Path], bool]) -> None:
    """An output may take the place of an empty file or an earlier output of its kind, and of nothing else."""
    with writing(path):
        if _is_stream(path):
            return
        if path.exists() and not (path.is_file() and (not path.stat().st_size or is_ours(path))):
            raise ImbfwError(f"{path} already exists and is not {what}, so it is left as it is. Choose another name.")
        check_writable(path)
        folder = next(parent for parent in real(path).parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ImbfwError(f"cannot write {path}: {folder} is not a folder that you may write to.")


def names_a_table(path: Path) -> bool:
    return is_standard_output(path) or (_suffix(path) in _WRITERS and not path.is_dir())


def check_table(path: Path, what: str) -> None:
    """Refuses to replace anything but a file that `write_table` wrote as `what`, and that is still as it was."""
    suffix = _suffix(path)
    if suffix in NOT_WRITTEN.split() or (_is_packed(path) and suffix in (".xlsx", ".parquet")):
        raise ImbfwError(f"cannot write {path} in the format of its name. End it in one of {', '.join(_WRITERS)}.")

    def unchanged(path: Path) -> bool:
        if not _record_of(path).is_file():
            return False
        kind, checksum = _record(path, what).split()
        recorded = _record_of(path).read_text("ascii", "replace").split()
        if kind in recorded and checksum not in recorded:
            raise ImbfwError(f"{path} has been edited, so it is left as it is. Choose another name, or delete it.")
        return recorded == [kind, checksum]

    check_target(path, f"known to be an unedited file of {what}", unchanged)


def write_table(path: Path, what: str, columns: Columns) -> None:
    """CSV, unless the name asks for another format. A hidden file beside it lets `check_table` notice edits."""
    check_table(path, what)
    write = _WRITERS.get(_suffix(path), _write_csv)
    with atomic(path) as file:
        if _is_packed(path):
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                write(packed, columns)
        else:
            write(file, columns)
    if not _is_stream(path):
        with writing(path):
            write_text(_record_of(path), _record(path, what))


def _is_stream(path: Path) -> bool:
    return is_standard_output(path) or path.is_fifo() or path.is_char_device()


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _suffix(path: Path) -> str:
    return (path.with_suffix("") if _is_packed(path) else path).suffix.lower()


def _record_of(path: Path) -> Path:
    path = real(path)
    name = path.name if len(os.fsencode(path.name)) < 200 else hashlib.sha256(os.fsencode(path.name)).hexdigest()
    return path.with_name(f".{name}.imbfw")


def _record(path: Path, what: str) -> str:
    return f"{what.replace(' ', '-')} {file_checksum(path)}\n"


def _rows(columns: Columns) -> Iterator[tuple[Any, ...]]:
    step = max(1, 10 * ROWS_AT_ONCE // len(columns))
    for start in range(0, _length(columns), step):
        yield from zip(*(column[start : start + step].tolist() for column in columns.values()), strict=True)


def _length(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def _write_csv(file: BinaryIO, columns: Columns, delimiter: str = ",") -> None:
    file.writelines(text.encode(errors="backslashreplace") for text in csv_text([*columns], _rows(columns), delimiter))


def _write_json_lines(file: BinaryIO, columns: Columns) -> None:
    file.writelines(f"{json.dumps(dict(zip(columns, row, strict=True)))}\n".encode() for row in _rows(columns))


def _write_parquet(file: BinaryIO, columns: Columns) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    parquet.write_table(pa.table(dict(columns)), file)


def _write_workbook(file: BinaryIO, columns: Columns) -> None:
    from xlsxwriter import Workbook

    limits.check_count("an xlsx output", _length(columns), SHEET_ROWS - 1, "rows")
    limits.check_count("an xlsx output", len(columns), SHEET_COLUMNS, "columns")
    content = io.BytesIO()  # a full disk is then reported as for any other file
    with Workbook(content, {"constant_memory": True, "use_zip64": True}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)

        def write(row: int, column: int, value: Any) -> None:
            if isinstance(value, str) or (isinstance(value, int) and abs(value) >= 10**CELL_DIGITS):
                limits.check_count("a cell of an xlsx output", len(str(value)), CELL_CHARACTERS, "characters")
                text = str(value)
                # The library takes text of the form <r>...</r> for markup, unless it comes in pieces.
                if text.startswith("<r>") and text.endswith("</r>"):
                    sheet.write_rich_string(row, column, text[0], text[1], text[2:])
                else:
                    sheet.write_string(row, column, text)  # `write` would make formulas and links of some text
            else:
                sheet.write(row, column, value)

        for row, cells in enumerate(chain([columns], _rows(columns))):
            for column, value in enumerate(cells):
                write(row, column, value)
    file.write(content.getbuffer())


_WRITERS: dict[str, Callable[[Any, Columns], None]] = {
    ".csv": _write_csv,
    ".tsv": partial(_write_csv, delimiter="\t"),
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}
