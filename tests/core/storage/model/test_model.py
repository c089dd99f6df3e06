import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import imbfw
from imbfw.core.components.component import component_class
from imbfw.core.components.registry import installed
from imbfw.core.storage.model import file as model_file
from imbfw.plugins import GNN, KNN, Graph, Sklearn, Table

HOSTS = {"backbone": "gnn", "loss": "gnn", "augmenter": "gnn", "sampler": "gbbn", "voter": "knn"}
COMPONENTS = [(kind, name) for kind in ("method", *HOSTS) for name in installed().names(kind)]
ALONG_EDGES = KNN(voter="majority", neighbours="edges", hops=1)


def fitted(dataset, method):
    return imbfw.fit(imbfw.Pipeline(datasets=[dataset], methods=[method]))


def quick(name, **settings):
    kind = component_class("method", name)
    return kind(**{"epochs": 3} if "epochs" in kind.model_fields else {}, **settings)


def using(kind, name):
    if kind == "method":
        return quick(name)
    return quick(HOSTS[kind], **{"augmenters": [name]} if kind == "augmenter" else {kind: name})


@pytest.fixture(scope="module")
def partly_labelled(small_graph):
    return replace(small_graph, labels=np.where(np.arange(150) % 3, small_graph.labels, -1))


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    kind = rng.choice(["007", "NA", "=x"], 60)
    return pd.DataFrame(
        {
            "size": rng.normal(size=60) + 3 * (kind == "NA"),
            "colour": np.where(kind == "007", "red", rng.choice(["green", "blue"], 60)),
            "weight": np.where(rng.random(60) < 0.1, np.nan, rng.normal(size=60)),
            "kind": kind,
        }
    )


@pytest.fixture
def saved(frame, tmp_path):
    fitted(Table(x=frame), KNN()).save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("shape", ["graph", "table"])
@pytest.mark.parametrize(("kind", "name"), COMPONENTS)
def test_every_method_predicts_the_same_after_loading(as_dataset, partly_labelled, tmp_path, kind, name, shape):
    data = partly_labelled if shape == "graph" else replace(partly_labelled, graph=None)
    model = fitted(as_dataset(data), using(kind, name))

    model.save(tmp_path / "model")

    before, after = model.predict(data), imbfw.load(tmp_path / "model").predict(data)
    np.testing.assert_array_equal(before.probabilities, after.probabilities)
    assert before.classes == after.classes == (0, 1, 2)
    np.testing.assert_allclose(after.probabilities.sum(axis=1), 1, atol=1e-5)


def test_a_model_has_every_labelled_row(as_dataset, partly_labelled):
    model = fitted(as_dataset(partly_labelled), KNN(voter="majority", n_neighbors=1))

    predicted = model.predict(partly_labelled).probabilities.argmax(axis=1)

    assert (predicted == partly_labelled.labels)[partly_labelled.labelled].all()


def test_columns_match_by_name_in_any_order_and_letter_case(frame, saved, tmp_path):
    other = frame[["weight", "colour", "size"]].rename(columns=str.upper).assign(extra="x")
    other.to_csv(tmp_path / "new.csv", index=False, sep=";", decimal=",")
    model = imbfw.load(saved)

    np.testing.assert_array_equal(model.predict(tmp_path / "new.csv").probabilities, model.predict(frame).probabilities)


def test_a_row_is_predicted_alone_as_among_others(frame, saved, tmp_path):
    model = imbfw.load(saved)
    row = int(frame["weight"].isna().argmax())
    frame.iloc[[row], :3].to_csv(tmp_path / "one.csv", index=False)

    np.testing.assert_array_equal(
        model.predict(tmp_path / "one.csv").probabilities, model.predict(frame).probabilities[[row]]
    )


def test_an_unseen_category_counts_as_missing(frame, saved):
    with pytest.warns(imbfw.DriftWarning, match='"colour" is missing'):
        unseen, missing = (imbfw.load(saved).predict(frame.assign(colour=value)) for value in ("purple", None))

    np.testing.assert_array_equal(unseen.probabilities, missing.probabilities)


def test_a_missing_column_is_named(frame, saved):
    with pytest.raises(imbfw.ImbfwError, match=r'lacks the column "weight".*Did you mean "wieght"'):
        imbfw.load(saved).predict(frame.rename(columns={"weight": "wieght"}))


def test_a_narrower_libsvm_file_is_padded(tmp_path):
    (tmp_path / "train.svm").write_text("a 1:1\na 1:2\nb 3:5\nb 2:1 3:6\n")
    (tmp_path / "new.svm").write_text("1:1.5\n")

    model = fitted(Table(path=tmp_path / "train.svm"), KNN(voter="majority", n_neighbors=1))

    assert model.predict(tmp_path / "new.svm").predicted.tolist() == ["a"]


@pytest.mark.parametrize(
    ("row", "settings"),
    [("9,7.5,0.5,a", {}), ("9,7.5,0.5", {}), ("7.5,0.5,1", {}), ("7.5,0.5", {}), ("7.5,0.5,u", {"id": 2})],
)
def test_without_names_columns_match_by_position(tmp_path, row, settings):
    rows = [f"{row + 1},{row % 2 * 7}.5,{7 - row % 2 * 7}.5,{'ab'[row % 2]}" for row in range(12)]
    (tmp_path / "train.data").write_text("\n".join(rows))
    (tmp_path / "new.data").write_text(row)
    model = fitted(Table(path=tmp_path / "train.data"), KNN(voter="majority"))

    assert model.predict(tmp_path / "new.data", **settings).probabilities.tolist() == [[0, 1]]


def test_a_header_that_numbers_the_columns_is_no_row(small_graph, tmp_path):
    pd.DataFrame(small_graph.features[:3]).to_csv(tmp_path / "new.csv", index=False)

    assert len(fitted(Table(x=small_graph.features, y=small_graph.labels), KNN()).predict(tmp_path / "new.csv")) == 3


def test_a_decimal_mark_is_not_assumed_for_a_file_with_another_delimiter(frame, tmp_path):
    frame.to_csv(tmp_path / "train.csv", index=False)
    (tmp_path / "new.csv").write_text("size;colour;weight\n1,250;red;2\n")

    with pytest.raises(imbfw.ImbfwError, match="decimal"):
        fitted(Table(path=tmp_path / "train.csv"), KNN()).predict(tmp_path / "new.csv")


def test_a_networkx_graph_is_predicted_as_it_is():
    import networkx as nx

    graph = nx.karate_club_graph()
    clubs = {node: graph.nodes[node].pop("club") for node in (1, 32)}

    predictions = fitted(Graph(graph=graph, label="club"), KNN()).predict(graph, unlabelled=True)

    assert (predictions.ids.tolist(), predictions.predicted.tolist()) == (["1", "32"], list(clubs.values()))


def node_files(folder, data, order, prefix="n", features=True):
    nodes = pd.DataFrame(data.features if features else {}, index=range(len(data))).add_prefix("f")
    nodes.insert(0, "id", [f"{prefix}{row}" for row in range(len(data))])
    nodes["label"] = np.array([*data.classes, ""])[data.labels]
    nodes.iloc[order].to_csv(folder / "nodes.csv", index=False)
    pairs = zip(data.graph.owners, data.graph.indices, strict=True)
    (folder / "edges.csv").write_text("from,to\n" + "".join(f"{prefix}{a},{prefix}{b}\n" for a, b in pairs))
    return folder / "nodes.csv", folder / "edges.csv"


@pytest.mark.parametrize("features", [True, False])
@pytest.mark.parametrize("method", [ALONG_EDGES, GNN(epochs=5)], ids=["knn", "gnn"])
def test_the_order_of_the_nodes_changes_no_prediction(partly_labelled, tmp_path, method, features):
    nodes, edges = node_files(tmp_path, partly_labelled, np.arange(150), features=features)
    model = fitted(Graph(nodes=nodes, edges=edges), method)
    before = model.predict(nodes, edges, unlabelled=True).frame().set_index("id")

    node_files(tmp_path, partly_labelled, np.random.default_rng(0).permutation(150), features=features)

    after = model.predict(nodes, edges, unlabelled=True).frame().set_index("id")
    assert before.index.tolist() == [f"n{row}" for row in range(0, 150, 3)]
    pd.testing.assert_frame_equal(before, after.loc[before.index], atol=1e-5)


def test_features_from_edges_are_refused_on_another_graph(partly_labelled, tmp_path):
    nodes, edges = node_files(tmp_path, partly_labelled, np.arange(150), features=False)
    model = fitted(Graph(nodes=nodes, edges=edges), KNN())
    edges.write_text("\n".join(edges.read_text().split("\n")[:100]))

    with pytest.raises(imbfw.ImbfwError, match="do not carry over"):
        model.predict(nodes, edges)


def test_edges_are_needed_by_a_graph_and_refused_by_a_table(as_dataset, small_graph, saved, frame):
    with pytest.raises(imbfw.ImbfwError, match="has no edges"):
        fitted(as_dataset(small_graph), KNN()).predict(small_graph.features)
    with pytest.raises(imbfw.ImbfwError, match="fitted on a table"):
        imbfw.load(saved).predict(frame, [[0], [1]])


def test_an_estimator_object_predicts_but_is_not_saved(frame, tmp_path):
    from sklearn.tree import DecisionTreeClassifier

    model = fitted(Table(x=frame), Sklearn(estimator=DecisionTreeClassifier()))

    assert model.predict(frame).predicted.tolist() == frame["kind"].tolist()
    with pytest.raises(imbfw.ImbfwError, match="cannot be saved"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_model_file_names_no_path_and_no_module(frame, tmp_path):
    frame.to_csv(tmp_path / "secret.csv", index=False)

    fitted(Table(path=tmp_path / "secret.csv"), GNN(epochs=1)).save(tmp_path / "model")

    with safe_open(tmp_path / "model", "numpy") as file:
        header = file.metadata()["imbfw"]
    assert json.loads(header)["format"] == model_file.FORMAT
    assert not any(text in header for text in ("secret", str(tmp_path), "imbfw."))


def test_a_method_that_names_a_file_is_not_saved(install_plugin, frame, tmp_path):
    source = """
        import imbfw
        from imbfw.plugins import KNN

        class Reads(KNN):
            table: imbfw.InputFile

        @imbfw.hookimpl
        def imbfw_register(registry):
            registry.add("method", "reads", "reads_a_file:Reads")
    """
    install_plugin("reads_a_file", source)

    with pytest.raises(imbfw.ImbfwError, match="names the file"):
        fitted(Table(x=frame), {"use": "reads", "table": __file__}).save(tmp_path / "model")


def test_a_newer_format_is_refused(saved):
    save_file(load_file(saved), saved.with_name("newer"), {"imbfw": json.dumps({"format": 99})})

    with pytest.raises(imbfw.ImbfwError, match=r"format 99.*Upgrade"):
        imbfw.load(saved.with_name("newer"))


def test_any_damage_is_refused(saved):
    content = saved.read_bytes()
    for place in range(0, len(content), 53):
        flipped = bytearray(content)
        flipped[place] ^= 0x41
        for damaged in (flipped, content[:place]):
            saved.write_bytes(damaged)
            with pytest.raises(imbfw.ImbfwError, match="damaged"):
                imbfw.load(saved)


def test_a_method_that_is_not_installed_is_named(saved):
    facts, arrays = model_file.read_model(saved)
    model_file.write_model(saved, facts | {"method": {"use": "os:system"}}, arrays)

    with pytest.raises(imbfw.ImbfwError, match='no method is called "os:system"'):
        imbfw.load(saved)
