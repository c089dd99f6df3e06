"""A threshold on the positive class's probability."""

import numpy as np

from imbfw.core.base.arrays import Floats, Integers, ratio
from imbfw.core.data.held_out import HeldOut
from imbfw.core.data.task import Fitted
from imbfw.core.reading.source import quoted
from imbfw.plugins.decisions.promise import percent


def positive_scores(held_out: HeldOut) -> Floats:
    return held_out.probabilities[:, held_out.positive].astype(np.float64)


def threshold_at(held_out: HeldOut, lowest: float) -> float:
    """Flags the held-out rows from this score up. It lies between two scores, so that rounding moves no equal row."""
    scores = positive_scores(held_out)
    if lowest <= scores.min():
        return 0.0
    return float(scores[scores < lowest].max() + scores[scores >= lowest].min(initial=np.nextafter(1, 2))) / 2


def flagging(held_out: HeldOut, threshold: float, shortfall: str | None) -> Fitted:
    arrays = {"threshold": np.array([threshold]), "positive": np.array([held_out.positive])}
    info = {"choice": flagging_sentence(held_out, threshold)}
    return Fitted(arrays, info | {"shortfall": shortfall} if shortfall else info)


def flagged(fitted: Fitted, probabilities: Floats) -> Integers:
    positive = fitted.arrays["positive"].item()
    return np.where(probabilities[:, positive] >= fitted.arrays["threshold"], positive, 1 - positive)


def flagging_sentence(held_out: HeldOut, threshold: float) -> str:
    assert held_out.positive is not None
    is_flagged, positive = positive_scores(held_out) >= threshold, held_out.positive
    found = np.bincount(held_out.labels, held_out.weights * is_flagged, 2) / held_out.weights.sum()
    rates = ratio(found, held_out.shares)
    outcome = f"had a precision of {percent(found[positive] / found.sum())}" if found.any() else "flagged nothing"
    return (
        f"A row is flagged as {quoted(held_out.classes[positive])} from a probability of {threshold:.3g}. On held-out "
        f"rows that {outcome}, with a recall of {percent(rates[positive])} and {percent(rates[1 - positive])} of "
        "false alarms."
    )
