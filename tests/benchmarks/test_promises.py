"""How often a promise holds on the test part, beside a threshold that just meets it on the validation part.

Each draw is a new table of two Gaussian classes, under logistic regression. The figures are in docs/decisions.md:
`pytest -s tests/benchmarks/test_promises.py`.
"""

import numpy as np
import pytest

import imbfw
from imbfw.core.ensemble.decider import Decider
from imbfw.plugins import FalseAlarms, Precision, Recall, Sklearn

DRAWS = 400
PROMISES = {
    "precision ≥ 80%": (Precision(at_least=0.8), lambda flags, y: flags @ y / np.maximum(flags.sum(-1), 1) - 0.8),
    "recall ≥ 90%": (Recall(at_least=0.9), lambda flags, y: flags @ y / y.sum() - 0.9),
    "false alarms ≤ 1%": (FalseAlarms(at_most=0.01), lambda flags, y: 0.01 - flags @ (1 - y) / (1 - y).sum()),
}


def part(rng, sizes, shift):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    view = imbfw.View.of(rng.normal(shift * np.eye(4)[labels]))
    return imbfw.LabelledPart(view, view.ids, labels, len(sizes))


def draws(validation, test, shift):
    """A fitted decider, and the validation and test parts with their scores."""
    for seed in range(DRAWS):
        rng, method = np.random.default_rng(seed), Sklearn()
        train, *parts = (part(rng, sizes, shift) for sizes in (validation, validation, test))
        fitted = method.fit(task := imbfw.Task(train, parts[0]))
        decider = Decider.fit(method, task, fitted, range(len(test)), new_rows=sum(test), calibrate=True)
        yield decider, *((method.predict(fitted, one), one.labels) for one in parts)


def naive_threshold(scores, labels, margin, highest):
    cuts = np.sort(scores)[::-1][: 6 * labels.sum()]
    meeting = cuts[margin((scores >= cuts[:, None]).astype(np.float32), labels.astype(np.float32)) >= -1e-6]
    return meeting[0 if highest else -1] if len(meeting) else cuts[0]


def summary(margins):
    return f"holds {np.mean(np.array(margins) >= -1e-9):.0%}, by {100 * np.mean(margins):+.2f} points"


@pytest.mark.parametrize(("rare", "tested"), [(50, 50), (200, 50), (200, 200), (200, 2000)])
def test_a_promise_holds_four_times_in_five_where_a_naive_threshold_does_not(rare, tested):
    ours, naive, warned = ({name: [] for name in PROMISES} for _ in range(3))
    for decider, (seen, labels), (scores, truth) in draws([9 * rare, rare], [9 * tested, tested], 2.0):
        for name, (decision, margin) in PROMISES.items():
            found = decider.under(decision)
            ours[name].append(margin(found.labels(scores), truth))
            warned[name].append("shortfall" in found.rule.info)
            threshold = naive_threshold(seen[:, 1], labels, margin, isinstance(decision, Recall))
            naive[name].append(margin((scores[:, 1] >= threshold) * 1, truth))

    for name in PROMISES:
        print(f"\n{rare} and {tested} rare rows, {name}: {summary(ours[name])}, warns {np.mean(warned[name]):.0%};")
        print(f"  naive {summary(naive[name])}")
    for name in PROMISES:
        assert np.mean(np.array(naive[name]) >= -1e-9) < 0.8 <= np.mean(np.array(ours[name]) >= -1e-9)
        assert np.mean(ours[name]) < 2 * np.std(ours[name])


def test_recall_holds_for_each_of_four_classes():
    sizes, margins = [1500, 300, 150, 100], []
    for decider, _, (scores, truth) in draws(sizes, sizes, 2.6):
        predicted = decider.under(Recall(at_least=0.8)).labels(scores)
        margins.append(np.bincount(truth, predicted == truth) / sizes - 0.8)

    print("\nrecall ≥ 80% of each class:", *map(summary, np.transpose(margins)), sep="\n  ")
    assert (np.mean(np.array(margins) >= -1e-9, axis=0) >= 0.8).all()
