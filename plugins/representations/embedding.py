"""Any features as a few dense columns, without labels."""

from typing import ClassVar

import numpy as np
from scipy import linalg, sparse

from imbfw.core.base.arrays import Arrays, Floats, Matrix, blocks, ratio
from imbfw.core.data.scaling import Scaling, looks_like_counts
from imbfw.core.ensemble.representation import Representation, Rows
from imbfw.core.neighbours.propagation import averaging, operator, pagerank
from imbfw.core.ops.threads import in_threads

SCALES = ("standard", "tfidf", "row-sum")
WIDEST, NARROWEST = 384, 48
MOST_VALUES = 100_000_000  # a large graph gets as many columns as fit in these
SPARE_COLUMNS = 16
ITERATIONS = 2
OWN_SHARE = 0.25
BLOCK = 2**20


class Embedding(Representation):
    """The features' leading directions, of which those count for more in which neighbours agree.

    They are the eigenvectors of Xᵀ (¼ + ¾ Â²) X for centred X, by subspace iteration (Halko et al., 2011).
    """

    transductive: ClassVar[bool] = True
    reads_edges: ClassVar[bool] = True
    words: ClassVar[str] = "the nodes' own features"

    def fit(self, rows: Rows) -> Arrays:
        features, scale, with_text = rows.features, "standard", rows.view.blocks is not None
        if not with_text and looks_like_counts(
            features
        ):  # weights other than whole counts are taken to have had tf-idf
            scale = "row-sum" if (features.data % 1).any() else "tfidf"
        learnt = Scaling.fit(scale, features, with_text=with_text).arrays | {"scale": np.array([SCALES.index(scale)])}
        values, width = scaled(learnt, rows), min(max(MOST_VALUES // len(rows), NARROWEST), WIDEST)
        columns, mean = values.shape[1], values.mean(axis=0, dtype=np.float64).astype(np.float32)

        def gram(basis: Floats) -> Floats:
            own = product(values, basis) - mean @ basis
            mixed = pagerank(averaging(rows.view), own, 0, 2)
            mixed += np.multiply(own, OWN_SHARE / (1 - OWN_SHARE), out=own)
            across = product(values.T.tocsr(), mixed) if sparse.issparse(values) else values.T @ mixed
            return across - np.outer(mean, mixed.sum(axis=0))

        if columns <= width:
            basis = np.eye(columns, dtype=np.float32)
        else:
            basis = np.random.default_rng(0).standard_normal((columns, min(width + SPARE_COLUMNS, columns)), np.float32)
            for _ in range(ITERATIONS):
                basis = linalg.qr(gram(basis), mode="economic")[0]
            basis = basis @ leading(basis.T @ gram(basis), width)[1]
        return learnt | {"basis": basis, "offset": mean @ basis}

    def transform(self, learnt: Arrays, rows: Rows) -> Matrix:
        embedded = product(scaled(learnt, rows), learnt["basis"])
        embedded -= learnt["offset"]
        return embedded


def scaled(learnt: Arrays, rows: Rows) -> Matrix:
    """Word weights become their square roots, so that no few words rule a row of length 1."""
    scale = SCALES[learnt["scale"][0]]
    values = Scaling.from_arrays(scale, learnt).as_float32(rows.features)
    if scale != "standard":
        values = sparse.csr_array(abs(values))
        values.data = np.sqrt(values.data / np.repeat(values.sum(axis=1), np.diff(values.indptr)))
    return values


def product(values: Matrix, weights: Floats) -> Floats:
    """Threaded, and the same at any thread count."""
    if sparse.issparse(values):
        return operator(values) @ weights
    found = np.empty((len(values), weights.shape[1]), np.float32)
    runs = blocks(len(values), len(weights), BLOCK)
    in_threads(lambda some: np.matmul(values[some], weights, out=found[some]), runs)
    return found


def leading(symmetric: Floats, count: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues, and their vectors as columns."""
    values, vectors = np.linalg.eigh(symmetric.astype(np.float64))
    return values[::-1][:count].astype(np.float32), vectors[:, ::-1][:, :count].astype(np.float32, order="C")


def unit_rows(values: Floats) -> Floats:
    return ratio(values, np.sqrt(np.einsum("ij,ij->i", values, values))[:, None])
