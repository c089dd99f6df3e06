"""What the protocols that impose an imbalance share."""

import numpy as np

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.data.dataset import Data, Split
from imbfw.core.data.stratify import shuffled_by_class
from imbfw.plugins.protocols.holdout import Holdout

HALVES = (0.5, 0.25, 0.25)


def by_class(data: Data, rows: Integers, rng: np.random.Generator) -> list[Integers]:
    """`rows` in random order, for each class that occurs among them."""
    return [rows[positions] for positions in shuffled_by_class(data.labels[rows], rng)]


def pools(data: Data, ratios: tuple[float, ...], rng: np.random.Generator) -> Split | None:
    """Where the data has times or groups, parts that respect them, to draw the quotas from."""
    if data.time is None and data.groups is None:
        return None
    return next(Holdout(ratios=ratios, copies="ignore").splits(data, rng))


def firsts(classes: list[Integers], quotas: Integers) -> Integers:
    return joined([rows[:quota] for rows, quota in zip(classes, quotas, strict=True)])


def whole(amounts: Floats) -> Integers:
    """Rounded down, but never to 0, and not fooled by a power that comes out just below a whole number."""
    return np.maximum(np.floor(amounts + 1e-9), 1).astype(np.int64)


def joined(groups: list[Integers]) -> Integers:
    return np.sort(np.concatenate(groups))


def halved_rest(classes: list[Integers], quotas: Integers) -> Split:
    """The first rows of each class train, at most half of it. The rest are halved into validation and test."""
    cuts = [max(1, min(quota, len(rows) // 2)) for rows, quota in zip(classes, quotas, strict=True)]
    pieces = [np.split(rows, [cut, (cut + len(rows)) // 2]) for rows, cut in zip(classes, cuts, strict=True)]
    return Split(*(joined(list(part)) for part in zip(*pieces, strict=True)))
