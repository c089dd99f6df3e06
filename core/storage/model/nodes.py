"""A fitted graph's nodes with their labels, which are known again by id in any order and among new ones."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Arrays, Floats, Integers, Matrix, blocks, dense
from imbfw.core.base.seeds import generator
from imbfw.core.data.dataset import UNLABELLED, Data, spelled
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.reading.ids import canonical_ids

PREFIX = "nodes."
VALUES_AT_ONCE = 1 << 22
SKETCH_WIDTH = 8
EDGES_KEPT = 50_000  # at least, and about one for each node of a larger graph


@dataclass(frozen=True, eq=False)
class Nodes:
    ids: Integers
    """A 64-bit hash of each node's id as it is spelled."""
    canonical_ids: Integers
    """The same for the spelling that 1, 1.0 and 001 share."""
    labels: Integers
    """Positions in the model's classes, or -1."""
    features: Integers
    """A 64-bit hash of each node's features."""
    sketch: Floats
    """[nodes, a few]: sums of features, which change little when those do."""
    edges: Integers
    """[2, edges]: a random sample."""

    @classmethod
    def of(cls, data: Data, encoded: Matrix, labels: Integers) -> "Nodes":
        assert data.graph is not None
        written = list(map(str, data.row_ids.tolist()))
        canonical = written if data.ids is None else canonical_ids(written).tolist()
        ids = _hashes(written)
        # Derived features may differ in their last bits between machines, and only ever meet the same graph.
        features = np.zeros(len(data), np.int64) if data.structural_features else _row_hashes(encoded)
        canonical_hashes = ids if canonical == written else _hashes(canonical)
        return cls(ids, canonical_hashes, labels, features, _sketch(encoded), _some_edges(data.graph))

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Nodes":
        return cls(*(arrays[PREFIX + field.name] for field in fields(cls)))

    @property
    def arrays(self) -> Arrays:
        return {PREFIX + name: array for name, array in vars(self).items()}

    def __len__(self) -> int:
        return len(self.ids)

    def shared_with(self, others: "Nodes") -> tuple[Integers, Integers]:
        """The positions, among these and among the others, of the ids that both have. Exact spellings go first."""
        _, ours, theirs = np.intersect1d(self.ids, others.ids, return_indices=True)
        our_rest, their_rest = np.delete(np.arange(len(self)), ours), np.delete(np.arange(len(others)), theirs)
        _, more_ours, more_theirs = np.intersect1d(
            self.canonical_ids[our_rest], others.canonical_ids[their_rest], return_indices=True
        )
        return np.concatenate([ours, our_rest[more_ours]]), np.concatenate([theirs, their_rest[more_theirs]])


def labels_among(data: Data, classes: Iterable[object]) -> Integers:
    """Each row's label as a position in `classes`, or -1."""
    names = list(map(spelled, classes))
    place = {name: index for spelling in (canonical_ids(names), names) for index, name in enumerate(spelling)}
    pairs = zip(data.classes, canonical_ids(data.classes), strict=True)
    places = [place.get(name, place.get(canonical, UNLABELLED)) for name, canonical in pairs]
    return np.array([*places, UNLABELLED])[data.labels]


def _hashes(names: list[str]) -> Integers:
    digests = [hashlib.blake2b(name.encode(errors="backslashreplace"), digest_size=8).digest() for name in names]
    return np.frombuffer(b"".join(digests), "<i8")


def _sketch(features: Matrix) -> Floats:
    columns = np.arange(features.shape[1])
    buckets = np.eye(min(SKETCH_WIDTH, len(columns)), dtype=features.dtype)[columns % SKETCH_WIDTH]
    limit = np.finfo(np.float32).max
    return dense(features @ buckets).clip(-limit, limit).astype(np.float32)


def _some_edges(graph: Neighbourhood) -> Integers:
    count, wanted = len(graph.indices), 2 * max(EDGES_KEPT, len(graph))  # each edge is there in both directions
    step = max(1, count // wanted)
    entries = np.arange(0, count - step + 1, step) + generator(0, "edges").integers(step, size=count // step)
    ends = np.stack([graph.indptr.searchsorted(entries, "right") - 1, graph.indices[entries]])
    return ends[:, ends[0] < ends[1]].astype(np.int32)


def _row_hashes(features: Matrix) -> Integers:
    """Equal for rows that are equal in float32, whether sparse or dense."""
    n_rows, width = features.shape
    factors = np.frombuffer(hashlib.shake_128(b"columns").digest(8 * width), "<u8") | np.uint64(1)
    if sparse.issparse(features):
        words = sparse.csr_array((_bits(features.data), features.indices, features.indptr), features.shape)
        return (words @ factors).view(np.int64)
    hashes = [_bits(features[some]) @ factors for some in blocks(n_rows, width, VALUES_AT_ONCE)]
    return np.concatenate(hashes).view(np.int64)


def _bits(values: Matrix) -> Integers:
    with np.errstate(over="ignore"):
        return (values.astype(np.float32) + np.float32(0)).view(np.uint32).astype(np.uint64)  # -0 becomes 0
