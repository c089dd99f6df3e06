"""Recall by class and confusion matrices."""

import numpy as np

from imbfw.core.base.arrays import Integers, ratio
from imbfw.core.evaluation import metrics
from imbfw.core.evaluation.results import Results
from imbfw.core.report.page import Cell, Section, Table

MOST_MATRIX_CLASSES = 25
MOST_TABLE_CLASSES = 100
MOST_MISTAKES = 15


def recall_table(results: Results, dataset: str) -> Table:
    data = results.data[dataset]
    shown = [index for index in np.argsort(data.class_sizes, kind="stable") if data.class_sizes[index]]
    matrices = {method: results.confusion(dataset, method) for method in results.methods_of(dataset)}
    rates = {method: metrics.per_class(matrix) for method, matrix in matrices.items()}

    def cell(method: str, index: int) -> Cell:
        recall, precision = rates[method]["recall"][index], rates[method]["precision"][index]
        return Cell(f"{recall:.2f} / {precision:.2f}", recall) if matrices[method][index].any() else Cell("–")

    # The longer of the two lists goes down the page.
    names = [f"{data.classes[index]} ({data.class_sizes[index]:,})" for index in shown[:MOST_TABLE_CLASSES]]
    grid = [[cell(method, index) for method in matrices] for index in shown[:MOST_TABLE_CLASSES]]
    header, leads = ["class (rows)", *matrices], names
    if len(matrices) > len(names):
        header, leads, grid = ["method", *names], list(matrices), [list(row) for row in zip(*grid, strict=True)]
    caption = "Rarest class first, over all test rows; darker is higher recall. classes.csv has every class."
    return Table("Recall / precision by class", header, [[a, *b] for a, b in zip(leads, grid, strict=True)], caption)


def confusion_section(results: Results, dataset: str) -> Section:
    classes = results.data[dataset].classes
    show = _matrix if len(classes) <= MOST_MATRIX_CLASSES else _commonest_mistakes
    tables = [show(method, results.confusion(dataset, method), classes) for method in results.methods_of(dataset)]
    return Section("Confusion matrices", tables, folded=len(tables) > 6)


def _matrix(method: str, matrix: Integers, classes: tuple[str, ...]) -> Table:
    shares = ratio(matrix, matrix.sum(axis=1, keepdims=True))
    rows: list[list[str | Cell]] = [
        [name, *(Cell(f"{count:,}", share) for count, share in zip(counts, row_shares, strict=True))]
        for name, counts, row_shares in zip(classes, matrix, shares, strict=True)
    ]
    return Table(method, ["true ↓ predicted →", *classes], rows)


def _commonest_mistakes(method: str, matrix: Integers, classes: tuple[str, ...]) -> Table:
    true, predicted = np.nonzero(matrix - np.diag(matrix.diagonal()))
    commonest = np.argsort(-matrix[true, predicted], kind="stable")[:MOST_MISTAKES]
    rows = [[classes[true[at]], classes[predicted[at]], f"{matrix[true[at], predicted[at]]:,}"] for at in commonest]
    return Table(f"{method}: commonest mistakes", ["true", "predicted", "rows"], rows, text_columns=2)
