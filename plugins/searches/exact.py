from typing import Any, ClassVar

from imbfw.core import ops
from imbfw.core.neighbours.search import Search


class Exact(Search):
    """The neighbours that float64 brute force would find. The time grows with the square of the rows."""

    exact: ClassVar[bool] = True

    def index(self, x: Any, metric: str, p: float, k: int) -> ops.Index:
        return ops.Index(x, metric, p=p)
