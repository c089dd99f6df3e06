from dataclasses import replace

import numpy as np
import pytest
import torch

import imbfw
from imbfw.core.components.registry import installed
from imbfw.core.training.plan import Plan
from imbfw.core.training.subgraph import Subgraph
from imbfw.core.training.validation import Validation
from imbfw.plugins import GBBN, GCN, GML, GNN, GRS, GRW, W1, IceBerg

every_backbone = pytest.mark.parametrize("backbone", installed().names("backbone"))


def accuracy(method, fold, data):
    fitted = method.fit(imbfw.Task(fold.train, fold.validation))
    return np.mean(method.predict(fitted, fold.test).argmax(axis=1) == data.labels[fold.test_rows])


@pytest.mark.parametrize("fan_out", [0, 1000])
@pytest.mark.parametrize("backbone", [*installed().names("backbone"), GCN(layers=3, aggregation="mean")])
def test_an_unlimited_fan_out_gives_the_full_batch_outputs(task, backbone, fan_out):
    method = GBBN(backbone=backbone, batch_size=7, fan_out=fan_out)
    _, trainer = method.trainer(task)
    train = trainer.task.train
    full = method.part_logits(trainer.weights, train, trainer.class_sizes, "cpu")

    batches = list(trainer.batches(1))

    assert sorted(np.concatenate([batch.target_rows for batch in batches])) == train.rows.tolist()
    assert max(len(batch.target_rows) for batch in batches) == 7
    for batch in batches:
        torch.testing.assert_close(
            method.logits(trainer.weights, replace(batch, state=None)), full[batch.target_positions]
        )


@pytest.mark.parametrize(("mix", "settings"), [("propagate", {}), ("average", {}), ("average", {"own": False})])
def test_sampled_sums_are_unbiased(fold, mix, settings):
    view = fold.train.view
    values = torch.rand(len(view), 2, generator=torch.Generator().manual_seed(0))

    def mixed(fan_out, seed=0):
        subgraph = Subgraph(view, np.arange(20), 1, fan_out=fan_out, seed=seed)
        return getattr(subgraph.adjacency[0], mix)(values[subgraph.nodes], **settings)

    draws = torch.stack([mixed(2, seed) for seed in range(400)])

    assert draws.std(dim=0).mean() > 0.05
    torch.testing.assert_close(draws.mean(dim=0), mixed(None), atol=0.04, rtol=0)


@every_backbone
def test_inference_layer_by_layer_gives_the_same_probabilities(task, fold, backbone, request):
    method = GBBN(backbone=backbone, epochs=2, drop_edge=0.5)
    fitted = method.fit(task)
    expected = method.predict(fitted, fold.test)

    request.getfixturevalue("all_graphs_are_large")

    np.testing.assert_allclose(method.predict(fitted, fold.test), expected, atol=1e-6)


@pytest.mark.parametrize(
    "method",
    [GBBN(backbone=name, sampler="w3") for name in installed().names("backbone")]
    + [GRS(loss=name, sampler="w2") for name in installed().names("loss")]
    + [GRW(sampler="w3"), GML(), GBBN(drop_edge=0.5), IceBerg()],
    ids=lambda method: f"{method.use}-{method.backbone.use}-{method.loss.use}",
)
def test_everything_learns_in_mini_batches(all_graphs_are_large, small_graph, fold, method):
    assert not method.plan(fold.train).is_full_batch
    assert accuracy(method.model_copy(update={"learning_rate": 0.05}), fold, small_graph) > 0.8


def test_a_sampler_draws_from_all_training_nodes_and_not_from_the_batch(task):
    _, trainer = GRS(batch_size=5).trainer(task)
    batch, sampler = next(trainer.batches(1)), W1()

    draws = [batch.drawn(sampler) for _ in range(200)]

    labels = torch.cat([drawn.target_labels for drawn in draws])
    np.testing.assert_allclose(np.bincount(labels) / len(labels), 1 / 3, atol=0.05)
    assert len(np.unique([drawn.target_rows for drawn in draws])) > 55


def test_progress_rises_within_an_epoch(task):
    _, trainer = GNN(batch_size=30, epochs=2).trainer(task)

    assert [batch.progress for epoch in (1, 2) for batch in trainer.batches(epoch)] == [0.25, 0.5, 0.75, 1]


def test_the_size_of_the_graph_settles_what_the_settings_leave_open():
    assert Plan.of(100_000, False, 2, None, None, None) == Plan(batches=1, fan_out=None, epochs=1500)
    assert Plan.of(100_000, True, 2, None, None, None) == Plan(batches=98, fan_out=10, epochs=16)
    assert Plan.of(100_000, True, 3, 50_000, None, 7) == Plan(batches=2, fan_out=5, epochs=7)
    assert Plan.of(100_000, True, 2, 0, None, None).is_full_batch


def test_a_validation_sample_keeps_rare_classes_and_their_true_weight():
    labels = np.repeat([0, 1], [99_900, 100])
    part = imbfw.Part.whole(imbfw.View.of(np.ones((len(labels), 1)))).with_labels(labels, 2)

    sample = Validation.sample(part, 0)

    assert sample.part.class_sizes.tolist() == [3900, 100]
    assert sample.score(torch.zeros(len(sample.part), 2), ("accuracy",)) == pytest.approx(0.999)


def test_what_cannot_run_on_a_large_graph_says_so_first(all_graphs_are_large, task, monkeypatch):
    monkeypatch.setattr("imbfw.core.training.method.MOST_BATCH_NODES", 100)

    with pytest.raises(imbfw.ImbfwError, match="batch_size = 0"):
        GNN(augmenters=["bat"]).check(task)
    with pytest.raises(imbfw.ImbfwError, match="with 20 layers"):
        GNN(backbone=GCN(layers=20)).check(task)
    GNN(augmenters=["bat"], batch_size=0).check(task)
