"""Columns of text as numbers, in balance with a table's other columns.

All of a row's text has the length 1, and its columns share their n-grams: a word means much the same in a title and in
a body. The other columns are standardised, and then share a fixed variance.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Arrays, Floats, Integers, Matrix, ratio
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.columns import Blocks, Column
from imbfw.core.data.scaling import Scaling
from imbfw.core.reading.ngrams import SORTS, Terms
from imbfw.core.reading.sheet import Text
from imbfw.core.reading.source import quoted

OTHER_VARIANCE = 0.36  # texts are all about equally far apart, so little variance beside them counts for much
SHARES = {"words": 1.0, "characters": 1.0, "pairs": 0.7}  # of the squared length
SOFT_LIMIT = 3.0  # in deviations; beyond it, values grow as their logarithm
SAME_EMBEDDER = 0.999  # the least cosine between two embeddings of one sentence

type TextColumn = tuple[Column, Floats]
"""With its values in some rows."""


@dataclass(frozen=True, eq=False)
class TextEncoding:
    columns: list[int]
    ngrams: list[Terms]
    others: Scaling
    weight: float
    """Of the other columns, once they are scaled."""
    embedder: str | None
    probe: Floats
    """The embedder's vector for a fixed sentence; empty without one."""

    @classmethod
    def fit(cls, texts: dict[int, TextColumn], others: Matrix) -> "TextEncoding":
        """From the training rows' texts and other features."""
        distinct = sorted({""}.union(*(_distinct(*column)[0] for column in texts.values())))
        ngrams = [Terms.fit(sort, distinct) for sort in SORTS]
        scaling, variance = _standardising(sparse.csr_array(others))
        embeddings = next(iter(texts.values()))[0].embeddings
        name, probe = (embeddings.embedder, embeddings.probe) if embeddings else (None, np.empty(0, np.float32))
        return cls(list(texts), ngrams, scaling, float(np.sqrt(OTHER_VARIANCE / max(variance, 1))), name, probe)

    @classmethod
    def from_arrays(cls, arrays: Arrays, info: dict[str, Any]) -> "TextEncoding":
        ngrams = [Terms(sort, info[sort], arrays[f"encoding.{sort}"]) for sort in SORTS]
        others = Scaling("standard", arrays["encoding.offset"], arrays["encoding.divisor"])
        return cls(info["columns"], ngrams, others, info["weight"], info["embedder"], arrays["encoding.probe"])

    @property
    def arrays(self) -> Arrays:
        own = {"offset": self.others.offset, "divisor": self.others.divisor, "probe": self.probe}
        own |= {one.sort: one.idf for one in self.ngrams}
        return {f"encoding.{name}": array for name, array in own.items()}

    @property
    def info(self) -> dict[str, Any]:
        terms = {one.sort: one.terms for one in self.ngrams}
        return {"columns": self.columns, **terms, "weight": self.weight, "embedder": self.embedder}

    def beside(self, others: Matrix, texts: list[TextColumn]) -> tuple[Matrix, Blocks]:
        """All features of some rows, from their other features and their texts."""
        scaled = self.others.apply(sparse.csr_array(others))
        scaled.data = self.weight * SOFT_LIMIT * np.arcsinh(scaled.data / SOFT_LIMIT)
        share, held = 0.5**0.5 if self.embedder else 1.0, [_distinct(*column) for column in texts]
        parts = [scaled.astype(np.float32)]
        total = sum(SHARES[one.sort] for one in self.ngrams if one.terms)
        for one in self.ngrams:
            # A short column counts for more than its few words, and for less than a long one.
            pieces = [_shrunk(one.weights(distinct), 0.5)[rows] for distinct, rows in held]
            parts.append(_shrunk(sum(pieces[1:], pieces[0]), 1, share * (SHARES[one.sort] / total) ** 0.5))
        vectors = [self._embedded(*column) for column in texts if self.embedder] or [np.empty((others.shape[0], 0))]
        parts.append(_shrunk(sparse.csr_array(np.hstack(vectors, dtype=np.float32)), 1, share))
        ends = np.cumsum([part.shape[1] for part in parts]).tolist()
        features = sparse.hstack(parts, format="csr", dtype=np.float32)
        return features, Blocks(*map(slice, [0, *ends], ends))

    def _embedded(self, column: Column, values: Floats) -> Floats:
        """0 for a row without text."""
        vectors, filled = np.zeros((len(values), len(self.probe)), np.float32), ~np.isnan(values)
        if filled.any():
            given = column.embeddings
            if not given or given.probe.shape != self.probe.shape or given.probe @ self.probe < SAME_EMBEDDER:
                found = f'"{given.embedder}" gives other vectors' if given else "the data has none"
                raise ImbfwError(
                    f'the model read column {quoted(column.name)} with the embedder "{self.embedder}", and {found}. '
                    "Give the same one as `embedder`, or fit again."
                )
            vectors[filled] = given.vectors[values[filled].astype(np.int64)]
        return vectors


def _distinct(column: Column, values: Floats) -> tuple[list[str], Integers]:
    """The texts that the rows hold, with "" for a gap, and each row's position among them."""
    text, names = Text.of_array(values), column.categories
    return [names[int(value)] if names and value else value for value in text.values], text.codes


def _shrunk(rows: sparse.csr_array, power: float, factor: float = 1.0) -> sparse.csr_array:
    """In place: each row times the factor, over this power of its length."""
    lengths = np.sqrt(rows.power(2).sum(axis=1))
    rows.data *= np.repeat(ratio(np.full_like(lengths, factor), lengths**power), np.diff(rows.indptr))
    return rows


def _standardising(train: sparse.csr_array) -> tuple[Scaling, float]:
    """Also the variance that it leaves in all. Indicators are only doubled, or a rare one would outweigh the text."""
    if not train.shape[1]:
        return Scaling.fit("none", train), 0.0
    scaling = Scaling.fit("standard", train)
    varied = (train.max(axis=0) - train.min(axis=0)).toarray() > 0
    indicators = np.bincount(train.indices[train.data != 1], minlength=train.shape[1]) == 0
    divisor = np.where(indicators, 0.5, scaling.divisor)
    return Scaling("standard", scaling.offset, divisor), float(np.sum(ratio(scaling.divisor, divisor)[varied] ** 2))
