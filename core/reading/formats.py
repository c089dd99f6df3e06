"""Picks a file's reader: by its suffix for binary formats, and by its content for text."""

import re
from pathlib import Path

from imbfw.core.base.errors import ImbfwError
from imbfw.core.reading import archives
from imbfw.core.reading.arff import is_arff, read_arff
from imbfw.core.reading.header import Expected
from imbfw.core.reading.libsvm import is_libsvm, read_libsvm
from imbfw.core.reading.matrices import EDGES, named, sheet_of_arrays
from imbfw.core.reading.settings import Reading
from imbfw.core.reading.sheet import Sheet, Text
from imbfw.core.reading.source import plain_name, read_text, sibling

_WORKBOOKS, _PARQUET = (".xlsx", ".xlsm"), (".parquet", ".pq")
_BINARY = {*archives.SUFFIXES, *_WORKBOOKS, *_PARQUET}
_NOT_READ = {".xls", ".ods", ".tar", ".tgz", ".7z", ".zst", ".pkl", ".pt", ".h5", ".feather"}
_RECORD = re.compile(r'\s*\{\s*"[^"\n]*"\s*:')


def read_sheet(path: Path, settings: Reading, expected: Expected | None = None, every_row: bool = False) -> Sheet:
    """Rows with nothing in them are left out of text and workbooks, unless `every_row` is asked for."""
    if is_text_file(path):
        sheet = sheet_of_text(path, read_text(path, settings.encoding), settings, expected, every_row)
    else:
        sheet = _read_binary(path, settings, expected, every_row)
    label_file = settings.label_file
    if label_file is None and sheet.matrix and "label" not in sheet.roles and expected is None:
        label_file = sibling(path, ".labels")  # as in the NIPS 2003 challenge
    if label_file is not None:
        lines = [line.strip() for line in read_text(label_file, settings.encoding).rstrip().split("\n")]
        labels = lines if len(lines) == len(sheet) else list(filter(None, lines))
        if len(labels) != len(sheet):
            raise ImbfwError(f"{label_file} has {len(labels):,} labels for the {len(sheet):,} rows of {path}.")
        sheet.append("label", Text.of(labels))
        sheet.notes.append(f"labels from {label_file.name}")
    return sheet


def is_text_file(path: Path) -> bool:
    return plain_name(path).suffix.lower() not in _BINARY | _NOT_READ


def sheet_of_text(
    path: Path, text: str, settings: Reading, expected: Expected | None = None, every_row: bool = False
) -> Sheet:
    """The readers that need Arrow are imported only for their own files."""
    suffix = plain_name(path).suffix.lower()
    if suffix == ".arff" or is_arff(text):
        return read_arff(path, text)
    if suffix in (".json", ".jsonl", ".ndjson") or _RECORD.match(text):
        from imbfw.core.reading.frames import read_records

        return read_records(path, text, settings, expected)
    if suffix in (".libsvm", ".svm", ".svmlight") or (suffix not in (".csv", ".tsv") and is_libsvm(text)):
        return read_libsvm(path, text, settings.n_features, expected.first_index if expected else None)
    from imbfw.core.reading.delimited import read_delimited

    return read_delimited(path, text, settings, expected, every_row)


def _read_binary(path: Path, settings: Reading, expected: Expected | None, every_row: bool) -> Sheet:
    suffix = path.suffix.lower()
    if suffix in archives.SUFFIXES:
        arrays = archives.read_archive(path)
        sheet = sheet_of_arrays(str(path), arrays, settings, minus_one_is_class=suffix == ".mat")
        sheet.edges = None if named(arrays, EDGES) is None else arrays
        return sheet
    if suffix in _WORKBOOKS:
        from imbfw.core.reading.workbook import read_workbook

        return read_workbook(path, settings, expected, every_row)
    if suffix in _PARQUET:
        from imbfw.core.reading.frames import read_parquet

        return read_parquet(path, settings, expected)
    inner = plain_name(path).suffix.lower()
    advice = "Unpack it." if inner in _BINARY else "Unpack it, or save it as CSV, xlsx, Parquet or npz."
    raise ImbfwError(f"{path}: {'packed ' * (inner in _BINARY)}{inner} files are not read. {advice}")
