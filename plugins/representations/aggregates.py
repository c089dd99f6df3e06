"""A node described by its own edges: how many, with whom, of what size and type, and how close in time."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from itertools import product
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from imbfw.core.base.arrays import Arrays, Floats, Integers, Matrix, dense, ratio
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.edges import Edges
from imbfw.core.data.task import View
from imbfw.core.ensemble.representation import Representation, Rows
from imbfw.core.ops.threads import in_threads
from imbfw.core.reading.sheet import finder
from imbfw.plugins.representations.incidence import Groups, Incidence, blocks_of
from imbfw.plugins.representations.triangles import affordable_partners, triangles

MOST_TYPES = 8  # of one attribute, the commonest get columns of their own
MOST_RANKED_TYPES = 1000  # the others count as unseen
MOST_CROSSINGS = 32  # pairs of a type and a numeric attribute
BURSTS = (2, 3, 5, 10)
FITTED_NODES = 20_000
FAR = 1e28  # keeps sums within float32

type Statistics = Iterator[tuple[str, NDArray[Any]]]


class EdgeAggregates(Representation):
    """Counts, partners, reciprocity, triangles, time gaps, and statistics of edge attributes by direction and type.

    Only differences of times count, so that a model still holds as time moves on.
    """

    transductive: ClassVar[bool] = True
    reads_edges: ClassVar[bool] = True
    words: ClassVar[str] = "statistics of each node's edges"

    scaled: bool = True
    """Draw in the long tails and standardise each column. Its order stays, so trees find the same either way."""

    def fit(self, rows: Rows) -> Arrays:
        wanted = np.zeros(len(rows), bool)
        wanted[np.random.default_rng(0).permutation(len(rows))[:FITTED_NODES]] = True
        plan = _Plan.of(_edges_of(rows.view), affordable_partners(rows.view.edges))
        aggregator = _Aggregator(plan, rows.view, wanted)
        sample = aggregator.matrix(np.asarray).astype(np.float64)
        units = np.array([np.median(abs(column[column != 0])) if column.any() else 1 for column in sample.T])
        sample = np.arcsinh(sample / units)
        # A column that is nearly always the same must not outweigh the others where it is not.
        spreads = np.maximum(sample.std(axis=0), 0.25)
        described = json.dumps({"plan": asdict(plan), "names": aggregator.names}).encode()
        return {"json": np.frombuffer(described, np.uint8), "scaling": np.array([units, sample.mean(axis=0), spreads])}

    def transform(self, learnt: Arrays, rows: Rows) -> Matrix:
        plan, (units, means, spreads) = _Plan(**_described(learnt)["plan"]), learnt["scaling"]
        aggregator = _Aggregator(plan, rows.view, np.ones(len(rows), bool))
        return aggregator.matrix(lambda raw: (np.arcsinh(raw / units) - means) / spreads if self.scaled else raw)

    def column_names(self, learnt: Arrays) -> list[str]:
        """Such as "mean amount of incoming edges"."""
        return _described(learnt)["names"]


def _described(learnt: Arrays) -> dict[str, Any]:
    return json.loads(learnt["json"].tobytes())


def _edges_of(view: View) -> Edges:
    if view.edge_list is not None:
        return view.edge_list
    owners, others = view.edges.owners, view.edges.indices
    return Edges(np.stack([owners[one_way := owners < others], others[one_way]]))


def _values(edges: Edges) -> Matrix:
    return edges.attributes.values if edges.attributes else np.empty((edges.ends.shape[1], 0))


@dataclass(frozen=True)
class _Plan:
    """Which columns there are. It goes by names, which outlast the order and the numbering in a file."""

    directed: bool
    numbers: dict[str, bool]
    """The numeric attributes, and whether each has gaps."""
    types: dict[str, dict[str, float]]
    """For each categorical attribute, the share of each type, commonest first."""
    time: str
    period: float | None
    """How long the edges went on for, if they have times."""
    most_partners: int
    """The limit of `triangles`."""

    @classmethod
    def of(cls, edges: Edges, most_partners: int) -> "_Plan":
        numbers, types, period = {}, {}, None
        for name, (position, column) in sorted(edges.columns.items()):
            known = np.isfinite(values := dense(_values(edges)[:, [position]]).ravel())
            if column.categories is None:
                if column.kind != "date" or edges.time_column.kind == "date":  # a date counts from its edge's time
                    numbers[name] = not known.all()
                continue
            counts = np.bincount(values[known].astype(np.int64), minlength=len(column.categories))
            ranked = sorted(zip((-counts).tolist(), column.categories, strict=True))[:MOST_RANKED_TYPES]
            types[name] = {category: -count / len(values) for count, category in ranked if count}
        if edges.time is not None:
            times = edges.time[np.isfinite(edges.time)]
            period = float(np.ptp(times)) if len(times) else 0.0
        return cls(edges.directed, numbers, types, edges.time_column.name, period, most_partners)

    def check(self, edges: Edges) -> None:
        given = {name: column.categories is not None for name, (_, column) in edges.columns.items()}
        lacking = [f'the numbers "{name}"' for name in self.numbers if given.get(name) is not False]
        lacking += [f'the categories "{name}"' for name in self.types if not given.get(name)]
        lacking += [f'the times "{self.time}"'] * (self.period is not None and edges.time is None)
        lacking += ["a direction"] * (self.directed and not edges.directed)
        if lacking and edges.ends.size:
            raise ImbfwError(f"the edges lack {', '.join(lacking)}, which the model needs. Cells may be left empty.")


@dataclass(frozen=True, eq=False)
class _Side:
    """The edges of one direction at a block of nodes."""

    title: str
    groups: Groups
    partners: Integers
    numbers: dict[str, Floats]
    codes: dict[str, NDArray[np.int64]]
    """Positions in the attribute's categories; a gap comes after the last."""
    moments: NDArray[np.complex128]


class _Aggregator:
    def __init__(self, plan: _Plan, view: View, wanted: NDArray[np.bool_]) -> None:
        plan.check(edges := _edges_of(view))
        self._triangles = view.cached(
            ("triangles", plan.most_partners, plan.directed),
            lambda: triangles(view.edges, plan.most_partners, edges.ends if plan.directed else None),
        )
        self._degrees = view.edges.degrees
        self._plan, self._edges, self._nodes = plan, edges, np.flatnonzero(wanted)
        self._attributes = edges.columns
        ends = {"outgoing edges": edges.ends[0], "incoming edges": edges.ends[1]}
        ends = ends if plan.directed else {"edges": edges.ends.ravel()}
        self._counts = {title: np.bincount(nodes, minlength=len(wanted)) for title, nodes in ends.items()}
        self._incidences = dict(zip(ends, in_threads(partial(Incidence, wanted=wanted), [*ends.values()]), strict=True))
        self._ranks = {name: self._ranks_of(name) for name in plan.types}
        self.names = [name for name, _ in self._statistics(slice(0, 0))]

    def matrix(self, finish: Callable[[Floats], Floats]) -> Floats:
        found = np.empty((len(self._nodes), len(self.names)), np.float32)

        def fill(block: slice) -> None:
            found[block] = finish(np.array([values for _, values in self._statistics(block)]).T.clip(-1e38, 1e38))

        entries = np.sum(list(self._counts.values()), axis=0)[self._nodes]
        in_threads(fill, blocks_of((entries + 4) * (1 + len(self._attributes) // 8)))
        return found

    def _categories(self, name: str) -> tuple[str, ...]:
        return (self._attributes[name][1].categories or ()) if name in self._attributes else ()

    def _ranks_of(self, name: str) -> Integers:
        """For each code, its place among the types of the plan, or -1."""
        return np.array([*map(finder(list(self._plan.types[name])), self._categories(name)), -1])

    def _side(self, title: str, block: slice) -> _Side:
        edges, (groups, entries) = self._edges, self._incidences[title].of(block)
        if self._plan.directed:
            partners = edges.ends[int(title == "outgoing edges")][entries]
        else:
            end, entries = np.divmod(entries, max(edges.ends.shape[1], 1))
            partners = edges.ends[1 - end, entries]
        values = _values(edges)
        values = values.take(entries, axis=0) if isinstance(values, np.ndarray) else dense(values[entries])
        times = np.full(len(entries), np.nan) if edges.time is None else edges.time[entries]

        def attribute(name: str) -> Floats:
            if not len(entries):
                return np.empty(0)
            position, column = self._attributes[name]
            return values[:, position].astype(np.float64) - (times if column.kind == "date" else 0)

        numbers = {name: attribute(name).clip(-FAR, FAR) for name in self._plan.numbers}
        gap = {name: len(self._categories(name)) for name in self._plan.types}
        codes = {name: np.nan_to_num(attribute(name), nan=code).astype(np.int64) for name, code in gap.items()}
        return _Side(title, groups, partners, numbers, codes, groups.in_time(times))

    def _statistics(self, block: slice) -> Statistics:
        sides = [self._side(title, block) for title in self._incidences]
        yield from self._of_partners(sides, self._nodes[block])
        yield from self._of_triangles(self._nodes[block])
        for side in sides:
            yield from self._of_numbers(side)
            yield from self._of_types(side)
            yield from _of_times(side.title, side.groups, side.moments, self._plan.period)
        if self._plan.directed:
            yield from self._of_flow(*sides)

    def _of_partners(self, sides: list[_Side], nodes: Integers) -> Statistics:
        pairs = []
        for side in sides:
            groups, others = side.groups, side.partners != nodes[side.groups.nodes]
            distinct, repeats = groups[others].distinct(side.partners[others])
            pairs.append(distinct)
            partners = groups.of_packed(distinct)
            yield side.title, groups.counts
            yield f"distinct partners of {side.title}", partners.counts
            yield f"most {side.title} with one partner", partners.reduce(np.maximum, repeats)
            for title, counts in self._counts.items():
                theirs, whose = counts[side.partners], f"{title} at the other end of {side.title}"
                yield f"mean count of {whose}", groups.mean(theirs)
                yield f"fewest {whose}", groups.reduce(np.minimum, theirs)
                yield f"most {whose}", groups.reduce(np.maximum, theirs)
        yield "self-loops", groups[~others].counts // (1 if self._plan.directed else 2)
        if self._plan.directed:
            mutual = groups.of_packed(np.intersect1d(pairs[0], pairs[1], assume_unique=True)).counts
            yield "distinct partners", self._degrees[nodes]
            yield "partners in both directions", mutual
            yield "reciprocity", ratio(mutual, self._degrees[nodes])

    def _of_triangles(self, nodes: Integers) -> Statistics:
        (closed, cycles), degrees = self._triangles[:, nodes], self._degrees[nodes]
        yield "triangles", closed
        yield "clustering coefficient", ratio(closed, degrees * (degrees - 1) // 2)
        if self._plan.directed:
            yield "cycles of three", cycles

    def _of_numbers(self, side: _Side) -> Statistics:
        for name, has_gaps in self._plan.numbers.items():
            (groups, values), what = _known(side.groups, side.numbers[name]), f"{name} of {side.title}"
            yield f"total {what}", (total := groups.reduce(np.add, values))
            yield f"mean {what}", ratio(total, groups.counts)
            yield f"lowest {what}", groups.reduce(np.minimum, values)
            yield f"highest {what}", groups.reduce(np.maximum, values)
            yield f"deviation in {what}", groups.deviation(values)
            if has_gaps:
                yield (
                    f"share of {side.title} without {name}",
                    ratio(side.groups.counts - groups.counts, side.groups.counts),
                )

    def _of_types(self, side: _Side) -> Statistics:
        groups, ranks = side.groups, {name: self._ranks[name][codes] for name, codes in side.codes.items()}
        for name, shares in self._plan.types.items():
            commonness = np.array([*shares.values(), 0])[ranks[name]]
            yield f"distinct {name} of {side.title}", groups.of_packed(groups.distinct(side.codes[name])[0]).counts
            yield f"mean frequency of the {name} of {side.title}", groups.mean(commonness)
            yield f"frequency of the rarest {name} of {side.title}", groups.reduce(np.minimum, commonness, 1)
        crossings = MOST_CROSSINGS
        for rank, (name, shares) in product(range(MOST_TYPES), self._plan.types.items()):
            if rank < len(shares):
                entries, what = np.flatnonzero(ranks[name] == rank), f"{side.title} with {name} {list(shares)[rank]}"
                yield what, (typed := groups[entries]).counts
                yield f"share of {what}", ratio(typed.counts, groups.counts)
                for number in list(side.numbers)[: max(crossings, 0)]:
                    known, values = _known(typed, side.numbers[number][entries])
                    yield f"total {number} of {what}", (total := known.reduce(np.add, values))
                    yield f"mean {number} of {what}", ratio(total, known.counts)
                crossings -= len(side.numbers)

    def _of_flow(self, outgoing: _Side, incoming: _Side) -> Statistics:
        """What comes in against what goes out."""
        groups, period = outgoing.groups, self._plan.period
        yield "balance of incoming and outgoing edges", _balance(incoming.groups.counts, groups.counts)
        for name in self._plan.numbers:
            sides = [_known(side.groups, side.numbers[name]) for side in (incoming, outgoing)]
            totals = [known.reduce(np.add, values) for known, values in sides]
            means = [ratio(total, known.counts) for total, (known, _) in zip(totals, sides, strict=True)]
            yield f"balance of incoming and outgoing {name}", _balance(*totals)
            yield f"balance of mean incoming and outgoing {name}", _balance(*means)
        if period is None:
            return
        received, sent = np.concatenate([[-1], incoming.moments]), outgoing.moments
        waits = sent - received[received.searchsorted(sent, "right") - 1]
        senders, waits = Groups(sent.real.astype(np.int64), groups.size)[waits.real == 0], waits.imag[waits.real == 0]
        yield "share of outgoing edges that follow an incoming one", ratio(senders.counts, groups.counts)
        yield "shortest wait from an incoming to an outgoing edge", _shortest(senders, waits, period)
        yield "mean wait from an incoming to an outgoing edge", senders.mean(waits)
        yield from _of_times("edges", groups, np.sort(np.concatenate([received[1:], sent]), kind="stable"), period)


def _of_times(title: str, nodes: Groups, moments: NDArray[np.complex128], period: float | None) -> Statistics:
    if period is None:
        return
    groups, gaps = nodes.steps(moments, 1)
    span, deviation = groups.reduce(np.add, gaps), groups.deviation(gaps)
    yield f"time from the first to the last of {title}", span
    yield f"mean time between {title}", (mean := ratio(span, groups.counts))
    yield f"longest time between {title}", groups.reduce(np.maximum, gaps)
    yield f"burstiness of {title}", _balance(deviation, mean)  # Goh and Barabási (2008)
    for size in BURSTS:
        yield f"shortest time for {size} {title}", _shortest(*nodes.steps(moments, size - 1), period)


def _shortest(groups: Groups, durations: Floats, period: float) -> Floats:
    """What never happened counts as taking the whole period."""
    return np.minimum(groups.reduce(np.minimum, durations, period), period)


def _known(groups: Groups, values: Floats) -> tuple[Groups, Floats]:
    known = ~np.isnan(values)
    return (groups, values) if known.all() else (groups[known], values[known])


def _balance(first: NDArray[Any], second: NDArray[Any]) -> Floats:
    """From -1 to 1."""
    return ratio(first - second, abs(first) + abs(second))
