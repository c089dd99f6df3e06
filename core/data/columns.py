"""Columns as the source gave them, before categories and gaps become numbers."""

from dataclasses import dataclass
from typing import Literal

from imbfw.core.base.arrays import Integers, Matrix

type ColumnKind = Literal["number", "category", "date", "text", "vector"]


@dataclass(frozen=True)
class Column:
    """With `categories`, its values are positions in that tuple. A date is days since 1970; a duration, seconds."""

    name: str
    categories: tuple[str, ...] | None = None
    kind: ColumnKind = "number"
    declared: bool = False
    """Whether the source lists the categories, so that two spellings are two categories."""

    def __post_init__(self) -> None:
        if self.categories is not None and self.kind == "number":
            object.__setattr__(self, "kind", "category")


@dataclass(frozen=True, eq=False)
class Cells:
    """[rows, columns] of values, in which NaN marks a gap. Without `columns`, all are nameless numbers."""

    values: Matrix
    columns: tuple[Column, ...] | None = None

    def __getitem__(self, rows: Integers) -> "Cells":
        return Cells(self.values[rows], self.columns)
