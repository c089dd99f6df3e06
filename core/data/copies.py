"""Finds the rows that are copies of each other, as opposed to equal by chance.

The columns are cut into a few blocks. How many twins chance would give a row is estimated in two ways: from how common
each of its blocks is, and from its near misses, the rows that differ from it in one block alone. The second holds where
columns depend on each other. Starting from the least likely rows, repeats count as copies for as long as there are far
more of them than either estimate explains.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Floats, Integers, Matrix, blocks, dense
from imbfw.core.base.seeds import generator
from imbfw.core.data.columns import Cells
from imbfw.core.data.dataset import Data
from imbfw.core.data.task import View

BLOCKS = 8
LEAST_EXCESS = 5  # repeats over those that chance explains
LEVEL = 1e-3
COMMON_SHARE = 0.1  # of all rows: one that is repeated more often is a default value
FEW_DISTINCT = 2  # times the root of the rows: a table with fewer distinct ones is a table of categories
CHANCE_OF_A_BYTE = 0.8  # of text, so that "thanks" may recur and a sentence may not
VALUES_AT_ONCE = 1 << 16


def with_copies_grouped(view: View, data: Data) -> View:
    """A view of some or all of `data`, with `groups` that also keep the copies among its rows together."""
    if data.structural_features:
        return view
    values = data.features if np.array_equal(view.ids, np.arange(len(data))) else data.features[view.ids]
    groups = merged(view.groups, find_copies(Cells(values, data.columns)))
    return view if groups is view.groups else replace(view, groups=groups)


def find_copies(cells: Cells) -> Integers | None:
    """For each row, the position of the first row that it is a copy of, or else its own. None if there is no copy."""
    n_rows, width = cells.values.shape
    if width > BLOCKS and not sparse.issparse(cells.values):  # measurements show in a few columns that no row repeats
        some = cells.values[:, np.linspace(0, width - 1, BLOCKS // 2).astype(int)]
        if np.diff(np.sort(_block_hashes(some).sum(axis=1))).all():
            return None
    hashes = _block_hashes(cells.values)
    _, first, distinct, sizes = np.unique(hashes.sum(axis=1), True, True, True)
    if not FEW_DISTINCT * np.sqrt(n_rows) <= len(first) < n_rows:
        return None
    hashes = hashes[first]
    independent, near = _chance_twins(hashes, sizes)
    independent *= CHANCE_OF_A_BYTE ** (lengths := _text_lengths(cells, first))
    possible = (hashes.any(axis=1) | (lengths > 0)) & (sizes <= max(COMMON_SHARE * n_rows, 2))
    order = np.flatnonzero(possible & (independent < 1))
    order = order[np.argsort(independent[order], kind="stable")]
    copied = np.zeros(len(first), bool)
    copied[order[: _beyond_chance(sizes[order] > 1, independent[order], near[:, order])]] = True
    copied &= (sizes > 1) & (near.max(axis=0) < 1)
    if np.gcd.reduce(sizes) > 1:  # the whole table was repeated
        copied = possible
    return np.where(copied[distinct], first[distinct], np.arange(n_rows)) if copied.any() else None


def merged(groups: Integers | None, copies: Integers | None) -> Integers | None:
    """Groups that share a copy become one, unless that would chain most rows together and leave nothing to split."""
    if groups is None or copies is None:
        return copies if groups is None else groups
    from scipy.sparse.csgraph import connected_components

    names, codes = np.unique(groups, return_inverse=True)
    links = sparse.coo_array((np.ones(len(codes)), (codes, codes[copies])), shape=(len(names), len(names)))
    count, components = connected_components(links, directed=False)
    return groups if count == len(names) or np.bincount(components[codes]).max() > len(codes) / 2 else components[codes]


def _block_hashes(values: Matrix) -> Integers:
    """[rows, blocks]. A row's hash is their sum, and that of zeros is 0."""
    n_rows, width = values.shape
    count = min(BLOCKS, width)
    block = np.arange(width) * count // width
    factors = generator("copies").integers(1 << 64, size=width, dtype=np.uint64) | np.uint64(1)
    if sparse.issparse(values):
        words = _words(values.data) * factors[values.indices]
        return sparse.csr_array((words, block[values.indices], values.indptr), (n_rows, count)).toarray()
    starts, runs = np.searchsorted(block, np.arange(count)), blocks(n_rows, width, VALUES_AT_ONCE)
    return np.concatenate([np.add.reduceat(_words(values[rows]) * factors, starts, axis=1) for rows in runs])


def _words(values: Floats) -> Integers:
    """Well-mixed bits, the same for all gaps and for both zeros."""
    words = (np.where(np.isnan(values), np.inf, values).astype(np.float64, copy=False) + 0.0).view(np.uint64)
    words ^= words >> np.uint64(32)
    words *= np.uint64(0x9E3779B97F4A7C15)
    return words ^ (words >> np.uint64(32))


def _chance_twins(hashes: Integers, sizes: Integers) -> tuple[Floats, Floats]:
    """For each distinct row: if the blocks are independent; and [blocks, rows], from its near misses in each."""

    def others(keys: Integers) -> Floats:
        codes = np.unique(keys, return_inverse=True)[1]
        return np.bincount(codes, sizes)[codes] - sizes

    n_others, whole = sizes.sum() - sizes, hashes.sum(axis=1)
    independent, near = n_others.astype(float), np.empty(hashes.shape[::-1], np.float32)
    misses = [others(whole - block) for block in hashes.T]
    for this, block in enumerate(hashes.T):
        alike = others(block)
        independent *= (alike + 1) / (n_others + 1)
        odds = alike / (n_others - alike + 1)  # of agreeing in this block
        if hashes.shape[1] > 2:  # and those among the rows that agree in all but this block and the one before
            both = others(whole - block - hashes[:, this - 1]) - misses[this] - misses[this - 1]
            odds = np.maximum(odds, misses[this - 1] / (both + 1))
        near[this] = misses[this] * odds
    return independent, near


def _text_lengths(cells: Cells, rows: Integers) -> Floats:
    lengths = np.zeros(len(rows))
    for position, column in enumerate(cells.columns or ()):
        if column.kind == "text" and column.categories:
            codes = np.nan_to_num(dense(cells.values[:, [position]]).ravel()[rows], nan=-1).astype(np.int64)
            lengths += np.array([*(len(text.encode(errors="replace")) for text in column.categories), 0])[codes]
    return lengths


def _beyond_chance(repeated: np.ndarray, independent: Floats, near: Floats) -> int:
    """The most rows, from the first, among which chance cannot explain the repeats."""
    from scipy.special import pdtrc

    expected = np.max([np.cumsum(np.minimum(twins, 1), dtype=float) for twins in (independent, *near)], axis=0)
    places = np.flatnonzero(repeated)
    seen, expected = np.arange(1, len(places) + 1), expected[places]
    beyond = (seen >= LEAST_EXCESS * expected) & (pdtrc(seen - 1, expected) < LEVEL)
    return int(places[beyond].max(initial=-1)) + 1
