import json
from pathlib import Path
from typing import Any

from pydantic import PositiveInt

from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.dataset import Data
from imbfw.core.reading.assemble import data_of
from imbfw.core.reading.formats import read_sheet
from imbfw.core.reading.settings import ColumnKey, Reading
from imbfw.core.reading.source import quoted, reading
from imbfw.plugins.datasets.download import fetch, stored
from imbfw.plugins.datasets.tabular import Tabular

ADDRESS = "https://www.openml.org/api/v1/json/data"


class OpenML(Tabular, Reading):
    """A table from openml.org (Vanschoren et al., 2014), with the target and the ignored columns that it names."""

    id: PositiveInt
    """The data set's number there."""
    label: ColumnKey | None = None
    """The column of classes, in place of the default target. It is needed where there are several, or none."""

    def whole(self) -> Data:
        name = f"openml/{self.id}"
        saved_alone = self.label is not None and stored(f"{name}.arff") and not stored(f"{name}.json")
        facts = {} if saved_alone else description(self.id)
        settings = self.model_copy(update={"id": None})  # to the readers, `id` is a column
        sheet = read_sheet(arff_file(self.id, f"{name}.arff"), settings)
        names = sheet.names or []
        targets, ignored, row_ids = (
            _columns(facts.get(f"{role}_attribute"), names) for role in ("default_target", "ignore", "row_id")
        )
        if self.label is None and len(targets) != 1:
            found = f"the targets {', '.join(map(quoted, targets[:10]))}" if targets else "no target"
            raise ImbfwError(f"OpenML names {found} for data set {self.id}. Set `label` to the column of classes.")
        unused = {*ignored, *row_ids, *(targets if len(targets) > 1 else ())}
        sheet.unused |= {position for position, column in enumerate(names) if column in unused}
        return data_of(sheet, settings.model_copy(update={"label": targets[0]}) if self.label is None else settings)


def arff_file(number: int, name: str) -> Path:
    """The table with that number, kept in the data folder as `name`."""
    if path := stored(name):
        return path
    facts = description(number)
    return fetch(name, facts["url"], f"md5:{facts['md5_checksum']}")


def description(number: int) -> dict[str, Any]:
    return _read_description(fetch(f"openml/{number}.json", f"{ADDRESS}/{number}", read=_read_description))


def _read_description(path: Path) -> dict[str, Any]:
    with reading(path, "OpenML's description of a data set (delete it to fetch it again)"):
        facts = json.loads(path.read_bytes())["data_set_description"]
        return {**facts, "url": str(facts["url"]), "md5_checksum": str(facts["md5_checksum"])}


def _columns(listed: str | list[str] | None, names: list[str]) -> list[str]:
    """OpenML gives several names as a list, or with commas between them and perhaps in quotes."""
    found = []
    for entry in [listed] if isinstance(listed, str) else listed or []:
        found += [entry] if entry in names else [part.strip(" \"'") for part in entry.split(",")]
    return list(filter(None, found))
