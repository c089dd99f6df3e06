"""How each class fares, and why some are at risk."""

from dataclasses import dataclass

import numpy as np

from imbfw.core.audit.subject import Subject
from imbfw.core.audit.surroundings import Surroundings
from imbfw.core.audit.verdicts import Verdicts
from imbfw.core.audit.words import counted, quoted
from imbfw.core.base.arrays import ratio
from imbfw.core.evaluation.metrics import confusion

FEW_ROWS = 10
LOW_RECALL = 0.7
FAR_BELOW = 0.15  # the median class's recall
RARE = 0.2  # of the largest class
OVERLAP = 0.1
HIGH_LDI = 0.4
MANY_BAD_HUBS = 0.15
MANY_FLAGGED = 0.2


@dataclass(frozen=True)
class ClassFacts:
    name: str
    rows: int
    share: float
    recall: float
    """Of models that never saw the row, on the rows that are not flagged."""
    taken_for: str
    """The class that its missed rows are most often given, if any is missed."""
    taken_share: float
    ldi: float
    bad_hub_share: float
    """Of its neighbours."""
    flagged: int
    risks: tuple[str, ...]
    """Why it is at risk; empty if it is not."""


def class_facts(subject: Subject, verdicts: Verdicts, near: Surroundings | None) -> list[ClassFacts]:
    """Rarest first."""
    labels, sizes, unit, n_classes = subject.labels, subject.sizes, subject.unit, len(subject.classes)
    trusted = (labels >= 0) & ~verdicts.flagged & ~np.isnan(verdicts.confidence)
    matrix = confusion(labels[trusted], verdicts.suggested[trusted], n_classes)
    given = ratio(matrix, matrix.sum(axis=1, keepdims=True))
    recalls = given.diagonal().copy()
    np.fill_diagonal(given, 0)
    flagged = np.bincount(labels[verdicts.flagged], minlength=n_classes)
    unknown = np.full(n_classes, np.nan)
    ldis, hub_shares = (near.class_means(near.ldi), near.bad_hub_shares) if near else (unknown, unknown)
    low = max(LOW_RECALL, np.median(recalls) - FAR_BELOW)

    def facts(label: int) -> ClassFacts:
        size, rival = int(sizes[label]), int(given[label].argmax())
        taken, mislabelled = float(given[label, rival]), flagged[label] >= MANY_FLAGGED * size
        causes = [
            (size < FEW_ROWS, f"it has only {counted(size, unit)}"),
            (FEW_ROWS <= size <= RARE * sizes.max(), f"it is outnumbered {sizes.max() / size:,.0f} to 1"),
            (
                taken >= OVERLAP and size >= FEW_ROWS,
                f"it overlaps with {quoted(subject.classes[rival])}, which takes {taken:.0%} of it",
            ),
            (ldis[label] >= HIGH_LDI, f"many of its neighbours are of other classes (LDI {ldis[label]:.2f})"),
            (
                hub_shares[label] >= MANY_BAD_HUBS,
                f"bad hubs of other classes are {hub_shares[label]:.0%} of its neighbours",
            ),
            (mislabelled, f"{flagged[label] / size:.0%} of its labels are probably wrong"),
        ]
        risks: tuple[str, ...] = ()
        if size < FEW_ROWS or recalls[label] < low or mislabelled:
            risks = tuple(cause for holds, cause in causes if holds) or ("its misses spread over many classes",)
        return ClassFacts(
            name=subject.classes[label],
            rows=size,
            share=size / int(sizes.sum()),
            recall=float(recalls[label]),
            taken_for=subject.classes[rival] if taken else "",
            taken_share=taken,
            ldi=float(ldis[label]),
            bad_hub_share=float(hub_shares[label]),
            flagged=int(flagged[label]),
            risks=risks,
        )

    return [facts(label) for label in np.argsort(sizes, kind="stable").tolist()]
