"""The settings that say who a row's neighbours are."""

import math
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from imbfw.core.base.errors import Fault, ImbfwError, PipelineError
from imbfw.core.components.component import Component, Settings
from imbfw.core.data.scaling import Scale
from imbfw.core.data.task import Part
from imbfw.core.neighbours.reduction import Reduction
from imbfw.core.neighbours.search import DEFAULT_SEARCH, Search

ADVICE_ON_LISTS = "Set `candidates`, to 50 say, if the reduction takes that; or choose one that reads lists alone."


class NeighbourSearch(Settings):
    """How neighbours are found. A method that inherits these settings lends them to the report on hubness."""

    n_neighbors: int = Field(default=5, ge=1)
    """k: the number of neighbours that vote, and over which occurrences are counted."""
    metric: Literal["euclidean", "manhattan", "cosine", "minkowski", "precomputed"] = "euclidean"
    """The distance. Under "precomputed", column j holds the distances to row j; a sparse matrix holds lists."""
    p: float = Field(default=2.0, gt=0)
    """The exponent of the Minkowski distance."""
    scale: Scale = "none"
    """How features are scaled, fitted on the training part."""
    reduction: Literal["none"] | Reduction = "none"
    """A dissimilarity with less hubness, on which neighbours are found instead: see `imbfw list reduction`."""
    reduction_neighbors: int | None = Field(default=None, ge=1)
    """The neighbours that describe a row to the reduction: by default its own number, 10 for most."""
    candidates: int | None = Field(default=None, ge=1)
    """Approximate the reduction from this many nearest rows alone. Without it, the reduction is exact."""
    search: Search = Field(default=DEFAULT_SEARCH)  # type: ignore[assignment]
    """How the nearest rows are found: exactly, unless this names an approximate search."""
    neighbours: Literal["features", "edges"] = "features"
    """Where a graph's nodes take their neighbours from."""
    hops: int = Field(default=2, ge=1, le=3)
    """Along edges, how far a node looks for its nearest training nodes. One that finds none goes by its features."""

    @field_validator("reduction", mode="plain")
    @classmethod
    def _none_or_registered(cls, value: Any) -> Any:
        return value if value == "none" else Reduction.model_validate(value)

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        reduction, along_edges = self.reducer, self.neighbours == "edges"
        rules = [
            ("search", not self.search.exact and self.metric == "precomputed", "cannot apply to given distances."),
            (
                "reduction",
                not self.search.exact and self._reduces_all_distances,
                f"needs all distances, which an approximate search does not find. {ADVICE_ON_LISTS}",
            ),
            ("p", self.p != 2 and self.metric != "minkowski", 'has no effect here. Set metric = "minkowski".'),
            ("scale", self.scale != "none" and self.metric == "precomputed", "cannot apply to precomputed distances."),
            ("metric", along_edges and self.metric == "precomputed", 'cannot be "precomputed" along edges.'),
            ("reduction", along_edges and reduction, 'needs distances, which edges lack. Use neighbours = "features".'),
            (
                "candidates",
                self.candidates and reduction and not reduction.takes_candidates,
                "does not apply to this reduction. Remove it.",
            ),
            (
                "candidates",
                self.candidates and self.candidates < self.n_neighbors,
                f"must be at least n_neighbors, {self.n_neighbors}, got {self.candidates}.",
            ),
        ]
        faults = [Fault(key, message) for key, broken, message in rules if broken]
        if reduction:
            try:
                reduction.check(self)
            except ImbfwError as error:
                faults.append(Fault("reduction", str(error)))
        if faults:
            raise PipelineError(type(self).__name__, faults)
        return self

    @property
    def reducer(self) -> Reduction | None:
        """The reduction, if there is one."""
        return None if isinstance(self.reduction, str) else self.reduction

    @property
    def reduction_size(self) -> int:
        return (self.reduction_neighbors or self.reducer.default_neighbors) if self.reducer else 0

    @property
    def _reduces_all_distances(self) -> bool:
        return bool(self.reducer and not self.reducer.reads_lists_alone and not self.candidates)

    @property
    def plain_length(self) -> int:
        """The longest list under the plain distance that these settings read."""
        return max(self.reduction_size, self.candidates or 0) if self.reducer else self.n_neighbors

    @property
    def prepared_length(self) -> int:
        """What an approximate search is prepared for: 10, 20, 40 and so on, so that nearby values of k share it."""
        return 0 if self.search.exact else 10 * 2 ** max(math.ceil(math.log2(self.plain_length / 10)), 0)

    @property
    def plain_key(self) -> tuple[Any, ...]:
        """Equal for settings whose lists under the plain distance are the same."""
        return "neighbours", self.metric, self.p, self.scale, identity(self.search), self.prepared_length

    @property
    def key(self) -> tuple[Any, ...]:
        """Equal for settings whose lists are the same, apart from their length."""
        reduction = self.reducer and identity(self.reducer)
        return *self.plain_key, reduction, self.reduction_neighbors, self.candidates, self.neighbours, self.hops

    def check_search(self, train: Part) -> None:
        """Raise `ImbfwError` if these training rows cannot be searched so."""
        n_rows = len(train.rows)
        if self.n_neighbors >= n_rows:
            raise ImbfwError(
                f"n_neighbors must be below the number of training rows (n_samples = {n_rows}), "
                f"got {self.n_neighbors}. Lower it, or train on more rows."
            )
        if self.neighbours == "edges" and train.view.graph is None:
            raise ImbfwError('neighbours = "edges" needs a graph, and this is a table. Use "features".')
        if (reduction := self.reducer) and reduction.most_rows and n_rows > reduction.most_rows:
            raise ImbfwError(
                f'"{reduction.use}" is limited to {reduction.most_rows:,} training rows, got {n_rows:,}. '
                "Choose another: `imbfw list reduction` shows them."
            )
        if self.metric == "precomputed":
            self._check_precomputed(train)

    def _check_precomputed(self, train: Part) -> None:
        matrix, ids = train.view.features, train.view.ids
        is_whole = ids[-1] == len(ids) - 1
        if matrix.shape[1] <= ids.max() or (is_whole and len(train) == len(ids) != matrix.shape[1]):
            raise ImbfwError(f"precomputed distances must be a square matrix, got the shape {matrix.shape}.")
        if self.gives_lists(train) and self._reduces_all_distances:
            raise ImbfwError(f"the reduction needs all distances, and a sparse matrix holds lists. {ADVICE_ON_LISTS}")

    def gives_lists(self, train: Part) -> bool:
        """Whether the data is precomputed neighbour lists, with the other distances unknown."""
        return self.metric == "precomputed" and hasattr(train.view.features, "nnz")


def identity(component: Component) -> tuple[type, str]:
    """Hashable, whatever its settings hold."""
    return type(component), repr(vars(component))
