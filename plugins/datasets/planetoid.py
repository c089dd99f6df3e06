"""The citation graphs of Sen et al. (2008), in the files and with the split of Yang et al. (2016)."""

import pickle
from collections import defaultdict
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from imbfw.core.base import limits
from imbfw.core.components.dataset import Dataset
from imbfw.core.data.dataset import UNLABELLED, Data, Split
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.reading.source import reading
from imbfw.plugins.datasets.download import fetch

ADDRESS = "https://github.com/kimiyoung/planetoid/raw/master/data"
VALIDATION_NODES = 500
SHA256 = {
    "cora.allx": "9419ba2f26f5c35243db64aba110e0f35a04851609e0dc5433450676ca6b8543",
    "cora.ally": "2b998f5cc7fedc86e7f97ca2498f47a1ffc1462c29e2d578b23bf3f62b6e7d71",
    "cora.tx": "b9afbaa4a400df991f6f02ef677e1e44da55ffc04801fd02f9e673987829226a",
    "cora.ty": "41f5ac76596a1699cc33f53084a2419e92961c42bb75f36fc38e616d348532ad",
    "cora.y": "94465c14eb53e04ca262198dcbb2521ee8af60fb3f3d546cd6ca24a511b0e7d1",
    "cora.graph": "58f13302f39dde8852dad6fe6d15b89b077b6d7f837626bce671ef80344b383d",
    "cora.test.index": "297ce89af2b51a6a194181c7dbe1796c6a1cf9cd9349a88383b1b1e227867875",
    "citeseer.allx": "2ac30345d95c9ec933a817ee0bdd6a5f077f8c184a20e696910192d534414668",
    "citeseer.ally": "f704b2d986dde6c2669934de1f3ae5696a6cf9455c0f6b2646a2d135ea0a1c95",
    "citeseer.tx": "539a8906a2da97628d212f2fdd668c109a8b3f0d36574b59e5d3fd5b5303da21",
    "citeseer.ty": "55e5bd1ba1e733a04598753ad1a8d57957f4b8f89e74519f41f4f4938767e4ce",
    "citeseer.y": "8ba87e515d8e3ee3cf52f6d2c5b86aa73f11ecad825a808455209ec26cd54924",
    "citeseer.graph": "d79a4ef9d3e7169aee8946145f6b7306e35bc79bffad26346cfb94e10e9912a7",
    "citeseer.test.index": "2af990671580b6b2df5d158d1038f8292e30c9cd821b5453f399659b25b723d4",
    "pubmed.allx": "508e538e2abdccdd54c4d3e9f49d638b4af7107d85845f66ddea5a5152658b7e",
    "pubmed.ally": "0c37bbe3b5014ec365e9d393cf4791925e5ed94fb194305d74f064a8d7b50f0e",
    "pubmed.tx": "4eb5f5d0f30f26497eb0ac6ac9719d09c67e284f1ed0385c93f3ef27a671da3d",
    "pubmed.ty": "ee2e0d4819d9fbcc403689c3bf2e49face401b605932f093bc58ab6461130fdd",
    "pubmed.y": "e6c807633307a07ed659249006536a147c7999c797f11a2560752990181b41b3",
    "pubmed.graph": "5b89f0036ca22909471f1e6558eb42fa06e0c730a577bde5b058b40638f81dc9",
    "pubmed.test.index": "b101d421688bbaecbd82e8a18f1e282378d6830f3a37666f28ebc47f844341b5",
}


class _Pickled:
    """Stands in for numpy's and scipy's classes, and only keeps its state, so that a file drives none of their code."""

    state: Any

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def array(self) -> Any:
        if isinstance(self.state, dict):
            parts = tuple(self.state[key].array() for key in ("data", "indices", "indptr"))
            limits.check_shape("the matrix", *self.state["_shape"], dense=False)
            matrix = sparse.csr_array(parts, shape=self.state["_shape"])
            matrix.check_format(full_check=True)
            return matrix
        _, shape, dtype, by_column, content = self.state
        content = content.encode("latin1") if isinstance(content, str) else content
        values = np.frombuffer(content, dtype.state[1] + dtype.arguments[0])
        return values.reshape(shape, order="F" if by_column else "C")


class _Unpickler(pickle.Unpickler):
    """Admits the six globals that the published files name."""

    GLOBALS: ClassVar[dict[str, Any]] = {
        "numpy.core.multiarray._reconstruct": _Pickled,
        "numpy.ndarray": _Pickled,
        "numpy.dtype": _Pickled,
        "scipy.sparse.csr.csr_matrix": _Pickled,
        "collections.defaultdict": defaultdict,
        "__builtin__.list": list,
    }

    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in self.GLOBALS:
            raise pickle.UnpicklingError(f"it names {module}.{name}, which no Planetoid file does")
        # A class of its own each time, since a pickle can set attributes on whatever it is handed.
        found = self.GLOBALS[f"{module}.{name}"]
        return type(name, (found,), {}) if found is _Pickled else found


class Planetoid(Dataset):
    stem: ClassVar[str]

    def load(self) -> Data:
        allx, ally, tx, ty, y, lists = map(self._unpickled, ("allx", "ally", "tx", "ty", "y", "graph"))
        index = self._path("test.index")
        with reading(index.with_name(f"ind.{self.stem}.*"), "a Planetoid graph"):
            test = np.array(index.read_text().split(), np.int64)
            nodes = np.concatenate([np.arange(len(ally)), test])  # the node of each stored row
            n_nodes = len(lists)
            stored = sparse.vstack([allx, tx], format="coo")
            features = sparse.csr_array((stored.data, (nodes[stored.row], stored.col)), (n_nodes, stored.shape[1]))
            one_hot = np.vstack([ally, ty])
            labels = np.full(n_nodes, UNLABELLED)
            labels[nodes] = np.where(one_hot.any(axis=1), one_hot.argmax(axis=1), UNLABELLED)
            sources = np.repeat(list(lists), [len(targets) for targets in lists.values()])
            targets = np.fromiter(chain.from_iterable(lists.values()), np.int64)
        return Data(
            features=features,
            labels=labels,
            classes=tuple(map(str, range(one_hot.shape[1]))),
            graph=Neighbourhood.from_edges(np.stack([sources, targets]), n_nodes),
            split=Split(np.arange(len(y)), len(y) + np.arange(VALIDATION_NODES), np.sort(test)),
        )

    def _path(self, part: str) -> Path:
        name = f"{self.stem}.{part}"
        return fetch(f"planetoid/ind.{name}", f"{ADDRESS}/ind.{name}", SHA256[name])

    def _unpickled(self, part: str) -> Any:
        path = self._path(part)
        with reading(path, "a Planetoid file"), path.open("rb") as file:
            found = _Unpickler(file, encoding="latin1").load()
            return found if part == "graph" else found.array()


class Cora(Planetoid):
    """Cora: 2,708 papers in 7 topics, with 1,433 words as 0/1 features and citations as edges (Sen et al., 2008)."""

    stem: ClassVar[str] = "cora"


class CiteSeer(Planetoid):
    """CiteSeer: 3,327 papers in 6 topics, with 3,703 words; 15 have no words and no label (Sen et al., 2008)."""

    stem: ClassVar[str] = "citeseer"


class PubMed(Planetoid):
    """PubMed: 19,717 papers on 3 types of diabetes, with 500 TF-IDF weights (Sen et al., 2008)."""

    stem: ClassVar[str] = "pubmed"
