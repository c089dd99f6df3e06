"""auto beside strong single methods, away from the setting that it was developed on. Prints macro-F1 as Markdown.

Usage: python auto_elsewhere.py
"""

import numpy as np

import imbfw
from imbfw.plugins import (
    GBBN,
    GNN,
    GRW,
    AmazonComputers,
    AmazonPhoto,
    Auto,
    BlockGraph,
    CoauthorCS,
    Cora,
    Graph,
    Holdout,
    Step,
)


def single_methods(scale: str) -> list[imbfw.Method]:
    shared = {"scale": scale, "learning_rate": 0.01, "select": "macro_f1"}
    stopping = shared | {"epochs": 500, "patience": 50}
    return [
        GNN(name="GCN", **stopping),
        GRW(name="GRW", **stopping),
        GNN(name="double balancing", loss="double-balancing", **stopping),
        GNN(name="GraphSAGE", backbone="graphsage", loss="balanced-softmax", **stopping),
        GBBN(name="GBBN", epochs=200, **shared),
    ]


def main() -> None:
    cora = Cora().load()
    kept = np.setdiff1d(np.arange(len(cora)), np.flatnonzero(cora.labels == cora.class_sizes.argmin())[26:])
    rare = Graph(graph=cora.graph.induced(kept).matrix(), x=cora.features[kept], y=cora.labels[kept])
    featureless = Graph(graph=cora.graph.matrix(), y=cora.labels)
    few, many = Step(repeats=2, copies="ignore"), Holdout(ratios=(0.2, 0.4, 0.4), repeats=2, copies="ignore")
    step = few.model_copy(update={"repeats": 1})
    # The single methods do far better on these word counts under tf-idf than under their default scaling.
    cases = [
        ("block-graph, step", BlockGraph(), few, "standard"),
        ("block-graph, 20% labelled", BlockGraph(), many, "standard"),
        ("block-graph, two classes", BlockGraph(classes=2, ratio=5), many, "standard"),
        ("block-graph, homophily 0.2", BlockGraph(homophily=0.2), many, "standard"),
        ("block-graph, homophily 0.05", BlockGraph(homophily=0.05), many, "standard"),
        ("Cora, 20% labelled", Cora(), many, "tfidf"),
        ("Cora, one class cut to 1%", rare, many, "tfidf"),
        ("Cora without features", featureless, many, "standard"),
        ("Cora, misaligned", Cora(), many.model_copy(update={"misalign": True}), "tfidf"),
        ("Amazon Photo, step", AmazonPhoto(), step, "tfidf"),
        ("Coauthor CS, step", CoauthorCS(), step, "tfidf"),
        ("Amazon Computers, step", AmazonComputers(), step, "tfidf"),
        ("Coauthor CS, 20% labelled", CoauthorCS(), many.model_copy(update={"repeats": 1}), "tfidf"),
    ]
    print("| case | draws | auto | best single method |\n|---|---|---|---|")
    for name, dataset, protocol, scale in cases:
        methods = [Auto(), *single_methods(scale)]
        summary = imbfw.run(imbfw.Pipeline(datasets=[dataset], protocol=protocol, methods=methods, seed=2027)).summary
        means = summary.pivot_table("mean", "method", "metric")
        singles = 100 * means.macro_f1.drop("auto")
        cells = [f"{100 * means.macro_f1['auto']:.1f}", f"{singles.max():.1f} ({singles.idxmax()})"]
        print(f"| {name} | {protocol.repeats} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
