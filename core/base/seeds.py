"""Seeds derive from names and counters, never from data or settings."""

import hashlib
import json

import numpy as np


def derive_seed(*key: int | str) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps(key).encode()).digest()[:8]) >> 1


def generator(*key: int | str) -> np.random.Generator:
    return np.random.default_rng(derive_seed(*key))
