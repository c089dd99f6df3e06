"""Searches among feature rows. All of them pass through `Points`, which hands them to the device."""

import logging
import math
import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from imbfw.core import ops
from imbfw.core.base.arrays import Floats, Integers, Matrix, dense
from imbfw.core.base.progress import Listener, listener
from imbfw.core.data.scaling import Scaling
from imbfw.core.neighbours.lookup import Depth, Lookup, without_own
from imbfw.core.neighbours.recall import measured_recall
from imbfw.core.neighbours.search import APPROXIMATE_SEARCH, Searcher
from imbfw.core.ops import Neighbours

if TYPE_CHECKING:
    from imbfw.core.neighbours.settings import NeighbourSearch

PAIRS_WORTH_TIMING = 10**9
TIMED_QUERIES = 500
LONG_SECONDS = 10
FEW_ROWS = 3000
LEAST_SHARE_TO_FILTER = 0.1  # below this share of training rows, lists over the view would be too long


@dataclass(frozen=True, eq=False)
class Points:
    """Rows of a matrix, which are gathered, scaled and indexed only if something needs it."""

    source: Matrix
    rows: Integers
    settings: "NeighbourSearch"
    device: str
    scaling: Scaling | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def raw(self) -> Matrix:
        is_whole = len(self) == self.source.shape[0] and np.array_equal(self.rows, np.arange(len(self)))
        return self.source if is_whole else self.source[self.rows]

    @cached_property
    def features(self) -> Matrix:
        return self.scaling.apply(self.raw) if self.scaling else self.raw

    def search(self, queries: Matrix | None, k: int) -> Neighbours:
        asking = self.features if queries is None else queries
        if self.settings.search.exact and asking.shape[0] * len(self) >= PAIRS_WORTH_TIMING:
            self._warn_if_long(asking, k, own=queries is None)
        found = self._index.search(None if queries is None else self._placed(queries), k)
        return Neighbours(*map(_on_host, found))

    def distances(self, queries: Matrix) -> Floats:
        return _on_host(ops.distances(self._features, self._placed(queries), self.settings.metric, p=self.settings.p))

    def subset(self, rows: Integers) -> "Points":
        return replace(self, source=self.features, rows=rows, scaling=None)

    @cached_property
    def recall(self) -> float | None:
        """That of an approximate search, on a sample of these rows. The user is told when it is measured."""
        settings, k = self.settings, self.settings.prepared_length
        if settings.search.exact:
            return None
        found = measured_recall(self._index, self._features, settings.metric, settings.p, k)
        _tell(f'search = "{settings.search.use}" finds {found:.1%} of the {k} nearest, on a sample.')
        return found

    def _warn_if_long(self, asking: Matrix, k: int, own: bool) -> None:
        """Time a few of the queries, since the speed depends much on the data and the machine."""
        n_queries = asking.shape[0]
        sample = self._placed(asking[:: max(n_queries // TIMED_QUERIES, 50)])
        self._index.search(sample[:1], k)  # leaves preparation out of the timing
        start = time.perf_counter()
        _on_host(self._index.search(sample, k).indices)
        seconds = (time.perf_counter() - start) * n_queries / sample.shape[0] / (2 if own else 1)
        if seconds >= LONG_SECONDS:
            duration = f"{seconds / 60:.0f} minutes" if seconds >= 100 else f"{round(seconds, -1):.0f} seconds"
            _tell(
                f"The exact search for {n_queries:,} rows among {len(self):,} will take about {duration}. "
                f'For a quicker, approximate one, set search = "{APPROXIMATE_SEARCH}".'
            )

    @cached_property
    def _features(self) -> Any:
        return self._placed(self.features)

    @cached_property
    def _index(self) -> Searcher:
        settings = self.settings
        return settings.search.index(self._features, settings.metric, settings.p, settings.prepared_length)

    def _placed(self, features: Matrix) -> Any:
        """Sparse rows and approximate searches stay on the CPU."""
        device = self.device
        if device == "cpu" or sparse.issparse(self.source) or not self.settings.search.exact:
            return features
        ops.check_device(device)
        import torch

        return torch.tensor(dense(features), device=device)


def _tell(text: str) -> None:
    """Outside the command line, where nobody listens, it goes to the log."""
    if type(listener()) is Listener:
        logging.getLogger("imbfw").warning(text)
    listener().note(text)


def _on_host(result: Any) -> np.ndarray:
    return result if isinstance(result, np.ndarray) else result.numpy(force=True)


class FeatureLookup(Lookup):
    """The nearest `points` to the `asking` rows, or without any to each of the points themselves."""

    def __init__(self, points: Points, asking: Points | None = None, depth: Depth | None = None) -> None:
        self.points, self.asking = points, points if asking is None else asking
        super().__init__(len(self.asking), len(points), asking is None, depth)

    def _search(self, k: int) -> Neighbours:
        return self.points.search(None if self.is_training else self.asking.features, k)

    def block(self, rows: Integers) -> Floats:
        return self.points.distances(self.asking.features[rows])

    def nearest_among(self, columns: Integers, k: int, rows: Integers) -> Neighbours:
        found = self.points.subset(columns).search(self.asking.subset(rows).raw, k)
        return Neighbours(found.distances, columns[found.indices])


class WholeLookup(FeatureLookup):
    """The lists of all rows of a view among each other, which its folds share."""

    _pairs_asked = _rows_trained_on = 0

    def pays_for_fold(self, rows: Integers) -> bool:
        """A search over the view pays once the folds so far have trained on about half as many rows as it has."""
        self._rows_trained_on += len(rows)
        is_worth_it = LEAST_SHARE_TO_FILTER * self.n_rows <= len(rows) < self.n_rows <= 2.1 * self._rows_trained_on
        return is_worth_it and bool((rows[1:] > rows[:-1]).all())

    def pays_for(self, queries: Lookup) -> bool:
        """Queries alone are searched directly, until they have cost half of what this search would, if that is much."""
        self._pairs_asked += queries.n_rows * queries.n_candidates
        return bool(self.searched) or self.n_rows <= FEW_ROWS or self._pairs_asked > self.n_rows**2 / 4


class FilteredLookup(FeatureLookup):
    """Takes a fold's lists from longer ones over the whole view, and searches only for rows that those leave short.

    The training rows must be in rising order, so that ties fall the same way in both.
    """

    def __init__(self, whole: WholeLookup, points: Points, asking: Points | None, depth: Depth | None) -> None:
        super().__init__(points, asking, depth)
        self.whole = whole

    def _search(self, k: int) -> Neighbours:
        if not self.is_training and not self.whole.pays_for(self):
            return super()._search(k)
        share = self.n_candidates / self.whole.n_rows
        # The training rows in a list are about binomial in number, and six deviations cover nearly every list.
        length = math.ceil((k + 6 * math.sqrt(k * (1 - share)) + 2) / share)
        # Folds differ a little in size, which is no reason to search again.
        searched = self.whole.searched
        longer = self.whole.nearest(searched if searched >= max(length - 2, k + 1) else length)
        position = np.full(self.whole.n_rows, -1)
        position[self.points.rows] = np.arange(self.n_candidates)
        rows, width = self.asking.rows, longer.indices.shape[1]
        candidates = position.take(longer.indices.take(rows, axis=0))
        is_usable = candidates >= 0
        counts = np.einsum("ij->i", is_usable.view(np.uint8), dtype=np.min_scalar_type(width)).astype(np.int64)
        short = counts < k
        if not self.is_training:
            short |= position[rows] >= 0  # as a query, a training row is its own neighbour
        if short.all():
            return super()._search(k)
        # These are [k, rows], along which numpy is quicker.
        flat = np.flatnonzero(is_usable).take(np.arange(k)[:, None] + (counts.cumsum() - counts), mode="clip")
        in_whole = flat + (rows - np.arange(len(rows))) * width
        found = Neighbours(longer.distances.take(in_whole.T, mode="clip"), candidates.take(flat.T))
        if short.any():
            found.distances[short], found.indices[short] = self._search_rows(np.flatnonzero(short), k)
        return found

    def _search_rows(self, rows: Integers, k: int) -> Neighbours:
        found = self.points.search(self.asking.features[rows], k + self.is_training)
        return without_own(found, rows) if self.is_training else found
