"""What a further layer costs, and whom (Wang et al., 2022)."""

import numpy as np
from numpy.typing import NDArray

from imbfw.core.base.arrays import Floats


def lost_ldi_ratio(ldi: Floats, right_before: NDArray[np.bool_], right_after: NDArray[np.bool_]) -> float:
    """r_n: the mean LDI of the nodes that a further layer turns wrong, over that of all that were right before.

    Above 1, depth hurts the nodes of high LDI most. NaN if no node turns wrong.
    """
    lost = right_before & ~right_after
    return float(ldi[lost].mean() / ldi[right_before].mean()) if lost.any() and ldi[right_before].any() else np.nan
