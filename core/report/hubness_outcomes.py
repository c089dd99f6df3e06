"""Where among a table's rows each method is right: by point type, beside hubs, and along ROC curves."""

import numpy as np

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.neighbours import measures
from imbfw.core.neighbours.survey import clear_bad_hubs
from imbfw.core.report.chart import Chart, Series
from imbfw.core.report.hubness_study import Study
from imbfw.core.report.page import Section
from imbfw.core.report.tallies import group_means, outcomes

MOST_CURVES = 12
MOST_SCORES = 20_000  # of each side of a curve
CURVE_LEVELS = np.linspace(0, 1, 33) ** 2  # closer where false positives are few


def type_precision(study: Study, types: Integers) -> Chart:
    series = []
    for trial in study.trials:
        rows, right = outcomes(study.results, study.dataset, trial.title)
        places = study.places(rows)
        shares = group_means(types[places[places >= 0]], right[places >= 0], len(measures.POINT_TYPES))
        series.append(Series(trial.title, range(len(shares)), shares, "bars"))
    caption = "The share of test predictions for rows of each type that were right."
    return Chart("Precision by point type", "type", "precision", series, measures.POINT_TYPES, (0, 1), caption)


def gain_charts(study: Study, classes: Integers) -> list[Chart]:
    """Each method's gain over plain kNN, among the rows that have a hub of each class in their list."""
    found, gains = study.occurrences, _gains(study)
    owners, listed = found.neighbours.owners, found.neighbours.indices
    charts = []
    for kind, hubs in [("hubs", measures.hubs(found.total)), ("bad hubs", clear_bad_hubs(found.bad))]:
        entries = np.flatnonzero(np.isin(listed, hubs))
        of_hub, series = found.labels[listed[entries]], []
        for method, tallies in gains.items():
            gained, tested = (np.bincount(of_hub, tally[owners[entries]], found.n_classes) for tally in tallies)
            gained, tested = (np.append(tally.sum(), tally[classes]) for tally in (gained, tested))
            series.append(Series(method, range(len(tested)), 100 * gained / np.where(tested, tested, np.nan), "bars"))
        caption = (
            f"Among the reverse neighbours of {kind}, the rows that list one: accuracy, less that of a plain vote "
            f"of the {study.search.n_neighbors} nearest on the same splits."
        )
        names = ["all", *(study.data.classes[label] for label in classes)]
        if len(entries):
            charts.append(
                Chart(f"Gain over kNN beside {kind}", "class of the hub", "points", series, names, None, caption)
            )
    return charts


def roc_section(study: Study) -> Section:
    data = study.data
    classes = [label for label in np.argsort(data.class_sizes, kind="stable") if data.class_sizes[label]]
    curves: dict[int, list[Series]] = {label: [] for label in classes[:MOST_CURVES]}
    for trial in study.trials:
        units = study.results.units_of(study.dataset, trial.title)
        labels = data.labels[np.concatenate([unit.rows for unit in units])]
        for label, series in curves.items():
            scores, inside = np.concatenate([unit.probabilities[:, label] for unit in units]), labels == label
            if inside.any() and not inside.all():
                false, true, area = roc(scores[inside], scores[~inside])
                series.append(Series(f"{trial.title} ({area:.3f})", false, true))
    charts = [
        Chart(data.classes[label], "false positive rate", "true positive rate", series, (), (0, 1), _area(series))
        for label, series in curves.items()
        if series
    ]
    more = f" The {MOST_CURVES} rarest classes." if len(classes) > MOST_CURVES else ""
    text = f"Each class against the rest, rarest first, over all test rows. In brackets, the area (AUC).{more}"
    return Section("ROC curves", [text, *charts], folded=len(charts) > 4)


def roc(positives: Floats, negatives: Floats) -> tuple[Floats, Floats, float]:
    """False and true positive rates at a few thresholds, and the area under the whole curve."""
    positives, negatives = (np.sort(side[:: len(side) // MOST_SCORES + 1]) for side in (positives, negatives))
    area = sum(np.searchsorted(negatives, positives, side).mean() for side in ("left", "right")) / (2 * len(negatives))
    picked = [negatives[::-1][(CURVE_LEVELS * (len(negatives) - 1)).astype(int)]]
    picked.append(positives[(np.sqrt(CURVE_LEVELS) * (len(positives) - 1)).astype(int)])
    thresholds = np.unique(np.concatenate(picked))[::-1]

    def rates(scores: Floats) -> Floats:
        """Above each threshold and then at it, since a tie is a straight stretch of the curve."""
        below = np.column_stack([np.searchsorted(scores, thresholds, "right"), np.searchsorted(scores, thresholds)])
        return 1 - below.ravel() / len(scores)

    return rates(negatives), rates(positives), float(area)


def _area(series: list[Series]) -> str:
    """A lone curve has no legend."""
    return series[0].name if len(series) == 1 else ""


def _gains(study: Study) -> dict[str, Floats]:
    """[2, rows of the part]: how many more times a method was right than plain kNN, and how often both were asked."""
    plain, labels = study.plain_knn(), study.data.labels
    gains: dict[str, Floats] = {}
    for trial in study.trials:
        gains[trial.title] = tallies = np.zeros((2, len(study.part)))
        for unit in study.results.units_of(study.dataset, trial.title):
            if unit.key[2:] in plain:
                asked, theirs = plain[unit.key[2:]]
                rows, ours = unit.rows[asked], unit.predicted[asked]
                tallies[0, study.places(rows)] += (ours == labels[rows]).astype(int) - (theirs == labels[rows])
                tallies[1, study.places(rows)] += 1
    return gains
