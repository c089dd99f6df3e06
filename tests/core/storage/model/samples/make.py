"""Writes a small model of the current format for each method and each stored form, with what it predicts.

Run it when the format's version goes up, and keep the folders of released versions: they must go on loading.
"""

import json
from pathlib import Path

import imbfw
from imbfw.core.components.registry import installed
from imbfw.core.storage.model.file import FORMAT

HERE = Path(__file__).parent
DATA = HERE / "data"
NETWORK = {"backbone": {"use": "gcn", "hidden": 4}, "epochs": 20}
REDUCTIONS = ["local-scaling", "nicdm", "csls", "mutual-proximity", "mutual-proximity-empirical", "dissim-local"]
REDUCTIONS += ["shared-neighbours", "simhub"]


def samples():
    """Each name with its data file, its method and its reading settings."""
    for name in ("gnn", "grs", "grw", "gml", "gbbn"):
        yield name, "graph-dense.npz", {"use": name, **NETWORK}, {}
    yield (
        "iceberg",
        "graph-counts.npz",
        {"use": "iceberg", "epochs": 20, "backbone": {"use": "diffusion", "hidden": 4}},
        {},
    )
    for name in ("sgc", "gat", "graphsage", "mlp"):
        backbone = {"use": name} | ({} if name == "sgc" else {"hidden": 8})
        yield f"gnn-{name}", "graph-counts.npz", {"use": "gnn", **NETWORK, "backbone": backbone}, {}
    for file in ("dense", "counts"):
        yield f"gnn-table-{file}", f"{file}.npz", {"use": "gnn", **NETWORK}, {}
        yield f"sklearn-{file}", f"{file}.npz", {"use": "sklearn", "scale": "auto", "grid": {"C": [0.1, 1]}}, {}
    for name in installed().names("voter"):
        yield f"knn-{name}", "dense.npz", {"use": "knn", "voter": name, "scale": "standard"}, {}
    for name in REDUCTIONS:
        yield f"knn-{name}", "one-unit.npz", {"use": "knn", "reduction": name, "reduction_neighbors": 8}, {}
    yield "knn-candidates", "counts.npz", {"use": "knn", "metric": "cosine", "reduction": "csls", "candidates": 9}, {}
    knn = {"use": "knn", "scale": "standard"}
    yield "read-parquet", "mixed.parquet", knn, {"label": "kind"}
    yield "read-german", "german.csv", knn, {"missing": [-999], "categorical": ["zone"]}
    yield "read-headless", "headless.csv", knn, {}
    yield "read-arff", "mixed.arff", knn, {}

    for file in ("dense", "one-unit", "counts", "wide"):
        yield f"auto-{file}", f"{file}.npz", {"use": "auto"}, {}
    for name in ("kernel", "neighbours", "forest", "bayes", "linear"):
        for file in ["dense"] if name == "bayes" else ["dense", "counts"]:
            yield f"auto-{name}-{file}", f"{file}.npz", {"use": "auto", "experts": [name]}, {}
    plain = {"experts": ["neighbours"], "hubness": False, "label_noise": False, "prior_exponent": 1}
    yield "auto-settings", "dense.npz", {"use": "auto", **plain}, {}
    for file in ("dense", "counts"):
        yield f"auto-graph-{file}", f"graph-{file}.npz", {"use": "auto"}, {}
    trees = {"use": "boosting", "rounds": 10, "folds": 2}
    yield (
        "auto-boosting",
        "mixed.parquet",
        {"use": "auto", "experts": [trees], "decision": "balanced"},
        {"label": "kind"},
    )
    yield "auto-text", "tickets.csv", {"use": "auto"}, {"text": ["text"]}
    transfers = {"edges": DATA / "transfers.csv", "edge_time": "day"}
    yield (
        "auto-transfers",
        "tickets.csv",
        {"use": "auto", "experts": [trees, "linked-labels"]},
        transfers | {"ignore": ["text"]},
    )
    yield (
        "knn-transfers",
        "tickets.csv",
        {"use": "knn", "representation": "edge-aggregates"},
        transfers | {"text": ["text"]},
    )


def write(folder, name, file, method, settings):
    edges = settings.get("edges")
    dataset = {"use": "graph" if file.startswith("graph") or edges else "table", "path": DATA / file, **settings}
    model = imbfw.fit(imbfw.Pipeline(dataset=[dataset], method=[method]), folder / f"{name}.model")
    found = model.predict(DATA / file, edges)
    expected = {"classes": list(map(str, found.classes)), "labels": found.labels.tolist()}
    return {
        "file": file,
        "edges": edges and edges.name,
        **expected,
        "probabilities": found.probabilities.round(5).tolist(),
    }


if __name__ == "__main__":
    folder = HERE / str(FORMAT)
    lines = [f'"{name}": {json.dumps(write(folder, name, *rest))}' for name, *rest in samples()]
    (folder / "predictions.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
