"""The co-author and co-purchase graphs of Shchur et al. (2018)."""

from typing import ClassVar

from imbfw.core.components.dataset import Dataset
from imbfw.core.data.dataset import Data
from imbfw.core.reading.load import read_graph
from imbfw.core.reading.settings import Reading
from imbfw.plugins.datasets.download import fetch

ADDRESS = "https://github.com/shchur/gnn-benchmark/raw/master/data/npz"


class GNNBenchmark(Dataset):
    file: ClassVar[str]

    def load(self) -> Data:
        return read_graph(fetch(f"npz/{self.file}", f"{ADDRESS}/{self.file}"), None, Reading())


class CoauthorCS(GNNBenchmark):
    """Coauthor CS: 18,333 authors in 15 fields, with counts of 6,805 keywords (Shchur et al., 2018)."""

    file: ClassVar[str] = "ms_academic_cs.npz"


class AmazonPhoto(GNNBenchmark):
    """Amazon Photo: 7,650 goods in 8 categories, joined if bought together, with 745 words (McAuley et al., 2015)."""

    file: ClassVar[str] = "amazon_electronics_photo.npz"


class AmazonComputers(GNNBenchmark):
    """Amazon Computers: 13,752 goods in 10 categories, with 767 words from reviews (McAuley et al., 2015)."""

    file: ClassVar[str] = "amazon_electronics_computers.npz"
