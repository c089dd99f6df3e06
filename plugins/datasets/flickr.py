import json
from dataclasses import replace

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
        adjacency, features, classes, roles = (
            fetch(f"flickr/{name}", f"{ADDRESS}?id={key}&confirm=t") for name, key in FILES.items()
        )
        with reading(features, "an array of features"):
            x = read_archive(features)[""].astype(np.float32)
        with reading(adjacency, "a sparse matrix"):
            edges = edge_pairs(str(adjacency), read_archive(adjacency)[""], len(x))
        with reading(classes, "a map from nodes to classes"):
            labels = np.full(len(x), UNLABELLED)
            class_of = json.loads(classes.read_bytes())
            labels[list(map(int, class_of))] = list(class_of.values())
        with reading(roles, "lists of nodes under tr, va and te"):
            parts = json.loads(roles.read_bytes())
            split = Split(*(np.sort(np.arange(len(x))[parts[role]]) for role in ("tr", "va", "te")))
        return replace(Data.from_arrays(x, labels, edges), split=split)
