"""Columns as the source gave them, before categories and gaps become numbers."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from imbfw.core.base.arrays import Floats, Integers, Matrix

type ColumnKind = Literal["number", "category", "date", "text", "vector"]


class Embeddings(NamedTuple):
    embedder: str
    probe: Floats
    """The vector of a fixed sentence, which tells one embedder from another."""
    vectors: Floats
    """A row of length 1 for each of a column's `categories`."""


class Blocks(NamedTuple):
    """Which ranges of the features are what, where the data has text. Each is scaled already, and may be empty."""

    columns: slice
    """All that is not text."""
    words: slice
    characters: slice
    pairs: slice
    """These three are tf-idf weights: of word n-grams, of character n-grams, and of pairs of nearby words."""
    embeddings: slice


@dataclass(frozen=True)
class Column:
    """With `categories`, as text has too, its values are positions in that tuple.

    A date is days since 1970; a duration, seconds.
    """

    name: str
    categories: tuple[str, ...] | None = None
    kind: ColumnKind = "number"
    declared: bool = False
    """Whether the source lists the categories, so that two spellings are two categories."""
    embeddings: Embeddings | None = field(default=None, compare=False, repr=False)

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
