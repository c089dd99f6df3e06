"""Features for a graph that has none: nodes of one community get similar rows.

Both parts are random signals smoothed over the edges (Tremblay et al., 2016), so neither has the arbitrary signs and
rotations of eigenvectors. The work is a fixed number of sparse products: linear in the edges.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from imbfw.core.base.arrays import Floats
from imbfw.core.base.seeds import generator
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.ops.smoothing import EdgeOperator

GLOBAL_WIDTH = 48
LOCAL_WIDTH = 16
LOCAL_STEPS = 8
LOCAL_WEIGHT = 0.5
ROUNDS = 5
DEGREE = 4  # of each round's Chebyshev filter


def spectral_embedding(graph: Neighbourhood) -> Floats:
    """[nodes, 64] float32. The same graph gives the same features, at any thread count."""
    rng = generator("spectral embedding")
    with threadpool_limits(1):
        parts = [_unit_rows(_global(graph, rng)), LOCAL_WEIGHT * _unit_rows(_local(graph, rng))]
    return np.hstack(parts)


def _global(graph: Neighbourhood, rng: np.random.Generator) -> Floats:
    """Signals in the leading eigenspace of (D + τ)^-½ A (D + τ)^-½, where τ is the mean degree (Qin and Rohe, 2013).

    Without τ, each small component and each dangling path would claim an eigenvector ahead of the communities.
    """
    scale = ((graph.degrees + graph.degrees.mean()) ** -0.5).astype(np.float32)
    operator = EdgeOperator(graph.indptr, graph.indices, np.repeat(scale, graph.degrees) * scale[graph.indices])
    signals = rng.standard_normal((len(graph), GLOBAL_WIDTH), np.float32)
    basis, cut = _orthonormal(signals), 0.0
    floor = -float(np.max((operator @ (1 / scale[:, None]))[:, 0] * scale))  # no eigenvalue lies below it
    for _ in range(ROUNDS):
        image = operator @ basis
        cut = max(cut, float(np.linalg.eigvalsh(basis.T @ image)[0]))
        basis = _orthonormal(_amplified(operator, basis, image, floor, cut))
    values, vectors = np.linalg.eigh(basis.T @ (operator @ basis))
    # The first eigenvector mostly tells the degrees, so it weighs no more than the second.
    weights = np.clip(values, max(values[0], 0), max(values[-2], 1e-3)) - max(values[0], 0) + 1e-4
    return basis @ ((vectors * weights) @ vectors.T @ (basis.T @ signals))


def _amplified(operator: EdgeOperator, basis: Floats, image: Floats, floor: float, cut: float) -> Floats:
    """A Chebyshev polynomial of the operator that stays small on the eigenvalues from `floor` to `cut`."""
    centre, radius = (cut + floor) / 2, (cut - floor) / 2
    before: Floats = basis
    current: Floats = (image - centre * basis) / radius
    for _ in range(DEGREE - 1):
        after = operator @ current
        after -= centre * current
        after *= 2 / radius
        after -= before
        before, current = current, after
    return current


def _orthonormal(vectors: Floats) -> Floats:
    """A basis of the columns' span, by way of their small Gram matrix."""
    blocks = (vectors[start : start + 65536].astype(np.float64) for start in range(0, len(vectors), 65536))
    values, directions = np.linalg.eigh(sum(block.T @ block for block in blocks))
    kept = values > 1e-11 * values[-1]
    return vectors @ (directions[:, kept] / np.sqrt(values[kept])).astype(np.float32)


def _local(graph: Neighbourhood, rng: np.random.Generator) -> Floats:
    """Signals averaged over short random walks. They tell apart the components too small for an eigenvector."""
    adjacency = EdgeOperator(graph.indptr, graph.indices, np.ones(len(graph.indices), np.float32))
    shares = (1 / (graph.degrees + 1)).astype(np.float32)[:, None]
    signals = rng.standard_normal((len(graph), LOCAL_WIDTH), np.float32)
    for _ in range(LOCAL_STEPS):
        signals += adjacency @ signals
        signals *= shares
    return signals


def _unit_rows(rows: Floats) -> Floats:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    # A row that has all but vanished holds only rounding errors.
    return rows / np.maximum(lengths, 1e-6 * lengths.max())
