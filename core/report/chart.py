"""Lays out small charts, which the template draws as inline SVG.

A plotting library would take longer to import than a small run takes in all, and would turn users' labels into
outlines in its own fonts. Here they stay text.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

LEFT, RIGHT, TOP, BOTTOM = 58, 446, 12, 232  # the plotting area, in SVG units
MOST_CATEGORY_TICKS = 24


@dataclass(frozen=True)
class Series:
    name: str
    x: ArrayLike
    """Numbers, or positions in the chart's `categories`."""
    y: ArrayLike
    """NaN is left out."""
    style: Literal["line", "curve", "points", "bars"] = "line"
    """A curve is a line whose corners are never marked."""
    labels: Sequence[str] = ()
    """A name for each point."""
    sizes: ArrayLike | None = None
    """From 0 to 1, for each point."""
    ringed: tuple[float, float] | None = None
    """One more point, drawn as a ring in the series' colour."""


class Mark(NamedTuple):
    x: float
    y: float
    size: float  # a bar's width, or a point's radius
    label: str
    value: str


class Axis(NamedTuple):
    low: float
    high: float
    start: float
    end: float
    ticks: list[tuple[float, str]]

    def place(self, value: float) -> float:
        return round(self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start), 1)


@dataclass(frozen=True)
class Chart:
    kind: ClassVar[str] = "chart"

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    categories: Sequence[str] = ()
    y_range: tuple[float, float] | None = None
    caption: str = ""
    x_range: tuple[float, float] | None = None
    guide: tuple[float, float] | None = None
    """A dashed line across the chart, by its heights at the two ends."""

    @cached_property
    def x_axis(self) -> Axis:
        if self.categories:
            stride = math.ceil(len(self.categories) / MOST_CATEGORY_TICKS)
            ticks = [(float(index), name) for index, name in enumerate(self.categories)][::stride]
            return Axis(-0.5, len(self.categories) - 0.5, LEFT, RIGHT, ticks)
        axis = _axis(np.array(self.x_range) if self.x_range else self._values("x"), LEFT, RIGHT)
        margin = self._bar_spacing / 2 if self._bars else 0
        return axis._replace(low=axis.low - margin, high=axis.high + margin)

    @cached_property
    def y_axis(self) -> Axis:
        if self.y_range:
            return _axis(np.array(self.y_range), BOTTOM, TOP)
        values = self._values("y")
        return _axis(np.append(values, 0) if self._bars else values, BOTTOM, TOP)

    @property
    def slanted(self) -> bool:
        """Whether the names along the x axis are too long to stand upright."""
        return max(map(len, self.categories), default=0) * min(len(self.categories), MOST_CATEGORY_TICKS) > 56

    def marks(self, series: Series) -> list[Mark]:
        x, y = np.asarray(series.x, float), np.asarray(series.y, float)
        sizes = np.full(len(x), 3.0) if series.sizes is None else 3 + 11 * np.sqrt(np.asarray(series.sizes, float))
        if series.style == "bars":
            width = 0.8 * self._bar_spacing / len(self._bars)
            x = x + width * (self._bars.index(id(series)) - len(self._bars) / 2)
            sizes[:] = width * (RIGHT - LEFT) / (self.x_axis.high - self.x_axis.low)
        labels = series.labels or [""] * len(x)
        return [
            Mark(self.x_axis.place(x[at]), self.y_axis.place(y[at]), round(sizes[at], 1), labels[at], f"{y[at]:.4g}")
            for at in np.flatnonzero(np.isfinite(x) & np.isfinite(y)).tolist()
        ]

    @cached_property
    def _bars(self) -> list[int]:
        return [id(series) for series in self.series if series.style == "bars"]

    @cached_property
    def _bar_spacing(self) -> float:
        gaps = np.diff(np.unique(self._values("x")))
        return float(gaps.min()) if len(gaps) and not self.categories else 1.0

    def _values(self, axis: str) -> np.ndarray:
        values = np.concatenate([[], *(np.asarray(getattr(series, axis), float) for series in self.series)])
        return values[np.isfinite(values)]


def _axis(values: np.ndarray, start: float, end: float) -> Axis:
    """Round ticks that span the values."""
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    if math.isclose(low, high):
        low, high = low - (abs(low) or 1) / 10, high + (abs(high) or 1) / 10
    rough = (high - low) / 6
    step = next(size for factor in (1, 2, 5, 10) if (size := factor * 10 ** math.floor(math.log10(rough))) >= rough)
    if high - low >= 1 and len(values) > 2 and (values == values.round()).all():
        step = max(step, 1)
    ticks = step * np.arange(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)
    return Axis(ticks[0], ticks[-1], start, end, [(tick, f"{tick:,.8g}") for tick in ticks.tolist()])
