import zipfile
from dataclasses import replace
from pathlib import Path
from shutil import copyfileobj

import numpy as np

from imbfw.core.base import limits
from imbfw.core.base.files import atomic
from imbfw.core.components.dataset import Dataset
from imbfw.core.data.dataset import Data, Split
from imbfw.core.reading.archives import read_archive
from imbfw.core.reading.matrices import edge_pairs
from imbfw.core.reading.source import reading
from imbfw.plugins.datasets.download import cache, fetch, stored

ADDRESS = "https://data.dgl.ai/dataset/reddit.zip"


class Reddit(Dataset):
    """Reddit: 232,965 posts in 41 communities, with 602 features, in DGL's files and split (Hamilton et al., 2017)."""

    def load(self) -> Data:
        nodes, graph = _unpacked("reddit_data.npz"), _unpacked("reddit_graph.npz")
        with reading(nodes, "the arrays feature, label and node_types"):
            arrays = read_archive(nodes)
            x, y = arrays.pop("feature").astype(np.float32), arrays["label"]
            split = Split(*(np.flatnonzero(arrays["node_types"] == part) for part in (1, 2, 3)))
        with reading(graph, "a sparse matrix"):
            edges = edge_pairs(str(graph), read_archive(graph)[""], len(x))
        return replace(Data.from_arrays(x, y, edges), split=split)


def _unpacked(member: str) -> Path:
    if path := stored(f"reddit/{member}"):
        return path
    packed, path = fetch("reddit/reddit.zip", ADDRESS), cache() / "reddit" / member
    with reading(packed, "a zip archive"), zipfile.ZipFile(packed) as archive:
        limits.check_unpacked(packed, archive.getinfo(member).file_size)
        with archive.open(member) as source, atomic(path) as target:
            copyfileobj(source, target)
    return path
