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
MOST_TERMS = 20_000  # of each of the two sorts
LONGEST_TEXT = 20_000  # characters; the rest is not read
FITTED_CHARACTERS = 5_000_000  # of more text, a sample gives the terms
FITTED_RUN_CHARACTERS = 500_000  # the commonest runs between blanks give the character n-grams
FEW_TEXTS = 50  # among more, a term must occur in two
TEXTS_AT_ONCE = 4096
BLANK = "∅"  # a row of zeros would be the nearest neighbour of all others


@dataclass(frozen=True, eq=False)
class Terms:
    """The n-grams of one sort that the training texts hold most often."""

    terms: list[str]
    idf: Floats

    @classmethod
    def of_words(cls, texts: Sequence[str], most: int) -> "Terms":
        return cls._commonest(*_words(_sample(texts)), most)

    @classmethod
    def of_characters(cls, texts: Sequence[str], most: int) -> "Terms":
        return cls._commonest(*_characters(_sample(texts)), most)

    def words(self, texts: Sequence[str]) -> sparse.csr_array:
        """[texts, terms]: 1 + log count, times the idf."""
        return self._weights(_words, texts)

    def characters(self, texts: Sequence[str]) -> sparse.csr_array:
        """As `words`."""
        return self._weights(_characters, texts)

    @classmethod
    def _commonest(cls, counts: sparse.csr_array, terms: list[str], most: int) -> "Terms":
        n_texts, held_by = counts.shape[0], np.bincount(counts.indices, minlength=len(terms))
        held_by[[at for at, term in enumerate(terms) if term.strip() == BLANK]] = n_texts
        kept = np.argsort(-held_by, kind="stable")[:most]
        kept = np.sort(kept[held_by[kept] > (n_texts >= FEW_TEXTS and held_by.max() > 1)])
        return cls([terms[at] for at in kept], (1 + np.log((1 + n_texts) / (1 + held_by[kept]))).astype(np.float32))

    def _weights(self, count: Any, texts: Sequence[str]) -> sparse.csr_array:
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
    return [folded(text[:LONGEST_TEXT]) or BLANK for text in texts]


def _sample(texts: Sequence[str]) -> list[str]:
    size = sum(min(len(text), LONGEST_TEXT) for text in texts)
    return _plain(texts[:: size // FITTED_CHARACTERS + 1])


def _counted(texts: Sequence[str], terms: list[str] | None, **settings: Any) -> tuple[sparse.csr_array, list[str]]:
    from sklearn.feature_extraction.text import CountVectorizer

    vectoriser = CountVectorizer(vocabulary=terms, lowercase=False, token_pattern=None, dtype=np.float32, **settings)
    counts = sparse.csr_array(vectoriser.fit_transform(texts))
    return counts, terms or vectoriser.get_feature_names_out().tolist()


def _words(texts: list[str], terms: list[str] | None = None) -> tuple[sparse.csr_array, list[str]]:
    """A punctuation mark or an emoji is a word. Python's own patterns would cut Indic words at each vowel sign."""
    import pyarrow.compute as pc

    spaced = pc.replace_substring_regex(_arrow(texts), rf"[^\pL\pM\pN ]|[{UNSPACED}]\pM*", r" \0 ").to_pylist()
    return _counted(spaced, terms, tokenizer=str.split, ngram_range=WORDS)


def _characters(texts: list[str], terms: list[str] | None = None) -> tuple[sparse.csr_array, list[str]]:
    """No n-gram crosses a blank, so each distinct run between blanks is taken apart only once."""
    counts, runs = _counted(texts, None, analyzer=str.split)
    if terms is None:
        order = np.argsort(-np.bincount(counts.indices), kind="stable")
        order = order[np.cumsum([len(runs[at]) for at in order]) <= FITTED_RUN_CHARACTERS]
        counts, runs = counts[:, order], [runs[at] for at in order]
    within, terms = _counted(runs, terms, analyzer="char_wb", ngram_range=CHARACTERS)
    return counts @ within, terms
