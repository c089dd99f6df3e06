"""Holds any protocol's splits to the data's time and groups, keeps copies apart, and says what that cost."""

import numpy as np

from imbfw.core.base.arrays import Integers
from imbfw.core.base.errors import ImbfwError
from imbfw.core.components.protocol import Protocol
from imbfw.core.data.dataset import UNLABELLED, Data, Split

PARTS = ("training", "validation", "test")
ADVICE = 'Mend the split, use the protocol "holdout", or remove the data set\'s setting `{}`.'


def check_split(split: Split, data: Data) -> None:
    rows = _used(split)
    if not len(split.train) or not len(split.test):
        raise ImbfwError(
            f"the protocol leaves no training or no test rows out of {len(data.labelled)} labelled ones."
            + shortage(data)
        )
    if np.bincount(rows).max() > 1 or (data.labels[rows] == UNLABELLED).any():
        raise ImbfwError("the protocol's parts overlap or hold unlabelled rows.")
    parts = [(name, rows) for name, rows in zip(PARTS, vars(split).values(), strict=True) if len(rows)]
    for position, (later_name, later) in enumerate(parts):
        for name, earlier in parts[:position]:
            if data.time is not None:
                last, first = earlier[data.time[earlier].argmax()], later[data.time[later].argmin()]
                if not data.time[last] < data.time[first]:
                    raise ImbfwError(
                        f"the {later_name} part must be later than the {name} part, and its row {data.row_ids[first]} "
                        f"is not later than row {data.row_ids[last]}. {ADVICE.format('time')}"
                    )
            if data.groups is not None and len(shared := later[np.isin(data.groups[later], data.groups[earlier])]):
                other = earlier[data.groups[earlier] == data.groups[shared[0]]][0]
                raise ImbfwError(
                    f"rows {data.row_ids[other]} and {data.row_ids[shared[0]]} are of one group, and lie in the {name} "
                    f"and the {later_name} part. {ADVICE.format('group')}"
                )


def shortage(data: Data) -> str:
    """The likely cause of an empty part, as a sentence to append."""
    roles = {"time": data.time, "group": data.groups}
    counts = {role: len(np.unique(values[data.labelled])) for role, values in roles.items() if values is not None}
    found = [f"{count:,} different {role}{'s' * (count != 1)}" for role, count in counts.items()]
    return f" They have {' and '.join(found)}, which no split may cut through." if found else ""


def without_seen_copies(split: Split, data: Data, protocol: Protocol) -> Split:
    """Less the copies of an earlier part's rows. Parts that come with the data stay whole, as others report on them."""
    copies = protocol.copies_in(data)
    if copies is None or (data.split is not None and np.isin(split.test, data.split.test).all()):
        return split
    validation = _unseen(split.validation, split.train, copies)
    test = _unseen(split.test, _used(Split(split.train, validation, validation[:0])), copies)
    if not len(test):
        raise ImbfwError('each test row is a copy of a row that is trained on. Use the protocol "holdout".')
    return Split(split.train, validation, test)


def account(splits: list[Split], data: Data, protocol: Protocol) -> str:
    """Sentences on what kept the parts of one repeat's splits apart, if anything did."""
    sentences, count = [], len(data.labelled)
    if data.time is not None:
        rolling = f", in {len(splits)} folds that roll forward" * (len(splits) > 1)
        sentences.append(f"Test rows are later than training rows{rolling}.")
        if undated := np.isnan(data.time[data.labelled]).sum():
            sentences.append(f"Labelled rows without a time are in no part: {undated:,}.")
        if data.structural_features:
            sentences.append("Features derived from the whole graph would show later edges, so they are not used.")
    if data.groups is not None:
        sentences.append("No group lies in two parts.")
    if data.time is not None and data.groups is not None:
        lost, where = count - undated - len(_used(splits[-1])), " of the last fold" * (len(splits) > 1)
        sentences.append(f"To keep both, {lost:,} of {count:,} labelled rows are left out{where}.")
    if (copies := protocol.copies_in(data)) is not None:
        repeats = count - len(np.unique(copies[data.labelled]))
        test = without_seen_copies(splits[0], data, protocol).test
        if seen := len(test) - len(_unseen(test, splits[0].train, copies)):
            sentences.append(
                f"In the data's own split, test rows that copy a training row flatter the scores: {seen:,}."
            )
        elif repeats:
            what = "1 row is a copy of another" if repeats == 1 else f"{repeats:,} rows are copies of others"
            sentences.append(f"{what}. No row is tested against its own copy.")
    return " ".join(sentences)


def _used(split: Split) -> Integers:
    return np.concatenate([split.train, split.validation, split.test]).astype(np.int64)


def _unseen(rows: Integers, seen: Integers, copies: Integers) -> Integers:
    return rows[np.isin(copies[rows], copies[seen], invert=True)] if len(rows) else rows
