"""The audit in plain words, for the terminal and the report alike."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from imbfw.core.audit.classes import FEW_ROWS, HIGH_LDI, MANY_BAD_HUBS, OVERLAP
from imbfw.core.audit.surroundings import Surroundings
from imbfw.core.audit.words import counted, listed, quoted
from imbfw.core.neighbours.survey import HIGH_SKEWNESS, LOW_SKEWNESS, NEIGHBOURS, hubness_level

if TYPE_CHECKING:
    from imbfw.core.audit.result import Audit

IMBALANCE = ((1.5, "balanced"), (4, "mildly imbalanced"), (20, "imbalanced"), (np.inf, "severely imbalanced"))
MOST_AT_RISK = 8
METRICS = {"cosine": "cosine", "euclidean": "Euclidean", "manhattan": "Manhattan"}
SCALES = {"none": "unscaled", "standard": "standardised", "minmax": "min-max scaled", "tfidf": "tf-idf"}


class Findings(NamedTuple):
    """Sentences on each topic."""

    imbalance: list[str]
    at_risk: list[str]
    neighbours: list[str]
    labels: list[str]
    oddities: list[str]
    advice: list[str]

    def by_heading(self) -> dict[str, list[str]]:
        headings = ("Imbalance", "Classes at risk", "Neighbours", "Labels", "All-zero and repeated rows", "What to try")
        return {heading: sentences for heading, sentences in zip(headings, self, strict=True) if sentences}

    @classmethod
    def of(cls, audit: "Audit") -> "Findings":
        return cls(*(topic(audit) for topic in (_imbalance, _at_risk, _neighbours, _labels, _oddities, _advice)))


def _imbalance(audit: "Audit") -> list[str]:
    rarest, largest, unit = audit.class_facts[0], audit.class_facts[-1], audit.subject.unit
    ratio = largest.rows / rarest.rows
    degree = next(words for bound, words in IMBALANCE if ratio < bound)
    if ratio == 1:
        return [f"The classes are balanced: each has {counted(rarest.rows, unit)}."]
    return [
        f"The classes are {degree}, with a ratio of {ratio:,.{int(ratio < 10)}f} to 1: {quoted(largest.name)} has "
        f"{counted(largest.rows, unit)} ({_share(largest.share)}), and {quoted(rarest.name)} has {rarest.rows:,} "
        f"({_share(rarest.share)})."
    ]


def _at_risk(audit: "Audit") -> list[str]:
    risky = sorted((one for one in audit.class_facts if one.risks), key=lambda one: one.recall)
    if not risky:
        return [f"None: a model finds at least {min(one.recall for one in audit.class_facts):.0%} of every class."]
    lines = [f"{quoted(one.name)} (a model finds {one.recall:.0%}): {'; '.join(one.risks)}." for one in risky]
    more = [f"And {len(risky) - MOST_AT_RISK:,} more, which the report lists."] if len(risky) > MOST_AT_RISK else []
    return lines[:MOST_AT_RISK] + more


def _neighbours(audit: "Audit") -> list[str]:
    if (near := audit.surroundings) is None:
        return ["There are too few distinct rows to study their neighbours."]
    unit, total = audit.subject.unit, near.between.sum()
    if not total:
        return ["No edge joins two labelled nodes, so LDI and bad hubs cannot be measured."]
    agree, chance = _agreement(near)
    mean_ldi = f"the mean label difference index (LDI; 0 is best, 1 worst) is {np.nanmean(near.ldi):.2f}"
    if near.search is None:
        lines = [f"{agree:.0%} of the edges join nodes of one class ({chance:.0%} would by chance), and {mean_ldi}."]
        if isolated := np.count_nonzero(near.lists.degrees == 0):
            lines.append(f"Nodes without any edge: {isolated:,}.")
    else:
        sample = f", in a random sample of {len(near.rows):,} rows" if near.sampled else ""
        level = hubness_level(near.skewness)
        lines = [
            f"Neighbours are purest by {METRICS[near.search.metric]} distance on "
            f"{SCALES[near.search.scale]} features{sample}. {agree:.0%} of a row's {NEIGHBOURS} nearest share its "
            f"label ({chance:.0%} would by chance), and {mean_ldi}.",
            f"Hubness is {level} (skewness {near.skewness:.1f}): one row is a neighbour of "
            f"{near.occurrences.max():,} others, and {np.mean(near.occurrences == 0):.0%} are nobody's neighbour.",
        ]
    if len(near.bad_hubs):
        worst, share = near.bad_hubs[0], near.bad_occurrences[near.bad_hubs].sum() / near.bad_occurrences.sum()
        lines.append(
            f"{share:.0%} of the neighbours of a different class come from {counted(len(near.bad_hubs), 'bad hub')}. "
            f"The worst, {quoted(audit.subject.data.row_ids[near.rows[worst]])}, is a neighbour of "
            f"{near.bad_occurrences[worst]:,} {unit}s of other classes."
        )
    return lines


def _labels(audit: "Audit") -> list[str]:
    labels, verdicts, unit = audit.subject.labels, audit.verdicts, audit.subject.unit
    labelled, flagged = labels >= 0, int(verdicts.flagged.sum())
    disputed = int((labelled & (verdicts.suggested != labels) & ~verdicts.flagged).sum())
    lines = ["No label is clearly wrong."]
    if flagged:
        share = _share(flagged / labelled.sum())
        lines = [f"{counted(flagged, 'label is', 'labels are')} probably wrong ({share})."]
    if disputed:
        lines[0] += (
            f" For {counted(disputed, f'more {unit}' if flagged else unit)} another class fits better, but overlap "
            "between the classes could explain that."
        )
    if unlabelled := int((~labelled).sum()):
        lines.append(f"rows.csv also suggests a label for {counted(unlabelled, f'unlabelled {unit}')}.")
    return lines


def _oddities(audit: "Audit") -> list[str]:
    subject, unit, lines = audit.subject, audit.subject.unit, []
    if len(zero := subject.zero_rows):
        some = listed([quoted(name) for name in subject.data.row_ids[zero[:3]]])
        such = "such as " if len(zero) > 3 else ""
        lines.append(f"{counted(len(zero), f'{unit} is', f'{unit}s are')} all-zero: {such}{some}.")
    if repeats := subject.repeats:
        copies, differ = sum(map(len, repeats)) - len(repeats), int(subject.conflicting.sum())
        lines.append(
            f"{counted(copies, f'{unit} repeats', f'{unit}s repeat')} the features of an earlier one, in "
            f"{counted(len(repeats), 'group')} of {'up to ' * (len(repeats) > 1)}{len(repeats[0]):,}. "
            + (f"The labels differ within {counted(differ, 'group')}." if differ else "Their labels agree.")
        )
    if lines and subject.data.graph is None:
        lines.append("All-zero rows and later copies are left out of the neighbour measures, which they would distort.")
    return lines


def _advice(audit: "Audit") -> list[str]:
    subject, near, facts = audit.subject, audit.surroundings, audit.class_facts
    risky, flagged, advice = [one for one in facts if one.risks], int(audit.verdicts.flagged.sum()), []
    if flagged:
        advice.append(f"Review the {counted(flagged, f'flagged {subject.unit}')} at the top of rows.csv, one by one.")
    if subject.repeats and subject.data.graph is None:
        advice.append("Drop accidental copies before you split the data, or a test row's twin will flatter the scores.")
    if len(subject.zero_rows):
        advice.append(f"Check whether the all-zero {subject.unit}s lost their values on the way.")
    if tiny := [quoted(one.name) for one in facts if one.rows < FEW_ROWS]:
        advice.append(f"Label more {subject.unit}s of {listed(tiny)}, or merge what is only another spelling.")
    if overlapping := [one for one in risky if one.taken_share >= OVERLAP and one.rows >= FEW_ROWS]:
        worst = max(overlapping, key=lambda one: one.taken_share)
        advice.append(f"Look for a feature that tells {quoted(worst.name)} from {quoted(worst.taken_for)}.")
    if near and near.search:
        has_bad_hubs = any(one.bad_hub_share >= MANY_BAD_HUBS for one in risky)
        if near.skewness >= (LOW_SKEWNESS if has_bad_hubs else HIGH_SKEWNESS):
            advice.append(
                f'If you search or vote by neighbours, reduce hubness: the method "knn" with scale = '
                f'"{near.search.scale}", metric = "{near.search.metric}", reduction = "nicdm" and voter = "nhbnn".'
            )
    elif near and near.between.any():
        agree, chance = _agreement(near)
        if agree - chance < 0.2 * (1 - chance):
            advice.append('The edges seldom join like nodes. Compare a model without them: backbone = "mlp".')
        elif any(one.ldi >= HIGH_LDI for one in risky):
            advice.append('Give nodes of high LDI more weight in training: the method "gbbn" with sampler = "w3".')
    judging = ", and judge it by macro-F1 or balanced accuracy" if facts[-1].rows >= 1.5 * facts[0].rows else ""
    return [*advice, f'Train the method "auto" (`imbfw init` writes a pipeline){judging}.']


def _agreement(near: Surroundings) -> tuple[float, float]:
    """The share of neighbours that have the same label, and what it would be by chance."""
    shares = near.between / near.between.sum()
    return float(shares.trace()), float(shares.sum(axis=0) @ shares.sum(axis=1))


def _share(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 else f"{100 * share:.1g}%" if share >= 1e-6 else "under 0.0001%"
