"""What a run found, as tables."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from imbfw.core.base.arrays import Integers
from imbfw.core.base.files import LINE_END, csv_lines
from imbfw.core.data.dataset import Data
from imbfw.core.evaluation import metrics
from imbfw.core.evaluation.metrics import METRICS
from imbfw.core.evaluation.pipeline import Pipeline
from imbfw.core.evaluation.summary import Comparison, Summary, rank
from imbfw.core.evaluation.sweep import value_text
from imbfw.core.evaluation.unit import Failure, Key, Unit

if TYPE_CHECKING:
    import pandas as pd

RATES = ("precision", "recall", "f1")
PREDICTION_COLUMNS = (*Key._fields, "id", "label", "predicted")


class Sheet(NamedTuple):
    header: Sequence[str]
    rows: Iterable[Sequence[Any]]

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(list(self.rows), columns=list(self.header))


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
        """predictions.csv: a row for each test row of each unit."""
        import pandas as pd

        units = self.units
        if not units:
            return pd.DataFrame(columns=list(PREDICTION_COLUMNS))
        keys = pd.DataFrame([unit.key for unit in units])
        frame = keys.take(np.repeat(np.arange(len(units)), [len(unit.rows) for unit in units])).reset_index(drop=True)
        names = {dataset: np.array(data.classes, object) for dataset, data in self.data.items()}
        ids, labels, predicted = [], [], []
        for unit in units:
            data, its_names = self.data[unit.key.dataset], names[unit.key.dataset]
            ids.append(data.row_ids[unit.rows] if data.ids is None else data.ids[unit.rows].astype(object))
            labels.append(its_names[data.labels[unit.rows]])
            predicted.append(its_names[unit.predicted])
        return frame.assign(id=np.concatenate(ids), label=np.concatenate(labels), predicted=np.concatenate(predicted))

    @cached_property
    def classes(self) -> "pd.DataFrame":
        """classes.csv: precision, recall and F1 of each class, over the test rows of all units together."""
        return self.sheets()["classes"].frame()

    @cached_property
    def comparisons(self) -> "pd.DataFrame":
        """comparisons.csv: the t-test of each method and metric against the pipeline's baseline."""
        return self.sheets()["comparisons"].frame()

    def sheets(self) -> dict[str, Sheet]:
        """The small tables by their files' names. Rows are made as they are read."""
        return {
            "results": Sheet((*Key._fields, *METRICS, "seconds", *self.pipeline.sweep), self._score_rows()),
            "classes": Sheet(("dataset", "method", "class", "test_rows", *RATES), self._class_rows()),
            "comparisons": Sheet(("dataset", "method", "metric", *Comparison._fields), self._comparison_rows()),
        }

    def predictions_csv(self) -> Iterator[str]:
        """The text of predictions.csv, in pieces. Each id and class is quoted once, however many units show it."""
        yield ",".join(PREDICTION_COLUMNS) + LINE_END
        for dataset, data in self.data.items():
            units = [unit for unit in self.units if unit.key.dataset == dataset]
            names = np.array([f",{name}" for name in csv_lines(zip(data.classes))], object)
            tested = np.zeros(len(data), bool)
            for unit in units:
                tested[unit.rows] = True
            ids = data.row_ids[tested].tolist()
            starts = np.empty(len(data), object)
            starts[tested] = list(map(str, ids)) if data.ids is None else csv_lines(zip(ids))
            starts[tested] += names[data.labels[tested]]
            for unit, key in zip(units, csv_lines(unit.key for unit in units), strict=True):
                lines = (starts[unit.rows] + names[unit.predicted]).tolist()
                yield f"{key}," + f"{LINE_END}{key},".join(lines) + LINE_END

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

    def methods_of(self, dataset: str) -> list[str]:
        """Those with a finished unit on the data set."""
        return [method for name, method in self._grouped if name == dataset]

    def units_of(self, dataset: str, method: str) -> list[Unit]:
        return self._grouped.get((dataset, method), [])

    def confusion(self, dataset: str, method: str) -> Integers:
        """[true class, predicted class], summed over units."""
        data, units, none = self.data[dataset], self.units_of(dataset, method), np.empty(0, np.int64)
        rows = np.concatenate([none, *(unit.rows for unit in units)])
        predicted = np.concatenate([none, *(unit.predicted for unit in units)])
        return metrics.confusion(data.labels[rows], predicted, len(data.classes))

    def summaries(self, dataset: str) -> list[Summary]:
        """One for each method of the pipeline, at each point of its sweep."""
        return self._summaries[dataset]

    @cached_property
    def _summaries(self) -> dict[str, list[Summary]]:
        failed = Counter(failure.key[:2] for failure in self.failures)
        found: dict[str, list[Summary]] = {dataset: [] for dataset in self.data}
        for dataset, summaries in found.items():
            for trial in self.pipeline.trials:
                units = self.units_of(dataset, trial.title)
                scores = {
                    unit.key[2:]: metrics.scores(self._confusion(unit)) | {"seconds": unit.seconds} for unit in units
                }
                test_to_train = sum(len(unit.rows) for unit in units) / max(1, sum(unit.n_train for unit in units))
                summaries.append(Summary(trial, scores, failed[dataset, trial.title], test_to_train))
            rank(summaries, self.pipeline.baseline)
        return found

    def _score_rows(self) -> Iterator[Sequence[Any]]:
        for dataset, summaries in self._summaries.items():
            for summary in summaries:
                point = [summary.trial.point.get(key) for key in self.pipeline.sweep]
                swept = [
                    value if value is None or isinstance(value, int | float) else value_text(value) for value in point
                ]
                for fold, scores in summary.scores.items():
                    yield (dataset, summary.method, *fold, *scores.values(), *swept)

    def _class_rows(self) -> Iterator[Sequence[Any]]:
        for dataset, method in self._grouped:
            matrix = self.confusion(dataset, method)
            rates = metrics.per_class(matrix)
            columns = (rates[name].tolist() for name in RATES)
            for row in zip(self.data[dataset].classes, matrix.sum(axis=1).tolist(), *columns, strict=True):
                yield (dataset, method, *row)

    def _comparison_rows(self) -> Iterator[Sequence[Any]]:
        for dataset, summaries in self._summaries.items():
            for summary in summaries:
                yield from ((dataset, summary.method, metric, *found) for metric, found in summary.comparisons.items())

    @cached_property
    def _grouped(self) -> dict[tuple[str, str], list[Unit]]:
        grouped = defaultdict(list)
        for unit in self.units:
            grouped[unit.key.dataset, unit.key.method].append(unit)
        return dict(grouped)

    def _confusion(self, unit: Unit) -> Integers:
        data = self.data[unit.key.dataset]
        return metrics.confusion(data.labels[unit.rows], unit.predicted, len(data.classes))
