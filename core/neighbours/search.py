from abc import abstractmethod
from typing import Any, ClassVar, Protocol

from imbfw.core.components.component import Component
from imbfw.core.ops import Neighbours

DEFAULT_SEARCH = "exact"
APPROXIMATE_SEARCH = "faiss"  # the one to advise where an exact search is slow


class Searcher(Protocol):
    """Rows prepared for searching, as in `ops.Index`."""

    def search(self, queries: Any, k: int) -> Neighbours:
        """[queries, k] distances and indices, nearest first; with `queries` None, each row's among the others.

        A longer search serves shorter lists too, so the first columns must not depend on `k`.
        """


class Search(Component):
    """Finds a table's nearest rows. Unless it is `exact`, every fit measures its recall and reports it."""

    kind: ClassVar[str] = "search"
    exact: ClassVar[bool] = False

    @abstractmethod
    def index(self, x: Any, metric: str, p: float, k: int) -> Searcher:
        """Prepare the rows `x`, dense or CSR, for lists of about `k` rows. Only an exact search is given tensors."""
