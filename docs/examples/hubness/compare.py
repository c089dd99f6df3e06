"""Run one of the pipelines here, and print its figures as Markdown, with the paper's in brackets.

Usage: python compare.py PIPELINE
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import imbfw
from imbfw import hubness

PUBLISHED = pd.read_csv(Path(__file__).with_name("published.csv"), index_col=["dataset", "mislabel"])


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n\n| | {' | '.join(map(str, table.columns))} |\n|{'---|' * (table.shape[1] + 1)}")
    for name, row in table.iterrows():
        print(f"| {name} | {' | '.join(row)} |")


def percent(scores: pd.DataFrame, metric: str) -> pd.DataFrame:
    table = scores[scores.metric == metric].pivot_table("mean", "dataset", "method", sort=False)
    return (100 * pd.concat([table, table.mean().to_frame("mean").T])).map("{:.1f}".format)


def measures(results: imbfw.Results, **settings: object) -> pd.DataFrame:
    rows = {}
    for name, data in results.data.items():
        found = hubness.occurrences(data.features, data.labels, **settings)
        sizes = found.class_sizes
        rows[name] = {
            "rows": f"{len(data):,}",
            "skewness": f"{hubness.skewness(found.total):.2f}",
            "bad, %": f"{100 * hubness.bad_occurrence_rate(found):.1f}",
            "largest N": str(found.total.max()),
            "RImb": f"{hubness.relative_imbalance(data.labels):.2f}",
            "majority, %": f"{100 * sizes.max() / sizes.sum():.1f}",
        }
        own = hubness.class_to_class(found).diagonal()
        largest, others = own[sizes.argmax()], np.delete(own, sizes.argmax()).mean()
        rows[name]["good: majority / others"] = f"{largest:.2f} / {others:.2f}"
        if len(sizes) > 2 and np.ptp(sizes):
            rows[name]["size against bad hubness"] = f"{np.corrcoef(sizes, hubness.class_bad_hubness(found))[0, 1]:.2f}"
    return pd.DataFrame(rows).T.fillna("")


def majority_and_rest(results: imbfw.Results) -> pd.DataFrame:
    """Precision / recall of the largest class, and their means over the others."""
    cells: dict[str, dict[str, str]] = {}
    for (dataset, method), classes in results.classes.groupby(["dataset", "method"], sort=False):
        largest = classes.test_rows == classes.test_rows.max()
        for kind, some in [("majority", classes[largest]), ("others", classes[~largest])]:
            cells.setdefault(f"{dataset}, {kind}", {})[method] = (
                f"{some.precision.mean():.2f} / {some.recall.mean():.2f}"
            )
    return pd.DataFrame(cells).T


def main(path: str) -> None:
    results = imbfw.run(path)
    scores, first = results.summary, results.pipeline.methods[0]
    show("Measures, unscaled", measures(results, metric=first.metric, n_neighbors=first.n_neighbors))
    if "mislabel" in scores:
        scores["method"] = scores.method.str.split(" [", regex=False).str[0]
        for rate, at_rate in scores.groupby("mislabel"):
            ours = percent(at_rate, "accuracy").drop("mean")
            paper = PUBLISHED.xs(rate, level="mislabel").map(lambda value: "" if np.isnan(value) else f" ({value})")
            show(f"Accuracy, mislabel = {rate}", ours + paper)
    else:
        for metric in ("accuracy", "weighted_f1", "macro_f1"):
            show(metric, percent(scores, metric))
        show("Precision / recall", majority_and_rest(results))


if __name__ == "__main__":
    main(sys.argv[1])
