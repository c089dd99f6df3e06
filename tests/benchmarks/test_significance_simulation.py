"""How often the test against a baseline finds a difference, where there is none and where there is one.

Each draw is a new data set with three blocks of columns. Two tell the classes apart equally well, and the third
better. A method reads one block, so two methods are equally good, though neither's errors are the other's.
Run with `pytest -s`; the figures are in docs/pipelines.md.
"""

import numpy as np
import pytest
from scipy import special, stats
from scipy.spatial.distance import cdist

import imbfw
from imbfw.core.evaluation.significance import LEVEL, between_runs, compare, t_test
from imbfw.core.evaluation.summary import COLUMNS

DRAWS = 400
ROWS, WIDTH = 1000, 4
SHIFTS = (0.6, 0.6, 1.0)
METRICS = ("accuracy", "macro_f1", "average_precision")
PROTOCOLS = {
    "cross-validation, 10 folds": ({"use": "cross-validation"}, 200),
    "cross-validation, 30 rare rows": ({"use": "cross-validation", "repeats": 2}, 30),
    "cross-validation, 8 rare rows": ({"use": "cross-validation", "repeats": 2}, 8),
    "holdout 80/20": ({"use": "holdout", "ratios": (0.8, 0.2), "repeats": 10}, 200),
    "holdout 20/40/40": ({"use": "holdout", "ratios": (0.2, 0.4, 0.4), "repeats": 10}, 200),
    "given": ({"use": "given", "repeats": 5}, 200),
    "step": ({"use": "step", "repeats": 10}, 200),
    "step, with a luckier training part": ({"use": "step", "repeats": 10}, 200),
    "long-tail": ({"use": "long-tail", "ratio": 10, "form": "fixed-budget", "repeats": 10}, 200),
    "dr-gcn": ({"use": "dr-gcn", "repeats": 10}, 200),
}
# No test on one data set sees the luck of training rows that every run shares. The fitted models do differ by it.
SAME_TRAINING_ROWS = ("given", "step")
KNOWN_TO_ERR = ("cross-validation, 30 rare rows", "step, with a luckier training part")


class Drawn(imbfw.Dataset):
    draw: int
    rare: int
    same_training_rows: bool

    def load(self):
        rng = np.random.default_rng(self.draw)
        labels = rng.permutation(np.arange(ROWS) < self.rare).astype(int)
        features = rng.normal(size=(ROWS, len(SHIFTS) * WIDTH)) + labels[:, None] * np.repeat(SHIFTS, WIDTH)
        split = imbfw.Split(*np.split(np.arange(ROWS), [400, 500]))
        if self.same_training_rows:
            features[split.train, :WIDTH] = features[split.train, WIDTH : 2 * WIDTH]
        return imbfw.Data(features=features, labels=labels, classes=("common", "rare"), split=split)


class Prototypes(imbfw.Method):
    """A class is its mean row or, to make the method vary much with its seed, the mean of five of its rows."""

    block: int
    erratic: bool

    def fit(self, task):
        rng, rows = np.random.default_rng(task.seed), self._columns(task.train)
        classes = [rows[task.train.labels == label] for label in range(2)]
        means = [(rng.choice(own, 5) if self.erratic else own).mean(axis=0) for own in classes]
        return imbfw.Fitted({"means": np.array(means)})

    def predict(self, fitted, part, device="cpu"):
        return special.softmax(-cdist(self._columns(part), fitted.arrays["means"], "sqeuclidean") / 2, axis=1)

    def _columns(self, part):
        return part.features[:, self.block * WIDTH : (self.block + 1) * WIDTH]


def p_values(summary, baseline):
    """[ours, the corrected resampled t-test, the plain paired t-test][metric]."""
    ours = compare(summary, baseline, METRICS)
    ratio = len(summary.units[0].rows) / summary.units[0].n_train
    by_fold = (summary.scores - baseline.scores).T[[COLUMNS.index(metric) for metric in METRICS]]
    by_fold = [differences[~np.isnan(differences)] for differences in by_fold]
    others = [[t_test(one.mean(), [between_runs(one, overlap)])[1] for one in by_fold] for overlap in (ratio, 0)]
    return [[ours[metric].p for metric in METRICS], *others]


@pytest.mark.parametrize("name", PROTOCOLS)
def test_error_rate_and_power(name):
    protocol, rare = PROTOCOLS[name]
    found = []
    for draw in range(DRAWS):
        methods = [Prototypes(name=str(block), block=block, erratic=draw % 2 == 1) for block in range(len(SHIFTS))]
        dataset = Drawn(name="drawn", draw=draw, rare=rare, same_training_rows=name in SAME_TRAINING_ROWS)
        results = imbfw.run(imbfw.Pipeline(datasets=[dataset], protocol=protocol, methods=methods, seed=draw))
        baseline, equal, better = results.summaries("drawn")
        found.append([p_values(equal, baseline), p_values(better, baseline)])

    rejected = np.mean(np.array(found) < LEVEL, axis=0)
    errors, power = rejected[0].max(axis=1), rejected[1].mean(axis=1)
    print(f"\n| {name} |", " | ".join(f"{a:.0%} / {b:.0%}" for a, b in zip(errors, power, strict=True)), "|")
    assert power[0] > (0.5 if rare > 10 else 0)
    too_many = errors[0] > stats.binom.ppf(0.995, DRAWS, LEVEL) / DRAWS
    if too_many and name in KNOWN_TO_ERR:
        pytest.xfail("the luck of shared training rows passes for a method's merit")
    assert not too_many
