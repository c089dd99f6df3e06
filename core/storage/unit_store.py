"""The finished units of a run, on disk. Each file holds some, and is written once."""

import json
import secrets
import threading
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.files import atomic
from imbfw.core.base.progress import listener
from imbfw.core.evaluation.unit import Key, Unit

QUICK_SECONDS = 0.2  # quicker units wait this long for others to share a file, so that writing never outweighs them
_ARRAYS = ("rows", "predicted", "probabilities")


class UnitStore:
    def __init__(self, path: Path, fingerprint: str) -> None:
        self.path, self._fingerprint = path, fingerprint
        self._pending: list[Unit] = []
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()
        self._stuck = False

    def read(self) -> dict[Key, Unit]:
        units: dict[Key, Unit] = {}
        for file in sorted(self.path.glob("*.npz")):
            try:
                units |= {unit.key: unit for unit in self._read(file)}
            except (OSError, EOFError, KeyError, TypeError, ValueError, NotImplementedError, zipfile.BadZipFile):
                listener().note(f"{file} is damaged or from another run, and is passed over.")
        return units

    def add(self, unit: Unit) -> None:
        with self._lock:
            self._pending.append(unit)
            at_once = unit.seconds >= QUICK_SECONDS or self._stuck
            if not at_once and self._timer is None:
                # A timer, because the next unit may take an hour.
                self._timer = threading.Timer(QUICK_SECONDS, self._save_later)
                self._timer.start()
        if at_once:
            self.save()

    def save(self) -> None:
        with self._lock:
            if self._timer is not None:
                self._timer.cancel()
                self._timer = None
            if self._pending:
                self._write(self._pending)
            self._pending, self._stuck = [], False

    def _save_later(self) -> None:
        try:
            self.save()
        except ImbfwError:
            self._stuck = True  # the next unit tries again, where the error can reach the user

    def _write(self, units: list[Unit]) -> None:
        facts = [
            {
                "key": unit.key,
                "shape": unit.probabilities.shape,
                "n_train": unit.n_train,
                "seconds": unit.seconds,
                "info": unit.info,
            }
            for unit in units
        ]
        header = json.dumps({"fingerprint": self._fingerprint, "units": facts}).encode()
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(unit, name).ravel() for unit in units]) for name in _ARRAYS
        }
        with atomic(self.path / f"{secrets.token_hex(8)}.npz") as file:
            np.savez(file, header=np.frombuffer(header, np.uint8), **arrays)

    def _read(self, path: Path) -> Iterator[Unit]:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            header = json.loads(stored["header"].tobytes())
            rows, predicted, probabilities = (stored[name] for name in _ARRAYS)
        if header["fingerprint"] != self._fingerprint:
            raise ValueError(path)
        for facts in header["units"]:
            count, n_classes = shape = facts.pop("shape")
            own = probabilities[: count * n_classes].reshape(shape)
            yield Unit(Key(*facts.pop("key")), rows[:count], predicted[:count], own, **facts)
            rows, predicted, probabilities = rows[count:], predicted[count:], probabilities[own.size :]
