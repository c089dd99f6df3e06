"""What a model predicts, and its file."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.outputs import check_table, write_table
from imbfw.core.data.dataset import Data, spelled

if TYPE_CHECKING:
    import pandas as pd

WHAT = "predictions"
PREFIX = "p_"  # since a class may be called "id"
DECIMALS = 8


@dataclass(frozen=True, eq=False)
class Predictions:
    ids: NDArray[Any]
    """Each row's id, or else its entry in the frame's index, or else its position."""
    classes: tuple[Any, ...]
    """In the type that the labels had."""
    probabilities: Floats
    """[rows, classes]."""
    labels: Integers
    """The class that the decision gives each row, as a position in `classes`. It need not be the likeliest."""
    index: Any
    """The rows' part of the frame's index, or else their positions."""

    @classmethod
    def of(
        cls, data: Data, rows: Integers, classes: tuple[Any, ...], probabilities: Floats, labels: Integers
    ) -> "Predictions":
        if data.index is None:
            return cls(data.row_ids[rows], classes, probabilities, labels, rows)
        index = data.index[rows]
        ids = index.to_numpy(None if index.dtype.kind in "iu" else object) if data.ids is None else data.ids[rows]
        return cls(ids, classes, probabilities, labels, index)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def predicted(self) -> NDArray[Any]:
        """Each row's predicted class."""
        return np.array(self.classes, object if isinstance(self.classes[0], str) else None)[self.labels]

    @property
    def counts(self) -> dict[Any, int]:
        """How many rows each class is predicted for."""
        return dict(zip(self.classes, np.bincount(self.labels, minlength=len(self.classes)).tolist(), strict=True))

    def frame(self) -> "pd.DataFrame":
        """The columns `id`, `predicted`, and `p_CLASS` for each class, under `index`."""
        import pandas as pd

        return pd.DataFrame(self._columns(self.ids, self.probabilities), self.index)

    def to_csv(self, path: str | PathLike[str]) -> None:
        """The same columns, as CSV unless the name asks for another format. Only unedited predictions are replaced."""
        ids = self.ids if self.ids.dtype.kind in "iu" else np.array(list(map(spelled, self.ids.tolist())), object)
        write_table(Path(path), WHAT, self._columns(ids, self.probabilities.round(DECIMALS)))

    def _columns(self, ids: NDArray[Any], probabilities: Floats) -> dict[str, NDArray[Any]]:
        names = (PREFIX + spelled(name) for name in self.classes)
        return {"id": ids, "predicted": self.predicted, **dict(zip(names, probabilities.T, strict=True))}


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    check_table(path, WHAT)
    if path.is_file() and any(other.exists() and path.samefile(other) for other in inputs):
        raise ImbfwError(f"{path} is an input, so it is left as it is. Choose another name for the output.")
