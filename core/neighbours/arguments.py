"""From a caller's arrays to the parts that searches run on."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from imbfw.core.base.arrays import stored_values
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.task import LabelledPart, Part, View
from imbfw.core.neighbours.occurrences import Occurrences
from imbfw.core.neighbours.settings import NeighbourSearch
from imbfw.core.neighbours.space import Space


def view_of(x: Any, metric: str) -> View:
    """Precomputed distances stay as they came, since a stored zero is a neighbour and an absent one is not."""
    if metric != "precomputed":
        return View.of(x)
    return View(sparse.csr_array(x) if sparse.issparse(x) else np.asarray(x), None, np.arange(x.shape[0]))


def occurrences(x: Any, y: ArrayLike | None = None, *, device: str = "cpu", **settings: Any) -> Occurrences:
    """How often each row of `x` is among the others' nearest. The settings are those of `NeighbourSearch`.

    Classes are numbered in the order of `numpy.unique(y)`. Without `y`, all rows are of one class.
    """
    search = NeighbourSearch(**settings)
    x = x if sparse.issparse(x) else np.asarray(x)
    if x.ndim != 2 or x.dtype.kind not in "biuf":
        raise ImbfwError(f"x must be a matrix of numbers, got {x.dtype} in the shape {x.shape}.")
    view = view_of(x, search.metric)
    if not np.isfinite(stored_values(view.features)).all():
        raise ImbfwError("x holds NaN or infinity. Fill or drop those values first.")
    if y is not None and np.shape(y) != (len(view),):
        raise ImbfwError(f"y must have one label for each of the {len(view)} rows, got the shape {np.shape(y)}.")
    classes, labels = np.unique(np.zeros(len(view)) if y is None else y, return_inverse=True)
    train: Part = LabelledPart(view, view.ids, labels, len(classes))
    search.check_search(train)
    space = Space.fit(search, train, device)
    return Occurrences(space.own.at(search.n_neighbors), labels, len(classes), recall=space.recall)
