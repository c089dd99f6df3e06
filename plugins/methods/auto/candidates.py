"""Turns the setting `experts` into experts with their representations."""

from collections.abc import Iterator, Sequence
from typing import Any

from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.progress import listener
from imbfw.core.components.component import Component
from imbfw.core.data.scaling import looks_like_counts
from imbfw.core.ensemble.expert import Expert
from imbfw.core.ensemble.fitting import PILOT_ROWS
from imbfw.core.ensemble.method import DEFAULT
from imbfw.core.ensemble.representation import Representation, Rows
from imbfw.plugins.experts.bayes import Bayes
from imbfw.plugins.experts.boosting import MOST_CLASSES, Boosting
from imbfw.plugins.experts.forest import Forest
from imbfw.plugins.experts.kernel import KernelRidge
from imbfw.plugins.experts.linear import Ridge
from imbfw.plugins.experts.linked_labels import LinkedLabels
from imbfw.plugins.experts.neighbours import NeighbourVotes
from imbfw.plugins.methods.auto import graphs, text
from imbfw.plugins.representations.columns import suitable
from imbfw.plugins.representations.propagated import Hops

# An audit scores every row of the view, which bounds the experts that compare a row with each training row.
MOST_COMPARISONS = 1_000_000_000
FEWEST_COMPARED = 1000
MOST_ROWS_FOR_NEIGHBOURS = 200_000
FEWEST_FOR_TREES, FEWEST_NODES_A_CLASS = 2500, 40


def candidates(wanted: Sequence[Expert | str], rows: Rows, auditing: bool) -> list[Expert]:
    first, on_graph = rows.take(slice(PILOT_ROWS)), rows.view.graph is not None
    recipe = graphs.recipe(rows.view) if on_graph and not auditing else []
    trees = _trees(rows, auditing)
    offers: list[list[Representation]] = [[Hops()]] if recipe else [suitable(first.features)]
    if on_graph and not recipe:
        offers.append([graphs.SMOOTH])
    if rows.view.blocks:
        offers = offers if recipe else [[text.EVERYTHING]]
        recipe += text.recipe(rows, auditing)

    def placed(expert: Expert) -> list[Expert]:
        if expert.representation is not None:
            return [expert]
        given = {key: getattr(expert, key) for key in expert.model_fields_set - {"representation"}}
        if "student" not in given and (alike := [one for one in recipe + trees if type(one) is type(expert)]):
            return [one.model_copy(update=given) for one in alike]
        return [one for offered in offers for one in expert.variants(offered, first)]

    found: list[Expert] = []
    for expert in wanted:
        if isinstance(expert, str):
            found += recipe or [one for usual in _usual(rows, auditing) for one in placed(usual)]
            found += trees if _worth_trees(rows) else []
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


def _trees(rows: Rows, auditing: bool) -> list[Expert]:
    if rows.view.graph is not None:
        return graphs.trees(rows.view)
    usual = [Boosting(), Boosting(random_splits=True, leaves=48, column_share=0.3, least_rows=5, penalty=3, rounds=400)]
    return [one for expert in usual[: 1 if auditing else None] for one in expert.variants([], rows)]


def _worth_trees(rows: Rows) -> bool:
    """They need many rows, and columns that mean something singly, which words do not."""
    n_classes, features = rows.context.n_classes, rows.take(slice(PILOT_ROWS)).features
    if n_classes > MOST_CLASSES:
        return False
    if rows.view.graph is not None:
        return len(rows) >= FEWEST_NODES_A_CLASS * n_classes
    return len(rows) >= FEWEST_FOR_TREES and not looks_like_counts(features)


def without_hubness(value: Any) -> Any:
    """With that setting off wherever a component, or one within it, has it."""
    if not isinstance(value, Component):
        return value
    return value.model_copy(update={key: key != "hubness" and without_hubness(inner) for key, inner in value})
