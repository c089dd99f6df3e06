"""Opens a run's folder. It needs neither the data nor the plugins of the run, and runs no code from it."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.files import as_it_was
from imbfw.core.evaluation.pipeline import PROVENANCE
from imbfw.core.evaluation.results import SUMMARY_COLUMNS
from imbfw.core.evaluation.significance import CORRECTED
from imbfw.core.evaluation.summary import COLUMNS
from imbfw.core.evaluation.unit import Unit
from imbfw.core.storage.run_folder import RESOLVED, UNITS, read_resolved
from imbfw.core.storage.unit_store import UnitStore

_TEXT_COLUMNS = ("dataset", "method", "baseline", "id", "label", "predicted", "class")


def open_run(folder: str | PathLike[str]) -> "SavedRun":
    """The run in `folder`, written by this release or an earlier one."""
    folder = Path(folder)
    if (settings := read_resolved(folder)) is None:
        raise ImbfwError(f"{folder} is not a run's folder: it has no {RESOLVED} that imbfw wrote.")
    provenance = settings.pop(PROVENANCE)
    return SavedRun(folder, settings, provenance)


@dataclass(frozen=True, eq=False)
class SavedRun:
    """The tables are those of `Results`, with ids and labels as text. Format 1 has no columns from probabilities."""

    folder: Path
    settings: dict[str, Any]
    """The pipeline, with every default filled in."""
    provenance: dict[str, Any]
    """The format, versions and checksums."""

    @cached_property
    def scores(self) -> pd.DataFrame:
        return self._table("results.csv")

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return self._table("predictions.csv")

    @cached_property
    def summary(self) -> pd.DataFrame:
        return _summary_of_format_1(self.scores) if self.provenance["format"] == 1 else self._table("summary.csv")

    @cached_property
    def classes(self) -> pd.DataFrame:
        return self._table("classes.csv")

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        if "baseline" not in self.settings:
            raise ImbfwError(f"the run in {self.folder} has no `baseline`, and so no comparisons.")
        table = self._table("comparisons.csv")
        return table.assign(test=CORRECTED) if self.provenance["format"] == 1 else table

    @cached_property
    def units(self) -> list[Unit]:
        """Those finished so far, with their class probabilities, in the order of their keys."""
        found = UnitStore(self.folder / UNITS, self.provenance.get("fingerprint", "")).read()
        return [found[key] for key in sorted(found)]

    def _table(self, name: str) -> pd.DataFrame:
        path = self.folder / name
        try:
            missing = {column: [""] for column in pd.read_csv(path, nrows=0) if column not in _TEXT_COLUMNS}
            table = pd.read_csv(path, dtype=dict.fromkeys(_TEXT_COLUMNS, str), keep_default_na=False, na_values=missing)
        except FileNotFoundError:
            raise ImbfwError(f"{path} is missing, so the run has not ended. Run it again to resume it.") from None
        except (OSError, ValueError) as error:
            raise ImbfwError(f"cannot read {path}: {error}") from error
        for column in table:
            if pd.api.types.infer_dtype(table[column]) == "string":
                table[column] = table[column].map(as_it_was, na_action="ignore")
        return table


def _summary_of_format_1(scores: pd.DataFrame) -> pd.DataFrame:
    """Format 1 pooled nothing, and so needed no file beside results.csv."""
    swept = list(scores.columns[list(scores).index("seconds") + 1 :])
    metrics = [name for name in COLUMNS if name in scores]
    rows = [
        (*key, metric, units[metric].mean(), units[metric].std(), len(units), "units", *units[swept].iloc[0])
        for key, units in scores.groupby(["dataset", "method"], sort=False)
        for metric in metrics
    ]
    return pd.DataFrame(rows, columns=[*SUMMARY_COLUMNS, *swept])
