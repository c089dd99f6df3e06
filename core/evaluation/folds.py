"""Cuts a data set into what methods may see. This is the one place where labels pass from `Data` to a `Task`."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise

import numpy as np

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.seeds import generator
from imbfw.core.components.protocol import Protocol
from imbfw.core.data.copies import merged, with_copies_grouped
from imbfw.core.data.dataset import Data, Split
from imbfw.core.data.task import LabelledPart, Part, Task, View
from imbfw.core.evaluation.separation import account, check_split, shortage, without_seen_copies
from imbfw.core.reading.encoding import Encoding, needs_encoding


@dataclass(frozen=True, eq=False)
class Fold:
    """One split, ready for any method."""

    repeat: int
    number: int
    train: LabelledPart
    validation: LabelledPart | None
    test: Part
    classes: Integers
    """The data set's classes that occur in training. Methods number them from 0 and learn of no other."""
    weights: Floats | None = None
    """Of the training rows."""

    def task(self, seed: int = 0, device: str = "cpu") -> Task:
        return Task(self.train, self.validation, seed, device, self.weights)

    @property
    def test_rows(self) -> Integers:
        """Positions in the data set."""
        return self.test.view.ids[self.test.rows]

    def mislabelled(self, rate: float, seed: int, name: str) -> "Fold":
        """Each training and validation label flipped to another class with the chance `rate`."""
        if not rate:
            return self
        rng = generator(seed, name, "mislabel", self.repeat, self.number)

        def flipped(part: LabelledPart) -> Integers:
            shifts = (rng.random(len(part)) < rate) * rng.integers(1, part.n_classes, len(part))
            return (part.labels + shifts) % part.n_classes

        labels = flipped(self.train)
        present = _occurring(labels)  # flipping can empty a small class
        validation = self.validation and _labelled(self.validation.unlabelled, flipped(self.validation), present)
        train = _labelled(self.train.unlabelled, labels, present)
        return replace(self, train=train, validation=validation or None, classes=self.classes[present])


def folds(
    data: Data,
    protocol: Protocol,
    seed: int,
    name: str,
    whole: View | None = None,
    only: Collection[tuple[int, int]] | None = None,
) -> Iterator[Fold]:
    """The folds of the data set called `name`, before any mislabelling: all, or `only` some (repeat, fold)."""
    if data.structural_features and protocol.setting != "transductive":
        raise ImbfwError('its features are derived from the whole graph, so it needs setting = "transductive".')
    if protocol.misalign and data.graph is None:
        raise ImbfwError("misalign moves a graph's nodes under its edges, and this is a table.")
    if data.structural_features and data.time is not None:  # they would show later edges
        data, whole = replace(data, features=np.ones((len(data), 1))), None
    encode = needs_encoding(data)
    whole = whole or data.view()
    if data.time is None and (copies := protocol.copies_in(data)) is not None:
        whole = whole.cached("copies", partial(replace, whole, groups=merged(data.groups, copies)))
    for repeat in range(protocol.repeats) if only is None else sorted({repeat for repeat, _ in only}):
        if protocol.misalign and data.graph is not None:
            order = generator(seed, name, "misalign", repeat).permutation(len(data))
            moved = data.edge_list and data.edge_list.among(order, len(data))
            whole = replace(whole, graph=data.graph.induced(order), edge_list=moved)
        splits = chain(_splits(data, protocol, seed, name, repeat), [None])
        for number, (split, following) in enumerate(pairwise(splits)):
            if split is None or (only is not None and (repeat, number) not in only):
                continue
            check_split(split, data)
            split = without_seen_copies(split, data, protocol)
            view = Encoding.fit(data, split.train).view(data, whole) if encode else whole
            if view.graph is not None and (edges := protocol.edges(view.graph, data, split)) is not view.graph:
                view = view.on_graph(edges)
            fold = cut(data, split, view, protocol.setting, repeat, number)
            yield fold if data.time is None else _in_its_time(fold, data, protocol, is_last=following is None)


def split_note(data: Data, protocol: Protocol, seed: int, name: str) -> str:
    """What a user should know of how time, groups and copies shaped the folds."""
    if data.time is None and data.groups is None and protocol.copies_in(data) is None:
        return ""
    return account(list(_splits(data, protocol, seed, name, 0)), data, protocol)


def cut(data: Data, split: Split, view: View, setting: str = "transductive", repeat: int = 0, number: int = 0) -> Fold:
    def part(rows: Integers, alone: bool) -> Part:
        return Part.whole(view.restricted(rows)) if alone else Part(view, rows)

    classes = _occurring(data.labels[split.train])
    if len(classes) < 2:
        found = f'a single class, "{data.classes[classes[0]]}"' if len(classes) else "no labelled row"
        raise ImbfwError(f"the training part has {found}. At least two classes are needed.")
    train = _labelled(part(split.train, setting != "transductive"), data.labels[split.train], classes)
    validation = None
    if len(split.validation):
        validation = _labelled(part(split.validation, setting == "inductive"), data.labels[split.validation], classes)
    weights = None if data.weights is None else data.weights[split.train]
    return Fold(repeat, number, train, validation or None, part(split.test, setting == "inductive"), classes, weights)


def _splits(data: Data, protocol: Protocol, seed: int, name: str, repeat: int) -> Iterator[Split]:
    splits = iter(protocol.splits(data, generator(seed, name, "split", repeat)))
    if (first := next(splits, None)) is None:
        raise ImbfwError(f"the protocol gave no split of the {len(data.labelled):,} labelled rows.{shortage(data)}")
    return chain([first], splits)


def _in_its_time(fold: Fold, data: Data, protocol: Protocol, is_last: bool) -> Fold:
    """No part sees a row or an edge that is later than itself, but for the last test part, which sees them all."""
    train, validation = fold.train.in_its_time(), fold.validation and fold.validation.in_its_time()
    if protocol.copies == "together":  # found afresh, since later rows must have no say in the inner splits
        train = replace(train, view=with_copies_grouped(train.view, data))
    return replace(fold, train=train, validation=validation, test=fold.test if is_last else fold.test.in_its_time())


def _occurring(labels: Integers) -> Integers:
    return np.flatnonzero(np.bincount(labels))


def _labelled(part: Part, labels: Integers, classes: Integers) -> LabelledPart:
    """Labels renumbered as positions in `classes`. Rows of any other class go, since nothing could predict them."""
    if labels.max() <= classes[-1] == len(classes) - 1:  # as a rule, no class is missing
        return part.with_labels(labels, len(classes))
    known = np.isin(labels, classes)
    part = part if known.all() else Part(part.view, part.rows[known])
    return part.with_labels(np.searchsorted(classes, labels[known]), len(classes))
