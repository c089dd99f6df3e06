"""What a model predicts, and its CSV file."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from imbfw.core.base.arrays import Floats
from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.files import write_csv
from imbfw.core.storage.model.target import check_target

if TYPE_CHECKING:
    import pandas as pd

LEADING = ["id", "predicted"]
PREFIX = "p_"  # since a class may be called "id"
DECIMALS = 8
ROWS_AT_ONCE = 10_000


@dataclass(frozen=True, eq=False)
class Predictions:
    ids: NDArray[Any]
    classes: tuple[str, ...]
    probabilities: Floats
    """[rows, classes]."""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def predicted(self) -> NDArray[np.object_]:
        """The name of each row's likeliest class."""
        return np.array(self.classes, object)[self.probabilities.argmax(axis=1)]

    @property
    def counts(self) -> dict[str, int]:
        """How many rows each class is predicted for."""
        counts = np.bincount(self.probabilities.argmax(axis=1), minlength=len(self.classes))
        return dict(zip(self.classes, counts.tolist(), strict=True))

    def frame(self) -> "pd.DataFrame":
        """The columns `id`, `predicted`, and `p_CLASS` for each class."""
        import pandas as pd

        return pd.DataFrame(dict(zip(self._header, [self.ids, self.predicted, *self.probabilities.T], strict=True)))

    def to_csv(self, path: str | PathLike[str]) -> None:
        """The same columns. Only earlier predictions are ever replaced."""
        check_output(Path(path))
        write_csv(Path(path), self._header, self._rows())

    @property
    def _header(self) -> list[str]:
        return [*LEADING, *(PREFIX + name for name in self.classes)]

    def _rows(self) -> Iterator[list[Any]]:
        columns = self.ids, self.predicted, self.probabilities.round(DECIMALS)
        for start in range(0, len(self), ROWS_AT_ONCE):
            block = (column[start : start + ROWS_AT_ONCE].tolist() for column in columns)
            yield from ([name, predicted, *shares] for name, predicted, shares in zip(*block, strict=True))


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    check_target(path, "a file of predictions", _holds_predictions)
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise ImbfwError(f"{path} is an input, so it is left as it is. Choose another name for the output.")


def _holds_predictions(path: Path) -> bool:
    """One that the user has added a column to is theirs."""
    try:
        with path.open(encoding="utf-8", newline="") as file:
            header = next(csv.reader(file))
    except (UnicodeDecodeError, csv.Error):
        return False
    return header[:2] == LEADING and len(header) > 3 and all(name.startswith(PREFIX) for name in header[2:])
