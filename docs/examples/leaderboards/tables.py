"""Print finished runs as Markdown: macro-F1 in %, with standard errors, and seconds a fit.

A standard error is over the folds or, where a class is too small to be in every fold, over the pooled repeats.

Usage: python tables.py RUN_FOLDER...
"""

import sys
from pathlib import Path

import pandas as pd


def main(folders: list[str]) -> None:
    scores = pd.concat(pd.read_csv(Path(folder, "summary.csv")) for folder in folders)
    f1 = scores[scores.metric == "macro_f1"].set_index(["dataset", "method"])
    methods, datasets = scores.method.unique(), scores.dataset.unique()
    means, errors = (100 * one.unstack().loc[datasets, methods] for one in (f1["mean"], f1.sd / f1["count"] ** 0.5))
    if len(datasets) > 1:
        means.loc["mean"], errors.loc["mean"] = means.mean(), (errors**2).sum(skipna=False) ** 0.5 / len(datasets)

    print(f"| | {' | '.join(methods)} |\n|{'---|' * (len(methods) + 1)}")
    for name, row in means.round(1).iterrows():
        cells = [f"**{mean}**" if mean == row.max() else str(mean) for mean in row]
        shown = [cell if pd.isna(e) else f"{cell} ± {e:.1f}" for cell, e in zip(cells, errors.loc[name], strict=True)]
        print(f"| {name} | {' | '.join(shown)} |")
    seconds = scores[scores.metric == "seconds"].groupby("method")["mean"].mean()[methods]
    print(f"| seconds | {' | '.join(f'{one:.2g}' if one < 10 else f'{one:.0f}' for one in seconds)} |")


if __name__ == "__main__":
    main(sys.argv[1:])
