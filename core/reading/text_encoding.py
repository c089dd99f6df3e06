"""Columns of text as numbers, in balance with a table's other columns.

The text of a row has the length 1 in all. The other columns are standardised, and then share a fixed variance.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Arrays, Floats, Integers, Matrix, ratio
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.columns import Blocks, Column
from imbfw.core.data.scaling import Scaling
from imbfw.core.reading.ngrams import MOST_TERMS, Terms
from imbfw.core.reading.sheet import Text
from imbfw.core.reading.source import quoted

OTHER_VARIANCE = 0.36  # texts are all about equally far apart, so little variance beside them counts for much
SOFT_LIMIT = 3.0  # in deviations; beyond it, values grow as their logarithm
SAME_EMBEDDER = 0.999  # the least cosine between two embeddings of one sentence

type TextColumn = tuple[Column, Floats]
"""With its values in some rows."""


@dataclass(frozen=True, eq=False)
class TextEncoding:
    columns: dict[int, tuple[Terms, Terms]]
    """By position, the word n-grams and the character n-grams."""
    others: Scaling
    weight: float
    """Of the other columns, once they are scaled."""
    embedder: str | None
    probe: Floats
    """The embedder's vector for a fixed sentence; empty without one."""

    @classmethod
    def fit(cls, texts: dict[int, TextColumn], others: Matrix) -> "TextEncoding":
        """From the training rows' texts and other features."""
        columns, most = {}, max(MOST_TERMS // len(texts), 1)
        for position, column in texts.items():
            distinct = sorted({"", *_distinct(*column)[0]})
            columns[position] = Terms.of_words(distinct, most), Terms.of_characters(distinct, most)
        scaling, variance = _standardising(sparse.csr_array(others))
        embeddings = next(iter(texts.values()))[0].embeddings
        name, probe = (embeddings.embedder, embeddings.probe) if embeddings else (None, np.empty(0, np.float32))
        return cls(columns, scaling, float(np.sqrt(OTHER_VARIANCE / max(variance, 1))), name, probe)

    @classmethod
    def from_arrays(cls, arrays: Arrays, info: dict[str, Any]) -> "TextEncoding":
        def terms(position: int, sort: int, held: list[str]) -> Terms:
            return Terms(held, arrays[f"encoding.idf.{position}.{sort}"])

        columns = {at: (terms(at, 0, words), terms(at, 1, characters)) for at, words, characters in info["terms"]}
        others = Scaling("standard", arrays["encoding.offset"], arrays["encoding.divisor"])
        return cls(columns, others, info["weight"], info["embedder"], arrays["encoding.probe"])

    @property
    def arrays(self) -> Arrays:
        own = {"offset": self.others.offset, "divisor": self.others.divisor, "probe": self.probe}
        own |= {f"idf.{at}.{sort}": one.idf for at, both in self.columns.items() for sort, one in enumerate(both)}
        return {f"encoding.{name}": array for name, array in own.items()}

    @property
    def info(self) -> dict[str, Any]:
        terms = [[at, words.terms, characters.terms] for at, (words, characters) in self.columns.items()]
        return {"terms": terms, "weight": self.weight, "embedder": self.embedder}

    def beside(self, others: Matrix, texts: list[TextColumn]) -> tuple[Matrix, Blocks]:
        """All features of some rows, from their other features and their texts."""
        scaled = self.others.apply(sparse.csr_array(others))
        scaled.data = self.weight * SOFT_LIMIT * np.arcsinh(scaled.data / SOFT_LIMIT)
        share = np.float32(np.sqrt(1 / len(texts) / (2 if self.embedder else 1)))
        words, characters, embeddings = [], [], []
        for (column, values), (of_words, of_characters) in zip(texts, self.columns.values(), strict=True):
            distinct, rows = _distinct(column, values)
            words.append((of_words.words(distinct) * (share * 0.5**0.5))[rows])
            characters.append((of_characters.characters(distinct) * (share * 0.5**0.5))[rows])
            if self.embedder:
                embeddings.append(sparse.csr_array(self._embedded(column, values) * share))
        parts = [[scaled.astype(np.float32)], words, characters, embeddings]
        ends = np.cumsum([sum(matrix.shape[1] for matrix in part) for part in parts]).tolist()
        features = sparse.hstack([matrix for part in parts for matrix in part], format="csr", dtype=np.float32)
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


def _standardising(train: sparse.csr_array) -> tuple[Scaling, float]:
    """Also the variance that it leaves in all. Indicators are only doubled, or a rare one would outweigh the text."""
    if not train.shape[1]:
        return Scaling.fit("none", train), 0.0
    scaling = Scaling.fit("standard", train)
    varied = (train.max(axis=0) - train.min(axis=0)).toarray() > 0
    indicators = np.bincount(train.indices[train.data != 1], minlength=train.shape[1]) == 0
    divisor = np.where(indicators, 0.5, scaling.divisor)
    return Scaling("standard", scaling.offset, divisor), float(np.sum(ratio(scaling.divisor, divisor)[varied] ** 2))
