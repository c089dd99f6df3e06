from typing import Any

import numpy as np

from imbfw.core.base.arrays import Arrays


def from_format_1(facts: dict[str, Any], arrays: Arrays) -> None:
    """It knew no amounts with a unit, and read a duration as its plain ticks, whose unit it did not keep."""
    source = facts["source"]
    source |= {"units": {}, "classes": facts["classes"]}
    source["found"]["durations_as_ticks"] = True
    # The columns' kinds hold the order too. As a setting, it would now also turn dates such as 02.01.2024 round.
    source["settings"].pop("date_order", None)
    # Its encoding had an indicator for every category, and nothing for gaps, the cycles of dates, or text.
    encoding = facts["encoding"]
    encoding |= {"kinds": dict.fromkeys(encoding["categories"], "category"), "cycles": [], "text": None}
    arrays["encoding.gapped"] = np.empty(0, np.int64)
