import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from imbfw.core.components.dataset import Dataset
from imbfw.core.data.dataset import UNLABELLED, Data, Split
from imbfw.core.reading.archives import read_archive
from imbfw.core.reading.matrices import edge_pairs
from imbfw.core.reading.source import reading
from imbfw.plugins.datasets.download import fetch

ADDRESS = "https://drive.usercontent.google.com/download"
FILES = {
    "adj_full.npz": "1crmsTbd1-2sEXsGwa2IKnIB7Zd3TmUsy",
    "feats.npy": "1join-XdvX3anJU_MLVtick7MgeAQiWIZ",
    "class_map.json": "1uxIkbtg5drHTsKt-PAsZZ4_yJmgFmle9",
    "role.json": "1htXCtuktuCW8TR8KiKfrFDAxUgekQoV7",
}


class Flickr(Dataset):
    """Flickr: 89,250 images in 7 classes, with 500 words, in GraphSAINT's files and split (Zeng et al., 2020)."""

    def load(self) -> Data:
        adjacency, features = _fetch("adj_full.npz"), _fetch("feats.npy")
        classes, roles = _fetch("class_map.json", _read_classes), _fetch("role.json", _read_roles)
        with reading(features, "an array of features"):
            x = read_archive(features)[""].astype(np.float32)
        with reading(adjacency, "a sparse matrix"):
            edges = edge_pairs(str(adjacency), read_archive(adjacency)[""], len(x))
        with reading(classes, "a map from nodes to classes"):
            labels = np.full(len(x), UNLABELLED)
            class_of = _read_classes(classes)
            labels[list(class_of)] = list(class_of.values())
        with reading(roles, "lists of nodes under tr, va and te"):
            split = Split(*(np.sort(np.arange(len(x))[nodes]) for nodes in _read_roles(roles)))
        return replace(Data.from_arrays(x, labels, edges), split=split)


def _fetch(name: str, read: Callable[[Path], object] | None = None) -> Path:
    return fetch(f"flickr/{name}", f"{ADDRESS}?id={FILES[name]}&confirm=t", read=read)


def _read_classes(path: Path) -> dict[int, int]:
    return {int(node): label for node, label in json.loads(path.read_bytes()).items()}


def _read_roles(path: Path) -> list[list[int]]:
    parts = json.loads(path.read_bytes())
    return [parts[role] for role in ("tr", "va", "te")]
