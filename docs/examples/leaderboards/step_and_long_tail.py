"""Print a leaderboard of graph methods as Markdown, with the published figures beside ours.

Usage: python step_and_long_tail.py step|long-tail RUN_FOLDER...
A cell is balanced accuracy / macro-F1 in percent, each with its standard error, then the published pair in brackets.
"""

import sys
from pathlib import Path

import pandas as pd

METRICS = ["balanced_accuracy", "macro_f1"]
KEYS = ["method", "dataset"]


def cell(ours: pd.DataFrame, published: pd.DataFrame) -> str:
    parts = []
    if len(ours):
        parts.append(" / ".join(f"{100 * ours[name].mean():.1f} ± {100 * ours[name].sem():.1f}" for name in METRICS))
    if len(published):
        parts.append(f"({' / '.join(f'{value:.1f}' for value in published[METRICS].iloc[0].dropna())})")
    return " ".join(parts)


def main(protocol: str, *folders: str) -> None:
    scores = pd.concat(pd.read_csv(Path(folder, "results.csv")) for folder in folders)
    scores = scores.drop_duplicates([*KEYS, "repeat", "fold"], keep="last")
    if scores[METRICS].isna().any(axis=None):
        sys.exit("Some draws tested no row of a class, and have no score in results.csv. See summary.csv.")
    published = pd.read_csv(Path(__file__).with_name("step-and-long-tail.csv"))
    published = published[published.protocol == protocol]
    datasets = list(scores.dataset.unique())
    ranked = scores.groupby(KEYS)[METRICS].mean().mean(axis=1).groupby("method").mean().sort_values(ascending=False)

    print(f"| method | {' | '.join(datasets)} | median seconds a draw |\n|{'---|' * (len(datasets) + 2)}")
    for method in dict.fromkeys([*ranked.index, *published.method]):
        ours, theirs = scores[scores.method == method], published[published.method == method]
        cells = [cell(ours[ours.dataset == name], theirs[theirs.dataset == name]) for name in datasets]
        seconds = " / ".join(f"{value:.1f}" for value in ours.groupby("dataset", sort=False).seconds.median())
        print(f"| {method} | {' | '.join(cells)} | {seconds or 'not run'} |")
    fewest, most = scores.groupby(KEYS).size().agg(["min", "max"])
    print(f"\nMeans of {fewest if fewest == most else f'{fewest} to {most}'} draws.")


if __name__ == "__main__":
    main(*sys.argv[1:])
