from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from pydantic import Field
from scipy import sparse

from imbfw.core.base.arrays import Arrays, Floats, Matrix, blocks, dense
from imbfw.core.ensemble.expert import CrossFitted, Examples, Member
from imbfw.core.ensemble.representation import Representation, Rows
from imbfw.core.ops.threads import in_threads
from imbfw.core.ops.trees import walk_trees
from imbfw.plugins.experts.trees import joined_trees
from imbfw.plugins.representations.label_statistics import WithLabelStatistics

if TYPE_CHECKING:
    import lightgbm

ROUNDS_AT_ONCE = 10
LEAST_GAIN = 5e-4  # of the loss that the classes' shares alone would leave
PATIENCE = 3.0  # rounds without a gain, times the learning rate
MOST_CLASSES = 20  # each costs a tree in every round
MOST_SPARSE_COLUMNS = 1000
BLOCK = 2**22


class Boosting(CrossFitted):
    """Gradient-boosted trees (LightGBM; Ke et al., 2017), a model for each fold, averaged.

    The folds grow in step, and stop together where their held-out loss is lowest. So no fold's own rows choose its
    number of rounds, which would flatter their scores. With times, the latest rows choose it for one model of all rows.
    """

    words: ClassVar[str] = "boosted trees"
    piloted: ClassVar[bool] = False  # trees gain far more from rows than a pilot shows

    most_rows: int = Field(default=500_000, ge=2)
    """The most rows to train on."""
    folds: int = Field(default=5, ge=2, le=20)
    """The number of models."""
    learning_rate: float = Field(default=0.05, gt=0, le=1)
    """The weight of each tree."""
    rounds: int = Field(default=2000, ge=1)
    """The most trees for each class and fold."""
    leaves: int = Field(default=16, ge=2, le=4096)
    """The most in a tree."""
    column_share: float = Field(default=0.4, gt=0, le=1)
    """Of the columns, the share that each tree may use."""
    random_splits: bool = False
    """Try one random threshold for each column, as extremely randomised trees do."""
    least_rows: int = Field(default=20, ge=1)
    """In a leaf."""
    penalty: float = Field(default=10.0, ge=0)
    """L2, on the leaves' values."""

    def variants(self, offered: Sequence[Representation], rows: Rows) -> list[Self]:
        features = rows.view.features
        if rows.context.n_classes > MOST_CLASSES or (
            sparse.issparse(features) and features.shape[1] > MOST_SPARSE_COLUMNS
        ):
            return []
        return [self.on(WithLabelStatistics())]

    def cross_fit(self, train: Examples) -> Member:
        in_time = train.rows.view.time is not None
        splits = train.splits(self.folds)[-in_time:]
        sides = [train.apart(*split) for split in splits] or [(train, train)]  # a single group cannot be split
        folds = [_Fold(self._parameters(train), *pair) for pair in sides]
        unaided = -train.class_sizes @ np.log(train.class_sizes / len(train))
        rounds, best, least = 0, 0, np.inf
        while rounds < self.rounds and rounds - best < PATIENCE / self.learning_rate:
            step = min(ROUNDS_AT_ONCE, self.rounds - rounds)
            loss, rounds = sum(in_threads(lambda fold: fold.grow(step), folds)), rounds + step  # noqa: B023
            if loss < least - LEAST_GAIN * unaided:
                best, least = rounds, loss
        models = [_trees(fold.booster, best) for fold in folds]
        held_out = np.zeros((1, len(train), train.n_classes), np.float32)
        for (_, left), fold, model in zip(splits, folds, models, strict=False):
            held_out[0, left] = self.scores(_joined([model], train.n_classes), fold.left.x)
        if in_time:
            whole = _Fold(self._parameters(train), train, train.take(slice(1)))
            whole.grow(best)
            models = [_trees(whole.booster, best)]
        return Member(self, _joined(models, train.n_classes), held_out)

    def scores(self, learnt: Arrays, x: Matrix) -> Floats:
        trees = [learnt[name] for name in ("roots", "children", "columns", "thresholds")]
        values, classes = learnt["values"], learnt["classes"]
        found = np.empty((x.shape[0], classes.shape[1]))
        for some in blocks(x.shape[0], x.shape[1] + len(classes), BLOCK):
            found[some] = values.take(walk_trees(dense(x[some]), *trees)) @ classes
        return found

    def _parameters(self, train: Examples) -> dict[str, Any]:
        many = {"objective": "multiclass", "num_class": train.n_classes}
        return (many if train.n_classes > 2 else {"objective": "binary"}) | {
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves,
            "feature_fraction": self.column_share,
            "extra_trees": self.random_splits,
            "min_data_in_leaf": max(min(self.least_rows, len(train) // 50), 1),
            "lambda_l2": self.penalty,
            "feature_pre_filter": False,
            "use_missing": False,
            "seed": train.seed % 2**31,
            "num_threads": 1,  # the folds share the threads out, so that their count changes no sum
            "force_col_wise": True,
            "verbosity": -1,
        }


class _Fold:
    def __init__(self, parameters: dict[str, Any], kept: Examples, left: Examples) -> None:
        import lightgbm

        def dataset(part: Examples, like: "lightgbm.Dataset | None" = None) -> "lightgbm.Dataset":
            x = dense(part.x).astype(np.float32, copy=False)
            return lightgbm.Dataset(x, part.labels, like, part.sample_weights, params=parameters)

        self.left, self.booster = left, lightgbm.Booster(parameters, known := dataset(kept))
        self.booster.add_valid(dataset(left, known), "left")

    def grow(self, rounds: int) -> float:
        """The loss afterwards, summed over the rows that were left out."""
        import lightgbm

        # Each thread has a log level of its own, which only a call that takes parameters sets.
        lightgbm.Dataset(np.eye(2), params={"verbosity": -1, "num_threads": 1}).construct()
        for _ in range(rounds):
            self.booster.update()
        return self.booster.eval_valid()[0][2] * len(self.left)


def _trees(booster: "lightgbm.Booster", rounds: int) -> list[Arrays]:
    """From LightGBM's text form, in which a child below 0 is the leaf of that number, inverted bit by bit."""
    trees = []
    for text in booster.model_to_string(rounds).partition("end of trees")[0].split("\nTree=")[1:]:
        fields = dict(line.split("=", 1) for line in text.splitlines() if "=" in line)
        left, right, columns, exact, leaves = (
            np.array(fields[name].split(), np.float64)
            for name in ("left_child", "right_child", "split_feature", "threshold", "leaf_value")
        )
        inner, size = slice(len(left)), len(left) + len(leaves)
        children, rounded = np.stack([left, right], axis=1).astype(np.int32), exact.astype(np.float32)
        tree = {"children": np.zeros((size, 2), np.int32), "columns": np.zeros(size, np.int32)}
        tree |= {"thresholds": np.zeros(size, np.float32), "values": np.zeros(size, np.float32)}
        tree["children"][inner], tree["columns"][inner] = (
            np.where(children < 0, len(left) + ~children, children),
            columns,
        )
        tree["thresholds"][inner] = np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded)
        tree["values"][len(left) :] = leaves
        trees.append(tree)
    return trees


def _joined(models: list[list[Arrays]], n_classes: int) -> Arrays:
    """`classes` says what each tree's value counts for. Of two classes, all trees speak for the second."""
    own = [at % n_classes if n_classes > 2 else 1 for model in models for at in range(len(model))]
    return joined_trees([tree for model in models for tree in model]) | {
        "classes": np.eye(n_classes)[own] / len(models)
    }
