"""The experts for data with text. Linear machines carry the n-grams, and kernels the embeddings."""

from imbfw.core.ensemble.expert import Expert
from imbfw.core.ensemble.representation import Rows
from imbfw.plugins.experts.boosting import Boosting
from imbfw.plugins.experts.forest import Forest
from imbfw.plugins.experts.kernel import KernelRidge
from imbfw.plugins.experts.linked_labels import LinkedLabels
from imbfw.plugins.experts.svm import LinearSVM
from imbfw.plugins.methods.auto.graphs import SMOOTH
from imbfw.plugins.representations.labels import NeighbourLabels
from imbfw.plugins.representations.text import CommonWords, TextBlocks

MOST_CLASSES_FOR_RATIOS = 30  # among more, a class has too few rows for its own scale of each n-gram
MOST_CLASSES_FOR_TREES, FEWEST_FOR_TREES = 10, 1000
MOST_COMPARED_IN_AN_AUDIT = 4000

EVERYTHING = TextBlocks()
WORDS = TextBlocks(weights={"columns": 1, "words": 1})
MEANING = TextBlocks(weights={"columns": 0.5, "embeddings": 1})


def recipe(rows: Rows, auditing: bool = False) -> list[Expert]:
    """On a graph, `auto` has these beside the graph's own."""
    blocks, n_classes, on_graph = rows.view.blocks, rows.context.n_classes, rows.view.graph is not None
    assert blocks is not None
    has_columns, has_embeddings = (block.stop > block.start for block in (blocks.columns, blocks.embeddings))

    experts: list[Expert] = [LinearSVM(representation=EVERYTHING, machines=((1.5, 0), (1, 0.5)))]
    if n_classes <= MOST_CLASSES_FOR_RATIOS:
        experts = [
            LinearSVM(representation=EVERYTHING, machines=((0.7, 0), (0.3, 1.25))),
            LinearSVM(representation=WORDS, machines=((0.3, 2),), balance=0.25),
        ]
    if on_graph and not auditing:
        return experts

    kernel = KernelRidge(most_rows=MOST_COMPARED_IN_AN_AUDIT) if auditing else KernelRidge()
    experts.append(kernel.on(MEANING if has_embeddings else WORDS))
    if has_columns and n_classes <= MOST_CLASSES_FOR_TREES and len(rows) >= FEWEST_FOR_TREES:
        experts.append(
            Boosting(representation=CommonWords(), folds=3, learning_rate=0.15, column_share=0.3, rounds=300)
        )
    elif has_columns:
        experts.append(Forest(representation=TextBlocks(weights={"columns": 1})))
    if on_graph:
        experts += [kernel.on(SMOOTH), LinkedLabels(representation=NeighbourLabels())]
    return experts
