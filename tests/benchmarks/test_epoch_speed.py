"""A training epoch with validation through the real trainer, with 20% of the nodes in training and 40% validating."""

from importlib.util import find_spec
from itertools import count

import numpy as np
import pytest
import scipy.sparse
import torch
from torch.nn import functional

from imbfw import plugins
from imbfw.core import ops
from imbfw.core.data.task import Task
from imbfw.core.evaluation.folds import folds
from imbfw.core.training.trainer import repeatable

nn = pytest.importorskip("torch_geometric.nn")
pytestmark = [pytest.mark.peers, pytest.mark.filterwarnings("ignore:Sparse")]

HIDDEN, HEADS, DROPOUT = 64, 8, 0.6
BACKBONES = {
    "gcn": plugins.GCN(hidden=HIDDEN, dropout=DROPOUT),
    "gat": plugins.GAT(hidden=HIDDEN, heads=HEADS, dropout=DROPOUT, attention_dropout=DROPOUT),
    "sgc": plugins.SGC(dropout=0),  # as in PyG's example
}


@pytest.fixture(scope="module", params=["Cora", "PubMed", "CoauthorCS"])
def task(request, real_data):
    protocol = plugins.Holdout(ratios=(0.2, 0.4, 0.4), copies="ignore")
    fold = next(folds(getattr(plugins, request.param)().load(), protocol, 0, request.param))
    return Task(fold.train, fold.validation)


class Ours:
    def __init__(self, backbone, task):
        _, self.trainer = plugins.GNN(backbone=backbone).trainer(task)
        self.epochs = count(1)

    def __call__(self):
        self.trainer.train_epoch(next(self.epochs))
        return self.trainer.score(self.trainer.task.validation)


class Peer:
    """Starts from our scaled features and our first weights. Subclasses give `parameters` and `logits`."""

    def __init__(self, ours):
        task, backbone = ours.trainer.task, ours.trainer.method.backbone
        self.parts = {True: task.train, False: task.validation}
        self.labels = {training: torch.from_numpy(part.labels) for training, part in self.parts.items()}
        self.features, self.graph = scipy.sparse.csr_array(task.train.view.features), task.train.view.edges.matrix()
        self.weights = {name: weight.detach().clone() for name, weight in ours.trainer.weights.items()}
        self.adam = dict(zip(("lr", "weight_decay"), backbone.rate_and_decay, strict=True))

    def __call__(self):
        self.optimiser.zero_grad()
        functional.cross_entropy(self.logits(True), self.labels[True]).backward()
        self.optimiser.step()
        with torch.no_grad():
            return int((self.logits(False).argmax(dim=1) == self.labels[False]).sum()) / len(self.labels[False])


class PyG(Peer):
    """The models of PyG's examples/gcn.py, gat.py and sgc.py, with caching on where a layer has it."""

    def __init__(self, ours, kind):
        super().__init__(ours)
        self.kind, self.x = kind, torch.from_numpy(self.features.toarray())
        self.edge_index = torch.from_numpy(np.stack(self.graph.nonzero()).astype(np.int64))
        self.rows = {training: torch.from_numpy(part.rows) for training, part in self.parts.items()}
        inputs, classes = self.x.shape[1], self.parts[True].n_classes
        layers = {
            "gcn": lambda: [nn.GCNConv(inputs, HIDDEN, cached=True), nn.GCNConv(HIDDEN, classes, cached=True)],
            "gat": lambda: [
                nn.GATConv(inputs, HIDDEN // HEADS, HEADS, dropout=DROPOUT),
                nn.GATConv(HIDDEN, classes, concat=False, dropout=DROPOUT),
            ],
            "sgc": lambda: [nn.SGConv(inputs, classes, K=2, cached=True)],
        }
        self.layers = torch.nn.ModuleList(layers[kind]())
        for index, layer in enumerate(self.layers):
            prefix = "" if kind == "sgc" else f"{index}."
            layer.lin.weight.data = self.weights[f"{prefix}weight"].T.contiguous()
            (layer.lin if kind == "sgc" else layer).bias.data = self.weights[f"{prefix}bias"]
            if kind == "gat":
                attention = self.weights[f"{prefix}attention"][None]
                layer.att_src.data, layer.att_dst.data = (side.contiguous() for side in attention.unbind(-1))
        self.optimiser = torch.optim.Adam(self.layers.parameters(), **self.adam)

    def logits(self, training):
        x = self.x
        for index, layer in enumerate(self.layers.train(training)):
            if index:
                x = functional.elu(x) if self.kind == "gat" else x.relu()
            x = layer(x if self.kind == "sgc" else functional.dropout(x, DROPOUT, training), self.edge_index)
        return x[self.rows[training]]


class Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx, dense, matrix, transpose):
        ctx.transpose = transpose
        return matrix @ dense

    @staticmethod
    def backward(ctx, given):
        return ctx.transpose @ given, None, None


def dropped(values):
    """Several times faster than torch's own dropout."""
    return values * torch.rand(values.shape).ge_(DROPOUT).mul_(1 / (1 - DROPOUT))


class TorchCsr:
    """A sparse matrix with int32 indices, which MKL reads in place, and its transpose worked out once."""

    def __init__(self, matrix):
        matrix = matrix.sorted_indices()
        order = scipy.sparse.csr_array((np.arange(matrix.nnz), matrix.indices, matrix.indptr), matrix.shape).T.tocsr()
        self.values, self.order = torch.from_numpy(matrix.data.astype(np.float32)), torch.from_numpy(order.data)
        self.patterns = [self.pattern(matrix), self.pattern(order)]
        self.whole = self.both_ways(self.values)

    def pattern(self, matrix):
        indptr, indices = (torch.from_numpy(part.astype(np.int32)) for part in (matrix.indptr, matrix.indices))
        return lambda values: torch.sparse_csr_tensor(indptr, indices, values, matrix.shape, check_invariants=False)

    def both_ways(self, values):
        return self.patterns[0](values), self.patterns[1](values.index_select(0, self.order))

    def times(self, dense, dropout=False):
        return Product.apply(dense, *(self.both_ways(dropped(self.values)) if dropout else self.whole))


class TorchSparse(TorchCsr):
    def pattern(self, matrix):
        from torch_sparse import SparseTensor

        tensor = SparseTensor.from_scipy(scipy.sparse.csr_matrix(matrix), has_value=False)
        return lambda values: tensor.set_value(values, layout="csr")


class HandTuned(Peer):
    """GCN with sparse features, only the rows that each loss needs, ready transposes and fused Adam."""

    def __init__(self, ours, sparse):
        super().__init__(ours)
        looped = self.graph + scipy.sparse.eye_array(self.graph.shape[0])
        scale = scipy.sparse.diags_array(looped.sum(axis=1) ** -0.5)
        adjacency, self.operands = (scale @ looped @ scale).tocsr(), {}
        for training, part in self.parts.items():
            near = np.unique(adjacency[part.rows].indices)
            far = np.unique(adjacency[near].indices)
            blocks = self.features[far], adjacency[near][:, far], adjacency[part.rows][:, near]
            self.operands[training] = [sparse(block) for block in blocks]
        parameters = [weight.requires_grad_() for weight in self.weights.values()]
        self.optimiser = torch.optim.Adam(parameters, fused=True, **self.adam)

    def logits(self, training):
        (features, first, second), weights = self.operands[training], self.weights
        hidden = first.times(features.times(weights["0.weight"], training)).add_(weights["0.bias"]).relu_()
        return second.times((dropped(hidden) if training else hidden) @ weights["1.weight"]).add_(weights["1.bias"])


def race_epochs(race, ours, peers, target):
    """The networks must agree before training. The first epoch of each, which fills its caches, is not timed."""
    trainer = ours.trainer
    expected = trainer.method.part_logits(trainer.weights, trainer.task.validation, trainer.class_sizes, "cpu")
    for peer in peers.values():
        torch.testing.assert_close(peer.logits(False).detach(), expected, atol=1e-5, rtol=1e-4)

    def with_every_thread(peer):
        def epoch():
            torch.set_num_threads(ops.thread_count())
            return peer()

        return epoch

    with repeatable():
        race(ours, {name: with_every_thread(peer) for name, peer in peers.items()}, target)


@pytest.mark.parametrize("kind", BACKBONES)
def test_epoch_against_pyg(race, task, kind):
    ours = Ours(BACKBONES[kind], task)
    race_epochs(race, ours, {"PyG": PyG(ours, kind)}, 3 if kind == "sgc" else 10)


def test_gcn_epoch_against_hand_tuned_torch(race, task):
    ours = Ours(BACKBONES["gcn"], task)
    peers = {"torch CSR": HandTuned(ours, TorchCsr)}
    if find_spec("torch_sparse"):
        peers["torch-sparse"] = HandTuned(ours, TorchSparse)
    race_epochs(race, ours, peers, 2)
