"""Notices new data that is far from a model's own: a column gone missing, other units, or a flood of one class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np
from scipy.special import bdtrc

from imbfw.core.base.arrays import Arrays, Floats, Integers, Matrix, dense
from imbfw.core.base.seeds import generator
from imbfw.core.data.dataset import spelled
from imbfw.core.data.task import Part, View
from imbfw.core.reading.encoding import Encoding
from imbfw.core.reading.source import quoted

PREFIX = "profile."
ROWS_SAMPLED, CELLS_SAMPLED, FEWEST_SAMPLED = 2_000, 1_000_000, 200
MOST_COLUMNS = 5_000  # of a wider table, those with most values are watched
COLUMNS_NAMED = 5
SIGNIFICANCE = 1e-4  # for all columns together
FEWEST_ROWS = 5
MORE_MISSING = 0.5  # the share of all rows by which gaps must have grown
QUANTILES = np.array([0.02, 0.15, 0.5, 0.85, 0.98])
# A median may move by the first factor if it leaves the outer quantiles, and by the second if it leaves the inner.
FACTORS = 1.25, 8
TIMES_THE_USUAL = 3


class DriftWarning(UserWarning):
    """New data is far from the data that a model was fitted on, so its predictions may be poor."""


@dataclass(frozen=True, eq=False)
class Profile:
    """A sample of the fitted data, in figures."""

    numbers: Integers
    """The watched columns of numbers, as positions among the cells."""
    gaps: Floats
    """The share of gaps in each of those, and then in each column of categories, allowing for chance."""
    quantiles: Floats
    """[quantiles, numbers] of the absolute values other than 0. NaN for dates, which are bound to move on."""
    counts: Integers
    """The values behind the quantiles."""
    shares: Floats
    """Of the rows that have each class or are predicted to, whichever is more."""

    @classmethod
    def of(cls, encoding: Encoding, sample: Part, labels: Integers, predicted: Integers) -> "Profile":
        """`sample` holds some `sampled` rows, and `predicted` their predicted classes."""
        cells, plain = (
            _cells(sample.view, sample.rows),
            np.delete(np.arange(len(encoding.cell_positions)), _coded(encoding)),
        )
        filled = dense((cells != 0).sum(axis=0))[plain]
        numbers = plain[np.sort(np.argsort(-filled, kind="stable")[:MOST_COLUMNS])]
        gaps, sizes = _measured(encoding, cells, numbers)
        quantiles, counts = _quantiles(sizes)
        quantiles[:, [encoding.kinds.get(position) == "date" for position in encoding.cell_positions[numbers]]] = np.nan
        given = np.bincount(labels)
        shares = np.maximum(given / len(labels), _at_most(np.bincount(predicted, minlength=len(given)), len(predicted)))
        return cls(numbers, _at_most(gaps, len(sample)), quantiles, counts, shares)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Profile | None":
        return cls(*(arrays[PREFIX + field.name] for field in fields(cls))) if PREFIX + "gaps" in arrays else None

    @property
    def arrays(self) -> Arrays:
        return {PREFIX + name: array for name, array in vars(self).items()}

    def far_columns(self, encoding: Encoding, view: View, rows: Integers) -> list[str]:
        """A sentence for each column that is far from the fitted data's in these rows of the view."""
        sample = _cells(view, sampled(rows, len(encoding.cell_positions) or 1))
        n_rows, level = sample.shape[0], SIGNIFICANCE / max(len(self.gaps), 1)
        if n_rows < FEWEST_ROWS:
            return []
        gaps, sizes = _measured(encoding, sample, self.numbers)
        positions = [*encoding.cell_positions[self.numbers].tolist(), *encoding.categories]
        faults = {}
        grown = (gaps >= n_rows * (self.gaps + MORE_MISSING)) | (gaps == n_rows)
        for index in np.flatnonzero(grown & (_chance(gaps, n_rows, self.gaps) < level)).tolist():
            what = "missing" if index < len(self.numbers) else "missing, or a category that the model never saw,"
            faults[positions[index]] = f"is {what} in {gaps[index] / n_rows:.0%} of the rows."
        quantiles, counts = _quantiles(sizes)
        now, before = quantiles[2], self.quantiles[2]
        for edge, factor in enumerate(FACTORS):
            low, high = self.quantiles[[edge, -1 - edge]]
            outside = np.maximum((sizes < low).sum(axis=0), (sizes > high).sum(axis=0))
            usual = QUANTILES[edge] + np.sqrt(QUANTILES[edge] / (self.counts + 1)) + 1 / (self.counts + 1)
            moved = (np.maximum(now / before, before / now) >= factor) & (2 * outside > counts)
            for index in np.flatnonzero(moved & (_chance(outside, counts, usual) < level)).tolist():
                faults[positions[index]] = (
                    f"has values of about {now[index]:.3g}, and the model was fitted on about {before[index]:.3g}. "
                    "Is it in other units?"
                )
        names = [quoted(encoding.names[position]) if encoding.names else position for position in sorted(faults)]
        sentences = [f"Column {name} {faults[position]}" for name, position in zip(names, sorted(faults), strict=True)]
        if others := len(sentences[COLUMNS_NAMED:]):
            sentences[COLUMNS_NAMED:] = [f"{others:,} more of the columns are far from the data that was fitted on."]
        return sentences

    def floods(self, classes: Sequence[object], predicted: Integers) -> Iterator[str]:
        """A sentence for each class that is predicted many times as often as usual."""
        counts, n_rows = np.bincount(predicted, minlength=len(classes)), len(predicted)
        many = counts >= np.maximum(TIMES_THE_USUAL * self.shares * n_rows, 2 * FEWEST_ROWS)
        unlikely = _chance(counts, n_rows, self.shares) < SIGNIFICANCE / len(classes)
        for label in np.flatnonzero(many & unlikely).tolist():
            yield (
                f"{counts[label] / n_rows:.1%} of the rows are predicted as {quoted(spelled(classes[label]))}, against "
                f"at most about {self.shares[label]:.1%} of those that the model was fitted on."
            )


def sampled(rows: Integers, width: int) -> Integers:
    count = np.clip(CELLS_SAMPLED // min(width, MOST_COLUMNS), FEWEST_SAMPLED, ROWS_SAMPLED)
    return np.sort(generator(0, "profile").choice(rows, min(count, len(rows)), replace=False))


def _cells(view: View, rows: Integers) -> Matrix:
    assert view.cells is not None
    return view.cells.values[rows]


def _coded(encoding: Encoding) -> Integers:
    """Where the categories are among the cells."""
    return np.searchsorted(encoding.cell_positions, list(encoding.categories))


def _measured(encoding: Encoding, cells: Matrix, numbers: Integers) -> tuple[Integers, Floats]:
    """Each watched column's count of gaps, and the numbers' absolute values with NaN for gaps and zeros."""
    values = dense(cells[:, np.concatenate([numbers, _coded(encoding)])])
    sizes = np.abs(values[:, : len(numbers)])
    return np.isnan(values).sum(axis=0), np.where(sizes == 0, np.nan, sizes)


def _quantiles(sizes: Floats) -> tuple[Floats, Integers]:
    counts = np.count_nonzero(~np.isnan(sizes), axis=0)
    places = np.rint(QUANTILES[:, None] * np.maximum(counts - 1, 0)).astype(np.int64)
    return np.take_along_axis(np.sort(sizes, axis=0), places, axis=0).astype(np.float64), counts


def _at_most(counts: Integers, total: int) -> Floats:
    """A share that may lie behind a count in a sample."""
    return np.minimum((counts + np.sqrt(counts) + 1) / total, 1)


def _chance(counts: Integers, totals: Integers | int, shares: Floats) -> Floats:
    """Of at least these counts."""
    return bdtrc(counts - 1, totals, np.minimum(shares, 1))
