"""Picks a file's reader: by its suffix for binary formats, and by its content for text."""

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

_NOT_READ = {".xls", ".ods", ".json", ".jsonl", ".zip", ".tar", ".tgz", ".bz2", ".xz", ".pkl", ".pt", ".h5", ".feather"}


def read_sheet(path: Path, settings: Reading, expected: Expected | None = None) -> Sheet:
    sheet = _read(path, settings, expected)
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


def _read(path: Path, settings: Reading, expected: Expected | None) -> Sheet:
    """The readers that need Arrow are imported only for their own files."""
    suffix = path.suffix.lower()
    if suffix in archives.SUFFIXES:
        arrays = archives.read_archive(path)
        sheet = sheet_of_arrays(str(path), arrays, settings, minus_one_is_class=suffix == ".mat")
        sheet.edges = named(arrays, EDGES)
        return sheet
    if suffix in (".xlsx", ".xlsm"):
        from imbfw.core.reading.workbook import read_workbook

        return read_workbook(path, settings, expected)
    if suffix in (".parquet", ".pq"):
        from imbfw.core.reading.frames import read_parquet

        return read_parquet(path, settings)
    suffix = plain_name(path).suffix.lower()
    if suffix in _NOT_READ:
        raise ImbfwError(f"{path}: {suffix} files are not read. Unpack it, or save it as CSV, xlsx, Parquet or npz.")
    text = read_text(path, settings.encoding)
    if suffix == ".arff" or is_arff(text):
        return read_arff(path, text)
    if suffix in (".libsvm", ".svm", ".svmlight") or (suffix not in (".csv", ".tsv") and is_libsvm(text)):
        return read_libsvm(path, text, settings.n_features, expected.first_index if expected else None)
    from imbfw.core.reading.delimited import read_delimited

    return read_delimited(path, text, settings, expected)
