"""Turns typed columns into the numbers that methods see, by what the training rows hold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import MOSTLY_ZERO, Arrays, Floats, Integers, Matrix, compact, dense, stored_values
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.columns import Cells, Column, ColumnKind
from imbfw.core.data.dataset import Data, natural_order
from imbfw.core.data.task import View
from imbfw.core.reading.dates import CYCLES, place_in_cycle
from imbfw.core.reading.layout import lacks, match_names
from imbfw.core.reading.sheet import TRUTHS, Text, finder, gist, unnamed
from imbfw.core.reading.source import quoted
from imbfw.core.reading.text_encoding import TextEncoding

MOST_INDICATORS = 48  # of one column


def needs_encoding(data: Data) -> bool:
    typed = any(column.categories is not None or column.kind == "date" for column in data.columns or ())
    return typed or bool(np.isnan(stored_values(data.features)).any())


def encoded_view(data: Data, train_rows: Integers) -> View:
    """All rows as methods see them, for work that keeps no encoding."""
    return Encoding.fit(data, train_rows).view(data) if needs_encoding(data) else data.view()


@dataclass(frozen=True, eq=False)
class Encoding:
    """Fitted on training rows. Columns go by their position in the data, and the features come in this order.

    1. Numbers, with the training mean in each gap.
    2. For each column of categories, a 0 or 1 for each of its commonest. "true", "TRUE" and 1 are one category.
    3. A 0 or 1 for each column that had gaps.
    4. For each column with more categories than indicators, the frequency of the row's.
    5. For each cycle in which a column's dates vary, the sine and cosine of their place.
    6. Text.
    """

    names: list[str] | None
    kinds: dict[int, ColumnKind]
    """Of the columns that are not plain numbers."""
    fill: Floats
    """For each column."""
    categories: dict[int, list[str]]
    counts: dict[int, Integers]
    """Of each category, for the columns that have too many for an indicator each."""
    gapped: Integers
    cycles: list[tuple[int, str]]
    text: TextEncoding | None = None

    @classmethod
    def fit(cls, data: Data, train_rows: Integers) -> "Encoding":
        train = data.features if len(train_rows) == len(data) else data.features[train_rows]
        columns, categories, counts = data.columns or (), {}, dict[int, Integers]()
        kinds: dict[int, ColumnKind] = {at: one.kind for at, one in enumerate(columns) if one.kind != "number"}

        def of_kind(kind: ColumnKind) -> Iterator[tuple[int, Floats]]:
            positions = [position for position, found in kinds.items() if found == kind]
            return zip(positions, _columns(train, positions), strict=True)

        for position, values in of_kind("category"):
            names, spelling = columns[position].categories or (), str if columns[position].declared else gist
            held = {spelling(names[int(code)]) for code in np.unique(values[~np.isnan(values)])}
            known = categories[position] = sorted(held - {TRUTHS.get(name) for name in held}, key=natural_order)
            if len(known) > MOST_INDICATORS:
                codes = _codes(values, names, known)
                counts[position] = np.bincount(codes[codes >= 0], minlength=len(known))
        cycles = [
            (position, cycle)
            for position, days in of_kind("date")
            for cycle in CYCLES
            if len(np.unique(place_in_cycle(days[~np.isnan(days)], cycle))) > 1
        ]
        fill, filled = _means(train)
        gapped = np.flatnonzero((filled > 0) & (filled < train.shape[0]))
        texts = {position: (columns[position], values) for position, values in of_kind("text")}
        plain = cls(_names(data), kinds, fill, categories, counts, gapped, cycles)
        if not texts:
            return plain
        return replace(plain, text=TextEncoding.fit(texts, plain._plain(data)[0][train_rows]))

    @classmethod
    def from_arrays(cls, arrays: Arrays, info: dict[str, Any]) -> "Encoding":
        kinds, categories = (
            dict(sorted((int(position), one) for position, one in info[key].items())) for key in ("kinds", "categories")
        )
        counts = {
            position: arrays[name] for position in categories if (name := f"encoding.counts.{position}") in arrays
        }
        cycles = [(position, cycle) for position, cycle in info["cycles"]]
        text = info["text"] and TextEncoding.from_arrays(arrays, info["text"])
        return cls(
            info["names"], kinds, arrays["encoding.fill"], categories, counts, arrays["encoding.gapped"], cycles, text
        )

    @property
    def arrays(self) -> Arrays:
        arrays = {f"encoding.counts.{position}": counts for position, counts in self.counts.items()}
        arrays |= self.text.arrays if self.text else {}
        return {"encoding.fill": self.fill, "encoding.gapped": self.gapped, **arrays}

    @property
    def info(self) -> dict[str, Any]:
        """JSON values. With `arrays`, they are all that `from_arrays` needs."""
        return {
            "names": self.names,
            "kinds": {str(position): kind for position, kind in self.kinds.items()},
            "categories": {str(position): names for position, names in self.categories.items()},
            "cycles": self.cycles,
            "text": self.text and self.text.info,
        }

    @cached_property
    def cell_positions(self) -> Integers:
        """The columns that a view's `cells` hold: all but text."""
        return np.delete(np.arange(len(self.fill)), [at for at, kind in self.kinds.items() if kind == "text"])

    def view(self, data: Data, like: View | None = None) -> View:
        """For the data that it was fitted on, or any with those columns. `like` gives all else that a view holds."""
        (features, cells), blocks = self._plain(data), None
        if self.text:
            places, columns = self._places(data)[self.text.columns].tolist(), data.columns or ()
            given = [columns[place] if columns else Column(unnamed(place)) for place in places]
            features, blocks = self.text.beside(
                features, list(zip(given, _columns(data.features, places), strict=True))
            )
        if not features.shape[1]:
            raise ImbfwError("every feature is missing in all the training rows.")
        return replace(like or data.view(), features=compact(features), cells=cells, blocks=blocks)

    def unseen(self, data: Data) -> str:
        """A sentence on the categories of `data` that no training row had, if there are any."""
        places, given = self._places(data), _categorical(data)
        for position, known in self.categories.items():
            find = finder(known)
            if new := [value for value in given.get(int(places[position]), ()) if find(value) < 0]:
                name = data.columns[places[position]].name if data.columns else position
                return (
                    f"Unseen categories count as none of the known, such as {quoted(new[0])} in column {quoted(name)}."
                )
        return ""

    def _plain(self, data: Data) -> tuple[Matrix, Cells]:
        """The features of all columns but text, which stay sparse if they are, and the cells behind them."""
        places, given = self._places(data), _categorical(data)
        numeric = np.setdiff1d(self.cell_positions, list(self.categories), assume_unique=True).astype(int)
        for position in np.intersect1d(places[numeric], list(given)).astype(int).tolist():
            column = (data.columns or ())[position]
            held = "text" if column.kind == "text" else "categories"
            raise ImbfwError(f'column "{column.name}" holds {held}, and the model was fitted on numbers there.')
        as_it_is = np.array_equal(places[numeric], np.arange(data.features.shape[1]))
        numbers = data.features if as_it_is else data.features[:, places[numeric]]
        taken = places[list(self.categories)].tolist()
        found = map(_codes, _columns(data.features, taken), map(given.get, taken), self.categories.values())
        codes = dict(zip(self.categories, found, strict=True))

        marks = [_indicators(codes[at], len(known), self.counts.get(at)) for at, known in self.categories.items()]
        if len(self.gapped):
            marks.append(_gaps(data.features[:, places[self.gapped]]))
        derived = [_frequencies(codes[position], counts) for position, counts in self.counts.items()]
        dates = _columns(data.features, [int(places[position]) for position, _ in self.cycles])
        for days, (_, cycle) in zip(dates, self.cycles, strict=True):
            angles = 2 * np.pi * place_in_cycle(days, cycle) / CYCLES[cycle]
            derived += [np.nan_to_num(np.sin(angles)), np.nan_to_num(np.cos(angles))]
        filled = _filled(numbers, self.fill[numeric])
        features = _side_by_side([filled, *marks, *(one[:, None] for one in derived)], len(self.fill) + len(derived))

        cells = _side_by_side([numbers, *(np.where(one < 0, np.nan, one)[:, None] for one in codes.values())])
        if codes:
            cells = cells[:, np.argsort(np.concatenate([numeric, list(codes)]))]
        return features, Cells(cells, self._cell_columns)

    @cached_property
    def _cell_columns(self) -> tuple[Column, ...] | None:
        if not self.names and not self.kinds:
            return None
        return tuple(
            Column(
                self.names[position] if self.names else unnamed(position),
                tuple(self.categories[position]) if position in self.categories else None,
                self.kinds.get(position, "number"),
            )
            for position in self.cell_positions.tolist()
        )

    def _places(self, data: Data) -> Integers:
        """Where each of the fitted columns is in `data`: by name, or by position unless both sides have names."""
        names, width = _names(data), data.features.shape[1]
        if self.names and names and names != self.names:
            places = match_names(self.names, names)
            if absent := [name for name, place in zip(self.names, places, strict=True) if place < 0]:
                raise ImbfwError(f"the data {lacks(absent, sorted(set(names) - set(self.names)))}")
            return np.array(places)
        if width != len(self.fill):
            raise ImbfwError(f"the data has {width:,} features, and the model was fitted on {len(self.fill):,}.")
        return np.arange(width)


def _categorical(data: Data) -> dict[int, tuple[str, ...]]:
    return {index: one.categories for index, one in enumerate(data.columns or ()) if one.categories is not None}


def _names(data: Data) -> list[str] | None:
    names = [column.name for column in data.columns or ()]
    made_up = all(name.startswith(unnamed(0)[:-1]) and name.split()[-1].isdecimal() for name in names)
    return None if made_up else names


def _columns(features: Matrix, positions: list[int]) -> Iterator[Floats]:
    by_column = features.tocsc() if positions and sparse.issparse(features) else features
    return (dense(by_column[:, position : position + 1]).ravel() for position in positions)


def _means(train: Matrix) -> tuple[Floats, Integers]:
    """Also the count of values behind each."""
    n_rows, width = train.shape
    gaps = np.isnan(stored_values(train))
    if sparse.issparse(train):
        sums = np.bincount(train.indices[~gaps], train.data[~gaps], width)
        counts = n_rows - np.bincount(train.indices[gaps], minlength=width)
    else:
        sums, counts = train.sum(axis=0, dtype=np.float64, where=~gaps), n_rows - gaps.sum(axis=0)
    return sums / np.maximum(counts, 1), counts


def _filled(numbers: Matrix, fill: Floats) -> Matrix:
    gaps = np.isnan(stored_values(numbers))
    if not gaps.any():
        return numbers
    if not sparse.issparse(numbers):
        return np.where(gaps, fill.astype(numbers.dtype), numbers)
    numbers = numbers.copy()
    numbers.data[gaps] = fill[numbers.indices[gaps]]
    return numbers


def _gaps(values: Matrix) -> sparse.csr_array:
    if not sparse.issparse(values):
        return sparse.csr_array(np.isnan(values))
    return sparse.csr_array((np.isnan(values.data), values.indices, values.indptr), values.shape)


def _codes(values: Floats, names: tuple[str, ...] | None, known: list[str]) -> Integers:
    """Positions in `known`. Without `names`, the values are numbers that stand for the categories spelled like them."""
    text = Text.of_array(values)
    spellings = [names[int(value)] if names and value else value for value in text.values]
    return np.array(list(map(finder(known), spellings)))[text.codes]


def _indicators(codes: Integers, width: int, counts: Integers | None) -> sparse.csr_array:
    if counts is not None:
        commonest = np.argsort(-counts, kind="stable")[:MOST_INDICATORS]
        commonest, columns = np.sort(commonest[counts[commonest] > 1]), np.full(width + 1, -1)
        columns[commonest] = np.arange(len(commonest))
        codes, width = columns[codes], len(commonest)
    indptr = np.concatenate([[0], np.cumsum(codes >= 0)])
    return sparse.csr_array((np.ones(indptr[-1]), codes[codes >= 0], indptr), shape=(len(codes), width))


def _frequencies(codes: Integers, counts: Integers) -> Floats:
    """On a logarithmic scale from 0 to 1. An unseen category is as rare as one that only its own row has."""
    return np.log(np.append(counts, 1).clip(1))[codes] / np.log(counts.sum())


def _side_by_side(parts: list[Matrix], filled: int | None = None) -> Matrix:
    """In the type of the first. Sparse if that is, or if about `filled` values in a row leave it mostly zero."""
    if len(parts) == 1:
        return parts[0]
    width = sum(part.shape[1] for part in parts)
    if sparse.issparse(parts[0]) or (filled or width) < MOSTLY_ZERO * width:
        return sparse.hstack([sparse.csr_array(part) for part in parts], format="csr", dtype=parts[0].dtype)
    return np.hstack([dense(part) for part in parts], dtype=parts[0].dtype)
