"""Print our figures beside those of Wang et al. (2022), as Markdown.

Usage: python compare.py EXPERIMENT RUN_FOLDER...
EXPERIMENT is a value of the first column of published.csv, such as inductive.
"""

import sys
from pathlib import Path

import pandas as pd

METRICS = ["accuracy", "macro_f1", "g_mean"]
KEYS = ["backbone", "method", "dataset"]
TOLERANCE = 0.02


def cell(ours: pd.Series, paper: pd.Series) -> str:
    """Ours, then the paper's in brackets. Bold marks a figure that is short of the tolerance."""
    given = paper.dropna()
    marks = {name: "**" if ours[name] < given[name] - TOLERANCE else "" for name in given.index}
    mine = " ".join(mark + f"{ours[name]:.3f}".lstrip("0") + mark for name, mark in marks.items())
    return f"{mine} ({' '.join(f'{value:.3f}'.lstrip('0') for value in given)})"


def means(summary: pd.DataFrame) -> pd.DataFrame:
    return summary.pivot_table("mean", KEYS, "metric")[METRICS]


def main(experiment: str, *folders: str) -> None:
    scores = pd.concat(pd.read_csv(Path(folder, "summary.csv")) for folder in folders)
    scores = scores.assign(
        method=scores.method.str.split(" [", regex=False).str[0], backbone=scores.get("backbone", "gcn")
    )
    sound = means(scores[~scores.misalign]) if "misalign" in scores else None
    ours = means(scores if sound is None else scores[scores.misalign])
    published = pd.read_csv(Path(__file__).with_name("published.csv"))
    paper = published[published.experiment == experiment].set_index(KEYS)[METRICS]
    paper = paper[paper.index.isin(ours.index)]

    datasets = list(paper.index.unique("dataset"))
    header = ["backbone", "method", *datasets, *(f"{name}, sound split" for name in datasets if sound is not None)]
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for backbone, method in paper.index.droplevel("dataset").unique():
        keys = [(backbone, method, dataset) for dataset in datasets]
        cells = [cell(ours.loc[key], paper.loc[key]) for key in keys]
        if sound is not None:
            cells += [" ".join(f"{value:.3f}".lstrip("0") for value in sound.loc[key]) for key in keys]
        print(f"| {backbone.upper()} | {method} | {' | '.join(cells)} |")
    within = (ours.loc[paper.index] >= paper - TOLERANCE).to_numpy().sum()
    print(f"\n{within} of {paper.count().sum()} figures are no more than {TOLERANCE} below the paper's.")


if __name__ == "__main__":
    main(*sys.argv[1:])
