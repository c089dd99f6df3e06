import os
from collections.abc import Callable
from pathlib import Path

from imbfw.core.base.errors import ImbfwError


def check_target(path: Path, what: str, is_ours: Callable[[Path], bool]) -> None:
    """An output may take the place of an empty file or an earlier output of its kind, and of nothing else."""
    try:
        if path.exists() and not (path.is_file() and (not path.stat().st_size or is_ours(path))):
            raise ImbfwError(f"{path} already exists and is not {what}, so it is left as it is. Choose another name.")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
    except OSError as error:
        raise ImbfwError(f"cannot write {path}: {error.strerror or error}.") from error
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ImbfwError(f"cannot write {path}: {folder} is not a folder that you may write to.")
