"""Walking rows down decision trees that are stored as arrays."""

import numpy as np
from numpy.typing import NDArray

from imbfw import _native
from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.base.errors import ImbfwError


def walk_trees(
    x: Floats, roots: Integers, children: Integers, columns: Integers, thresholds: Floats
) -> NDArray[np.int32]:
    """[rows, trees]: the node at which each walk ends. `roots` are [trees], or [rows, trees] for each row's own.

    A node has two `children` that follow it, or 0 for a leaf. A value above the threshold takes the second child.
    """
    x, thresholds = (np.ascontiguousarray(one, np.float32) for one in (x, thresholds))
    roots, children, columns = (
        np.ascontiguousarray(one, np.int32) for one in (np.atleast_2d(roots), children, columns)
    )
    shapes = {children.shape, *((*one.shape, 2) for one in (columns, thresholds))}
    if x.ndim != 2 or roots.ndim != 2 or children.ndim != 2 or len(roots) not in (1, len(x)) or len(shapes) > 1:
        raise ImbfwError("the trees are damaged: their arrays differ in length.")
    ends = np.empty((len(x), roots.shape[1]), np.int32)
    _native.walk_trees(x, roots, children, columns, thresholds, ends)
    return ends
