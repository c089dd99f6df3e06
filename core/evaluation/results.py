"""What a run found, as tables."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from imbfw.core.base.arrays import Integers
from imbfw.core.base.files import csv_text
from imbfw.core.data.dataset import Data
from imbfw.core.evaluation import metrics
from imbfw.core.evaluation.pipeline import Pipeline
from imbfw.core.evaluation.prediction_table import predictions_frame
from imbfw.core.evaluation.significance import Comparison, against_baseline
from imbfw.core.evaluation.summary import COLUMNS, Summary
from imbfw.core.evaluation.sweep import value_text
from imbfw.core.evaluation.unit import Failure, Key, Unit

if TYPE_CHECKING:
    import pandas as pd

RATES = ("precision", "recall", "f1")
SUMMARY_COLUMNS = ("dataset", "method", "metric", "mean", "sd", "count", "over")


class ResultTable(NamedTuple):
    header: Sequence[str]
    rows: Iterable[Sequence[Any]]

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(list(self.rows), columns=list(self.header))

    def csv(self) -> Iterator[str]:
        """A missing score is an empty cell."""
        rows = ([None if cell != cell else cell for cell in row] for row in self.rows)
        return csv_text(self.header, rows)


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    pipeline: Pipeline
    data: dict[str, Data]
    units: list[Unit]
    failures: list[Failure]
    folder: Path | None = None

    def __repr__(self) -> str:
        return f"<Results of {len(self.units):,} finished and {len(self.failures):,} failed units; see .scores>"

    @cached_property
    def scores(self) -> "pd.DataFrame":
        """results.csv: a row for each finished unit."""
        return self.sheets()["results"].frame()

    @cached_property
    def predictions(self) -> "pd.DataFrame":
        """predictions.csv: a row for each test row of each unit, with ids and labels in the types that the data had."""
        return predictions_frame(self.data, self.units)

    @cached_property
    def summary(self) -> "pd.DataFrame":
        """summary.csv: the mean and standard deviation of each method and metric, as the terminal shows them."""
        return self.sheets()["summary"].frame()

    @cached_property
    def classes(self) -> "pd.DataFrame":
        """classes.csv: precision, recall and F1 of each class, over the test rows of all units together."""
        return self.sheets()["classes"].frame()

    @cached_property
    def comparisons(self) -> "pd.DataFrame":
        """comparisons.csv: the test of each method and metric against the pipeline's baseline."""
        return self.sheets()["comparisons"].frame()

    def sheets(self) -> dict[str, ResultTable]:
        """The small tables by their files' names. Rows are made as they are read."""
        return {
            "results": ResultTable((*Key._fields, *COLUMNS, *self.pipeline.sweep), self._score_rows()),
            "summary": ResultTable((*SUMMARY_COLUMNS, *self.pipeline.sweep), self._summary_rows()),
            "classes": ResultTable(("dataset", "method", "class", "test_rows", *RATES), self._class_rows()),
            "comparisons": ResultTable(("dataset", "method", "metric", *Comparison._fields), self._comparison_rows()),
        }

    def causes_of_failure(self) -> list[str]:
        """Each once, however many folds it struck."""
        causes = Counter((failure.key.method, failure.key.dataset, failure.message) for failure in self.failures)
        return [
            f"{method} failed on {dataset} in {count} run{'s' * (count > 1)}: {message}"
            for (method, dataset, message), count in causes.items()
        ]

    def remarks(self, dataset: str) -> Iterator[str]:
        """What a method chose for itself, and how much its approximate search found."""
        for method in self.methods_of(dataset):
            infos = [unit.info for unit in self.units_of(dataset, method)]
            if choices := Counter(str(info["choice"]) for info in infos if info.get("choice")):
                [(choice, count)] = choices.most_common(1)
                yield f"{method}{f', in {count} of {len(infos)} runs' if count < len(infos) else ''}: {choice}"
            if recalls := [info["recall"] for info in infos if isinstance(info.get("recall"), int | float)]:
                lowest = f" (lowest {min(recalls):.3f})" if len(recalls) > 1 else ""
                yield f"{method}: on a sample, its approximate search had a recall of {np.mean(recalls):.3f}{lowest}."

    def shortfalls(self, dataset: str) -> Iterator[str]:
        """For each method whose decision could not keep its promise, how often, and its first word on that."""
        for method in self.methods_of(dataset):
            infos = [unit.info.get("decision") for unit in self.units_of(dataset, method)]
            if said := [info["shortfall"] for info in infos if isinstance(info, dict) and info.get("shortfall")]:
                runs = f", in {len(said)} of {len(infos)} runs; in the first" * (len(infos) > 1)
                yield f"{method} on {dataset}{runs}: {said[0]}"

    def methods_of(self, dataset: str) -> list[str]:
        """Those with a finished unit on the data set."""
        return [method for name, method in self._grouped if name == dataset]

    def units_of(self, dataset: str, method: str) -> list[Unit]:
        return self._grouped.get((dataset, method), [])

    def confusion(self, dataset: str, method: str) -> Integers:
        """[true class, predicted class], summed over units."""
        return self._summaries[dataset][method].confusion

    def summaries(self, dataset: str) -> list[Summary]:
        """One for each method of the pipeline, at each point of its sweep."""
        return list(self._summaries[dataset].values())

    def against_baseline(self, dataset: str) -> dict[str, dict[str, Comparison]]:
        """By method and metric."""
        return self._comparisons[dataset]

    @cached_property
    def _summaries(self) -> dict[str, dict[str, Summary]]:
        failed = Counter(failure.key[:2] for failure in self.failures)
        return {
            dataset: {
                trial.title: Summary(trial, data, self.units_of(dataset, trial.title), failed[dataset, trial.title])
                for trial in self.pipeline.trials
            }
            for dataset, data in self.data.items()
        }

    @cached_property
    def _comparisons(self) -> dict[str, dict[str, dict[str, Comparison]]]:
        return {dataset: against_baseline(self.summaries(dataset), self.pipeline.baseline) for dataset in self.data}

    def _swept(self, summary: Summary) -> list[Any]:
        point = [summary.trial.point.get(key) for key in self.pipeline.sweep]
        return [value if value is None or isinstance(value, int | float) else value_text(value) for value in point]

    def _score_rows(self) -> Iterator[Sequence[Any]]:
        for dataset, method in self._grouped:
            swept = self._swept(summary := self._summaries[dataset][method])
            for fold, scores in zip(summary.folds, summary.scores.tolist(), strict=True):
                yield (dataset, method, *fold, *scores, *swept)

    def _summary_rows(self) -> Iterator[Sequence[Any]]:
        for dataset, method in self._grouped:
            swept = self._swept(summary := self._summaries[dataset][method])
            for metric in COLUMNS:
                over = "repeats" if summary.is_pooled(metric) else "units"
                yield (dataset, method, metric, *summary.statistics(metric), over, *swept)

    def _class_rows(self) -> Iterator[Sequence[Any]]:
        for dataset, method in self._grouped:
            matrix = self.confusion(dataset, method)
            rates, tested = metrics.per_class(matrix), matrix.sum(axis=1)
            columns = (np.where(tested, rates[name], np.nan).tolist() for name in RATES)
            for row in zip(self.data[dataset].classes, tested.tolist(), *columns, strict=True):
                yield (dataset, method, *row)

    def _comparison_rows(self) -> Iterator[Sequence[Any]]:
        for dataset, by_method in self._comparisons.items():
            for method, by_metric in by_method.items():
                yield from ((dataset, method, metric, *found) for metric, found in by_metric.items())

    @cached_property
    def _grouped(self) -> dict[tuple[str, str], list[Unit]]:
        grouped = defaultdict(list)
        for unit in self.units:
            grouped[unit.key.dataset, unit.key.method].append(unit)
        return dict(grouped)
