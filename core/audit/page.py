"""The report of an audit."""

import math
from dataclasses import replace

import numpy as np

from imbfw.core.audit import Audit
from imbfw.core.audit.classes import ClassFacts
from imbfw.core.audit.surroundings import Surroundings
from imbfw.core.audit.words import shortened
from imbfw.core.base.arrays import ratio
from imbfw.core.report.chart import Chart, Series
from imbfw.core.report.graphs import ldi_histogram
from imbfw.core.report.page import Cell, Section, Table, render_page

MOST_CLASSES = 200
MOST_MATRIX_CLASSES = 20
MOST_SUSPECTS = 15
MOST_HUBS = 10
BINS = 25


def render_audit(audit: Audit) -> str:
    findings, near = audit.findings, audit.surroundings
    sections = [
        Section("Imbalance", [audit.subject.data.description, *findings.imbalance, *_class_charts(audit)]),
        Section("Classes at risk", [*findings.at_risk, _class_table(audit)]),
        Section("What to try", [f"{number}. {text}" for number, text in enumerate(findings.advice, 1)]),
        Section("Labels", [*findings.labels, _suspects(audit)]),
        Section("Neighbours", [*findings.neighbours, *(_neighbour_blocks(audit, near) if near else [])]),
    ]
    if findings.oddities:
        sections.append(Section("All-zero and repeated rows", findings.oddities))
    return render_page(f"imbfw audit: {audit.name}", sections)


def _class_charts(audit: Audit) -> list[Chart]:
    facts, unit = audit.class_facts[::-1], audit.subject.unit
    sizes = Series("", range(len(facts)), [one.rows for one in facts], "bars")

    def points(name: str, some: list[ClassFacts]) -> Series:
        across, up = [one.ldi for one in some], [one.recall for one in some]
        return Series(
            name, across, up, "points", [one.name for one in some], [one.rows / facts[0].rows for one in some]
        )

    groups = [points("safe", [one for one in facts if not one.risks]), points("at risk", [o for o in facts if o.risks])]
    caption = "A circle for each class, larger for a larger class. To the right, its neighbours are of other classes."
    charts = [Chart("Class sizes", "class", f"{unit}s", [sizes], [one.name for one in facts])]
    if audit.surroundings:
        charts.append(Chart("Which classes are missed", "mean LDI", "recall", groups, y_range=(0, 1), caption=caption))
    return charts


def _class_table(audit: Audit) -> Table:
    def shaded(value: float, text: str, shade: float) -> Cell:
        return Cell("–") if math.isnan(value) else Cell(text, shade)

    unit = audit.subject.unit
    facts = sorted(audit.class_facts, key=lambda one: not one.risks)
    rows: list[list[str | Cell]] = [
        [
            shortened(one.name),
            "yes" if one.risks else "",
            f"{shortened(one.taken_for)} ({one.taken_share:.0%})" if one.taken_for else "",
            f"{one.rows:,}",
            Cell(f"{one.recall:.0%}", 1 - one.recall),
            shaded(one.ldi, f"{one.ldi:.2f}", one.ldi),
            shaded(one.ldi, f"{one.bad_hub_share:.0%}", one.bad_hub_share),
            Cell(f"{one.flagged:,}", one.flagged / one.rows),
        ]
        for one in facts[:MOST_CLASSES]
    ]
    header = ["class", "at risk", "most often taken for", f"{unit}s", "recall", "LDI", "bad hubs", "probably wrong"]
    caption = (
        f"Darker is worse. Recall is the share of a class that a model finds, each {unit} held out in "
        "turn, and those that are probably wrong aside. LDI is 0 when all neighbours share the label, and 1 when all "
        "have one other. Bad hubs is the share of the class's neighbours that are bad hubs of other classes."
    )
    more = f" The first {MOST_CLASSES} of {len(facts):,} classes." if len(facts) > MOST_CLASSES else ""
    return Table("", header, rows, caption + more, text_columns=3)


def _suspects(audit: Audit) -> Table:
    rows: list[list[str | Cell]] = [
        [*map(shortened, row[:3]), row.reason, Cell(f"{row.suspicion:.2f}", row.suspicion, row.flagged)]
        for row in audit.ranking.most_suspect(MOST_SUSPECTS)
    ]
    caption = "Suspicion is roughly the chance that the label is wrong; bold is above a half. rows.csv ranks them all."
    return Table("The most suspect labels", ["id", "label", "suggested", "reason", "suspicion"], rows, caption, 4)


def _neighbour_blocks(audit: Audit, near: Surroundings) -> list[Chart | Table]:
    subject, unit = audit.subject, audit.subject.unit
    width = math.ceil((near.occurrences.max() + 1) / BINS)
    counts = np.bincount(near.occurrences // width)
    bars = [Series("", np.arange(len(counts)) * width, counts, "bars")]
    title = "How often a row is a neighbour" if near.search else "Degrees"
    blocks: list[Chart | Table] = [
        replace(ldi_histogram(near.ldi), title=f"Labelled {unit}s by LDI", y_label=f"{unit}s"),
        Chart(title, "occurrences" if near.search else "neighbours", f"{unit}s", bars, caption="Hubs are far right."),
    ]
    if len(near.bad_hubs):
        hubs = [
            [
                shortened(subject.data.row_ids[near.rows[at]]),
                shortened(subject.classes[near.labels[at]]),
                f"{near.occurrences[at]:,}",
                f"{near.bad_occurrences[at]:,}",
            ]
            for at in near.bad_hubs[:MOST_HUBS]
        ]
        header = ["id", "label", "a neighbour of", "of other classes"]
        blocks.append(Table("The worst bad hubs", header, hubs, text_columns=2))
    if len(subject.classes) <= MOST_MATRIX_CLASSES:
        names = list(map(shortened, subject.classes))
        shares = ratio(near.between, near.between.sum(axis=1, keepdims=True))
        rows: list[list[str | Cell]] = [
            [name, *(Cell(f"{share:.0%}", share) for share in row)] for name, row in zip(names, shares, strict=True)
        ]
        blocks.append(Table("Whose neighbours are whose", ["class ↓ its neighbours →", *names], rows))
    return blocks
