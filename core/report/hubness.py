"""Who a table's hubs are, which classes they come from, and what they do to their neighbours."""

import numpy as np

from imbfw.core.base.arrays import Integers, ratio
from imbfw.core.base.errors import ImbfwError
from imbfw.core.evaluation.results import Results
from imbfw.core.evaluation.sweep import value_text
from imbfw.core.neighbours import degenerate, measures
from imbfw.core.neighbours.measures import POINT_TYPES
from imbfw.core.neighbours.occurrences import Occurrences
from imbfw.core.neighbours.settings import NeighbourSearch
from imbfw.core.neighbours.survey import HIGH_SKEWNESS, LOW_SKEWNESS, NEIGHBOURS, Survey, clear_bad_hubs, hubness_level
from imbfw.core.report.chart import Chart, Series
from imbfw.core.report.hubness_outcomes import gain_charts, roc_section, type_precision
from imbfw.core.report.hubness_study import MOST_ROWS_IF_SLOW, Study
from imbfw.core.report.page import Cell, Section, Table
from imbfw.core.report.tallies import group_means

TITLE = "Hubness"
MOST_CLASSES = 20
MOST_BARS = 60
MOST_NAMED_ROWS = 10
MEASURES = {
    "skewness": "skewness",
    "largest_occurrence": "largest N",
    "bad_occurrence_rate": "bad occ.",
    "hub_occurrence": "hub occ.",
    "anti_hub_occurrence": "anti-hub occ.",
    "robin_hood": "Robin Hood",
    "atkinson": "Atkinson",
    "gini": "Gini",
}


def hubness_section(results: Results, dataset: str) -> Section:
    study = Study(results, dataset)
    try:
        return Section(TITLE, [*_recalls(study), *_figures(study), roc_section(study)])
    except ImbfwError as error:  # precomputed lists may be too short
        return Section(TITLE, [f"Hubness is not shown: {error}", roc_section(study)])


def _figures(study: Study) -> list[str | Table | Chart]:
    found, classes = study.occurrences, _shown_classes(study)
    names = [study.data.classes[label] for label in classes]
    types = (measures.point_types(found)[:, None] == np.array(POINT_TYPES)).argmax(axis=1)
    degenerate, notes = _degenerate_rows(study)
    return [
        _introduction(study),
        *degenerate,
        _measures(study),
        _distribution(found, study.search.n_neighbors),
        _largest_hubs(study, notes),
        _hubs_by_class(found, classes, names),
        _bad_hubness_by_size(study),
        _class_to_class(found, classes, names),
        _point_types(found, types, classes, names),
        _type_occurrences(found, types),
        type_precision(study, types),
        *gain_charts(study, classes),
    ]


def _shown_classes(study: Study) -> Integers:
    """Rarest first. Of many, the rarest and the largest."""
    sizes = study.part.class_sizes
    order = np.argsort(study.data.class_sizes, kind="stable")
    order = order[sizes[order] > 0]
    return order if len(order) <= MOST_CLASSES else np.r_[order[: MOST_CLASSES // 2], order[-MOST_CLASSES // 2 :]]


def _recalls(study: Study) -> list[str]:
    lines = []
    for method in study.results.methods_of(study.dataset):
        infos = [unit.info for unit in study.results.units_of(study.dataset, method)]
        if recalls := [info["recall"] for info in infos if isinstance(info.get("recall"), float)]:
            lines.append(f"{method} searched approximately, with a recall of {np.mean(recalls):.3f} on a sample.")
    return lines


def _introduction(study: Study) -> str:
    search, skewness = study.search, measures.skewness(study.occurrences.total)
    level = hubness_level(skewness)
    n_rows, n_labelled = len(study.part), len(study.data.labelled)
    rows = "all labelled rows" if n_rows == n_labelled else f"a random {n_rows:,} of the {n_labelled:,} labelled rows"
    many = np.count_nonzero(study.part.class_sizes) > MOST_CLASSES
    return (
        f"Hubness is {level}, with a skewness of {skewness:.2f}. N is the number of rows that have a row among their "
        f"{search.n_neighbors} nearest ({search.metric}, scale: {search.scale}), and an occurrence is bad if their "
        f"labels differ. It is counted after the run, over {rows}; no method saw it."
        + (
            f" Figures by class show the {MOST_CLASSES // 2} rarest and the {MOST_CLASSES // 2} largest."
            if many
            else ""
        )
    )


def _degenerate_rows(study: Study) -> tuple[list[str], dict[int, str]]:
    """Paragraphs, and a note for each such row that is among the largest hubs."""
    if study.search.metric == "precomputed":
        return [], {}
    found, features = study.occurrences, study.view.features
    zeros, groups, lines = degenerate.zero_rows(features), degenerate.repeated_rows(features), []
    if len(zeros):
        ids = ", ".join(map(str, study.data.row_ids[zeros[:MOST_NAMED_ROWS]]))
        places = study.places(zeros)
        share = found.total[places[places >= 0]].sum() / found.total.sum()
        lines.append(
            f"All-zero rows: {len(zeros):,} (id {ids}{', …' if len(zeros) > MOST_NAMED_ROWS else ''}). They fill "
            f"{share:.1%} of the places in the lists. Such rows often come from a failed export; mend or remove them."
        )
    copies = np.zeros(len(study.data), np.int64)
    if groups:
        sizes = [len(group) for group in groups]
        copies[np.concatenate(groups)] = np.repeat(sizes, sizes)
        lines.append(
            f"Repeated rows: {sum(sizes):,}, in {len(groups):,} groups, the largest of {sizes[0]:,}. Ties go to the "
            "first copies, which can make those look like hubs."
        )
    largest = study.rows[measures.hubs(found.total)[:MOST_NAMED_ROWS]]
    notes = {row: f"one of {copies[row]:,} copies" for row in largest.tolist() if copies[row]}
    return lines, notes | dict.fromkeys(np.intersect1d(largest, zeros).tolist(), "all zero")


def _measures(study: Study) -> Table:
    """Under the plain distance, and where that is quick, after each reduction that the run uses on it."""
    search, found = study.search, {"none": study.occurrences}
    for trial in study.trials if len(study.part) <= MOST_ROWS_IF_SLOW else ():
        method = trial.method
        if (
            isinstance(method, NeighbourSearch)
            and method.plain_key == search.plain_key
            and method.reducer
            and (name := value_text(method.reducer)) not in found
        ):
            at_same_k = method.model_copy(update={"n_neighbors": search.n_neighbors})
            found[name] = Survey(study.part, at_same_k).occurrences
    rows = []
    for reduction, occurrences in found.items():
        values = map(measures.summary(occurrences).__getitem__, MEASURES)
        rows.append([reduction, *(f"{value:,}" if isinstance(value, int) else f"{value:.3f}" for value in values)])
    caption = (
        f"A skewness up to {LOW_SKEWNESS} is low, and from {HIGH_SKEWNESS} high. "
        f"The classes' relative imbalance is {measures.relative_imbalance(study.part.labels):.2f}."
    )
    return Table("Measures", ["reduction", *MEASURES.values()], rows, caption)


def _distribution(found: Occurrences, k: int) -> Chart:
    cap = min(int(found.total.max()), 8 * k)
    width = cap // MOST_BARS + 1
    counts = np.bincount(np.minimum(found.total, cap) // width)
    caption = f"The mean is {k}. A long tail to the right is hubness."
    if cap < found.total.max():
        caption += f" The last bar has all rows from there to {found.total.max():,}."
    bars = Series("", width * np.arange(len(counts)), counts, "bars")
    return Chart("The k-occurrence distribution", "N", "rows", [bars], caption=caption)


def _largest_hubs(study: Study, notes: dict[int, str]) -> Table:
    found, data, body = study.occurrences, study.data, []
    for place in measures.hubs(found.total)[:MOST_NAMED_ROWS]:
        row = study.rows[place]
        words = str(data.row_ids[row]), data.classes[data.labels[row]], notes.get(row, "")
        body.append([*words, f"{found.total[place]:,}", f"{found.bad[place]:,.0f}"])
    return Table("The largest hubs", ["id", "class", "", "N", "bad"], body, text_columns=3)


def _hubs_by_class(found: Occurrences, classes: Integers, names: list[str]) -> Chart:
    kinds = {
        "all rows": np.arange(len(found.labels)),
        "hubs": measures.hubs(found.total),
        "bad hubs": clear_bad_hubs(found.bad),
        "anti-hubs": np.flatnonzero(found.total <= found.total[measures.anti_hubs(found.total)].max(initial=-1)),
    }
    series = []
    for kind, rows in kinds.items():
        shares = np.bincount(found.labels[rows], minlength=found.n_classes)[classes] / max(len(rows), 1)
        series.append(Series(f"{kind} ({len(rows):,})", range(len(classes)), shares, "bars"))
    caption = (
        "Hubs are more than two deviations above the mean in N, and bad hubs in bad occurrences, of which they have at "
        f"least {NEIGHBOURS}. Anti-hubs are as many rows of the lowest N, and those that tie with them. "
        "Rarest class first."
    )
    return Chart("Hubs by class", "class", "share", series, names, caption=caption)


def _bad_hubness_by_size(study: Study) -> Chart:
    present = np.flatnonzero(study.part.class_sizes)
    sizes = study.data.class_sizes[present] / study.data.class_sizes.max()
    bad = measures.class_bad_hubness(study.occurrences)[present]
    varies = len(present) > 2 and np.ptp(sizes) and np.ptp(bad)
    caption = f"Their correlation is {np.corrcoef(sizes, bad)[0, 1]:.2f}." if varies else ""
    points = Series("", sizes, bad, "points", [study.data.classes[label] for label in present])
    return Chart(
        "Bad hubness and class size",
        "class size, relative to the largest",
        "mean bad occurrences",
        [points],
        caption=caption,
    )


def _class_to_class(found: Occurrences, classes: Integers, names: list[str]) -> Table:
    shares = measures.class_to_class(found)[np.ix_(classes, classes)]
    rows: list[list[str | Cell]] = [
        [name, *(Cell(f"{share:.2f}", share) for share in row)] for name, row in zip(names, shares, strict=True)
    ]
    caption = "Of a class's occurrences, the share that falls in each class's lists. Off the diagonal they are bad."
    return Table("Class-to-class hubness", ["neighbour ↓ in lists of →", *names], rows, caption)


def _point_types(found: Occurrences, types: Integers, classes: Integers, names: list[str]) -> Table:
    shape = (found.n_classes, len(POINT_TYPES))
    cells = found.labels * shape[1] + types
    counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    shares = ratio(counts, counts.sum(axis=1, keepdims=True))
    total, bad = (group_means(cells, values, counts.size).reshape(shape) for values in (found.total, found.bad))

    def cell(at: tuple[int, int]) -> Cell:
        return Cell(f"{shares[at]:.0%} · {total[at]:.1f} · {bad[at]:.1f}", shares[at]) if counts[at] else Cell("–")

    rows: list[list[str | Cell]] = [
        [name, *(cell((label, kind)) for kind in range(shape[1]))] for label, name in zip(classes, names, strict=True)
    ]
    caption = (
        "Share of the class · mean N · mean bad occurrences. Of a row's 5 nearest, 4 or 5 share its label if it is "
        "safe, 2 or 3 if borderline, 1 if rare, and none if it is an outlier."
    )
    return Table("Point types by class", ["class", *POINT_TYPES], rows, caption)


def _type_occurrences(found: Occurrences, types: Integers) -> Chart:
    series = [
        Series(name, range(len(POINT_TYPES)), group_means(types, values, len(POINT_TYPES)), "bars")
        for name, values in [("all", found.total), ("bad", found.bad)]
    ]
    return Chart("Hubness by point type", "type", "mean occurrences", series, POINT_TYPES)
