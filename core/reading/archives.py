"""The named arrays of an .npz, .npy or .mat file. Nothing in them is unpickled."""

import math
import struct
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from scipy import sparse

from imbfw.core.base import limits
from imbfw.core.base.errors import ImbfwError
from imbfw.core.reading.source import reading

SUFFIXES = (".npz", ".npy", ".mat")
_MAT_HEADER, _MAT_COMPRESSED = 128, 15


def read_archive(path: Path) -> dict[str, Any]:
    """A sparse matrix that is stored in parts comes whole: `adj_data` and its like as "adj", scipy's own as ""."""
    suffix = path.suffix.lower()
    with reading(path, f"a {suffix} file"):
        if suffix == ".mat":
            return _mat(path)
        if suffix == ".npy":
            with path.open("rb") as file:
                return _npy(path, "", file, path.stat().st_size)
        arrays: dict[str, Any] = {}
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
            limits.check_unpacked(path, sum(member.file_size for member in members))
            for member in members:
                with archive.open(member) as stream:
                    arrays |= _npy(path, member.filename.removesuffix(".npy"), stream, member.file_size)
        for prefix in [name.removesuffix("shape") for name in arrays if name.endswith("shape")]:
            if f"{prefix}data" in arrays:
                arrays[prefix.rstrip("_.")] = _sparse(path, arrays, prefix)
        return arrays


def _npy(path: Path, name: str, file: Any, size: int) -> dict[str, Any]:
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        return {}
    if math.prod(shape) * max(dtype.itemsize, 1) > size:
        raise ImbfwError(f"{path} is damaged: an array declares the shape {shape} and holds {size:,} bytes.")
    file.seek(0)
    return {name: npy.read_array(file, allow_pickle=False)}


def _sparse(path: Path, arrays: dict[str, Any], prefix: str) -> Any:
    def part(name: str) -> Any:
        return arrays.pop(prefix + name)

    rows, columns = part("shape").tolist()
    limits.check_count(path, max(rows, columns), limits.MAX_ROWS, "rows or columns")
    limits.check_unpacked(path, 8 * max(rows, columns))
    by_column = arrays.pop(f"{prefix}format", np.array("")).item() in ("csc", b"csc")
    if f"{prefix}indptr" not in arrays:
        coordinates = part("coords") if f"{prefix}coords" in arrays else (part("row"), part("col"))
        return sparse.coo_array((part("data"), tuple(coordinates)), shape=(rows, columns))
    kind = sparse.csc_array if by_column else sparse.csr_array
    matrix = kind((part("data"), part("indices"), part("indptr")), shape=(rows, columns))
    matrix.check_format(full_check=True)
    return matrix


def _mat(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat, matlab, whosmat

    version = matlab.matfile_version(path)[0]
    if version == 2:
        raise ImbfwError(f"{path} is a MATLAB 7.3 file, which is not read. Save it with save(..., '-v7').")
    if version == 1:
        _check_mat_size(path)
    wanted = [
        (name, shape, kind) for name, shape, kind in whosmat(path) if kind not in ("struct", "object", "function")
    ]
    limits.check_unpacked(path, sum(math.prod(shape) for _, shape, kind in wanted if kind not in ("sparse", "logical")))
    arrays = {}
    for name, value in loadmat(path, variable_names=[name for name, _, _ in wanted], spmatrix=False).items():
        if sparse.issparse(value):
            limits.check_unpacked(path, 8 * max(value.shape))
            arrays[name] = sparse.csc_array(value)
            arrays[name].check_format(full_check=True)
        elif isinstance(value, np.ndarray) and value.dtype.kind in "biufU":
            arrays[name] = np.char.strip(value) if value.dtype.kind == "U" else value
        elif isinstance(value, np.ndarray) and value.dtype.kind == "O" and all(cell.size < 2 for cell in value.flat):
            arrays[name] = np.array([cell.item() if cell.size else "" for cell in value.flat], object)
    return arrays


def _check_mat_size(path: Path) -> None:
    """A compressed variable does not say how large it is, so each is unpacked once and counted."""
    total = 0
    with path.open("rb") as file:
        order = "<" if file.read(_MAT_HEADER).endswith(b"IM") else ">"
        while len(tag := file.read(8)) == 8:
            kind, size = struct.unpack(f"{order}II", tag)
            end, stream = file.tell() + size, zlib.decompressobj()
            while kind == _MAT_COMPRESSED and (packed := file.read(min(1 << 14, end - file.tell()))):
                total += len(stream.decompress(packed))
                limits.check_unpacked(path, total)
            file.seek(end)
