"""When two spellings are one id, or one value."""

import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from imbfw.core.data.dataset import spelled

# An exponent only as programs write it, since "12e3" may be a code.
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+|\d(?:\.\d+)?[eE][+-]\d\d?)", re.ASCII)


def canonical_id(value: object) -> str:
    """One spelling for 1, "1.0", "+1" and "00001". No digit is lost, and other text stays as it is."""
    text = spelled(value)
    if text.isdecimal():
        return text.lstrip("0") or "0"
    if not _NUMBER.fullmatch(text):
        return text
    plain = format(Decimal(text), "f")
    plain = plain.rstrip("0").rstrip(".") if "." in plain else plain
    return "0" if plain == "-0" else plain


def canonical_ids(ids: Iterable[object]) -> NDArray[np.object_]:
    """`canonical_id` of each. Ids that only their spelling tells apart, such as "007" beside "7", keep it."""
    written = list(map(spelled, ids))
    plain = list(map(canonical_id, written))
    if len(set(plain)) < len(plain):
        counts = Counter(plain)
        plain = [new if counts[new] == 1 else old for old, new in zip(written, plain, strict=True)]
    return np.array(plain, object)
