"""What every format's reader gives: columns of numbers and of text, none of which has a role yet."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from imbfw.core.base.arrays import Floats, Integers, Matrix
from imbfw.core.data.dataset import Split, spelled, type_of
from imbfw.core.reading.ids import canonical_id
from imbfw.core.reading.settings import DateOrder
from imbfw.core.reading.source import quoted

TRUTHS = {"true": "1", "false": "0"}


@dataclass(eq=False)
class Text:
    """A column in which row i holds `values[codes[i]]`. The values are distinct, and "" is an empty cell."""

    codes: Integers
    values: Sequence[str]
    declared: bool = False
    """Whether the file itself says that these are categories."""
    value_type: type | None = None
    """bool, int, float or str, where the source has types."""
    declared_string: bool = False
    """Whether the file itself says that these are text, however like numbers they look."""
    date_order: DateOrder | None = None
    """That of the format which the file declares for these dates."""

    @classmethod
    def of(cls, cells: Iterable[str]) -> "Text":
        seen: dict[str, int] = {}
        return cls(np.array([seen.setdefault(cell, len(seen)) for cell in cells], np.int64), list(seen))

    @classmethod
    def of_array(cls, array: NDArray[Any]) -> "Text":
        if array.dtype.kind == "O":
            return replace(cls.of(map(spelled, array.tolist())), value_type=type_of(array))
        distinct, codes = np.unique(array, return_inverse=True)
        return cls(codes, [spelled(value) for value in distinct.tolist()], value_type=type_of(array))

    def mapped(self, change: Callable[[str], str]) -> "Text":
        merged = Text.of(map(change, self.values))
        return Text(merged.codes[self.codes], merged.values, self.declared, self.value_type, self.declared_string)

    def cells(self) -> NDArray[np.object_]:
        return np.array(self.values, object)[self.codes]

    @cached_property
    def arrow(self) -> Any:
        """The cells as an Arrow array."""
        import pyarrow as pa

        return pa.array(self.values, pa.large_string()).take(self.codes)

    @property
    def n_distinct(self) -> int:
        return len(self.counts)

    @property
    def is_empty(self) -> bool:
        return not self.counts

    @cached_property
    def iso_days(self) -> Floats | None:
        """Each row's day since 1970, where a quick reading as ISO dates is at hand."""
        return None

    @cached_property
    def durations(self) -> tuple[Floats, int] | None:
        """Each row's ticks, and how many make a second, where the source has a type for durations."""
        return None

    def first_row(self, value: str) -> int:
        return int(np.argmax(self.codes == self.values.index(value)))

    @cached_property
    def counts(self) -> dict[str, int]:
        """How often each value occurs, without the empty one."""
        counts = np.bincount(self.codes, minlength=len(self.values)).tolist()
        return {value: count for value, count in zip(self.values, counts, strict=True) if value and count}


@dataclass(eq=False)
class Sheet:
    source: str
    numbers: Matrix
    """[rows, columns that are not in `texts`], in their order; NaN marks a missing value."""
    texts: dict[int, Text]
    names: list[str] | None = None
    roles: dict[str, int] = field(default_factory=dict)
    """The positions of "label", "id" and "split", where the format itself tells."""
    matrix: bool = False
    """Whether the format keeps the features apart as one matrix, so that none of them can be a label or an id."""
    unused: frozenset[int] = frozenset()
    """Columns that the file itself says are no features."""
    doubts: dict[int, str] = field(default_factory=dict)
    """Why a column cannot be read. That matters only if it is needed."""
    marks: dict[int, str] = field(default_factory=dict)
    """The decimal mark of each column that can have only one."""
    open_marks: dict[int, dict[str, Floats]] = field(default_factory=dict)
    """Under each decimal mark, the columns that both fit. What `numbers` has for them is provisional."""
    empty_rows: Sequence[int] = ()
    """The rows with nothing in them, where the reader was asked for every row."""
    classes: tuple[str, ...] | None = None
    """The classes in their order, where the file numbers them."""
    split: Split | None = None
    weights: Floats | None = None
    index: Any = None
    """A pandas frame's own."""
    vectors: frozenset[int] = frozenset()
    """Columns that are places in a vector."""
    edges: Any = None
    """The file's arrays by name, where they hold edges too."""
    spelling: Callable[[int], Text] | None = None
    """A column of numbers as it is written in the file."""
    line_of: Callable[[int], int] | None = None
    found: dict[str, Any] = field(default_factory=dict)
    """The format's settings, as they were worked out for this file."""
    notes: list[str] = field(default_factory=list)
    n_added: int = 0
    """How many last columns are not the source's own."""
    _spelled: dict[int, Text] = field(default_factory=dict)

    @classmethod
    def of_matrix(cls, source: str, features: Matrix, labels: Text | None) -> "Sheet":
        sheet = cls(source, features, {}, matrix=True)
        if labels is not None:
            sheet.append("label", labels)
        return sheet

    def append(self, role: str, column: Text) -> None:
        """Add a last column, which takes the place of any other in that role."""
        if role in self.roles:
            self.unused |= {self.roles[role]}
        self.roles[role] = self.width
        self.texts[self.width] = column
        self.n_added += 1
        if self.names is not None:
            self.names.append(role)

    def __len__(self) -> int:
        return self.numbers.shape[0]

    @property
    def width(self) -> int:
        return self.numbers.shape[1] + len(self.texts)

    @cached_property
    def numeric(self) -> Integers:
        """The position of each column of `numbers`."""
        return np.delete(np.arange(self.width), list(self.texts))

    def numbers_at(self, position: int) -> NDArray[Any]:
        index = np.searchsorted(self.numeric, position)
        return (
            self._by_column[:, index : index + 1].toarray().ravel()
            if sparse.issparse(self.numbers)
            else self.numbers[:, index]
        )

    @cached_property
    def _by_column(self) -> Matrix:
        return self.numbers.tocsc()

    def text(self, position: int) -> Text:
        if position in self.texts:
            return self.texts[position]
        if position not in self._spelled:
            spelling = self.spelling or (lambda position: Text.of_array(self.numbers_at(position)))
            self._spelled[position] = spelling(position)
        return self._spelled[position]

    def title(self, position: int) -> str:
        """How a message calls a column."""
        return f"column {quoted(self.names[position]) if self.names and self.names[position] else position}"

    def place(self, row: int) -> str:
        return f"line {self.line_of(row)}" if self.line_of else f"row {row}"

    def where(self, row: int, position: int) -> str:
        return f"{self.source}, {self.place(row)}, {self.title(position)}"


def folded(name: str) -> str:
    """A column's name without regard to letter case and blanks."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


def gist(value: str) -> str:
    """A category however it was typed. In codes as short as "Co" and "CO", letter case tells them apart."""
    return folded(value).removesuffix(".").removesuffix(".0") if len(value) > 2 else value


def essence(value: str) -> str:
    """A value however any program spells it: the same for True and 1, for 007 and 7, and for No and no."""
    plain = folded(value).removesuffix(".") or value
    return TRUTHS.get(plain) or canonical_id(plain)


def finder(known: Sequence[str]) -> Callable[[str], int]:
    """Finds a value's position in `known`, by the closest spelling that fits just one; -1 if there is none."""
    tables: dict[Callable[[str], str], dict[str, int]] = {}

    def find(value: str) -> int:
        for spelling in (str, gist, essence) if value else ():
            if spelling not in tables:
                table = tables[spelling] = {}
                for position, key in enumerate(map(spelling, known)):
                    table[key] = -1 if key in table else position
            if (found := tables[spelling].get(spelling(value), -1)) >= 0:
                return found
        return -1

    return find


def unnamed(position: int) -> str:
    return f"column {position}"
