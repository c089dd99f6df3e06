"""A run's folder: the resolved pipeline, the units finished so far, and the final tables and report."""

import fcntl
import os
import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import tomli_w

from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.files import remove_partials, write_text, writing
from imbfw.core.evaluation.pipeline import PROVENANCE, Pipeline
from imbfw.core.evaluation.prediction_table import predictions_csv
from imbfw.core.evaluation.results import Results
from imbfw.core.storage.unit_store import UnitStore
from imbfw.core.storage.written_files import CHECKSUMS, WrittenFiles

FORMAT = 2
RESOLVED = "resolved.toml"
UNITS = "units"
LOCK = ".lock"
OUTPUTS = ("results.csv", "summary.csv", "predictions.csv", "classes.csv", "comparisons.csv", "report.html")
OWN_NAMES = (RESOLVED, UNITS, *OUTPUTS)


def read_resolved(folder: Path) -> dict[str, Any] | None:
    """The folder's resolved pipeline, if it holds a run."""
    try:
        resolved = tomllib.loads((folder / RESOLVED).read_text(encoding="utf-8-sig"))
        found = resolved[PROVENANCE]["format"]
    except (OSError, KeyError, TypeError, ValueError):
        return None
    if found not in range(1, FORMAT + 1):
        raise ImbfwError(
            f"{folder} holds a run of format {found}, and this imbfw reads up to format {FORMAT}. Upgrade imbfw."
        )
    return resolved


class RunFolder:
    """Entering claims the folder, unless it is in use, holds another run, or has files that are the user's own."""

    def __init__(self, path: Path, pipeline: Pipeline, provenance: dict[str, Any]) -> None:
        self.path = path
        self.units = UnitStore(path / UNITS, provenance["fingerprint"])
        self._outputs = [name for name in OUTPUTS if name != "comparisons.csv" or pipeline.baseline]
        self._files = WrittenFiles(path)
        self._resolved = {**pipeline.resolved(), PROVENANCE: {"format": FORMAT, **provenance}}

    def __enter__(self) -> Self:
        with writing(self.path):
            self._holds_this_run()  # before the lock too, so that a refused folder gains no file
            self.path.mkdir(parents=True, exist_ok=True)
            self._lock = os.open(self.path / LOCK, os.O_WRONLY | os.O_CREAT, 0o666)
            try:
                self._claim()
            except BaseException:
                os.close(self._lock)
                raise
        return self

    def __exit__(self, *error: object) -> None:
        try:
            self.units.save()
        finally:
            os.close(self._lock)

    def write_results(self, results: Results, report: Callable[[Results], str]) -> None:
        self.units.save()
        texts = {f"{name}.csv": sheet.csv() for name, sheet in results.sheets().items()}
        texts |= {"predictions.csv": predictions_csv(results.data, results.units)}
        for name in self._outputs:
            self._files.write(name, texts[name] if name in texts else report(results))

    def _claim(self) -> None:
        with suppress(OSError):  # some network file systems have no locks
            try:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # ends with the process, however that ends
            except BlockingIOError:
                advice = "Wait for it to end, or choose another output folder."
                raise ImbfwError(f"another run is writing to {self.path}. {advice}") from None
        if not self._holds_this_run():
            write_text(self.path / RESOLVED, tomli_w.dumps(self._resolved))
        self._files.check(self._outputs)
        for name in (*OWN_NAMES, CHECKSUMS):
            remove_partials(self.path, name)
        remove_partials(self.units.path, "*.npz")

    def _holds_this_run(self) -> bool:
        if self.path.is_file():
            raise ImbfwError(f"{self.path} is a file. Choose a folder for the output.")
        taken = [name for name in OWN_NAMES if os.path.lexists(self.path / name)]
        recorded = read_resolved(self.path)
        if recorded is None and taken:
            raise ImbfwError(f"{self.path} already holds {', '.join(taken)}. Choose another output folder.")
        if recorded and recorded[PROVENANCE].get("fingerprint") != self._resolved[PROVENANCE]["fingerprint"]:
            raise ImbfwError(
                f"{self.path} holds a run with {_difference(recorded, self._resolved)}, and is left as it is. "
                "Choose another output folder, or delete that one."
            )
        return recorded is not None


def _difference(recorded: dict[str, Any], wanted: dict[str, Any]) -> str:
    causes = {
        "data_sha256": "other data",
        "settings_sha256": "other settings",
        "device": "another device",
        "versions": "other versions",
        "code_sha256": "other code",
    }
    theirs, ours = recorded[PROVENANCE], wanted[PROVENANCE]
    found = [cause for key, cause in causes.items() if theirs.get(key) != ours[key]]
    return " and ".join(found) or "other code, or other objects or files among its settings"
