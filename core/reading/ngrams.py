"""Text as tf-idf weights of word and character n-grams, in any script."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Floats, blocks
from imbfw.core.reading.sheet import folded

# Scripts that put no blanks between words. Each of their letters counts as a word.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
WORDS, CHARACTERS = (1, 2), (2, 5)  # the lengths of the n-grams
MOST_TERMS = 20_000  # of each sort
STEM, NEARBY = 5, 8  # the letters that stand for a word in a pair, and how many words apart the two may be
SHORT_TEXT = 20  # words, on average; longer texts get no pairs
LONGEST_TEXT = 20_000  # characters; the rest is not read
FITTED_CHARACTERS = 5_000_000  # of more text, a sample gives the terms
FITTED_RUN_CHARACTERS = 500_000  # the commonest runs between blanks give the character n-grams
FEW_TEXTS = 50  # among more, a term must occur in two
TEXTS_AT_ONCE = 4096
BLANK = "∅"  # a row of zeros would be the nearest neighbour of all others
_TYPED = str.maketrans("‘’“”–—", "''\"\"--")  # as typed, before a word processor curls them


@dataclass(frozen=True, eq=False)
class Terms:
    """The n-grams of one sort that the training texts hold most often."""

    sort: str
    terms: list[str]
    idf: Floats

    @classmethod
    def fit(cls, sort: str, texts: Sequence[str]) -> "Terms":
        size = sum(min(len(text), LONGEST_TEXT) for text in texts)
        sample = _plain(texts[:: size // FITTED_CHARACTERS + 1])
        if sort == "pairs" and mean_words(sample) > SHORT_TEXT:
            return cls(sort, [], np.empty(0, np.float32))
        counts, terms = SORTS[sort](sample, None)
        n_texts, held_by = len(sample), np.bincount(counts.indices, minlength=len(terms))
        held_by[[at for at, term in enumerate(terms) if term.strip() == BLANK]] = n_texts
        kept = np.argsort(-held_by, kind="stable")[:MOST_TERMS]
        kept = np.sort(kept[held_by[kept] > (n_texts >= FEW_TEXTS)])
        idf = 1 + np.log((1 + n_texts) / (1 + held_by[kept]))
        return cls(sort, [terms[at] for at in kept], idf.astype(np.float32))

    def weights(self, texts: Sequence[str]) -> sparse.csr_array:
        """[texts, terms]: 1 + log count, times the idf."""
        if not self.terms:
            return sparse.csr_array((len(texts), 0), dtype=np.float32)
        count = SORTS[self.sort]
        pieces = [count(_plain(texts[some]), self.terms)[0] for some in blocks(len(texts), 1, TEXTS_AT_ONCE)]
        for piece in pieces:
            piece.sort_indices()
            piece.data = (1 + np.log(piece.data)) * self.idf[piece.indices]
        return sparse.vstack(pieces, format="csr")


def mean_words(texts: Sequence[str]) -> float:
    """Of those with a letter. Two letters of a script without blanks count as one."""
    import pyarrow.compute as pc

    cells = _arrow([text[:LONGEST_TEXT] for text in texts])
    return pc.mean(pc.count_substring_regex(cells, rf"(?:[{UNSPACED}]\pM*){{1,2}}|\pL[^\s{UNSPACED}]*")).as_py()


def _arrow(texts: list[str]) -> Any:
    import pyarrow as pa

    return pa.array([text.encode(errors="replace") for text in texts], pa.large_string())


def _plain(texts: Sequence[str]) -> list[str]:
    return [folded(text[:LONGEST_TEXT]).translate(_TYPED) or BLANK for text in texts]


def _counted(texts: Sequence[str], terms: list[str] | None, **settings: Any) -> tuple[sparse.csr_array, list[str]]:
    from sklearn.feature_extraction.text import CountVectorizer

    vectoriser = CountVectorizer(vocabulary=terms, lowercase=False, token_pattern=None, dtype=np.float32, **settings)
    counts = sparse.csr_array(vectoriser.fit_transform(texts))
    return counts, terms or vectoriser.get_feature_names_out().tolist()


def _spaced(texts: list[str]) -> list[str]:
    """A punctuation mark or an emoji is a word. Python's own patterns would cut Indic words at each vowel sign."""
    import pyarrow.compute as pc

    return pc.replace_substring_regex(_arrow(texts), rf"[^\pL\pM\pN ]|[{UNSPACED}]\pM*", r" \0 ").to_pylist()


def _words(texts: list[str], terms: list[str] | None) -> tuple[sparse.csr_array, list[str]]:
    return _counted(_spaced(texts), terms, tokenizer=str.split, ngram_range=WORDS)


def _pairs(texts: list[str], terms: list[str] | None) -> tuple[sparse.csr_array, list[str]]:
    """The beginnings of two nearby words, in either order. A short text has too few n-grams without them."""

    def pairs(text: str) -> list[str]:
        stems = [word[:STEM] for word in text.split()[: 4 * SHORT_TEXT] if word[0].isalnum()]
        near = ((first, second) for at, first in enumerate(stems, 1) for second in stems[at : at + NEARBY])
        return [f"{first} {second}" if first < second else f"{second} {first}" for first, second in near] or [BLANK]

    return _counted(_spaced(texts), terms, analyzer=pairs, binary=True)


def _characters(texts: list[str], terms: list[str] | None) -> tuple[sparse.csr_array, list[str]]:
    """No n-gram crosses a blank, so each distinct run between blanks is taken apart only once."""
    counts, runs = _counted(texts, None, analyzer=str.split)
    if terms is None:
        order = np.argsort(-np.bincount(counts.indices), kind="stable")
        order = order[np.cumsum([len(runs[at]) for at in order]) <= FITTED_RUN_CHARACTERS]
        counts, runs = counts[:, order], [runs[at] for at in order]
    within, terms = _counted(runs, terms, analyzer="char_wb", ngram_range=CHARACTERS)
    return counts @ within, terms


SORTS = {"words": _words, "characters": _characters, "pairs": _pairs}
