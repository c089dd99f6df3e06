"""The blocks of data with text: its other columns, its n-grams and its embeddings."""

from typing import ClassVar, Literal, get_args

import numpy as np
from pydantic import Field
from scipy import sparse

from imbfw.core.base.arrays import Arrays, Matrix, dense
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.columns import Blocks
from imbfw.core.ensemble.representation import Representation, Rows

Block = Literal["columns", "words", "characters", "pairs", "embeddings"]

MOST_DENSE_COLUMNS = 1000


class TextBlocks(Representation):
    """Some blocks of data with text, side by side. They are scaled already."""

    weights: dict[Block, float] = Field(default=dict.fromkeys(get_args(Block), 1.0), min_length=1)
    """A factor for each block to use, of `columns`, `words`, `characters`, `pairs` and `embeddings`."""

    @property
    def words(self) -> str:
        return "the text" if self.weights.keys() - {"columns"} else "the columns beside the text"

    def transform(self, learnt: Arrays, rows: Rows) -> Matrix:
        """Dense unless it is wide or has n-grams. Data without text is all `columns`."""
        features = sparse.csr_array(rows.features, dtype=np.float32)
        blocks, factors = _blocks(rows), np.zeros(features.shape[1], np.float32)
        for block, weight in self.weights.items():
            factors[getattr(blocks, block)] = weight
        if not factors.any():
            raise ImbfwError(f"the data has no {' or '.join(self.weights)}. Give the representation another block.")
        if not (factors == 1).all():
            features = features[:, np.flatnonzero(factors)]
            features.data *= factors[factors != 0][features.indices]
        is_wide = (
            self.weights.keys() & {"words", "characters", "pairs"}
            or np.count_nonzero(factors[blocks.columns]) > MOST_DENSE_COLUMNS
        )
        return features if is_wide else dense(features)


class CommonWords(Representation):
    """The columns beside the text and its commonest word n-grams, few enough for trees."""

    words: ClassVar[str] = "the columns and common words"

    count: int = Field(default=1000, ge=1)
    """How many n-grams. Of the other columns too, it keeps no more than this."""

    def fit(self, rows: Rows) -> Arrays:
        features, blocks = sparse.csr_array(rows.features), _blocks(rows)
        held_by, positions = np.bincount(features.indices, minlength=features.shape[1]), np.arange(features.shape[1])
        kept = [positions[block][np.argsort(-held_by[block], kind="stable")[: self.count]] for block in blocks[:2]]
        return {"kept": np.sort(np.concatenate(kept))}

    def transform(self, learnt: Arrays, rows: Rows) -> Matrix:
        return dense(rows.features[:, learnt["kept"]]).astype(np.float32, copy=False)


def _blocks(rows: Rows) -> Blocks:
    return rows.view.blocks or Blocks(slice(None), *[slice(0)] * 4)
