"""An inverted-file index: faiss cuts the rows into cells, and a query searches the few cells nearest to it."""

import math
from importlib.util import find_spec
from itertools import pairwise
from typing import Any

import numpy as np
from pydantic import Field
from scipy import sparse

from imbfw.core import ops
from imbfw.core.base.arrays import Floats, Integers, Matrix, dense
from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.progress import listener
from imbfw.core.neighbours.lookup import merge, without_own
from imbfw.core.neighbours.recall import sample_lists
from imbfw.core.neighbours.search import Search, Searcher
from imbfw.core.ops import Neighbours

FEWEST_ROWS = 20_000  # below this, an exact search is over before the cells are made
MOST_SPARSE_COLUMNS = 4096  # k-means needs dense rows
FEWEST_IN_A_CELL = 128
TRAINING_ROWS_A_CELL = 100
ROWS_A_VISIT = 2300  # going to a cell costs a query as much as meeting this many rows
EXACT_SHARE = 0.4  # an exact search, which takes each pair once, costs as much as meeting this share of the rows
BATCH_ENTRIES = 2**23


class Faiss(Search):
    """Approximate search in the cells of faiss's k-means, for tables of some 100,000 rows and more.

    It searches as many cells as `recall` needs, going by a sample. Distances are exact. Where the rows have too little
    structure for that to save time, the whole search is exact.
    """

    recall: float = Field(default=0.98, gt=0, lt=1)
    """The share of the true neighbours to aim for."""
    cells: int | None = Field(default=None, ge=2)
    """By default a third of the square root of the number of rows, or none where they would save no time."""

    def model_post_init(self, context: Any) -> None:
        if find_spec("faiss") is None:
            raise ImbfwError('needs the library faiss. Install it with: pip install "imbfw[approximate]"')

    def index(self, x: Matrix, metric: str, p: float, k: int) -> Searcher:
        n_rows, n_columns = x.shape
        n_cells = min(self.cells or math.isqrt(n_rows) // 3, n_rows // (2 * FEWEST_IN_A_CELL))
        too_wide = sparse.issparse(x) and n_columns > MOST_SPARSE_COLUMNS
        if too_wide or n_cells < 2 or (self.cells is None and n_rows < FEWEST_ROWS):
            return ops.Index(x, metric, p=p)
        centres, home = _cells(x, n_cells, "cosine" if metric == "cosine" else "euclidean")
        rows, truth = sample_lists(x, metric, p, k, "probes")
        nearest_cells = centres.search(x[rows], len(centres)).indices
        probes = _probes_needed(np.take_along_axis(nearest_cells.argsort(axis=1), home[truth.indices], 1), self.recall)
        cost = (np.bincount(home)[nearest_cells[:, :probes]] + ROWS_A_VISIT).sum(axis=1).mean()
        if self.cells is None and cost > EXACT_SHARE * n_rows:
            return ops.Index(x, metric, p=p)
        return CellIndex(x, metric, p, centres, home, probes)


class CellIndex:
    """A query's neighbours are the exact ones among the rows of its `probes` nearest cells."""

    def __init__(self, x: Matrix, metric: str, p: float, centres: ops.Index, home: Integers, probes: int) -> None:
        self._x, self._centres, self._home, self.probes = x, centres, home, probes
        self._members = _groups(home, len(centres))
        self._cells = [ops.Index(x[rows], metric, p=p) for rows in self._members]

    def search(self, queries: Matrix | None, k: int) -> Neighbours:
        own = queries is None
        asking = self._x if queries is None else queries
        n_rows = asking.shape[0]
        # Rows of one cell ask together, since they go to the same other cells.
        order = np.concatenate(self._members) if own else np.arange(n_rows)
        found = Neighbours(np.empty((n_rows, k)), np.empty((n_rows, k), np.int64))
        step = max(BATCH_ENTRIES // max(k, self.probes, 64), 1)
        with listener().track("neighbours", n_rows) as advance:
            for rows in np.split(order, range(step, n_rows, step)):
                lists = self._search(asking[rows], k + own, self.probes)
                found.distances[rows], found.indices[rows] = without_own(lists, rows) if own else lists
                advance(len(rows))
        return found

    def _search(self, queries: Matrix, k: int, probes: int) -> Neighbours:
        n_rows, nobody = queries.shape[0], len(self._home)
        best = Neighbours(np.full((n_rows, k), np.inf), np.full((n_rows, k), nobody))
        visits = self._centres.search(queries, probes).indices
        # The nearest cell goes first, so that few of the other cells' lists are good enough to need merging.
        for cells in (visits[:, :1], visits[:, 1:]):
            for cell, entries in enumerate(_groups(cells.ravel(), len(self._cells))):
                if len(entries):
                    rows, members = entries // cells.shape[1], self._members[cell]
                    distances, places = self._cells[cell].search(queries[rows], min(k, len(members)))
                    merge(best, rows, (distances, members[places]))
        short = np.flatnonzero(best.indices[:, -1] == nobody)
        if len(short):  # their cells hold fewer than k rows; more cells fill the rest
            more = self._search(queries[short], k, min(2 * probes, len(self._cells)))
            best.distances[short], best.indices[short] = more
        return best


def _cells(x: Matrix, n_cells: int, metric: str) -> tuple[ops.Index, Integers]:
    """The centres, and each row's nearest."""
    import faiss

    size = min(x.shape[0], TRAINING_ROWS_A_CELL * n_cells)
    sample = dense(x[np.sort(np.random.default_rng(0).choice(x.shape[0], size, replace=False))]).astype(np.float64)
    if metric == "cosine":
        sample /= np.maximum(np.linalg.norm(sample, axis=1, keepdims=True), np.finfo(float).tiny)
    offset = sample.mean(axis=0)  # faiss works in float32, which rows far from the origin would defeat
    sample -= offset
    unit = abs(sample).max() or 1.0
    means = faiss.Kmeans(x.shape[1], n_cells, niter=12, seed=0, min_points_per_centroid=1)
    means.train((sample / unit).astype(np.float32))
    centres = np.asarray(means.centroids, np.float64) * unit + offset
    home = ops.knn(centres, 1, metric, queries=x).indices[:, 0]
    kept = np.bincount(home, minlength=n_cells) >= FEWEST_IN_A_CELL
    index, moved = ops.Index(centres[kept], metric), np.flatnonzero(~kept[home])
    home = (kept.cumsum() - 1)[home]
    home[moved] = index.search(x[moved], 1).indices[:, 0]
    return index, home


def _probes_needed(ranks: Integers, recall: float) -> int:
    """`ranks` [queries, k] says in which of its cells, nearest first, a query finds each true neighbour."""
    for probes in range(1, ranks.max() + 1):
        found: Floats = (ranks < probes).mean(axis=1)
        if found.mean() - 2 * found.std() / math.sqrt(len(found)) >= recall:
            return probes
    return int(ranks.max()) + 1


def _groups(keys: Integers, n_keys: int) -> list[Integers]:
    """The rising positions of each key."""
    order = np.argsort(keys.astype(np.min_scalar_type(n_keys)), kind="stable")
    return [order[start:end] for start, end in pairwise([0, *np.bincount(keys, minlength=n_keys).cumsum()])]
