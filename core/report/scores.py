"""A run's scores and what qualifies them, as the terminal and the report both show them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from imbfw.core.data.dataset import Data
from imbfw.core.evaluation.metrics import OF_PROBABILITIES, TITLES, gain, per_class
from imbfw.core.evaluation.results import Results
from imbfw.core.evaluation.significance import LEVEL, Comparison
from imbfw.core.evaluation.summary import Summary, by_protocol, ranked
from imbfw.core.report.page import Cell, Table

OF_CLASSES = ("accuracy", "balanced_accuracy", "macro_f1", "g_mean")
NEVER_FINDS = "†"
MISSING = "–"
FEW_ROWS = 10
MOST_NAMED = 5


def score_tables(results: Results, dataset: str, *, with_seconds: bool = False) -> list[Table]:
    """Two, so that each fits a terminal. With two classes, the one on the positive class leads."""
    data, summaries, tests = results.data[dataset], results.summaries(dataset), results.against_baseline(dataset)

    def columns(*metrics: str) -> dict[str, Sequence[str | Cell]]:
        best = {metric: _best(summaries, metric) for metric in metrics}
        return {
            TITLES[metric]: [
                Cell(score_text(one, metric, tests[one.method].get(metric)), bold=one in best[metric])
                for one in summaries
            ]
            for metric in metrics
        }

    def table(title: str, its_columns: dict[str, Sequence[str | Cell]]) -> Table:
        names = [f"{one.method} {NEVER_FINDS}" if one.never_found else one.method for one in summaries]
        return Table(title, ["method", *its_columns], list(zip(names, *its_columns.values(), strict=True)))

    runs = {"runs": [f"{len(one.units)}{f' ({one.failed} failed)' if one.failed else ''}" for one in summaries]}
    if with_seconds:
        runs["seconds each"] = [f"{one.mean('seconds'):.3g}" if one.units else MISSING for one in summaries]
    of_classes = table("Scores", {**columns(*OF_CLASSES), **runs})
    if (positive := data.positive) is None:
        return [of_classes, table("Ranking and probabilities", columns(*OF_PROBABILITIES))]
    leading = columns("average_precision") | {"chance": [number(chance(one, positive)) for one in summaries]}
    points = [operating_point(one, positive) for one in summaries]
    leading |= {name: [number(point[name]) for point in points] for name in ("precision", "recall")}
    return [table(f'Finding "{data.classes[positive]}"', leading | columns("roc_auc", "log_loss")), of_classes]


def score_text(summary: Summary, metric: str, comparison: Comparison | None = None) -> str:
    if not summary.units:
        return "failed"
    mean, spread, count = summary.statistics(metric)
    text = f"{mean:.3f} ± {spread:.3f}" if count > 1 else number(mean, small=False)
    if comparison and comparison.p < LEVEL:
        return f"{'▲' if gain(metric, comparison.difference) > 0 else '▼'} {text}"
    return text


def number(value: float, *, small: bool = True) -> str:
    """Three decimals, or two digits of a `small` share."""
    if np.isnan(value):
        return MISSING
    return f"{value:.{1 - int(np.floor(np.log10(value))) if small and 0 < value < 0.01 else 3}f}"


def chance(summary: Summary, label: int) -> float:
    """The class's share of the test rows, which is the average precision of equal scores."""
    tested = summary.confusion.sum(axis=1)
    return tested[label] / tested.sum() if tested[label] else np.nan


def operating_point(summary: Summary, label: int) -> dict[str, float]:
    """Where the method's own predictions of a class stand, over all units. NaN for a rate that has no rows."""
    matrix = summary.confusion
    rates, tested, flagged = per_class(matrix), matrix[label].sum(), matrix[:, label].sum()
    return {
        "flagged": flagged / matrix.sum() if summary.units else np.nan,
        "precision": rates["precision"][label] if flagged and tested else np.nan,
        "recall": rates["recall"][label] if tested else np.nan,
        "false alarms": 1 - rates["specificity"][label] if matrix.sum() > tested else np.nan,
    }


def caveats(results: Results, dataset: str) -> Iterator[str]:
    """Which methods miss a class altogether, and which scores rest on few rows or on none."""
    data, summaries = results.data[dataset], [one for one in results.summaries(dataset) if one.units]
    if not summaries:
        return
    if data.positive is not None:
        yield f'Average precision, precision and recall are those of the class "{data.classes[data.positive]}".'
    yield from (f"{NEVER_FINDS} {text}" for text in missed_classes(summaries))
    yield from dict.fromkeys(text for rivals in by_protocol(summaries) for text in thin_evidence(rivals))
    if pooled := next((one for one in summaries if one.incomplete and len(one.units) > len(one.repeats)), None):
        yield (
            f"{pooled.incomplete} of {len(pooled.units)} folds lack a class, so balanced accuracy, macro-F1, G-mean, "
            "average precision and ROC AUC pool the folds of each repeat."
        )


def missed_classes(summaries: Sequence[Summary]) -> Iterator[str]:
    alike = defaultdict(list)
    for summary in summaries:
        if summary.never_found:
            alike[listed(_quoted(summary.data, summary.never_found), "or")].append(summary.method)
    for classes, methods in alike.items():
        yield f"{listed(methods)} never {'find' if len(methods) > 1 else 'finds'} {classes}."


def thin_evidence(rivals: Sequence[Summary]) -> Iterator[str]:
    data, sizes = rivals[0].data, np.max([one.tested_sizes for one in rivals], axis=0)
    if len(untested := np.flatnonzero((sizes == 0) & (data.class_sizes > 0))):
        tested = np.count_nonzero(sizes)
        effect = f"cover only the other {tested} classes" if tested > 1 else "are left empty"
        yield f"No row of {listed(_quoted(data, untested.tolist()), 'or')} was tested, so the class averages {effect}."
    few = [label for label in np.argsort(sizes, kind="stable").tolist() if 0 < sizes[label] < FEW_ROWS]
    if few:
        counts = [f'{sizes[label]} row{"s" * int(sizes[label] > 1)} of "{data.classes[label]}"' for label in few]
        yield f"Some scores rest on few test rows: {listed(counts, rest='more classes')}."


def legend(results: Results, datasets: Sequence[str]) -> str:
    if (baseline := results.pipeline.baseline) is None:
        return ""
    pairs = [(one, results.against_baseline(name)[one.method]) for name in datasets for one in results.summaries(name)]
    needs = "A test needs two runs of both methods, and any setting that is swept for the baseline."
    if not (tests := sorted({found.test for _, by_metric in pairs for found in by_metric.values()})):
        return f"No other method was tested against {baseline}. {needs}"
    marks = f"▲ better or ▼ worse than {baseline}, by the {' or the '.join(tests)} at p < {LEVEL}."
    untested = dict.fromkeys(one.trial.name for one, found in pairs if one.trial.name != baseline and not found)
    return f"{marks} Not tested: {', '.join(untested)}. {needs}" if untested else marks


def listed(names: Sequence[str], conjunction: str = "and", rest: str = "others") -> str:
    if len(names) > MOST_NAMED + 1:
        names = [*names[:MOST_NAMED], f"{len(names) - MOST_NAMED} {rest}"]
    return f"{', '.join(names[:-1])} {conjunction} {names[-1]}" if len(names) > 1 else names[0]


def _quoted(data: Data, labels: Sequence[int]) -> list[str]:
    return [f'"{data.classes[label]}"' for label in labels]


def _best(summaries: Sequence[Summary], metric: str) -> set[Summary]:
    """Under each protocol. Accuracy that comes of ignoring a class is never the best."""
    best = set()
    for rivals in by_protocol(summaries):
        order = ranked([one for one in rivals if metric != "accuracy" or not one.never_found], metric)
        best |= {one for one in order if one.mean(metric) == order[0].mean(metric)}
    return best
