"""Each method's scores on a data set, over its units, and how they compare with the baseline's."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from imbfw.core.evaluation.metrics import METRICS
from imbfw.core.evaluation.significance import LEVEL, corrected_t_test
from imbfw.core.evaluation.sweep import Trial, point_text


class Comparison(NamedTuple):
    baseline: str
    difference: float
    t: float
    p: float


@dataclass(frozen=True, eq=False)
class Summary:
    trial: Trial
    scores: dict[tuple[int, int], dict[str, float]]
    """By repeat and fold."""
    failed: int
    test_to_train: float
    best_in: set[str] = field(default_factory=set)
    comparisons: dict[str, Comparison] = field(default_factory=dict)

    @property
    def method(self) -> str:
        return self.trial.title

    @property
    def count(self) -> str:
        return f"{len(self.scores)} ({self.failed} failed)" if self.failed else str(len(self.scores))

    def mean(self, metric: str) -> float:
        return float(np.mean([score[metric] for score in self.scores.values()])) if self.scores else np.nan

    def text(self, metric: str) -> str:
        if not self.scores:
            return "failed"
        text = f"{self.mean(metric):.3f}"
        if len(self.scores) > 1:
            text += f" ± {np.std([score[metric] for score in self.scores.values()], ddof=1):.3f}"
        if (found := self.comparisons.get(metric)) and found.p < LEVEL:
            return f"{'▲' if found.difference > 0 else '▼'} {text}"
        return text


def rank(summaries: Sequence[Summary], baseline: str | None) -> None:
    """Mark the best under each protocol, and test each against the baseline at the same point of the sweep."""
    under_protocol = defaultdict(list)
    for summary in summaries:
        if summary.scores:
            under_protocol[repr(summary.trial.protocol)].append(summary)
    for rivals in under_protocol.values():
        for metric in METRICS:
            means = [summary.mean(metric) for summary in rivals]
            for at in np.flatnonzero(np.equal(means, max(means))):
                rivals[at].best_in.add(metric)
    references = {point_text(one.trial.point): one for one in summaries if one.trial.name == baseline}
    swept = next(iter(references.values())).trial.point.keys() if references else ()
    for summary in summaries:
        point = point_text({key: value for key, value in summary.trial.point.items() if key in swept})
        if summary.trial.name != baseline and point in references:
            _compare(summary, references[point])


def _compare(summary: Summary, reference: Summary) -> None:
    shared = [fold for fold in summary.scores if fold in reference.scores]
    for metric in METRICS if len(shared) > 1 else ():
        differences = [summary.scores[fold][metric] - reference.scores[fold][metric] for fold in shared]
        test = corrected_t_test(differences, summary.test_to_train)
        summary.comparisons[metric] = Comparison(reference.method, float(np.mean(differences)), *test)


def legend(summaries: Sequence[Summary], baseline: str | None) -> str:
    if baseline is None:
        return ""
    needs = "A test needs two runs of both methods, and any setting that is swept for the baseline."
    if not any(summary.comparisons for summary in summaries):
        return f"No other method was tested against {baseline}. {needs}"
    marks = f"▲ above or ▼ below {baseline}, by the corrected resampled t-test at p < {LEVEL}."
    untested = dict.fromkeys(one.trial.name for one in summaries if one.trial.name != baseline and not one.comparisons)
    return f"{marks} Not tested: {', '.join(untested)}. {needs}" if untested else marks
