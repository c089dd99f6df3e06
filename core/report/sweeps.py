"""Scores against each swept setting."""

from collections import defaultdict

from imbfw.core.evaluation.metrics import OF_PROBABILITIES, TITLES
from imbfw.core.evaluation.results import Results
from imbfw.core.evaluation.summary import Summary
from imbfw.core.evaluation.sweep import value_text
from imbfw.core.report.chart import Chart, Series
from imbfw.core.report.page import Section

PLOTTED = ("accuracy", "macro_f1", *OF_PROBABILITIES)


def sweep_section(results: Results, dataset: str) -> Section:
    keys = results.pipeline.sweep
    return Section("Sweep", [_chart(results, dataset, key, name) for key in keys for name in PLOTTED])


def _chart(results: Results, dataset: str, key: str, metric: str) -> Chart:
    values = results.pipeline.sweep[key]
    numeric = all(type(value) in (int, float) for value in values)
    lines: dict[str, list[Summary]] = defaultdict(list)
    for summary in results.summaries(dataset):
        lines[summary.trial.title_without(key)].append(summary)
    series = []
    for name, summaries in lines.items():
        # A method without the setting is a level line.
        scores = [summary.mean(metric) for summary in summaries] * (len(values) // len(summaries))
        x, y = zip(*sorted(zip(values if numeric else range(len(values)), scores, strict=True)), strict=True)
        series.append(Series(name, x, y))
    categories = [] if numeric else [value_text(value) for value in values]
    return Chart(f"{TITLES[metric]} by {key}", key, TITLES[metric], series, categories)
