"""Turns categories and missing values into numbers, by what the training rows hold."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import MOSTLY_ZERO, Arrays, Floats, Integers, Matrix, dense, stored_values
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.dataset import Data, natural_order
from imbfw.core.reading.layout import lacks, match_names
from imbfw.core.reading.sheet import TRUTHS, Text, finder, gist, unnamed
from imbfw.core.reading.source import quoted


def needs_encoding(data: Data) -> bool:
    return bool(_categorical(data)) or bool(np.isnan(stored_values(data.features)).any())


@dataclass(frozen=True, eq=False)
class Encoding:
    """The columns of numbers come first, with the training mean in each gap. Then each category that the training
    rows hold has a column of 0 and 1; a missing or unseen category is 0 in all of them. Spellings such as
    "true", "TRUE" and 1 are one category.
    """

    fill: Floats
    """For each column of the data."""
    categories: dict[int, list[str]]
    names: list[str] | None

    @classmethod
    def fit(cls, data: Data, train_rows: Integers) -> "Encoding":
        train = data.features if len(train_rows) == len(data) else data.features[train_rows]
        categories, given = {}, _categorical(data)
        for (position, names), column in zip(given.items(), _columns(train, list(given)), strict=True):
            codes = np.unique(column)
            spelling = str if data.columns and data.columns[position].declared else gist
            held = {spelling(names[int(code)]) for code in codes[~np.isnan(codes)]}
            categories[position] = sorted(held - {TRUTHS.get(name) for name in held}, key=natural_order)
        return cls(_means(train), categories, _names(data))

    @classmethod
    def from_arrays(cls, arrays: Arrays, info: dict[str, Any]) -> "Encoding":
        categories = {int(position): names for position, names in info["categories"].items()}
        return cls(arrays["encoding.fill"], dict(sorted(categories.items())), info["names"])

    @property
    def arrays(self) -> Arrays:
        return {"encoding.fill": self.fill}

    @property
    def info(self) -> dict[str, Any]:
        """JSON values. With `arrays`, they are all that `from_arrays` needs."""
        return {"categories": {str(key): names for key, names in self.categories.items()}, "names": self.names}

    def apply(self, data: Data) -> Matrix:
        """For the data that it was fitted on, or any with those columns. Sparse features stay sparse."""
        places, given = self._places(data), _categorical(data)
        plain = np.delete(np.arange(len(self.fill)), list(self.categories))
        for position in np.intersect1d(places[plain], list(given)).astype(int).tolist():
            name = data.columns[position].name if data.columns else position
            raise ImbfwError(f'column "{name}" holds categories, and the model was fitted on numbers there.')
        as_it_is = np.array_equal(places[plain], np.arange(data.features.shape[1]))
        numbers = _filled(data.features if as_it_is else data.features[:, places[plain]], self.fill[plain])
        if not self.categories:
            return numbers
        taken = places[list(self.categories)].tolist()
        blocks = list(map(_indicators, _columns(data.features, taken), map(given.get, taken), self.categories.values()))
        indicators = sparse.hstack(blocks, format="csr", dtype=numbers.dtype)
        width = len(plain) + indicators.shape[1]
        if not width:
            raise ImbfwError("every feature is missing in all the training rows.")
        if sparse.issparse(numbers) or len(self.fill) < MOSTLY_ZERO * width:
            return sparse.hstack([sparse.csr_array(numbers), indicators], format="csr")
        return np.hstack([numbers, indicators.toarray()])

    def unseen(self, data: Data) -> str:
        """A sentence on the categories of `data` that no training row had, if there are any."""
        places, given = self._places(data), _categorical(data)
        for position, known in self.categories.items():
            find = finder(known)
            if new := [value for value in given.get(int(places[position]), ()) if find(value) < 0]:
                name = data.columns[places[position]].name if data.columns else position
                return f"Unseen categories count as missing, such as {quoted(new[0])} in column {quoted(name)}."
        return ""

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


def _means(train: Matrix) -> Floats:
    n_rows, width = train.shape
    gaps = np.isnan(stored_values(train))
    if sparse.issparse(train):
        sums = np.bincount(train.indices[~gaps], train.data[~gaps], width)
        counts = n_rows - np.bincount(train.indices[gaps], minlength=width)
    else:
        sums, counts = train.sum(axis=0, dtype=np.float64, where=~gaps), n_rows - gaps.sum(axis=0)
    return sums / np.maximum(counts, 1)


def _filled(numbers: Matrix, fill: Floats) -> Matrix:
    gaps = np.isnan(stored_values(numbers))
    if not gaps.any():
        return numbers
    if not sparse.issparse(numbers):
        return np.where(gaps, fill.astype(numbers.dtype), numbers)
    numbers = numbers.copy()
    numbers.data[gaps] = fill[numbers.indices[gaps]]
    return numbers


def _indicators(values: Floats, names: tuple[str, ...] | None, known: list[str]) -> sparse.csr_array:
    """Without `names`, the values are numbers that stand for the categories that are spelled like them."""
    text = Text.of_array(values)
    spellings = [names[int(value)] if names and value else value for value in text.values]
    columns = np.array(list(map(finder(known), spellings)))[text.codes]
    indptr = np.concatenate([[0], np.cumsum(columns >= 0)])
    return sparse.csr_array((np.ones(indptr[-1]), columns[columns >= 0], indptr), shape=(len(values), len(known)))
