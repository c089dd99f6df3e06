"""The report's opening sentences: which method to use on a data set, and how sure that is."""

from collections.abc import Iterator, Sequence

import numpy as np

from imbfw.core.data.dataset import Data
from imbfw.core.evaluation.metrics import TITLES, per_class
from imbfw.core.evaluation.results import Results
from imbfw.core.evaluation.significance import LEVEL, compare
from imbfw.core.evaluation.summary import Summary, by_protocol, ranked
from imbfw.core.report.scores import chance, missed_classes, number, operating_point, thin_evidence

MOST_PROTOCOLS = 5
STANDARD_ERRORS = 2


def leading_metric(data: Data) -> str:
    return "macro_f1" if data.positive is None else "average_precision"


def advice(results: Results, dataset: str) -> list[str]:
    """A paragraph, or one for each protocol of a sweep."""
    groups = by_protocol(results.summaries(dataset))
    paragraphs = [" ".join(_sentences(dataset, rivals)) for rivals in groups[:MOST_PROTOCOLS]]
    if len(groups) > MOST_PROTOCOLS:
        paragraphs.append(f"The tables have the other {len(groups) - MOST_PROTOCOLS} protocols of the sweep.")
    return paragraphs or [f"On {dataset}, every method failed."]


def _sentences(dataset: str, rivals: Sequence[Summary]) -> Iterator[str]:
    metric = leading_metric(rivals[0].data)
    if not (order := ranked(rivals, metric)):
        yield f"On {dataset}, this run cannot tell."
    elif not any(map(_beats_chance, order)):
        yield f"On {dataset}, no method is shown to rank the rows better than chance, so none is advised."
    else:
        best = order[0]
        lead = f"use {best.method}" if len(order) > 1 else f"only {best.method} has a score"
        yield f"On {dataset}, {lead}: {_standing(best, metric)}"
        if len(order) > 1:
            yield _margin(best, order[1], metric)
        if best.trial.point.keys() - type(best.trial.protocol).model_fields.keys():
            yield "Its settings were picked on these same test rows, so expect a little less on new ones."
        if best.failed:
            yield f"It failed in {best.failed} of {best.failed + len(best.units)} runs, which its score leaves out."
    yield from missed_classes(rivals)
    yield from thin_evidence(rivals)


def _standing(best: Summary, metric: str) -> str:
    data, score = best.data, f"its {TITLES[metric]} is {best.mean(metric):.3f}"
    if (label := data.positive) is None:
        recalls = np.where(best.tested_sizes, per_class(best.confusion)["recall"], np.inf)
        label = int(recalls.argmin())
        return f'{score}, and it finds {recalls[label]:.0%} of its weakest class, "{data.classes[label]}".'
    point = operating_point(best, label)
    text = f"{score}, where chance is {number(chance(best, label))}."
    if not point["recall"]:
        return f"{text} Use its ranking, or give it another `decision`."
    return (
        f'{text} It finds {point["recall"]:.0%} of the rows of "{data.classes[label]}", '
        f"and {point['precision']:.0%} of the rows that it flags are right."
    )


def _margin(best: Summary, second: Summary, metric: str) -> str:
    lead = f"Its lead over {second.method} ({second.mean(metric):.3f})"
    if (found := compare(best, second, [metric]).get(metric)) is None:
        return f"{lead} rests on too few runs or rows to test; more `repeats` may settle it."
    p = "p < 0.001" if found.p < 0.001 else f"p = {found.p:.2g}"
    if found.p < LEVEL and found.difference > 0:
        return f"{lead} is more than chance ({p})."
    quicker = second.mean("seconds") < best.mean("seconds") / 2 and best.mean("seconds") > 1
    return f"{lead} could be chance ({p}){f', and {second.method} takes less than half the time' if quicker else ''}."


def _beats_chance(summary: Summary) -> bool:
    """By the standard error that the ROC AUC of a random ranking has (Mann and Whitney)."""
    sizes = summary.tested_sizes[summary.tested_sizes > 0].astype(float)
    errors = np.sqrt((sizes.sum() + 1) / (12 * sizes * (sizes.sum() - sizes)))
    error = errors[0] if len(sizes) == 2 else np.linalg.norm(errors) / len(sizes)
    return bool(summary.mean("roc_auc") > 0.5 + STANDARD_ERRORS * error)
