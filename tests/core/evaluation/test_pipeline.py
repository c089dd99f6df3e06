import pandas as pd
import pytest

import imbfw
from imbfw.plugins import GBBN, GCN, W3, BlockGraph, Holdout


def from_text(tmp_path, text):
    (tmp_path / "p.toml").write_text(text)
    return imbfw.Pipeline.from_toml(tmp_path / "p.toml")


def test_toml_and_python_are_one_model(tmp_path):
    written = from_text(
        tmp_path,
        """
        seed = 3
        dataset = [{use = "block-graph", nodes = 300}]
        protocol = {use = "holdout", repeats = 2}
        method = [{use = "gbbn", backbone = {use = "gcn", hidden = 8}, sampler = "w3", epochs = 5}]
        """,
    )
    built = imbfw.Pipeline(
        datasets=[BlockGraph(nodes=300)],
        protocol=Holdout(repeats=2),
        seed=3,
        methods=[GBBN(backbone=GCN(hidden=8), sampler=W3(), epochs=5)],
    )

    assert written.resolved() == built.resolved()
    pd.testing.assert_frame_equal(imbfw.run(written).predictions, imbfw.run(built).predictions)


def test_all_faults_come_at_once_with_their_keys(tmp_path):
    with pytest.raises(imbfw.PipelineError) as raised:
        from_text(
            tmp_path,
            """
            sed = 1
            dataset = [{use = "corra"}, {name = "x"}]
            protocol = {use = "holdout", ratios = [2, 4, 4], order = "randon"}
            method = [{use = "gnn", epoch = 5, backbone = {use = "gcn", hidden = 0}}, {use = "gnn", loss = "IFL"}]
            """,
        )

    faults = dict(raised.value.faults)
    expected = {
        "sed": '"seed"',
        "dataset[0].use": '"cora"',
        "dataset[1].use": "is missing",
        "protocol.ratios": "[0.2, 0.4, 0.4]",
        "protocol.order": '"random"',
        "method[0].epoch": '"epochs"',
        "method[0].backbone.hidden": "at least 1, got 0",
        "method[1].loss": '"ifl"',
        "method[1].name": "taken",
    }
    assert faults.keys() == expected.keys()
    assert [key for key, part in expected.items() if part not in faults[key]] == []


def test_python_objects_get_the_same_checks():
    with pytest.raises(imbfw.PipelineError, match=r"hidden +must be at least 1"):
        GCN(hidden=0)
    with pytest.raises(imbfw.PipelineError, match="must be a backbone"):
        GBBN(backbone=W3())


def test_a_name_is_never_an_import_path():
    with pytest.raises(imbfw.PipelineError, match="no backbone is called"):
        GBBN(backbone="imbfw.plugins.backbones.gcn:GCN")


def test_a_sweep_expands_the_methods_that_have_the_setting(tmp_path):
    pipeline = from_text(
        tmp_path,
        """
        dataset = ["digits"]
        method = [{use = "gnn"}, {use = "grw", backbone = {use = "gcn", hidden = 8}}]
        [sweep]
        sampler = ["uniform", "w2"]
        backbone.layers = [3]
        mislabel = [0.1]
        """,
    )

    assert [trial.title for trial in pipeline.trials] == [
        "gnn [backbone.layers=3, mislabel=0.1]",
        "grw [sampler=uniform, backbone.layers=3, mislabel=0.1]",
        "grw [sampler=w2, backbone.layers=3, mislabel=0.1]",
    ]
    last = pipeline.trials[-1]
    assert (last.method.backbone, last.method.sampler.use, last.protocol.mislabel) == (
        GCN(hidden=8, layers=3),
        "w2",
        0.1,
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sweep": {"epoch": [1]}}, r'sweep.epoch .*"epochs"'),
        ({"sweep": {"backbone.layers": [0]}}, "sweep.backbone.layers +must be at least 1"),
        ({"sweep": {"epochs": [1, 1]}}, "repeats a value"),
        ({"sweep": {"epochs": 1}}, "must be a list"),
        ({"baseline": "GNN"}, 'baseline .*"gnn"'),
    ],
)
def test_a_faulty_sweep_or_baseline_is_refused(settings, message):
    with pytest.raises(imbfw.PipelineError, match=message):
        imbfw.Pipeline(datasets=["digits"], methods=["gnn"], **settings)
