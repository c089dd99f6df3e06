import json
from pathlib import Path
from typing import Any

from pydantic import PositiveInt

from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.dataset import Data
from imbfw.core.reading.assemble import data_of
from imbfw.core.reading.formats import read_sheet
from imbfw.core.reading.settings import ColumnKey, ColumnKeys, Reading
from imbfw.core.reading.source import reading
from imbfw.plugins.datasets.download import fetch, stored
from imbfw.plugins.datasets.tabular import Tabular

ADDRESS = "https://www.openml.org/api/v1/json/data"


class OpenML(Tabular):
    """A table from openml.org (Vanschoren et al., 2014), with the target and the ignored columns that it names."""

    id: PositiveInt
    """The data set's number there."""
    label: ColumnKey | None = None
    """The column of classes, in place of the default target."""
    ignore: ColumnKeys = ()
    """Further columns that are no features."""
    keep: ColumnKeys = ()
    """Columns that are features although they seem only to number or name the rows."""

    def whole(self) -> Data:
        path = arff_file(self.id, f"openml/{self.id}.arff")
        facts = _facts(self.id) if stored(f"openml/{self.id}.json") else {}
        sheet = read_sheet(path, Reading())
        listed = [facts.get(key) or [] for key in ("ignore_attribute", "row_id_attribute")]
        unused = {name for names in listed for name in (names.split(",") if isinstance(names, str) else names)}
        sheet.unused |= {position for position, name in enumerate(sheet.names or ()) if name in unused}
        label = facts.get("default_target_attribute") if self.label is None else self.label
        return data_of(sheet, Reading(label=label, ignore=self.ignore, keep=self.keep))


def arff_file(number: int, name: str) -> Path:
    """The table with that number, kept in the data folder as `name`."""
    if path := stored(name):
        return path
    try:
        facts = _facts(number)
    except ImbfwError as error:
        raise ImbfwError(f"{error} The ARFF file alone, saved there as {name}, will do too.") from error
    return fetch(name, facts["url"], f"md5:{facts['md5_checksum']}")


def _facts(number: int) -> dict[str, Any]:
    path = fetch(f"openml/{number}.json", f"{ADDRESS}/{number}")
    with reading(path, "OpenML's description of a data set (delete it to fetch it again)"):
        facts = json.loads(path.read_bytes())["data_set_description"]
        return {**facts, "url": str(facts["url"]), "md5_checksum": str(facts["md5_checksum"])}
