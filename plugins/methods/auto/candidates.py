"""Turns the setting `experts` into experts with their representations."""

from collections.abc import Iterator, Sequence
from typing import Any

from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.progress import listener
from imbfw.core.components.component import Component
from imbfw.core.ensemble.expert import Expert
from imbfw.core.ensemble.fitting import PILOT_ROWS
from imbfw.core.ensemble.method import DEFAULT
from imbfw.core.ensemble.representation import Rows
from imbfw.plugins.experts.bayes import Bayes
from imbfw.plugins.experts.forest import Forest
from imbfw.plugins.experts.kernel import KernelRidge
from imbfw.plugins.experts.linear import Ridge
from imbfw.plugins.experts.linked_labels import LinkedLabels
from imbfw.plugins.experts.neighbours import NeighbourVotes
from imbfw.plugins.methods.auto import graphs
from imbfw.plugins.representations.columns import suitable
from imbfw.plugins.representations.propagated import Hops

# An audit scores every row of the view, which bounds the experts that compare a row with each training row.
MOST_COMPARISONS = 1_000_000_000
FEWEST_COMPARED = 1000
MOST_ROWS_FOR_NEIGHBOURS = 200_000


def candidates(wanted: Sequence[Expert | str], rows: Rows, auditing: bool) -> list[Expert]:
    first, on_graph = rows.take(slice(PILOT_ROWS)), rows.view.graph is not None
    recipe = graphs.recipe(rows.view) if on_graph and not auditing else []
    offers = [[Hops()]] if recipe else [suitable(first.features), *[[graphs.SMOOTH]] * on_graph]

    def placed(expert: Expert) -> list[Expert]:
        if expert.representation is not None:
            return [expert]
        given = {key: getattr(expert, key) for key in expert.model_fields_set - {"representation"}}
        if "student" not in given and (alike := [one for one in recipe if type(one) is type(expert)]):
            return [one.model_copy(update=given) for one in alike]
        return [one for offered in offers for one in expert.variants(offered, first)]

    found: list[Expert] = []
    for expert in wanted:
        if isinstance(expert, str):
            found += recipe or [one for usual in _usual(rows, auditing) for one in placed(usual)]
        elif suited := placed(expert):
            found += suited
        elif len(wanted) > 1:
            listener().note(f'The expert "{expert.use}" does not suit this data, and takes no part.')
    if not found:
        names = ", ".join(DEFAULT if isinstance(one, str) else one.use for one in wanted)
        raise ImbfwError(f"none of the experts {names} suits this {'graph' if on_graph else 'table'}. Allow another.")
    return list({repr(one): one for one in found}.values())


def _usual(rows: Rows, auditing: bool) -> Iterator[Expert]:
    most = max(MOST_COMPARISONS // len(rows.view), FEWEST_COMPARED) if auditing else len(rows)
    kernel, neighbours = (
        kind(most_rows=most) if auditing and most < kind().most_rows else kind()
        for kind in (KernelRidge, NeighbourVotes)
    )
    yield kernel
    if not auditing or len(rows.view) <= MOST_ROWS_FOR_NEIGHBOURS:
        yield neighbours
    yield from (Forest(), Bayes(), LinkedLabels())
    if len(rows) > kernel.most_rows:
        yield Ridge()


def without_hubness(value: Any) -> Any:
    """With that setting off wherever a component, or one within it, has it."""
    if not isinstance(value, Component):
        return value
    return value.model_copy(update={key: key != "hubness" and without_hubness(inner) for key, inner in value})
