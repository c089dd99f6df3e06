"""The ranking of rows, each with its reason in words."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from imbfw.core.audit.subject import Subject
from imbfw.core.audit.surroundings import Surroundings
from imbfw.core.audit.verdicts import Verdicts
from imbfw.core.audit.words import counted, quoted
from imbfw.core.base.arrays import Integers, blocks

TINY_CLASS = 3


class Row(NamedTuple):
    id: object
    label: str
    suggested: str
    suspicion: float
    flagged: bool
    reason: str
    ldi: float | None
    occurrences: int | None
    bad_occurrences: int | None


@dataclass(frozen=True, eq=False)
class Ranking:
    subject: Subject
    verdicts: Verdicts
    near: Surroundings | None

    @cached_property
    def order(self) -> Integers:
        """Most suspect first, and the unlabelled last."""
        return np.lexsort((self.subject.labels < 0, -self.verdicts.suspicion))

    def __iter__(self) -> Iterator[Row]:
        for some in blocks(len(self.order), len(self.subject.classes) + 100, 2**22):
            yield from self._described(self.order[some])

    def most_suspect(self, count: int) -> list[Row]:
        return [row for row in self._described(self.order[:count]) if row.label]

    def _described(self, rows: Integers) -> Iterator[Row]:
        subject, verdicts = self.subject, self.verdicts
        names, quotes = (*subject.classes, ""), list(map(quoted, subject.classes))
        columns = (subject.data.row_ids, subject.labels, verdicts.suggested, verdicts.suspicion, verdicts.confidence)
        cells = zip(rows.tolist(), *(column[rows].tolist() for column in columns), strict=True)
        for (row, name, label, suggested, suspicion, confidence), flagged, near in zip(
            cells, verdicts.flagged[rows].tolist(), self._near(rows), strict=True
        ):
            reasons = [self._oddities[row]] if row in self._oddities else []
            if label < 0:
                reasons.append(f"has no label; looks like {quotes[suggested]} ({confidence:.0%})")
            elif suggested != label:
                reasons.append(f"looks like {quotes[suggested]} ({confidence:.0%})")
            if near and (suggested != label or flagged):
                reasons.append(self._neighbours(near, quotes[suggested]))
            if label >= 0 and subject.sizes[label] <= TINY_CLASS:
                reasons.append(f"its class has only {counted(subject.sizes[label], subject.unit)}, too few to judge by")
            if near and near.is_bad_hub and row not in self._oddities:
                reasons.append(f"a bad hub: a neighbour of {near.bad:,} {subject.unit}s of other classes")
            measures = (None if label < 0 else round(near.ldi, 3), near.occurrences, near.bad) if near else (None,) * 3
            reason = "; ".join(reasons) or "fits its label"
            yield Row(name, names[label], names[suggested], float(f"{suspicion:.7g}"), flagged, reason, *measures)

    def _neighbours(self, near: "_Near", suggested: str) -> str:
        if self.near and self.near.search:
            among = " in a sample" if self.near.sampled else ""
            return (
                f"of its {near.listed} nearest rows{among}, {near.own} share its label and {near.other} are {suggested}"
            )
        if not near.listed:
            return "it has no labelled neighbour"
        own = "" if np.isnan(near.ldi) else f"{near.own:,} share its label and "
        return f"of its {counted(near.listed, 'labelled neighbour')}, {own}{near.other:,} are {suggested}"

    def _near(self, rows: Integers) -> list["_Near | None"]:
        if (near := self.near) is None:
            return [None] * len(rows)
        at = np.minimum(np.searchsorted(near.rows, rows), len(near.rows) - 1)
        columns = (
            near.around[at].sum(axis=1),
            near.around[at, self.subject.labels[rows]],
            near.around[at, self.verdicts.suggested[rows]],
            near.ldi[at],
            near.occurrences[at],
            near.bad_occurrences[at],
            np.isin(at, near.bad_hubs),
        )
        found = map(_Near._make, zip(*(column.tolist() for column in columns), strict=True))
        return [one if studied else None for one, studied in zip(found, near.rows[at] == rows, strict=True)]

    @cached_property
    def _oddities(self) -> dict[int, str]:
        subject = self.subject
        found = dict.fromkeys(subject.zero_rows.tolist(), f"all-zero {subject.unit}: every feature is 0")
        for group, conflicting in zip(subject.repeats, subject.conflicting, strict=True):
            first = quoted(subject.data.row_ids[group[0]])
            text = f"repeated {subject.unit}: one of {len(group):,} with the same features, the first of them {first}"
            found.update(dict.fromkeys(group.tolist(), text + ", and their labels differ" * bool(conflicting)))
        return found


class _Near(NamedTuple):
    listed: int
    own: int
    other: int
    ldi: float
    occurrences: int
    bad: int
    is_bad_hub: bool
