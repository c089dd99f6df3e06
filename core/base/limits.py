"""How large an input may be. Each check comes before the memory is asked for."""

from pathlib import Path

from imbfw.core.base.errors import ImbfwError

MAX_ROWS = 100_000_000
MAX_COLUMNS = 5_000_000
MAX_NAMED_COLUMNS = 250_000  # in formats that spell out every column
MAX_CELLS = 4_000_000_000  # of a dense table
MAX_CLASSES = 10_000
MAX_FILE_BYTES = 32 << 30
# The bytes that any file may unpack to, and beyond them the ratio. A bag of words written out in full packs about 75
# to 1 as text and 300 to 1 as float64; one row over and over, up to 1,000 to 1.
TEXT_PACKING = 64 << 20, 200
ARRAY_PACKING = 256 << 20, 600
ALWAYS_SPARSE_COLUMNS = 1 << 21  # a wider table must store a value for every ten columns


def check_count(source: object, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise ImbfwError(f"{source} has {count:,} {what}, and the limit is {limit:,}.")


def check_shape(source: object, rows: int, columns: int, *, dense: bool) -> None:
    check_count(source, rows, MAX_ROWS, "rows")
    check_count(source, columns, MAX_COLUMNS, "columns")
    if dense:
        check_count(source, rows * columns, MAX_CELLS, "cells")


def check_width(source: object, columns: int, stored: int) -> None:
    """Methods take memory for each column, however few values a sparse table stores."""
    check_count(source, columns, max(ALWAYS_SPARSE_COLUMNS, 10 * stored), f"columns for {stored:,} values")


def check_unpacked(path: Path, size: int, *, text: bool = False) -> None:
    """Refuse a file whose content takes `size` bytes, if that is out of all proportion to the file."""
    packed = path.stat().st_size
    always, ratio = TEXT_PACKING if text else ARRAY_PACKING
    allowed = min(MAX_FILE_BYTES, max(always, ratio * packed))
    if size > allowed:
        raise ImbfwError(
            f"{path} unpacks to more than {allowed >> 20:,} MB, the limit for a file of {packed:,} bytes. "
            "If it really holds that much, save it uncompressed or in a sparse format."
        )
