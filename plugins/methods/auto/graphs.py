"""The experts for a graph. The classifiers by information maximisation carry the cases with very few labels."""

from imbfw.core.data.task import View
from imbfw.core.ensemble.expert import Expert
from imbfw.core.ensemble.representation import Representation
from imbfw.plugins.experts.boosting import Boosting
from imbfw.plugins.experts.infomax import Infomax
from imbfw.plugins.experts.linear import Ridge
from imbfw.plugins.experts.network import Network
from imbfw.plugins.experts.self_training import SelfTraining
from imbfw.plugins.representations.aggregates import EdgeAggregates
from imbfw.plugins.representations.columns import Rank
from imbfw.plugins.representations.contrastive import Contrastive
from imbfw.plugins.representations.embedding import WIDEST, Embedding
from imbfw.plugins.representations.label_statistics import WithLabelStatistics
from imbfw.plugins.representations.labels import NeighbourClasses, NeighbourLabels
from imbfw.plugins.representations.neighbourhood import Around, Beside
from imbfw.plugins.representations.propagated import Components, Hops, PageRank

MOST_NODES, MOST_ENTRIES = 100_000, 5_000_000  # beyond either, nothing spreads further than two steps
MOST_TREE_COLUMNS = 128  # trees see wider features by their leading directions

OWN, TWO_STEPS = Embedding(), PageRank(restart=0, steps=2)
NEAR, LINKED, CONTRAST = PageRank(restart=0.3, steps=4), PageRank(links=10), PageRank(source=Contrastive())
SMOOTH = Components(source=PageRank(restart=0.1, steps=2), rank=256)


def is_small(view: View) -> bool:
    return len(view) <= MOST_NODES and len(view.edges.indices) <= MOST_ENTRIES


def for_trees(view: View) -> Representation | None:
    """A node's columns and edge aggregates, their range around it, and its neighbours' labels.

    None where edges are plain and the graph is large or its features wide: that would cost much and add little.
    """
    edges, is_narrow = view.edge_list, view.features.shape[1] <= MOST_TREE_COLUMNS
    own = (WithLabelStatistics() if is_narrow else Components(rank=32), EdgeAggregates())
    is_plain = not (edges and (edges.directed or edges.attributes or edges.time is not None))
    if is_plain and not (is_narrow and is_small(view)):
        return None
    if not is_small(view):
        return Beside(parts=own)
    around = Around(source=Beside(parts=(Rank() if is_narrow else own[0], Rank(source=EdgeAggregates()))))
    return Beside(parts=(*own, around, NeighbourLabels(folds=10)))


def trees(view: View) -> list[Expert]:
    """Random splits suit the many weak and alike columns."""
    if (columns := for_trees(view)) is None:
        return []
    return [Boosting(representation=columns, random_splits=True, column_share=0.3, least_rows=10, penalty=3)]


def recipe(view: View) -> list[Expert]:
    small = is_small(view)

    def full(source: Representation) -> Representation:
        return Components(source=source, rank=WIDEST)

    def ridge(representation: Representation, penalties: tuple[float, ...], smoothed: bool = False) -> Ridge:
        return Ridge(representation=representation, penalties=penalties, balance=1, most_rows=20_000, smoothed=smoothed)

    def taught(student: Expert) -> Expert:
        return SelfTraining(student=student, representation=student.representation)

    near_twice = PageRank(source=Components(source=NEAR, rank=32), restart=0.3, steps=4)
    spread = [
        Components(source=NEAR),
        Components(source=near_twice, rank=32, power=0.75),
        Components(source=PageRank(), rank=32, power=0.5),
        Components(source=LINKED),
        Components(source=LINKED, rank=16, power=0.5),
        Components(source=CONTRAST),
        Components(source=CONTRAST, rank=24, power=0.5),
    ]
    experts: list[Expert] = [Infomax(representation=one, smoothed=small) for one in [*spread * small, full(TWO_STEPS)]]
    experts.append(Infomax(representation=Components(source=OWN)))
    experts += [Network(representation=Hops(steps=0)), Network(representation=Hops(), dropout=0.2)]
    experts.append(Network(representation=Hops(), smoothed=small))
    experts += [ridge(one, (1.0, 10.0)) for one in (Hops(), full(TWO_STEPS))]

    sources = [OWN, TWO_STEPS, *[NEAR, LINKED] * small]
    experts += [taught(ridge(full(one), (0.1, 0.5, 3.0), small)) for one in sources]
    if small:
        experts.append(taught(ridge(full(OWN), (0.1, 0.5, 3.0))))
        experts.append(taught(Network(representation=full(NEAR), smoothed=True)))
        experts += [
            taught(Infomax(representation=full(one), settings=((0, 16),), smoothed=True)) for one in sources[2:]
        ]
        experts += [Network(representation=NeighbourClasses(), dropout=0.3), ridge(NeighbourClasses(), (0.1, 3.0))]
    return experts
