"""How well each method ranks one class, whether its probabilities are true, and where its own decision falls."""

from typing import NamedTuple

import numpy as np

from imbfw.core.base.arrays import Floats
from imbfw.core.evaluation.pool import Pool
from imbfw.core.evaluation.results import Results
from imbfw.core.evaluation.summary import Summary, ranked
from imbfw.core.report.advice import leading_metric
from imbfw.core.report.chart import Chart, Series
from imbfw.core.report.page import Section, Table
from imbfw.core.report.scores import FEW_ROWS, chance, number, operating_point
from imbfw.core.report.tallies import group_means

MOST_LINES = 10
MOST_STEPS = 60
PROBABILITY_BINS = (0.02, 0.05, *np.linspace(0.1, 0.9, 9))  # narrow where a rare class's rows crowd
LEAST_IN_A_BIN = 5
UNIT = (0.0, 1.0)


class Ranking(NamedTuple):
    """At each distinct score, from the highest: the rows at or above it, and how many of those are of the class."""

    flagged: Floats
    hits: Floats

    @classmethod
    def of(cls, pool: Pool, label: int, repeats: int = 1) -> "Ranking":
        """The counts are those of an average repeat."""
        scores, counts = np.unique(-pool.probabilities[:, label], return_counts=True)
        hits = np.sort(-pool.probabilities[pool.labels == label, label]).searchsorted(scores, "right")
        return cls(counts.cumsum() / repeats, hits / repeats)

    def hits_in_top(self, k: Floats) -> Floats:
        """Tied rows come in random order."""
        return np.interp(k, np.append(0, self.flagged), np.append(0, self.hits))

    def steps(self) -> tuple[Floats, Floats]:
        """Recall and precision, as the steps whose area is the average precision."""
        levels = np.linspace(0, self.hits[-1], MOST_STEPS + 1)[1:]
        at = np.unique(self.hits.searchsorted(levels))
        recall = np.append(0, self.hits[at] / self.hits[-1])
        return recall.repeat(2)[1:-1], (self.hits[at] / self.flagged[at]).repeat(2)


def curve_section(results: Results, dataset: str) -> Section:
    data, title = results.data[dataset], "Ranking and thresholds"
    order = ranked(results.summaries(dataset), leading_metric(data))
    if not order:
        return Section(title, ["No ranking can be drawn from the test rows of a single class."])
    label = _class_shown(order[0])
    order = [one for one in order if one.tested_sizes[label]]
    shown = [one for one in results.summaries(dataset) if one in order[:MOST_LINES]]
    curves, rankings, reliabilities = [], [], []
    for one in shown:
        pool, point = Pool.of(one.units, data), operating_point(one, label)
        rankings.append(ranking := Ranking.of(pool, label, len(one.repeats)))
        ringed = None if np.isnan(point["precision"]) else (point["recall"], point["precision"])
        curves.append(Series(one.method, *ranking.steps(), "curve", ringed=ringed))
        reliabilities.append(_reliability(one, pool))

    name, share = f'"{data.classes[label]}"', chance(order[0], label)
    about = f"For the class {name}" + (", the rarest with enough test rows" if data.positive is None else "")
    methods = f" The best {MOST_LINES} methods are drawn." if len(order) > MOST_LINES else ""
    rings = "A ring is the method's own decision. The dashed line is chance."
    given = "of the predicted class" if data.positive is None else f"of {name}"
    diagonal = "Rows in bins of probability. True probabilities lie on the dashed line; below it, they are too high."
    return Section(
        title,
        [
            f"{about}, over the test rows of all runs.{methods}",
            Chart("Precision against recall", "recall", "precision", curves, (), UNIT, rings, UNIT, (share, share)),
            Chart(
                "Reliability",
                f"probability {given}",
                "share that came true",
                reliabilities,
                (),
                UNIT,
                diagonal,
                UNIT,
                UNIT,
            ),
            *_top_k_charts(shown, rankings),
            _operating_points(shown, label),
        ],
    )


def _class_shown(summary: Summary) -> int:
    if (positive := summary.data.positive) is not None:
        return positive
    sizes = summary.tested_sizes
    enough = np.flatnonzero(sizes >= min(FEW_ROWS, int(sizes.max())))
    return int(enough[summary.data.class_sizes[enough].argmin()])


def _reliability(summary: Summary, pool: Pool) -> Series:
    positive = summary.data.positive
    claimed = pool.predicted if positive is None else positive
    given = pool.probabilities[np.arange(len(pool.rows)), claimed].clip(0, 1)
    bins, n_bins = np.digitize(given, PROBABILITY_BINS), len(PROBABILITY_BINS) + 1
    full = np.bincount(bins, minlength=n_bins) >= LEAST_IN_A_BIN * len(summary.repeats)
    claims, truth = (group_means(bins, values, n_bins)[full] for values in (given, pool.labels == claimed))
    return Series(summary.method, claims, truth)


def _top_k_charts(shown: list[Summary], rankings: list[Ranking]) -> list[Chart]:
    """From a few rows up to well past the size of the class."""
    most = min(min(one.flagged[-1] for one in rankings), 20 * max(one.hits[-1] for one in rankings))
    ks = np.array([k for power in range(10) for step in (1, 2, 5) if (k := step * 10**power) <= most][-10:], float)
    found = [
        (one.method, ranking.hits_in_top(ks), ranking.hits[-1]) for one, ranking in zip(shown, rankings, strict=True)
    ]
    at, names = range(len(ks)), [f"{k:,.0f}" for k in ks]
    precision = [Series(method, at, hits / ks) for method, hits, _ in found]
    recall = [Series(method, at, hits / total) for method, hits, total in found]
    caption = f"The k rows of highest probability, out of the {rankings[0].flagged[-1]:,.0f} that one repeat tests."
    return [
        Chart("Precision in the top k", "k", "precision", precision, names, UNIT, caption),
        Chart("Recall in the top k", "k", "recall", recall, names, UNIT),
    ]


def _operating_points(shown: list[Summary], label: int) -> Table:
    points = {one.method: operating_point(one, label) for one in shown}
    rows = [[method, *map(number, point.values())] for method, point in points.items()]
    caption = "What each method predicted. Flagged is a share of all rows, and false alarms of the other classes' rows."
    return Table("Operating points", ["method", *points[shown[0].method]], rows, caption)
