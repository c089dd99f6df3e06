from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import imbfw
from imbfw.core.evaluation.pool import Pool
from imbfw.core.report.advice import advice
from imbfw.core.report.curves import Ranking, curve_section
from imbfw.core.report.scores import score_tables
from imbfw.plugins import KNN, CrossValidation


class Eager(imbfw.Method):
    """Ranks by the first column, and flags more rows than are rare."""

    def fit(self, task):
        return imbfw.Fitted({})

    def predict(self, fitted, part, device="cpu"):
        rare = 1 / (1 + np.exp(0.8 - part.features[:, 0]))
        return np.column_stack([1 - rare, rare])


@pytest.fixture(scope="module")
def run(as_dataset):
    def run(apart):
        labels = (np.arange(600) < 40) * 1
        features = np.random.default_rng(0).normal(size=(600, 2)) + np.outer(labels, [apart, 0])
        data = imbfw.Data(features=features, labels=labels, classes=("fine", "fraud"))
        methods = [KNN(name="blunt", voter="majority", n_neighbors=478), Eager(name="eager")]
        protocol = CrossValidation(folds=5, repeats=2)
        return imbfw.run(imbfw.Pipeline(datasets=[as_dataset(data)], protocol=protocol, methods=methods))

    return run


@pytest.fixture(scope="module")
def results(run):
    return run(2.5)


def test_two_classes_lead_with_average_precision_and_its_chance_level(results):
    leading, _ = score_tables(results, "fixed")

    assert leading.header[:5] == ["method", "average precision", "chance", "precision", "recall"]
    fraud = results.classes.iloc[-1]
    assert leading.rows[1][2:5] == ("0.067", f"{fraud.precision:.3f}", f"{fraud.recall:.3f}")


def test_a_method_that_never_finds_a_class_is_marked_and_its_accuracy_is_not_bold(results):
    blunt, eager = score_tables(results, "fixed")[1].rows

    assert blunt[1].text > eager[1].text
    assert [(row[0], row[1].bold) for row in (blunt, eager)] == [("blunt †", False), ("eager", True)]


def test_the_lowest_log_loss_is_bold(results):
    cells = sorted((row[-1] for row in score_tables(results, "fixed")[0].rows), key=lambda cell: cell.text)

    assert [cell.bold for cell in cells] == [True, False]


def test_the_opening_names_the_method_to_use_and_how_sure_that_is(results):
    [text] = advice(results, "fixed")

    assert text.startswith("On fixed, use eager: its average precision is")
    assert "is more than chance" in text
    assert text.endswith('blunt never finds "fraud".')


def test_no_method_is_advised_on_noise(run):
    assert "none is advised" in advice(run(0), "fixed")[0]


def test_the_curves_steps_enclose_the_average_precision_and_ties_share_their_hits():
    labels, scores = np.array([1, 0, 1, 0, 0, 1]), np.array([0.9, 0.5, 0.5, 0.5, 0.2, 0.1])

    ranking = Ranking.of(Pool(np.arange(6), labels, labels, np.column_stack([1 - scores, scores])), 1)

    recall, precision = ranking.steps()
    assert np.trapezoid(precision, recall) == pytest.approx(average_precision_score(labels, scores))
    assert ranking.hits_in_top(np.array([1, 2, 4, 6])) == pytest.approx([1, 1 + 1 / 3, 2, 3])


def test_the_operating_point_is_what_was_predicted(results):
    units = [replace(unit, predicted=np.ones_like(unit.predicted)) for unit in results.units]

    _, curves, *_ = curve_section(replace(results, units=units), "fixed").blocks

    assert curves.series[1].ringed == pytest.approx((1, 40 / 600))


def test_the_reliability_plot_shows_probabilities_that_are_too_high(results):
    _, _, reliability, *_ = curve_section(results, "fixed").blocks

    eager = reliability.series[1]
    assert (eager.x > eager.y)[eager.x < 0.7].all()
    assert eager.y[-1] > 0.7
