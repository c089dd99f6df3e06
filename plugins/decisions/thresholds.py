"""Promises that limit wrong flags, and flag as many rows as they allow."""

import numpy as np
from pydantic import Field

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.held_out import HeldOut
from imbfw.core.data.task import Fitted
from imbfw.core.reading.source import quoted
from imbfw.plugins.decisions.flagging import flagged, flagging, positive_scores, threshold_at
from imbfw.plugins.decisions.promise import ROUNDING, Evidence, Promise, percent, worst_rate

MOST_THRESHOLDS = 200


class _Flagging(Promise):
    def check(self, n_classes: int) -> None:
        if n_classes != 2:
            raise ImbfwError(
                f'the decision "{self.use}" needs two classes, and there are {n_classes:,}. Use "recall" or "costs", '
                "or merge the classes into two."
            )

    def decide(self, fitted: Fitted, probabilities: Floats) -> Integers:
        return flagged(fitted, probabilities)

    def _sides(self, held_out: HeldOut) -> tuple[Evidence, Evidence]:
        """The positive class's, and the other's."""
        assert held_out.positive is not None
        return self.evidence(held_out, held_out.positive), self.evidence(held_out, 1 - held_out.positive)


class Precision(_Flagging):
    """Flags as many rows as it can, while at least this share of the flagged new rows are truly positive."""

    at_least: float = Field(default=0.8, gt=0, lt=1)
    """The precision to promise."""

    def fit(self, held_out: HeldOut) -> Fitted:
        scores, (rare, usual) = positive_scores(held_out), self._sides(held_out)
        name, wanted = quoted(held_out.classes[held_out.positive or 0]), f"A precision of {percent(self.at_least)}"
        if not rare.count or not usual.count:
            return flagging(held_out, 0.5, f"{wanted} cannot be backed, since the held-out rows lack a class.")
        cuts = np.unique(scores[rare.rows])
        hits, wrong = (_counts_from(side, scores[side.rows], cuts) for side in (rare, usual))
        seen = hits * rare.unit / (hits * rare.unit + wrong * usual.unit)

        def backed(at: int) -> float:
            new = hits[at] / rare.count * rare.new + wrong[at] / usual.count * usual.new
            return 1 - worst_rate(wrong[at], hits[at] + wrong[at], new, self.confidence, usual.unit / rare.unit)

        for at in _thinned(np.flatnonzero(seen >= self.at_least)):
            if backed(at) >= self.at_least - ROUNDING:
                return flagging(held_out, threshold_at(held_out, cuts[at]), None)
        best = max(_thinned(np.arange(len(cuts))), key=backed)
        cause = f"{wanted} cannot be reached: no threshold has it on the held-out rows"
        if seen.max() >= self.at_least:
            few = f"{hits[seen >= self.at_least].max():,.0f} of the {rare.count:,.0f} held-out rows of {name}"
            cause = f"{wanted} cannot be backed: it holds for only {few}, which may be luck"
        most = f"{percent(backed(best))}, at a recall of {percent(hits[best] / rare.count)}"
        shortfall = f"{cause}. The most that can be promised is {most}, and that is used."
        return flagging(held_out, threshold_at(held_out, cuts[best]), shortfall)


class FalseAlarms(_Flagging):
    """Flags as many rows as it can, while at most this share of the new negative rows are flagged."""

    at_most: float = Field(default=0.01, gt=0, lt=1)
    """The false positive rate to promise."""

    def fit(self, held_out: HeldOut) -> Fitted:
        scores, (_, usual) = positive_scores(held_out), self._sides(held_out)
        allowed, wanted = usual.errors_allowed(self.at_most), f"At most {percent(self.at_most)} of false alarms"
        highest = usual.limit(scores[usual.rows], max(allowed, 0))
        shortfall = None
        if allowed < 0:
            shortfall = (
                f"{wanted} cannot be backed by {len(usual.rows):,} held-out negative rows. The least that can be "
                f"promised is {percent(usual.worst_rate(0))}, and that is used."
            )
        elif highest >= scores.max():
            least = usual.worst_rate(usual.errors(scores[usual.rows] >= highest))
            shortfall = f"{wanted} is reached only by flagging nothing. To flag any row, allow {percent(least)}."
        return flagging(held_out, threshold_at(held_out, np.nextafter(highest, np.inf)), shortfall)


def _counts_from(side: Evidence, scores: Floats, cuts: Floats) -> Floats:
    """Of its rows with at least each of these scores."""
    order = np.argsort(-scores)
    return np.append(0, np.cumsum(side.weights[order]))[np.searchsorted(-scores[order], -cuts, "right")] / side.unit


def _thinned(positions: Integers) -> list[int]:
    return positions[:: len(positions) // MOST_THRESHOLDS + 1].tolist()
