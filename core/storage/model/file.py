"""The model file: safetensors arrays, and one JSON document in the header. Nothing in it is code."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from imbfw.core.base.arrays import Arrays
from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.files import atomic
from imbfw.core.storage.model.migrations import migrate

FORMAT = 2
KEY = "imbfw"


def write_model(path: Path, facts: dict[str, Any], arrays: Arrays) -> None:
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    try:
        document = {"format": FORMAT, "arrays": list(arrays), "model": json.loads(json.dumps(facts, default=_listed))}
        content = save(arrays, {KEY: json.dumps({**document, "sha256": _checksum(document, arrays)})})
    except (SafetensorError, TypeError, ValueError) as error:
        raise ImbfwError(f"cannot save {path}: a method may keep only arrays of numbers and JSON ({error}).") from error
    with atomic(path) as file:
        file.write(content)


def read_model(path: Path) -> tuple[dict[str, Any], Arrays]:
    if not path.is_file():
        raise ImbfwError(f"there is no file {path}. `imbfw fit` writes a model.")
    try:
        with safe_open(path, "numpy") as file:
            document = json.loads(file.metadata()[KEY])
            if document["format"] > FORMAT:
                raise ImbfwError(
                    f"{path} has model format {document['format']}, and this imbfw reads up to {FORMAT}. Upgrade imbfw."
                )
            arrays = {name: file.get_tensor(name) for name in document["arrays"]}
        if document.pop("sha256") != _checksum(document, arrays):
            raise ImbfwError(f"{path} is damaged: it does not match its checksum. Copy it again, or fit again.")
        migrate(document["format"], document["model"], arrays)
    except ImbfwError:
        raise
    except OSError as error:
        raise ImbfwError(f"cannot read {path}: {error.strerror or error}.") from error
    except (SafetensorError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise ImbfwError(f"{path} is damaged, or is no imbfw model. `imbfw fit` writes one.") from error
    return document["model"], arrays


def is_model(path: Path) -> bool:
    try:
        with safe_open(path, "numpy") as file:
            return KEY in (file.metadata() or {})
    except (SafetensorError, OSError):
        return False


def _listed(value: object) -> object:
    if not isinstance(value, np.generic | np.ndarray):
        raise TypeError(f"it keeps a {type(value).__name__}")
    return value.tolist()


def _checksum(document: dict[str, Any], arrays: Arrays) -> str:
    shapes = [(array.dtype.name, array.shape) for array in arrays.values()]
    digest = hashlib.sha256(json.dumps([document, shapes]).encode())
    for array in arrays.values():
        digest.update(array.data)
    return digest.hexdigest()
