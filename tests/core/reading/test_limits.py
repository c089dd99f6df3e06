"""A tiny file that stands for a huge table is refused before the memory is asked for."""

import gzip
import io
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from numpy.lib import format as npy
from pyarrow import parquet
from scipy.io import savemat

from imbfw import ImbfwError
from imbfw.core.base import limits


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def declared_array(file):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**5)}
    with zipfile.ZipFile(file, "w") as archive, archive.open("x.npy", "w") as member:
        npy.write_array_header_1_0(member, header)


def declared_sparse(file):
    np.savez(file, x_data=[1.0], x_row=[0], x_col=[0], x_shape=[99_000_000, 2])


def far_corner(file):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(file)


def shared_text(file):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'x' * 100_000}</t></si></sst>")
        archive.writestr("xl/worksheets/sheet1.xml", "<sheetData>" + '<c t="s"><v>0</v></c>' * 10_000)


def repeated_text(file):
    text = pa.DictionaryArray.from_arrays(np.zeros(10_000, np.int32), ["x" * 100_000])
    parquet.write_table(pa.table({"text": text}), file, store_schema=False)


ZEROS = {"x": np.zeros((1000, 500)), "y": np.arange(1000) % 2}
FILES = {
    "rows.csv.gz": lambda file: file.write(gzip.compress(b"0,0,a\n" * 2**20) * 400),
    "zeros.npz": lambda file: np.savez_compressed(file, **ZEROS),
    "zeros.mat": lambda file: savemat(file, ZEROS, do_compression=True),
    "declared.npz": declared_array,
    "sparse.npz": declared_sparse,
    "corner.xlsx": far_corner,
    "text.xlsx": shared_text,
    "text.parquet": repeated_text,
    "index.svm": lambda file: file.write(b"a 1:1\nb 999999999999:1\n"),
    "wide.svm": lambda file: file.write(b"a 1:1\nb 4000000:1\n"),
    "wide.csv": lambda file: file.write(b"1," * 300_000),
}


@pytest.mark.parametrize("name", FILES)
def test_it_is_refused_with_little_memory(read, monkeypatch, name):
    monkeypatch.setattr(limits, "TEXT_PACKING", (1 << 20, 10))
    monkeypatch.setattr(limits, "ARRAY_PACKING", (1 << 20, 100))
    content = written(FILES[name])
    tracemalloc.start()
    try:
        with pytest.raises(ImbfwError, match=r"the limit|declares the shape"):
            read(content, name)
        assert tracemalloc.get_traced_memory()[1] < 60 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("suffix", ["npz", "mat", "xlsx", "parquet", "csv.gz"])
def test_a_damaged_file_is_named(read, suffix):
    with pytest.raises(ImbfwError, match=f"cannot read .*rows.{suffix}"):
        read(b"PK\x03\x04 not what it seems" * 20, f"rows.{suffix}")
