from typing import Literal

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Floats, Integers, Matrix, dense, ratio
from imbfw.core.training.addition import Addition
from imbfw.core.training.augmenter import Augmenter
from imbfw.core.training.batch import Batch
from imbfw.plugins.losses.pseudo_labels import pseudo_labels


class BAT(Augmenter):
    """Balanced topological augmentation (Liu et al., 2024): a virtual node for each class, linked to doubtful nodes.

    A virtual node has the mean features of the nodes predicted as its class, and trains with that label. A node links
    to other classes' virtual nodes the likelier, the more unsure it is for its class and the larger that class is.
    """

    order: Literal[0, 1] = 1
    """What says which other class a node may belong to: 0, its own prediction; 1, those of its neighbours."""

    def augment(self, batch: Batch) -> Batch:
        train = batch.real.train
        view, classes = train.view, np.arange(train.n_classes)
        probabilities, predicted, confidence = pseudo_labels(batch, np.arange(len(view)))
        predicted[train.rows] = train.labels
        counts = np.bincount(predicted)
        usual = np.bincount(predicted, confidence) / counts
        risks = (usual[predicted] - confidence) * (train.class_sizes / train.class_sizes.max())[predicted]
        # A link needs a draw below risk × affinity, so only draws below the risk can give one.
        doubtful = np.flatnonzero(risks > 0)
        draws = batch.rng.random((len(classes), len(doubtful))) / risks[doubtful]
        possible = draws.min(axis=0) < 1
        doubtful, draws = doubtful[possible], draws[:, possible]
        affinity = view.edges.label_histogram(predicted, len(classes)) if self.order else probabilities
        affinity = affinity[doubtful] * (classes != predicted[doubtful, None])
        owners, places = np.nonzero(draws < ratio(affinity.T, affinity.sum(axis=1)))
        sums = batch.real.kept(("class sums", id(self)), lambda: _ClassSums(view.features, len(classes)))
        features = (sums.of(predicted) / counts[:, None]).astype(np.float32)
        return batch.extended(Addition(features, classes, owners, doubtful[places], mutual=True))


class _ClassSums:
    """The features summed by class, updated by the few nodes whose class has changed."""

    def __init__(self, features: Matrix, n_classes: int) -> None:
        self.features = features
        self.classes: Integers = np.full(features.shape[0], n_classes)  # a spare class, which all start in
        self.sums = np.zeros((n_classes + 1, features.shape[1]))

    def of(self, classes: Integers) -> Floats:
        changed = np.flatnonzero(classes != self.classes)
        moves = np.zeros((len(changed), len(self.sums)))
        moves[np.arange(len(changed)), classes[changed]] = 1
        moves[np.arange(len(changed)), self.classes[changed]] = -1
        self.sums += dense(sparse.csr_array(moves.T) @ self.features[changed])
        self.classes = classes
        return self.sums[:-1]
