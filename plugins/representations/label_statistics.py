from typing import ClassVar

import numpy as np
from pydantic import Field

from imbfw.core.base.arrays import Arrays, Floats, Integers, Matrix, dense
from imbfw.core.base.seeds import generator
from imbfw.core.data.splitting import inner_splits
from imbfw.core.data.task import LabelledPart, View
from imbfw.core.ensemble.representation import Representation, Rows

FOLDS = 5
MOST_CLASSES = 20  # of more, the largest


class WithLabelStatistics(Representation):
    """The columns, and for each column of categories the classes' shares among the rows of that category.

    A row whose label is known gets them out of fold: from other groups, or from earlier rows.
    """

    transductive: ClassVar[bool] = True
    reads_labels: ClassVar[bool] = True
    words: ClassVar[str] = "the columns and their categories' label statistics"

    prior_rows: float = Field(default=20.0, gt=0)
    """Each category starts with this many rows' worth of the overall shares."""

    def fit(self, rows: Rows) -> Arrays:
        known = np.flatnonzero(rows.known_labels >= 0)
        sizes = np.bincount(rows.known_labels[known], minlength=rows.context.n_classes)
        classes = np.argsort(-sizes, kind="stable")[int(len(sizes) == 2) : MOST_CLASSES]
        columns = np.array(_categorical(rows.view), np.int64)
        tables = self._tables(_codes(rows.take(known), columns), rows.known_labels[known, None] == classes)
        return {"columns": columns, "classes": classes} | {str(at): table for at, table in enumerate(tables)}

    def transform(self, learnt: Arrays, rows: Rows) -> Matrix:
        columns = learnt["columns"]
        if not len(columns):
            return dense(rows.features).astype(np.float32)
        found = _looked_up([learnt[str(at)] for at in range(len(columns))], _codes(rows, columns))
        if (is_known := rows.known_labels >= 0).any():
            known, own = rows.everyone.cached(
                ("out of fold", repr(self)), lambda: self._out_of_fold(learnt, rows.everyone)
            )
            found[is_known] = own[np.searchsorted(known, rows.positions[is_known])]
        return np.hstack([dense(rows.features), found], dtype=np.float32)

    def _out_of_fold(self, learnt: Arrays, everyone: Rows) -> tuple[Integers, Floats]:
        known = np.flatnonzero(everyone.known_labels >= 0)
        codes, targets = (
            _codes(everyone.take(known), learnt["columns"]),
            everyone.known_labels[known, None] == learnt["classes"],
        )
        found = np.zeros((len(known), codes.shape[1] * targets.shape[1]), np.float32)
        unstratified = LabelledPart(everyone.view, known, np.zeros(len(known), np.int64), 1)
        for kept, left in inner_splits(unstratified, FOLDS, generator("label statistics")):
            found[left] = _looked_up(self._tables(codes[kept], targets[kept]), codes[left])
        return known, found

    def _tables(self, codes: Integers, targets: np.ndarray) -> list[Floats]:
        """For each column, [codes, classes]: how far the shares lie above the overall ones. The last row is 0."""
        centred, tables = targets - targets.mean(axis=0), []
        for column in codes.T:
            counts = np.bincount(column, minlength=column.max() + 2) + self.prior_rows
            tables.append(np.stack([np.bincount(column, one, len(counts)) / counts for one in centred.T], axis=1))
        return tables


def _categorical(view: View) -> list[int]:
    columns = (view.cells and view.cells.columns) or ()
    return [at for at, column in enumerate(columns) if column.kind == "category"]


def _codes(rows: Rows, columns: Integers) -> Integers:
    """A gap is 0."""
    if rows.view.cells is None or not len(columns):
        return np.zeros((len(rows), len(columns)), np.int64)
    return np.nan_to_num(dense(rows.view.cells.values[rows.positions][:, columns]) + 1).astype(np.int64)


def _looked_up(tables: list[Floats], codes: Integers) -> Floats:
    return np.hstack([table.take(column, axis=0, mode="clip") for table, column in zip(tables, codes.T, strict=True)])
