from abc import abstractmethod
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from imbfw.core.base.arrays import Integers
from imbfw.core.base.errors import ImbfwError, suggestion
from imbfw.core.base.seeds import generator
from imbfw.core.components.dataset import Dataset
from imbfw.core.data.dataset import UNLABELLED, Data, Split


class Tabular(Dataset):
    """A table, whose classes can be undersampled at random. If it has a split, only its training part is."""

    ratio: float | None = Field(default=None, ge=1)
    """Undersample so that the sizes fall geometrically, from the largest class, kept whole, to 1 / ratio of it."""
    majority_share: float | None = Field(default=None, gt=0, lt=1)
    """Undersample all classes but the largest alike, until that has this share of the rows."""
    class_sizes: tuple[NonNegativeInt, ...] | dict[str, NonNegativeInt] | None = None
    """Undersample to these sizes: a list with one for each class, in order, or a table of class = size. 0 drops one."""
    sample_seed: NonNegativeInt = 0
    """Decides which rows undersampling keeps."""
    train_rows: PositiveInt | None = None
    """For the protocol `given`: this many rows from the top are the training part, and the others the test part."""

    @model_validator(mode="after")
    def _one_way_to_undersample(self) -> Self:
        if len(self._ways) > 1:
            raise ImbfwError(f"has both `{self._ways[0]}` and `{self._ways[1]}`. Give one of them.")
        return self

    @property
    def _ways(self) -> list[str]:
        return [key for key in ("ratio", "majority_share", "class_sizes") if getattr(self, key) is not None]

    @abstractmethod
    def whole(self) -> Data:
        """Every row."""

    def load(self) -> Data:
        data = self.whole()
        if self.train_rows is not None:
            if self.train_rows >= len(data):
                raise ImbfwError(f"train_rows must leave some of the {len(data):,} rows for testing. Lower it.")
            data = replace(data, split=Split(*np.split(np.arange(len(data)), [self.train_rows] * 2)))
        return self._undersampled(data) if self._ways else data

    def _undersampled(self, data: Data) -> Data:
        pool = data.labelled if data.split is None else np.intersect1d(data.labelled, data.split.train)
        sizes = np.bincount(data.labels[pool], minlength=len(data.classes))
        wanted = self._skewed(sizes) if self.class_sizes is None else self._given(sizes, data.classes)
        if np.count_nonzero(wanted) < 2:
            raise ImbfwError("undersampling must leave rows in at least two classes.")
        kept = (data.labels == UNLABELLED) | (wanted[data.labels] > 0)
        for label, name in enumerate(data.classes):
            if wanted[label] > sizes[label]:
                raise ImbfwError(
                    f'class_sizes asks for {wanted[label]:,} rows of "{name}", which has {sizes[label]:,}.'
                )
            rows = generator(self.sample_seed, "undersample", name).permutation(pool[data.labels[pool] == label])
            kept[rows[wanted[label] :]] = False
        renumbered = np.cumsum(kept) - 1
        return replace(
            data,
            features=data.features[kept],
            labels=data.labels[kept],
            ids=data.row_ids[kept],
            index=None if data.index is None else data.index[kept],
            weights=None if data.weights is None else data.weights[kept],
            time=None if data.time is None else data.time[kept],
            groups=None if data.groups is None else data.groups[kept],
            split=data.split and Split(*(renumbered[part[kept[part]]] for part in vars(data.split).values())),
            notes=(*data.notes, f"Undersampled from {len(data):,} rows{', in the training part' * bool(data.split)}."),
        )

    def _given(self, sizes: Integers, classes: tuple[str, ...]) -> Integers:
        wanted = sizes.copy()
        if isinstance(self.class_sizes, dict):
            for name, size in self.class_sizes.items():
                if name not in classes:
                    raise ImbfwError(f'class_sizes names "{name}", which is no class. {suggestion(name, classes)}')
                wanted[classes.index(name)] = size
        elif (given := len(self.class_sizes or ())) != (present := np.count_nonzero(sizes)):
            raise ImbfwError(f"class_sizes has {given} sizes for {present} classes. Give one for each.")
        else:
            wanted[sizes > 0] = np.array(self.class_sizes)
        return wanted

    def _skewed(self, sizes: Integers) -> Integers:
        """Classes keep their order by size, and at least one row. One that is already small enough stays whole."""
        order = np.argsort(-sizes, kind="stable")[: max(1, np.count_nonzero(sizes))]
        largest, wanted = int(sizes[order[0]]), np.zeros(len(sizes))
        if self.majority_share is None:
            wanted[order] = largest * np.geomspace(1, 1 / (self.ratio or 1), len(order))
        elif largest > self.majority_share * sizes.sum():
            raise ImbfwError(f"the largest class has {largest / sizes.sum():.1%} of the rows. Raise `majority_share`.")
        else:
            wanted = sizes * largest * (1 / self.majority_share - 1) / max(1, int(sizes.sum()) - largest)
            wanted[order[0]] = largest
        return np.minimum(np.maximum(1, np.round(wanted)), sizes).astype(np.int64)
