"""Knows a fitted graph's nodes again, in any order and among new ones, so that a method can use their labels."""

import hashlib
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Arrays, Integers, Matrix
from imbfw.core.data.dataset import Data

SAME_GRAPH = 0.9  # unless this share of the nodes with a known id also have the known features, the ids only coincide
VALUES_AT_ONCE = 1 << 22


@dataclass(frozen=True, eq=False)
class Nodes:
    """A 64-bit hash of each node's id, and one of its features."""

    ids: Integers
    features: Integers

    @classmethod
    def of(cls, data: Data, encoded: Matrix) -> "Nodes":
        names = (str(name).encode(errors="backslashreplace") for name in data.row_ids.tolist())
        ids = np.frombuffer(b"".join([hashlib.blake2b(name, digest_size=8).digest() for name in names]), "<i8")
        # Derived features may differ in their last bits between machines, and only ever meet the same graph.
        return cls(ids, np.zeros(len(data), np.int64) if data.structural_features else _row_hashes(encoded))

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Nodes":
        return cls(arrays["nodes.ids"], arrays["nodes.features"])

    @property
    def arrays(self) -> Arrays:
        return {"nodes.ids": self.ids, "nodes.features": self.features}

    def positions_of(self, others: "Nodes") -> Integers:
        """Each of the others' position among these. A new node gets a number of its own beyond them."""
        positions = len(self.ids) + np.arange(len(others.ids))
        _, ours, theirs = np.intersect1d(self.ids, others.ids, return_indices=True)
        same = self.features[ours] == others.features[theirs]
        if same.sum() >= SAME_GRAPH * len(same):
            positions[theirs[same]] = ours[same]
        return positions


def _row_hashes(features: Matrix) -> Integers:
    """Equal for rows that are equal in float32, whether sparse or dense."""
    n_rows, width = features.shape
    factors = np.frombuffer(hashlib.shake_128(b"columns").digest(8 * width), "<u8") | np.uint64(1)
    if sparse.issparse(features):
        words = sparse.csr_array((_bits(features.data), features.indices, features.indptr), features.shape)
        return (words @ factors).view(np.int64)
    step = max(1, VALUES_AT_ONCE // width)
    blocks = [_bits(features[start : start + step]) @ factors for start in range(0, n_rows, step)]
    return np.concatenate(blocks).view(np.int64)


def _bits(values: Matrix) -> Integers:
    with np.errstate(over="ignore"):
        return (values.astype(np.float32) + np.float32(0)).view(np.uint32).astype(np.uint64)  # -0 becomes 0
