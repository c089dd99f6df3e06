"""Matches the ends of edges with the rows of a node table: by id, and by position only where there are no ids."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from imbfw.core.base.arrays import Integers
from imbfw.core.base.errors import ImbfwError
from imbfw.core.reading.ids import canonical_id
from imbfw.core.reading.kinds import NEARLY_ALL, has_id_name, has_index_name, mostly_distinct_integers
from imbfw.core.reading.numbers import is_number
from imbfw.core.reading.settings import Reading
from imbfw.core.reading.sheet import Sheet, Text
from imbfw.core.reading.source import quoted

SAMPLED_EDGES = 1000
BY_POSITION = "If the edges name positions, set count_from = 0 or count_from = 1."


def find_id_column(sheet: Sheet, edges: Any, taken: set[int], settings: Reading) -> int | None:
    """The column that a list of edges refers to, or else one called "id" that tells the rows apart.

    A graph's nodes without either go by their frame's index, which is then added as a column.
    """
    if isinstance(edges, EdgeList) and settings.count_from is None:
        found = column_of_ids(sheet, edges.sample(), taken)
    else:
        names = [] if sheet.matrix else sheet.names or []
        called = (position for position, name in enumerate(names) if name.lower() == "id" and position not in taken)
        found = next((position for position in called if sheet.text(position).n_distinct == len(sheet)), None)
    needs_ids = isinstance(edges, EdgeList) or (edges is not None and not sheet.matrix)
    if found is None and needs_ids and has_own_index(sheet.index):
        sheet.append("id", Text.of_array(sheet.index.to_numpy(object)))
        return sheet.roles["id"]
    return found


def has_own_index(index: Any) -> bool:
    """Whether a pandas index says more than each row's position."""
    return index is not None and index.is_unique and not np.array_equal(index.to_numpy(), np.arange(len(index)))


def column_of_ids(nodes: Sheet, names: Any, taken: set[int]) -> int | None:
    """The column that holds the most of `names`. One that is named as an id counts even if it holds none."""
    if nodes.matrix:
        return None
    named_so = [position for position in range(nodes.width) if has_id_name(nodes, position)]
    ranks: dict[int, tuple[int, bool, bool, bool]] = {}
    for position in dict.fromkeys([*named_so, *mostly_distinct_integers(nodes), *nodes.texts, *nodes.open_marks]):
        if position not in named_so and max(ranks.values(), default=()) >= (len(names), True, False, True):
            break  # no other column can outrank that one
        needed = len(nodes) / 2 + 0.5 if position in named_so else NEARLY_ALL * len(nodes)
        if position not in taken and (ids := nodes.text(position)).n_distinct >= needed:
            held = int(np.count_nonzero(positions_in(ids.arrow, names) >= 0))
            if position in named_so or 2 * held > len(names):
                is_called_id = bool(nodes.names and nodes.names[position].lower() == "id")
                ranks[position] = held, not has_index_name(nodes, position), is_called_id, position in named_so
    if has_own_index(nodes.index) and not any(2 * rank[0] > len(names) for rank in ranks.values()):
        return None
    best = [position for position, rank in ranks.items() if rank == max(ranks.values())]
    rivals = [
        one for one in best[1:] if ranks[one][0] and list(nodes.text(one).cells()) != list(nodes.text(best[0]).cells())
    ]
    if rivals:
        raise ImbfwError(
            f"{nodes.source}: the edges may refer to {nodes.title(best[0])} or to {nodes.title(rivals[0])}. "
            "Set `id` to one of them."
        )
    return best[0] if best else None


class Matched(NamedTuple):
    ends: Any
    """(2, E) positions among the nodes."""
    note: str = ""
    start: int = 0
    """The source's row of the first edge."""
    known: Any = None
    """If some edges name an unknown id, whether each names none."""


@dataclass(frozen=True, eq=False)
class Pairs:
    """A (2, E) array of numbers. They are positions from 0, as in PyG, unless they can only be the nodes' ids."""

    source: str
    ends: Any

    def positions(self, nodes: Sheet, id_column: int | None, settings: Reading) -> Matched:
        if settings.count_from is not None or id_column is None:
            return Matched(self.ends - settings.count_from if settings.count_from else self.ends)
        if self.ends.min() < 0 or self.ends.max() >= len(nodes):
            first, second = map(Text.of_array, self.ends)
            return EdgeList(self.source, first, second, 0).positions(nodes, id_column, settings)
        distinct = np.flatnonzero(np.bincount(self.ends.astype(np.int64, copy=False).ravel()))
        rows = positions_in(nodes.text(id_column).arrow, Text.of_array(distinct).arrow)
        if rows.min() >= 0 and not np.array_equal(rows, distinct):
            raise ImbfwError(
                f"{self.source}: the numbers may be the nodes' ids or their positions. For ids, give the edges as a "
                "table with the columns source and target. For positions, set count_from = 0."
            )
        return Matched(self.ends)


@dataclass(eq=False)
class EdgeList:
    source: str
    first: Text
    second: Text
    start: int | None = None
    """The row of the first edge; None if a header may still lie above it."""
    line_of: Callable[[int], int] | None = None
    may_dangle: bool = False
    """Whether edges that name an unknown id are left out by default."""

    def sample(self) -> Any:
        """Some of the ids that are named."""
        import pyarrow as pa

        count = len(self.first.arrow)
        start = int(count > 1) if self.start is None else self.start
        rows = np.linspace(start, count - 1, SAMPLED_EDGES * (start < count)).astype(int)
        names = {name for end in (self.first, self.second) for name in end.arrow.take(rows).to_pylist()}
        return pa.array(sorted(names - {""}), pa.large_string())

    def positions(self, nodes: Sheet, id_column: int | None, settings: Reading) -> Matched:
        import pyarrow as pa

        by_position = id_column is None or settings.count_from is not None
        ids = pa.array(np.arange(len(nodes) + 1)).cast("string") if by_position else nodes.text(id_column or 0).arrow
        start = self._first_edge(ids)
        ends = self.first.arrow[start:], self.second.arrow[start:]
        pairs, notes = np.stack([positions_in(ids, end) for end in ends]), []
        if by_position and pairs.max(initial=-1) >= 0:
            base = self._base(pairs, len(nodes)) if settings.count_from is None else settings.count_from
            pairs = np.where(pairs - base < len(nodes), pairs - base, -1)
            notes.append(f"The edges name nodes by their position from {base}.")
        known = pairs.min(axis=0) >= 0
        if known.all():
            return Matched(pairs, " ".join(notes), start)
        edge, count = int(known.argmin()), np.count_nonzero(~known)
        example = quoted(ends[pairs[:, edge].argmin()][edge].as_py())
        if not known.any():
            held = "no ids" if by_position else f"ids such as {quoted(ids[0].as_py())}"
            raise ImbfwError(
                f"{self.source}: no edge joins two known nodes. It names ids such as {example}, and the nodes have "
                f"{held}. Set `id` to the column that the edges refer to, or `source` and `target` to the edges' own. "
                + BY_POSITION
                * (not by_position)
            )
        if settings.unknown_ids == "refuse" or not (settings.unknown_ids or self.may_dangle):
            place = f"line {self.line_of(start + edge)}" if self.line_of else f"row {start + edge}"
            among = "position" if by_position else f"id in {nodes.title(id_column or 0)}"
            raise ImbfwError(
                f"{self.source}, {place}: {example} is no node's {among}, so {count:,} of the {len(known):,} edges "
                'cannot be placed. Check that both count alike; to leave such edges out, set unknown_ids = "drop".'
            )
        dropped = "1 edge names an unknown id and is" if count == 1 else f"{count:,} edges name an unknown id and are"
        return Matched(pairs, " ".join([*notes, f"{dropped} left out, such as {example}."]), start, known)

    def _first_edge(self, ids: Any) -> int:
        """Below any titles, and a header: words that are no ids."""
        import pyarrow as pa
        import pyarrow.compute as pc

        if self.start is not None:
            return self.start
        for row in range(len(self.first.arrow)):
            cells = [end.arrow[row].as_py() for end in (self.first, self.second)]
            if any(map(is_number, cells)) or pc.any(pc.is_in(ids, pa.array(cells, ids.type))).as_py():
                return row
            if all(cells):
                return row + 1
        return len(self.first.arrow)

    def _base(self, pairs: Integers, n_nodes: int) -> int:
        """What positions count from: only the first or the last node's edges can tell."""
        from_0, from_1 = bool((pairs == 0).any()), bool((pairs == n_nodes).any())
        if from_0 == from_1:
            raise ImbfwError(
                f"{self.source}: the nodes have no ids, and the edges may count them from 0 or from 1. "
                "Set count_from = 0 or count_from = 1, or give the nodes a column of ids."
            )
        return int(from_1)


def positions_in(ids: Any, names: Any) -> Integers:
    """Each name's position among the ids, or -1. A number matches in any spelling that fits just one id."""
    import pyarrow as pa
    import pyarrow.compute as pc

    found = _exact_positions(ids, names)
    if (found >= 0).all():
        return found
    unmatched = names.filter(found < 0)
    others = pc.unique(unmatched)
    plain = [canonical_id(name) if is_number(name) else "" for name in others.to_pylist()]
    if not any(plain) or not pc.any(pc.match_substring_regex(ids, r"^[+-]?[\d.]")).as_py():
        return found
    if _whole_numbers(ids).min() < 0:  # where "007" and "7" are two nodes, "7.0" is neither
        keys = list(map(canonical_id, ids.to_pylist()))
        counts = Counter(keys)
        ids = pa.array([key if counts[key] == 1 else "" for key in keys], ids.type)
    rows = np.asarray(pc.index_in(pa.array([key or None for key in plain], ids.type), ids).fill_null(-1))
    found = found.copy()
    found[found < 0] = rows[np.asarray(pc.index_in(unmatched, others))]
    return found


def _exact_positions(ids: Any, names: Any) -> Integers:
    """Ids that are small numbers are looked up in a table, which needs no hashing."""
    import pyarrow.compute as pc

    numbers = _whole_numbers(ids) if _whole_numbers(ids[:1])[0] >= 0 else np.array([-1])
    if numbers.min() < 0 or numbers.max() > 16 * len(ids):
        return np.asarray(pc.index_in(names, ids).fill_null(-1))
    table = np.full(numbers.max() + 2, -1, np.int32)
    table[numbers] = np.arange(len(ids))
    return table[np.minimum(_whole_numbers(names), len(table) - 1)]


def _whole_numbers(names: Any) -> Integers:
    """-1 for any that is not the plain spelling of a whole number, such as "007"."""
    import pyarrow.compute as pc

    lengths = np.asarray(pc.binary_length(names))
    padded = np.asarray(pc.starts_with(names, "0")) & (lengths > 1)
    plain = np.asarray(pc.ascii_is_decimal(names)) & (lengths < 19) & ~padded
    return np.asarray(pc.if_else(plain, names, "-1").cast("int64"))
