import pickle

import numpy as np
import pytest

from imbfw import ImbfwError
from imbfw.core.components.component import component_class
from imbfw.core.reading.load import read_data
from imbfw.plugins import BlockGraph, Cora, Digits, Table

NAMED = {  # rows, features, classes, labelled rows, edges
    "cora": (2708, 1433, 7, 2708, 5278),
    "citeseer": (3327, 3703, 6, 3312, 4552),
    "pubmed": (19717, 500, 3, 19717, 44324),
    "coauthor-cs": (18333, 6805, 15, 18333, 81894),
    "amazon-photo": (7650, 745, 8, 7650, 119081),
    "amazon-computers": (13752, 767, 10, 13752, 245861),
    "diabetes": (768, 8, 2, 768, None),
    "ecoli": (336, 7, 8, 336, None),
    "glass": (214, 9, 6, 214, None),
    "iris": (150, 4, 3, 150, None),
    "mfeat-factors": (2000, 216, 10, 2000, None),
    "mfeat-fourier": (2000, 76, 10, 2000, None),
    "segment": (2310, 19, 7, 2310, None),
    "sonar": (208, 60, 2, 208, None),
    "vehicle": (846, 18, 4, 846, None),
}
FILES = {
    "npz/citeseer.npz": (3312, 3703, 6, 3312, 4536),
    "npz/cora_ml.npz": (2995, 2879, 7, 2995, 8158),
    "linqs/citeseer.content.gz": (3312, 3703, 6, 3312, 4536),
    "uci/eighthr.data": (2534, 72, 2, 2534, None),
    "uci/ecoli.data": (336, 7, 8, 336, None),
    "uci/glass.data": (214, 9, 6, 214, None),
    "uci/vehicle0.dat": (846, 18, 2, 846, None),
    "highdim/Caltech10_SURF_L10.mat": (1123, 800, 10, 1123, None),
    "highdim/dexter_train.data": (300, 19999, 2, 300, None),
    "highdim/oh10.wc.arff": (1050, 3238, 10, 1050, None),
    "highdim/banking77_minilm.npz": (13083, 384, 77, 13083, None),
}


def sizes(data):
    edges = None if data.graph is None else len(data.graph.indices) // 2
    return *data.features.shape, len(data.classes), len(data.labelled), edges


@pytest.mark.parametrize("name", NAMED)
def test_a_named_data_set_has_its_published_sizes(real_data, monkeypatch, name):
    monkeypatch.setattr("pooch.retrieve", lambda *_, **__: pytest.skip("it is not in the data folder"))

    assert sizes(component_class("dataset", name)().load()) == NAMED[name]


@pytest.mark.parametrize("name", FILES)
def test_a_public_file_loads_whole(real_data, name):
    if not (real_data / name).exists():
        pytest.skip("it is not in the data folder")

    assert sizes(read_data(real_data / name)) == FILES[name]


def test_a_planetoid_file_may_name_no_other_global(monkeypatch, tmp_path):
    (tmp_path / "planetoid").mkdir()
    (tmp_path / "planetoid/ind.cora.allx").write_bytes(pickle.dumps(len, 2))
    monkeypatch.setenv("IMBFW_DATA", str(tmp_path))

    with pytest.raises(ImbfwError, match=r"names __builtin__\.len"):
        Cora().load()


def test_block_graph_has_what_its_settings_say():
    data = BlockGraph(nodes=4000, degree=12, classes=4, ratio=8, homophily=0.7).load()

    graph = data.graph
    assert data.class_sizes.tolist() == [2133, 1067, 533, 267]
    assert graph.degrees.mean() == 12 < graph.degrees.max() / 10
    assert (data.labels[graph.owners] == data.labels[graph.indices]).mean() == 0.7
    np.testing.assert_array_equal(graph.undirected().indices, graph.indices)


def test_block_graph_features_give_a_linear_model_half():
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import balanced_accuracy_score

    data = BlockGraph(nodes=10_000).load()
    model = LogisticRegression().fit(data.features[::2], data.labels[::2])

    assert balanced_accuracy_score(data.labels[1::2], model.predict(data.features[1::2])) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"ratio": 4}, [20, 40, 10]),
        ({"majority_share": 0.8}, [6, 40, 4]),
        ({"class_sizes": [3, 0, 5]}, [3, 0, 5]),
        ({"class_sizes": {"1": 2}}, [30, 2, 20]),
    ],
)
def test_undersampling_keeps_rows_with_their_labels_and_ids(settings, expected):
    y = np.repeat([0, 1, 2, -1], [30, 40, 20, 2])

    data = Table(x=np.arange(1.0, 93)[:, None], y=y, **settings).load()

    assert data.class_sizes.tolist() == expected
    assert (data.features[:, 0].tolist(), data.labels.tolist()) == ((data.ids + 1).tolist(), y[data.ids].tolist())


def test_undersampling_is_seeded_and_spares_a_test_part():
    first, again, other = (Digits(ratio=10, train_rows=1000, sample_seed=seed).load() for seed in (0, 0, 1))

    assert first.checksum == again.checksum != other.checksum
    assert first.ids[first.split.test].tolist() == list(range(1000, 1797))
    assert np.bincount(first.labels[first.split.train]).min() == 10
