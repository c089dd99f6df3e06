import math
import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Arrays, Floats, Integers, Matrix, blocks, dense, pack, unpack
from imbfw.core.base.seeds import generator
from imbfw.core.data.stratify import stratified_folds
from imbfw.core.ensemble.expert import Examples, Expert, Member
from imbfw.core.ensemble.representation import Representation, Rows
from imbfw.core.ops.threads import in_threads
from imbfw.core.ops.trees import walk_trees
from imbfw.plugins.experts.trees import joined_trees

FOLDS = 4  # each tree leaves one out
MOST_TREES, FEWEST_TREES = 160, 48
ROWS_IN_ALL_TREES = 2_000_000
NODES_PER_TREE = 6_000  # past about as many rows, leaves grow in place of trees
MOST_SPARSE_ROWS = 5000  # such trees peel off a few rows at a time, so their cost is nearly quadratic
COARSE = 10  # times the smallest leaf: the nodes that give the second output
BLOCK = 2**22


class Forest(Expert):
    """Extremely randomised trees (Geurts et al., 2006), with each training row scored by the trees that lack it.

    One output comes from the leaves, and one from larger nodes above them, which a wrong label sways less.
    """

    words: ClassVar[str] = "a forest"

    def variants(self, offered: Sequence[Representation], rows: Rows) -> list[Self]:
        if sparse.issparse(rows[offered[0]]):
            return [self.on(offered[0], most_rows=MOST_SPARSE_ROWS)]
        return [self.on(offered[-1])]

    def fit(self, train: Examples) -> Arrays:
        rng = generator(train.seed, "forest")
        folds = [stratified_folds(train.labels, FOLDS, rng) for _ in range(_rounds(train))]
        return _grow(train, [np.flatnonzero(own != fold) for own in folds for fold in range(FOLDS)], rng)

    def cross_fit(self, train: Examples) -> Member:
        rng, n_rows, rounds = generator(train.seed, "forest"), len(train), _rounds(train)
        splits = [split for number in range(rounds) for split in train.splits(FOLDS, number)]
        learnt = _grow(train, [kept for kept, _ in splits] or [np.arange(n_rows)], rng)
        own_trees, met = np.zeros((n_rows, rounds), np.int64), np.zeros(n_rows, np.int64)
        for tree, (_, left) in enumerate(splits):
            own_trees[left, met[left]] = tree
            met[left] += 1
        return Member(self, learnt, _vote(learnt, train.x, learnt["roots"][own_trees]) * (met == rounds)[:, None])

    def scores(self, learnt: Arrays, x: Matrix) -> Floats:
        return _vote(learnt, x, learnt["roots"][None])


def _rounds(train: Examples) -> int:
    most = MOST_TREES // 2 if sparse.issparse(train.x) else MOST_TREES  # trees on sparse rows grow far deeper
    return max(FEWEST_TREES, min(most, len(train), ROWS_IN_ALL_TREES // len(train))) // FOLDS


def _grow(train: Examples, kept: list[Integers], rng: np.random.Generator) -> Arrays:
    from sklearn import config_context
    from sklearn.tree import ExtraTreeClassifier

    rows, width, seeds = train.x, train.x.shape[1], rng.integers(2**31, size=len(kept))
    tried, leaf = round(math.sqrt(width)), math.ceil(len(train) / (2 * NODES_PER_TREE))
    if sparse.issparse(rows):
        rows = sparse.csc_array(rows, dtype=np.float32)
        rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    else:
        rows, tried = np.asfortranarray(rows, np.float32), max(tried, min(math.ceil(width / 2), 16))

    def grow(number: int) -> dict[str, Any]:
        model = ExtraTreeClassifier(max_features=tried, min_samples_leaf=leaf, random_state=seeds[number])
        with config_context(skip_parameter_validation=True):
            model.fit(
                rows, train.labels, train.weights * np.bincount(kept[number], minlength=len(train)), check_input=False
            )
        return _nodes(model.tree_, COARSE * leaf)

    with warnings.catch_warnings(action="ignore", category=UserWarning):  # each tree would warn of many small classes
        trees = in_threads(grow, range(len(seeds)))
    joined = joined_trees(trees)
    starts = np.concatenate([[0], np.cumsum(joined.pop("n_shares"))])
    shares = sparse.csr_array((joined.pop("shares"), joined.pop("classes"), starts), (len(starts) - 1, train.n_classes))
    used, columns = np.unique(joined.pop("columns"), return_inverse=True)
    return {**joined, "used": used, "columns": columns.astype(np.int32), **pack("shares", shares)}


def _nodes(tree: Any, coarse: int) -> Arrays:
    """A leaf's children are 0. Class shares are kept for the nodes at which a descent can stop."""
    children = np.maximum(np.stack([tree.children_left, tree.children_right], axis=1), 0).astype(np.int32)
    is_leaf = children[:, 0] == 0
    small = is_leaf | (tree.n_node_samples <= coarse)
    stops = is_leaf.copy()
    below_large = np.concatenate([children[~small], [[0, 0]]])
    stops[below_large] |= small[below_large]
    shares = tree.value[:, 0] * stops[:, None]
    nodes, classes = np.nonzero(shares)
    return {
        "children": children,
        "small": small,
        "columns": np.maximum(tree.feature, 0).astype(np.int32),
        "thresholds": tree.threshold.astype(np.float32),
        "shares": shares[nodes, classes].astype(np.float32),
        "classes": classes.astype(np.int32),
        "n_shares": np.bincount(nodes, minlength=len(shares)),
    }


def _vote(learnt: Arrays, rows: Matrix, roots: Integers) -> Floats:
    """[2, rows, classes]: the root of the mean class shares in each row's `roots`' trees, coarse and fine."""
    shares, n_trees = unpack("shares", learnt), roots.shape[1]
    coarse = learnt["children"] * (learnt["small"] == 0)[:, None]

    def vote(some: slice) -> Floats:
        values, own = dense(rows[some][:, learnt["used"]]), roots if len(roots) == 1 else roots[some]
        outputs = []
        for children in (coarse, learnt["children"]):
            ends = walk_trees(values, own, children, learnt["columns"], learnt["thresholds"])
            reached = (np.full(ends.size, 1 / n_trees), ends.ravel(), np.arange(len(values) + 1) * n_trees)
            outputs.append((sparse.csr_array(reached, (len(values), shares.shape[0])) @ shares).toarray())
        return np.sqrt(outputs)

    pieces = blocks(rows.shape[0], len(learnt["used"]) + n_trees, BLOCK)
    return np.concatenate(list(map(vote, pieces)), axis=1)
