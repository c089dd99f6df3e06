from typing import Any

from imbfw.core.base.arrays import Arrays


def from_format_1(facts: dict[str, Any], arrays: Arrays) -> None:
    """There was no decision, no calibration and nothing held out."""
    facts["decided"] = {}
